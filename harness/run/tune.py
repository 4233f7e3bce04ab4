"""`boostbench tune`: search, score on untouched rows, refit, and confirm in the peers."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryFile
from threading import Event
from typing import Any, cast

import numpy as np
from joblib import cpu_count

from harness.adapters.base import Adapter
from harness.adapters.registry import DEFAULT_LIBRARIES, get_adapter
from harness.data.arrays import Fold
from harness.data.dataset import Dataset
from harness.data.splits import split_kind
from harness.errors import InputError
from harness.limits import MAX_ROUNDS
from harness.run import provenance, tuned
from harness.run.metrics import Scorer
from harness.run.plan_cost import Shape
from harness.run.plan_sweep import leaf_minimum
from harness.run.store import storage_errors
from harness.run.tune_folds import NestedFold, all_rows, count_folds, nested_fold
from harness.run.tune_peers import confirm, fit_and_predict
from harness.run.tune_search import FEWEST_ROUNDS, LEVERS, Search, Trial, most_typical
from harness.spec import Loss, Spec

# Shares of the budget. The peers get what is left.
SEARCH_SHARE = 0.6
REFIT_SHARE = 0.22
LEAST_PEER_SHARE = 0.1
# A refit has more rows and more rounds than the fit that it repeats.
REFIT_COST = 1.5
# About what one search needs, counted in fits of the starting spec.
FITS_PER_SEARCH = 120


@dataclass(frozen=True)
class Outcome:
    """One outer fold. `specs` and `errors` have an entry for each step, the refit last."""

    fold: Fold
    specs: list[Spec]
    errors: list[float]
    valid_losses: list[float]
    constant_error: float
    trials: int


def tune(
    dataset: Dataset,
    budget: float,
    out: str | Path,
    library: str = "ours",
    seed: int = 0,
    threads: int | None = None,
    loss: str | None = None,
) -> dict[str, Any]:
    """Tune for about `budget` seconds, compiling aside. Write and return best.json's content."""
    adapter, folder = get_adapter(library), Path(out)
    start = _starting_spec(dataset, loss, seed, cpu_count() if threads is None else threads)
    centre = start.loss != "poisson"
    sample = nested_fold(dataset, 0, 1, seed, centre).inner[0]
    _check(adapter, start, sample, budget, folder)
    for name in dict.fromkeys((library, *DEFAULT_LIBRARIES)):
        get_adapter(name).warm_up(start, sample.problem, sample.train)
    adapter.warm_up(replace(start, subsample=0.5, colsample=0.5), sample.problem, sample.train)

    began = time.perf_counter()
    outcomes = _cross_validate(adapter, dataset, start, sample, budget)
    typical = outcomes[most_typical([outcome.specs[-1] for outcome in outcomes])]
    winner = typical.specs[-1]
    whole = all_rows(dataset, centre)
    spec = _for_more_rows(replace(winner, threads=start.threads), typical.fold, whole)
    final = tuned.fit_for_use(adapter, spec, dataset, whole)
    deadline = max(began + budget, time.perf_counter() + LEAST_PEER_SHARE * budget)
    peers = confirm(adapter, winner, typical.errors[-1], typical.fold, Shape.of(dataset), deadline)

    summary = final.summary | {
        **_scores(outcomes, typical),
        "peer_test_rows": len(typical.fold.test.y),
        "peers": peers,
        "dataset": dataset.name,
        "fingerprint": dataset.fingerprint,
        "target": dataset.target_name,
        "split": split_kind(dataset),
        "suspected_leaks": list(dataset.suspected_leaks),
        "budget": budget,
        "seconds": time.perf_counter() - began,
        "versions": provenance.versions((library, *DEFAULT_LIBRARIES)),
    }
    with storage_errors(folder):
        replace(final, summary=summary).save(folder)
    return summary


def _starting_spec(dataset: Dataset, loss: str | None, seed: int, threads: int) -> Spec:
    loss = loss or ("squared_error" if dataset.task == "regression" else "log_loss")
    if loss == "poisson" and dataset.y.min() < 0:
        raise InputError(
            f"Poisson loss needs a target of 0 or more, and {dataset.target_name!r} has negative "
            "values. Choose another --loss."
        )
    return Spec(cast(Loss, loss), min_leaf=leaf_minimum(dataset.n_rows), seed=seed, threads=threads)


def _check(adapter: Adapter, spec: Spec, fold: Fold, budget: float, folder: Path) -> None:
    """Refuse now what would otherwise fail after the search."""
    if not 0 < budget < math.inf:
        raise InputError(f"--budget must be a number of seconds above 0, not {budget}.")
    if adapter.model_file is None:
        raise InputError(
            f"A {adapter.name} model can only be saved as a pickle. Search with ours, xgboost or "
            "lightgbm; the winner is confirmed in scikit-learn too."
        )
    fidelity = adapter.translate(spec, fold.problem, fold.train).fidelity
    if fidelity.level == "unsupported":
        raise InputError(f"Cannot tune {adapter.name}: {fidelity.reason}. Choose another --loss.")
    for name in (tuned.BEST, tuned.FEATURES, adapter.model_file):
        if (folder / name).exists():
            raise InputError(
                f"{folder} already holds {name}, which is never overwritten. Choose another --out."
            )
    with storage_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=folder).close()


def _cross_validate(
    adapter: Adapter, dataset: Dataset, start: Spec, sample: Fold, budget: float
) -> list[Outcome]:
    """Run a whole search in each outer fold, as many at once as there are threads."""
    seconds = SEARCH_SHARE * budget
    start, fit_time = _affordable_start(adapter, start, sample, seconds / 10)
    outer, inner = count_folds(dataset, seconds * start.threads / (FITS_PER_SEARCH * fit_time))
    workers = min(outer, start.threads)
    waves = math.ceil(outer / workers)
    start = replace(start, threads=start.threads // workers)
    longest_fit = REFIT_SHARE * budget / (waves + 1) / REFIT_COST
    cancelled = Event()

    def search(index: int) -> Outcome:
        nested = nested_fold(dataset, index, inner, start.seed, start.loss != "poisson")
        searcher = Search(adapter, nested.inner, cancelled)
        return _score(searcher, searcher.run(start, seconds / waves, longest_fit), nested)

    if workers == 1:
        return [search(index) for index in range(outer)]
    with ThreadPoolExecutor(workers) as pool:
        try:
            return list(pool.map(search, range(outer)))
        finally:
            cancelled.set()


def _affordable_start(
    adapter: Adapter, spec: Spec, fold: Fold, seconds: float
) -> tuple[Spec, float]:
    """Time the starting spec, with fewer rounds if all of them would take over `seconds`."""

    def timed(rounds: int) -> float:
        began = time.perf_counter()
        adapter.fit(replace(spec, rounds=rounds), fold.problem, fold.train)
        return time.perf_counter() - began

    estimate = timed(FEWEST_ROUNDS) * spec.rounds / FEWEST_ROUNDS
    if estimate <= seconds:
        # The short fit is mostly binning and overhead, so its estimate runs high.
        return spec, timed(spec.rounds)
    rounds = max(FEWEST_ROUNDS, int(spec.rounds * seconds / estimate))
    return replace(spec, rounds=rounds), estimate


def _score(search: Search, steps: Sequence[Trial], nested: NestedFold) -> Outcome:
    """The first look at the test rows, once the search has ended."""
    adapter, first, fold = search.adapter, nested.inner[0], nested.refit
    spec = _for_more_rows(steps[-1].spec, first, fold)
    on_inner = Scorer(first.test, first.problem, spec)
    errors = [
        on_inner.error(next(adapter.staged(step.model, first.test.X, [step.spec.rounds])))
        for step in steps
    ]
    test = Scorer(fold.test, fold.problem, spec)
    constant = Scorer(fold.train, fold.problem, spec).best_constant()
    return Outcome(
        fold,
        specs=[*(step.spec for step in steps), spec],
        errors=[*errors, test.error(fit_and_predict(adapter, spec, fold))],
        valid_losses=[step.loss for step in steps],
        constant_error=test.error(test.repeated(constant)),
        trials=len(search.tried),
    )


def _for_more_rows(spec: Spec, chosen_on: Fold, fitted_on: Fold) -> Spec:
    """More rows bear more rounds before they overfit."""
    growth = len(fitted_on.train.y) / len(chosen_on.train.y)
    return replace(spec, rounds=min(MAX_ROUNDS, round(spec.rounds * growth)))


def _scores(outcomes: Sequence[Outcome], typical: Outcome) -> dict[str, Any]:
    """Errors as means over the outer folds, as `compare` reports them."""
    scorer = Scorer(typical.fold.test, typical.fold.problem, typical.specs[-1])
    errors = np.mean([outcome.errors for outcome in outcomes], axis=0).tolist()
    losses = np.mean([outcome.valid_losses for outcome in outcomes], axis=0).tolist()
    names = ["start", *(lever.name for lever in LEVERS), "refit"]
    steps = [
        {"name": name, "spec": asdict(spec), "valid_loss": loss, "test_error": error}
        for name, spec, loss, error in zip(
            names, typical.specs, [*losses, None], errors, strict=True
        )
    ]
    return {
        "test_rmse": None,
        f"test_{scorer.error_metric}": errors[-1],
        "error_metric": scorer.error_metric,
        "loss_metric": scorer.loss_metric,
        "constant_error": float(np.mean([outcome.constant_error for outcome in outcomes])),
        "test_rows": sum(len(outcome.fold.test.y) for outcome in outcomes),
        "fold_errors": [outcome.errors[-1] for outcome in outcomes],
        "trials": sum(outcome.trials for outcome in outcomes),
        "steps": steps,
    }
