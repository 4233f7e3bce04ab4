"""Fit one model in a worker, and measure every cell that shares it."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from harness.run import provenance
from harness.run.bench import Bench, FoldKey
from harness.run.cell import Cell
from harness.run.checks import has_no_split, worse_than_constant
from harness.run.curves import Curve, scorers_for, trace
from harness.run.explain import explain
from harness.run.metrics import Scorer
from harness.run.parity import take_probe
from harness.spec import Spec

Record = dict[str, Any]

_TIMED_PREDICT_ROWS = 2000


@dataclass(frozen=True)
class Job:
    """Cells that differ only in their rounds and how they are chosen, so one fit serves all."""

    key: FoldKey
    cells: tuple[Cell, ...]

    @property
    def spec(self) -> Spec:
        """The spec with the most rounds."""
        return max((cell.spec for cell in self.cells), key=lambda spec: spec.rounds)


def evaluate(bench: Bench, job: Job) -> list[Record]:
    """Return a record for each cell: its measured columns, `curve`, `probe` and `details`."""
    library, spec = job.cells[0].library, job.spec
    adapter = bench.adapter(library)
    fold = bench.fold(job.key)
    fidelity = adapter.translate(spec, fold.problem, fold.train).fidelity
    shared = {
        "fidelity": fidelity.level,
        "fidelity_reason": fidelity.reason,
        "python_objective": fidelity.python_objective,
        "n_train": len(fold.train.y),
        "n_test": len(fold.test.y),
        "machine": provenance.machine(),
    }
    if fidelity.level == "unsupported":
        return [shared | {"status": "unsupported", "reason": fidelity.reason} for _ in job.cells]
    bench.warm_up(library, spec, fold)
    bench.start_clock()

    binned = bench.binned.setdefault(library, {})
    started = time.perf_counter()
    model = adapter.fit(spec, fold.problem, fold.train, binned)
    fitted = time.perf_counter()
    fit_seconds = fitted - started + binned.pop("reused_seconds", 0.0)
    timed_rows = fold.test.X[:_TIMED_PREDICT_ROWS]
    adapter.predict(model, timed_rows)
    predict_seconds = (time.perf_counter() - fitted) * len(fold.test.y) / len(timed_rows)

    leaves = np.asarray(adapter.tree_sizes(model))
    scorers = scorers_for(bench.scored, job.cells[0])
    constant = Scorer(fold.train, fold.problem, spec).best_constant()
    records = []
    # A fit that diverges is flagged; it need not warn as well.
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        for curve in trace(partial(adapter.staged, model), job.cells, scorers):
            share, kept = curve.stopped_rounds / spec.rounds, leaves[: curve.chosen.rounds]
            fault = _fault(curve, scorers, constant)
            record = shared | _errors(curve, scorers)
            record |= {
                "status": "flagged" if fault else "ok",
                "reason": fault,
                "leaves": float(kept.mean()) if kept.size else 1.0,
                "fit_seconds": fit_seconds * share,
                "predict_seconds": predict_seconds * share,
                "curve": curve.errors,
                "probe": take_probe(curve.final.raw),
            }
            if curve.cell.explain and curve.finite:
                record["details"] = explain(adapter, model, fold, scorers, curve.chosen)
            records.append(record)
    records[0]["seconds"] = {"fitting": fitted - started, "scoring": time.perf_counter() - fitted}
    return records


def _fault(curve: Curve, scorers: dict[str, Scorer], constant: np.ndarray) -> str:
    """Why a fit must not count, or "". Test errors have no say, since they choose nothing."""
    if not curve.finite:
        return "some predictions are not finite"
    if has_no_split(np.concatenate(list(curve.final.raw.values()))):
        return "no tree has a split"
    if worse_than_constant(scorers["train"], curve.chosen.raw["train"], constant):
        return "worse than a constant on its own training rows"
    # At the best round, so that overfitting at a fixed number of rounds stays a result.
    if worse_than_constant(scorers["valid"], curve.best.raw["valid"], constant):
        return "worse than a constant on the validation rows, even at its best round"
    return ""


def _errors(curve: Curve, scorers: dict[str, Scorer]) -> Record:
    chosen, test = curve.chosen, scorers["test"]
    errors = chosen.errors
    record = {
        "best_rounds": chosen.rounds,
        "stopped_rounds": curve.stopped_rounds,
        "valid_loss": chosen.valid_loss,
        "overfit_ratio": errors["valid"] / errors["train"] if errors["train"] else np.nan,
        **{f"{part}_error": error for part, error in errors.items()},
        **{f"final_{part}_error": error for part, error in curve.final.errors.items()},
    }
    if test.problem.task == "regression":
        return record | {
            **{f"{part}_rmse": error for part, error in errors.items()},
            "valid_mae": scorers["valid"].score(chosen.raw["valid"], "mae"),
            "test_mae": test.score(chosen.raw["test"], "mae"),
            "test_pinball": test.score(chosen.raw["test"], "pinball"),
        }
    area, gap = test.ranking(chosen.raw["test"]) if curve.finite else (np.nan, np.nan)
    return record | {"test_log_loss": errors["test"], "test_auc": area, "test_ks": gap}
