"""Nested folds: each search chooses on inner folds and is scored on rows outside all of them."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from harness.data.arrays import Fold
from harness.data.dataset import Dataset
from harness.data.prepare import prepare_split
from harness.data.splits import Split, make_split
from harness.errors import InputError

OUTER_PARTS = 10
INNER_PARTS = 5
# Enough rows that the luck of a split moves an error by only a few percent.
TEST_ROWS = 4000
VALID_ROWS = 2500
MIN_ROWS = 30
MIN_UNITS = 5

NO_ROWS = np.empty(0, dtype=np.intp)


@dataclass(frozen=True)
class NestedFold:
    """`refit` trains on every row that is not a test row. All the folds share its test rows."""

    inner: list[Fold]
    refit: Fold


def count_folds(dataset: Dataset, affordable: float) -> tuple[int, int]:
    """The outer and inner folds that the table calls for, with a product within `affordable`."""
    # In pairs: no score rests on one split alone, and two threads stay busy.
    outer = 2 * math.ceil(TEST_ROWS * OUTER_PARTS / dataset.n_rows / 2)
    inner = math.ceil(VALID_ROWS * INNER_PARTS / dataset.n_rows)
    outer, inner = min(outer, _parts(dataset, OUTER_PARTS)), min(inner, INNER_PARTS)
    while outer * inner > max(affordable, 1):
        outer, inner = (
            (outer - 1, inner) if outer >= 2 * inner or inner == 1 else (outer, inner - 1)
        )
    return outer, inner


def nested_fold(dataset: Dataset, index: int, inner: int, seed: int, centre: bool) -> NestedFold:
    """Outer fold `index`, counting back from the latest rows if the split is in time."""
    if dataset.n_rows < MIN_ROWS or _units(dataset) < MIN_UNITS:
        raise InputError(
            f"Too little data to tune: {dataset.name} has {dataset.n_rows} usable rows in "
            f"{_units(dataset)} groups, times or distinct rows. Tuning needs at least {MIN_ROWS} "
            f"rows in {MIN_UNITS}."
        )
    seen, test = _halves(dataset, OUTER_PARTS, index, seed)
    searched = _subset(dataset, seen)
    halves = [
        _halves(searched, INNER_PARTS, fold, seed)
        for fold in range(min(inner, _parts(searched, INNER_PARTS)))
    ]
    splits = [Split(seen[train], seen[valid], test) for train, valid in halves]
    return NestedFold(
        [prepare_split(dataset, split, centre=centre) for split in splits],
        prepare_split(dataset, Split(seen, NO_ROWS, test), centre=centre),
    )


def all_rows(dataset: Dataset, centre: bool) -> Fold:
    return prepare_split(dataset, Split(np.arange(dataset.n_rows), NO_ROWS, NO_ROWS), centre=centre)


def _halves(dataset: Dataset, most: int, index: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows to fit on and the rows held out."""
    parts = _parts(dataset, most)
    split = make_split(dataset, parts - 1 - index, parts, seed)
    return np.union1d(split.train, split.valid), split.test


def _parts(dataset: Dataset, most: int) -> int:
    units = _units(dataset)
    return min(most, units if dataset.time is None else max(1, units // 4))


def _units(dataset: Dataset) -> int:
    return len(pd.unique(dataset.units if dataset.time is None else dataset.time))


def _subset(dataset: Dataset, rows: np.ndarray) -> Dataset:
    def codes(values: np.ndarray | None) -> np.ndarray | None:
        return None if values is None else pd.factorize(values[rows])[0]

    return replace(
        dataset,
        features=dataset.features.iloc[rows],
        y=dataset.y[rows],
        weight=None if dataset.weight is None else dataset.weight[rows],
        time=None if dataset.time is None else dataset.time[rows],
        group=codes(dataset.group),
        copies=codes(dataset.copies),
    )
