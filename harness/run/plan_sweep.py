"""Expand sweeps into cells and timings."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from harness.adapters.registry import DEFAULT_LIBRARIES, get_adapter
from harness.data.dataset import Dataset
from harness.data.prepare import Treatment
from harness.errors import InputError
from harness.limits import MAX_CELLS, MAX_ROUNDS
from harness.run.cell import Cell, Stopping, Timing
from harness.run.suite import ONLY_FOR_LOSS, Suite, Sweep
from harness.spec import Spec

_SPEC, _TREATMENT, _STOPPING = (
    [field.name for field in fields(kind) if field.name in Sweep.model_fields]
    for kind in (Spec, Treatment, Stopping)
)
_SET_WHEN_NATIVE = {"loss", "eta", "depth", "rounds", "threads", "quantile"}


@dataclass(frozen=True)
class Work:
    """Cells and timings, each listed once, with what the user should know about them."""

    cells: tuple[Cell, ...] = ()
    timings: tuple[Timing, ...] = ()
    notes: tuple[str, ...] = ()


def leaf_minimum(rows: int) -> int:
    """Return the usual 20 rows a leaf, or fewer where 20 would stop a small table splitting."""
    return min(20, max(2, rows // 50))


def rounds_for(horizon: float, eta: float, depth: int) -> int:
    """Give small steps and shallow trees the extra rounds that they need to get equally far."""
    rounds = horizon / (eta * math.sqrt(depth))
    return max(10, 10 * round(min(rounds, MAX_ROUNDS) / 10))


def libraries_of(suite: Suite) -> Sequence[str]:
    """Return the libraries that a suite runs."""
    return suite.libraries or DEFAULT_LIBRARIES


def expand(suite: Suite, datasets: Mapping[str, Dataset], encode: Mapping[str, str] = {}) -> Work:
    """List the work of `suite`. `encode` names, by dataset, the column whose encoding varies."""
    _require_runnable(suite, datasets)
    cells: list[Cell] = []
    timings: list[Timing] = []
    notes: list[str] = []
    for name, dataset in datasets.items():
        for sweep in suite.sweep:
            if name not in (sweep.datasets or [name]):
                continue
            libraries = [
                library
                for library in libraries_of(suite)
                if library in (sweep.libraries or [library])
            ]
            for point in _points(sweep):
                spec = _spec(point, sweep, suite, dataset)
                if reason := _misfit(point, spec, dataset):
                    notes.append(f"{name}: {reason}")
                    continue
                column = encode[name] if sweep.encoding else None
                treatment = Treatment(**_only(point, _TREATMENT), encode_column=column)
                stopping = Stopping(**_only(point, _STOPPING)) if sweep.patience else None
                cells += [
                    Cell(name, library, spec, fold, treatment, "main", stopping, sweep.fixed_rounds)
                    for fold in range(suite.folds if sweep.score else 0)
                    for library in libraries
                ]
                if sweep.repeats:
                    timings += [
                        Timing(name, library, spec, sweep.repeats, sweep.memory)
                        for library in libraries
                    ]
    if not cells and not timings:
        cause = notes[0] if notes else "no sweep names any of the chosen libraries and datasets."
        raise InputError(f"There is nothing to run. {cause}")
    return Work(
        tuple(dict.fromkeys(cells)),
        tuple(dict.fromkeys(timings)),
        tuple(f"Left out on {note}" for note in dict.fromkeys(notes)),
    )


def _axes(sweep: Sweep) -> dict[str, list[Any]]:
    return sweep.model_dump(include={*_SPEC, *_TREATMENT, *_STOPPING}, exclude_none=True)


def _points(sweep: Sweep) -> Iterator[dict[str, Any]]:
    """Yield each combination, without the parameters of losses other than its own."""
    axes = _axes(sweep)
    for values in itertools.product(*axes.values()):
        point = dict(zip(axes, values, strict=True))
        loss = point.get("loss")
        yield {key: value for key, value in point.items() if ONLY_FOR_LOSS.get(key, loss) == loss}


def _only(point: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    return {key: point[key] for key in keys if key in point}


def _spec(point: Mapping[str, Any], sweep: Sweep, suite: Suite, dataset: Dataset) -> Spec:
    default = Spec(
        loss="squared_error" if dataset.task == "regression" else "log_loss",
        min_leaf=leaf_minimum(dataset.n_rows),
        seed=suite.seed,
        native=suite.native,
    )
    spec = replace(default, **_only(point, _SPEC))
    if sweep.horizon and not sweep.rounds:
        return replace(spec, rounds=rounds_for(sweep.horizon, spec.eta, spec.depth))
    return spec


def _misfit(point: Mapping[str, Any], spec: Spec, dataset: Dataset) -> str:
    """Say why this combination makes no sense for this target, if it makes none."""
    target = repr(dataset.target_name)
    if dataset.task == "regression":
        if spec.loss == "log_loss":
            return (
                f"log_loss needs classes, and {target} is a number. Set --task if it holds codes."
            )
        if spec.loss == "poisson" and dataset.y.min() < 0:
            return f"poisson needs counts, and {target} has negative values. Choose another loss."
    elif spec.loss != "log_loss" or point.get("corrupt") or point.get("noise"):
        return (
            f"regression losses and label noise need a numeric target, and {target} holds "
            "classes. Use log_loss, or --task regression if it holds quantities."
        )
    return ""


def _require_runnable(suite: Suite, datasets: Mapping[str, Dataset]) -> None:
    """Refuse before expanding, so that a huge grid costs no time."""
    libraries = libraries_of(suite)
    count = 0
    for sweep in suite.sweep:
        for library in [*libraries, *(sweep.libraries or ())]:
            get_adapter(library)
        axes = _axes(sweep)
        if suite.native and (ignored := sorted(set(axes) & set(_SPEC) - _SET_WHEN_NATIVE)):
            raise InputError(
                f"Native mode leaves {', '.join(ignored)} at each library's default, so it cannot "
                "run a sweep that sets them. Run it without native."
            )
        fits = len(sweep.datasets or datasets) * len(sweep.libraries or libraries) * suite.folds
        count += fits * math.prod(map(len, axes.values()))
    if count > MAX_CELLS:
        raise InputError(
            f"The plan has {count:,} cells, and the limit is {MAX_CELLS:,}. Use fewer values, "
            "folds or libraries, or split it into several runs."
        )
