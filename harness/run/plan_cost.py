"""What a fit is expected to cost, from shapes alone, so that every machine makes the same plan.

All constants that size a plan are here. Costs are CPU seconds on one core of a current x86 server.
"""

import math
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace

from harness.data.dataset import Dataset
from harness.run.cell import Cell, Timing
from harness.spec import Spec

# Budgets of the default `compare`, whose side studies add about a tenth to the grid.
GRID_SECONDS = 100.0
TIMING_SECONDS = 8.0
TIMING_SHARE_OF_GRID = 0.1
SLOW_LIBRARY_SECONDS = 20.0
# Budgets of the slow library when a suite runs on a user's table.
SLOW_LIBRARY_SUITE_SECONDS = 120.0
SLOW_LIBRARY_QUICK_SECONDS = 15.0

SLOW_LIBRARY = "sklearn"
EXACT_SPLIT_LIBRARIES = (SLOW_LIBRARY, "textbook")
RELATIVE_COST = {"ours": 0.22, "catboost": 1.5}
ROBUST_LOSS_FACTOR = 2.0

PER_CELL = 0.01
PER_TREE = 8e-5
PER_ROW = 10e-9
PER_ROW_AND_LEVEL = 3e-9
PER_VALUE = 1e-9
PER_VALUE_AND_LEVEL = 0.25e-9
PER_LEAF_AND_COLUMN = 1e-6
EXACT_PER_TREE = 5e-4
EXACT_PER_VALUE_AND_LEVEL = 35e-9

TRAIN_SHARE = 0.64


@dataclass(frozen=True)
class Shape:
    """All that a plan may know about a table when it decides how much to run."""

    rows: int
    columns: int
    trees_per_round: int = 1

    @classmethod
    def of(cls, dataset: Dataset) -> "Shape":
        trees = len(dataset.classes) if dataset.task == "multiclass" else 1
        return cls(dataset.n_rows, dataset.n_features, trees)


def fit_seconds(library: str, spec: Spec, shape: Shape) -> float:
    """Estimate one fit with the scoring of its learning curve."""
    rows = shape.rows * TRAIN_SHARE
    values = rows * shape.columns
    # A tree is limited both by its depth and by the rows that a leaf needs.
    leaves = 1 / (0.5**spec.depth + 1.5 * spec.min_leaf / rows)
    levels = max(1.0, math.log2(leaves))
    if library in EXACT_SPLIT_LIBRARIES:
        tree = EXACT_PER_TREE + EXACT_PER_VALUE_AND_LEVEL * values * levels
    else:
        tree = RELATIVE_COST.get(library, 1.0) * (
            PER_TREE
            + rows * (PER_ROW + PER_ROW_AND_LEVEL * levels)
            + values * (PER_VALUE + PER_VALUE_AND_LEVEL * levels)
            + leaves * shape.columns * PER_LEAF_AND_COLUMN
        )
    if spec.loss in ("absolute_error", "huber", "quantile"):
        tree *= ROBUST_LOSS_FACTOR
    return PER_CELL + spec.rounds * shape.trees_per_round * tree


def total_seconds(work: Iterable[Cell | Timing], shapes: Mapping[str, Shape]) -> float:
    """Estimate cells and timings together. Cells that differ only in when to stop share a fit."""
    fits: dict[Hashable, Cell | Timing] = {}
    for item in sorted(work, key=lambda item: item.spec.rounds):
        if isinstance(item, Cell):
            model = replace(item.spec, rounds=1)
            fits[item.dataset, item.library, model, item.fold, item.treatment] = item
        else:
            fits[item] = item
    return math.fsum(
        fit_seconds(item.library, item.spec, shapes[item.dataset])
        * (item.repeats if isinstance(item, Timing) else item.treatment.train_share)
        for item in fits.values()
    )
