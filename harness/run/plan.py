"""The plan of `compare`: the richest grid that the table's shape affords."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from harness.data.dataset import Dataset
from harness.errors import InputError
from harness.run import plan_cost
from harness.run.cell import Cell, Plan, Timing
from harness.run.plan_cost import SLOW_LIBRARY, Shape, total_seconds
from harness.run.plan_sweep import Work, expand, libraries_of
from harness.run.studies import study_note
from harness.run.suite import Suite


class Size(NamedTuple):
    folds: int
    eta: list[float]
    depth: list[int]
    horizon: float


# Folds go last, because with few of them every difference is a tie.
SIZES = (
    Size(5, [0.05, 0.1, 0.3], [1, 3, 6, 10], 60),
    Size(5, [0.05, 0.1, 0.3], [1, 3, 6, 10], 36),
    Size(5, [0.1, 0.2, 0.4], [1, 3, 6, 10], 36),
    Size(5, [0.1, 0.2, 0.4], [1, 3, 6, 9], 30),
    Size(5, [0.1, 0.3], [1, 3, 6, 8], 30),
    Size(5, [0.1, 0.3], [1, 3, 6], 24),
    Size(5, [0.2, 0.4], [1, 3, 6], 24),
    Size(3, [0.2, 0.4], [1, 3, 6], 24),
    Size(3, [0.25, 0.5], [3, 6], 20),
)


def plan_compare(request: Suite, dataset: Dataset) -> Plan:
    """Fill in what the one sweep of `request` leaves open. What it gives always runs in full."""
    (sweep,) = request.sweep
    datasets, shapes = {dataset.name: dataset}, {dataset.name: Shape.of(dataset)}
    may_thin = not (sweep.eta or sweep.depth) and len(libraries_of(request)) > 1
    for size in SIZES:
        grid = {"eta": sweep.eta or size.eta, "depth": sweep.depth or size.depth}
        suite = request.model_copy(
            update={
                "folds": request.folds if "folds" in request.model_fields_set else size.folds,
                "sweep": [sweep.model_copy(update={**grid, "horizon": size.horizon})],
            }
        )
        work = expand(suite, datasets)
        counted = [cell for cell in work.cells if not (may_thin and cell.library == SLOW_LIBRARY)]
        if total_seconds(counted, shapes) <= plan_cost.GRID_SECONDS:
            break
    if work.notes:
        raise InputError(work.notes[0].removeprefix("Left out on "))
    if may_thin:
        # With some of what the grid leaves over, the slow library runs in full on a small table.
        spare = max(0.0, plan_cost.GRID_SECONDS - total_seconds(counted, shapes))
        budget = plan_cost.SLOW_LIBRARY_SECONDS + spare / 4
        work = thin_slow_library(
            work, shapes, budget, "give --eta or --depth", keep_one=bool(request.libraries)
        )
    notes = (*work.notes, study_note(libraries_of(request)))
    question = f"Which library, eta and depth best predict {dataset.target_name}?"
    return Plan("compare", "compare", question, suite.folds, suite.seed, work.cells, (), notes)


def thin_slow_library(
    work: Work, shapes: Mapping[str, Shape], budget: float, remedy: str, keep_one: bool = False
) -> Work:
    """Keep those settings of the slow library that fit `budget`, each on all of its folds.

    Large etas come first, as they need few rounds, then depths near 6, which are seldom far off.
    """
    settings: dict[Cell | Timing, list[Cell | Timing]] = {}
    items: list[Cell | Timing] = [*work.cells, *work.timings]
    for item in items:
        if item.library == SLOW_LIBRARY:
            setting = replace(item, fold=0) if isinstance(item, Cell) else item
            settings.setdefault(setting, []).append(item)
    kept = 0
    dropped: set[Cell | Timing] = set()
    for setting in sorted(settings, key=lambda item: (-item.spec.eta, abs(item.spec.depth - 6))):
        cost = total_seconds(settings[setting], shapes)
        if cost <= budget or (keep_one and not kept):
            kept, budget = kept + 1, budget - cost
        else:
            dropped.update(settings[setting])
    if not dropped:
        return work
    share = f"runs {kept} of {len(settings)} settings, and might do better with the rest"
    note = (
        f"Classic {SLOW_LIBRARY} is slow on a table of this size, so it "
        f"{share if kept else 'is left out'}. To run it in full, {remedy}."
    )
    return Work(
        tuple(cell for cell in work.cells if cell not in dropped),
        tuple(timing for timing in work.timings if timing not in dropped),
        (*work.notes, note),
    )
