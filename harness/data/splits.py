"""Which rows train, validate and test."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
import pandas as pd

from harness.data.dataset import Dataset
from harness.errors import InputError

SplitKind = Literal["shuffled", "stratified", "grouped", "time"]

MIN_ROWS = 20
# One part in this many validates when there are few folds, and tests when there is only one.
HOLDOUT_PARTS = 5
FIRST_TRAIN_SHARE = 0.4
MAX_TIME_BLOCK = 0.15


@dataclass(frozen=True)
class Split:
    """Ascending row indices."""

    train: np.ndarray
    valid: np.ndarray
    test: np.ndarray


def split_kind(dataset: Dataset) -> SplitKind:
    if dataset.time is not None:
        return "time"
    if dataset.group is not None:
        return "grouped"
    return "shuffled" if dataset.task == "regression" else "stratified"


def make_splits(dataset: Dataset, folds: int, seed: int) -> list[Split]:
    """Return every fold's split, or refuse a dataset that cannot be split this way."""
    if folds < 1:
        raise InputError(f"--folds must be at least 1, not {folds}.")
    return [make_split(dataset, fold, folds, seed) for fold in range(folds)]


def make_split(dataset: Dataset, fold: int, folds: int, seed: int) -> Split:
    """Return one fold's split. No row is tested in two folds."""
    if not 0 <= fold < folds:
        raise InputError(f"There is no fold {fold} among {folds}. Folds count from 0.")
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}.")
    if dataset.n_rows < MIN_ROWS:
        raise InputError(
            f"Too few rows: {dataset.name} has {dataset.n_rows} usable, and training, validation "
            f"and test rows need at least {MIN_ROWS} between them."
        )
    if dataset.n_features == 0:
        raise InputError(
            f"No feature is left in {dataset.name}. `boostbench inspect` shows what was left out "
            "and why; --keep brings a column back."
        )
    if dataset.time is not None:
        return _forward_split(dataset, dataset.time, fold, folds)
    return _dealt_split(dataset, fold, folds, seed)


def _dealt_split(dataset: Dataset, fold: int, folds: int, seed: int) -> Split:
    """Deal units (groups, sets of copies or single rows) to the folds like cards.

    Sorting the shuffled deck by class and size first gives each fold its share of both.
    """
    units = dataset.units
    sizes = np.bincount(units)
    parts = HOLDOUT_PARTS if folds == 1 else folds
    if len(sizes) < (needed := max(folds, 4 if folds == 2 else 3)):
        what = "distinct rows" if dataset.group is None else "groups"
        raise InputError(
            f"--folds {folds} needs at least {needed} {what}, and {dataset.name} has {len(sizes)}. "
            f"Use fewer folds, or bring more {what}."
        )
    stratum = np.zeros(len(sizes), dtype=np.int32)
    if dataset.classes:
        stratum[units] = dataset.y
    stratum = stratum * 64 - np.log2(sizes).astype(np.int32)
    deck = np.random.default_rng(seed).permutation(len(sizes))
    deck = deck[np.argsort(stratum[deck], kind="stable")]

    train, valid, test = range(3)
    side = np.full(len(sizes), train, dtype=np.int8)
    side[deck[fold::parts]] = test
    rest = deck[side[deck] == train]
    step = min(max(parts, HOLDOUT_PARTS), len(rest))
    side[rest[(fold + step // 2) % step :: step]] = valid
    # No library can score a class that it never saw.
    for absent in _absent_classes(dataset, side[units] == train):
        holders = units[dataset.y == absent]
        side[holders[side[holders].argmin()]] = train

    split = Split(*(np.flatnonzero(side[units] == part) for part in (train, valid, test)))
    if not (len(split.valid) and len(split.test)):
        raise InputError(
            f"The classes of {dataset.target_name!r} are spread over too few rows or groups to "
            "both train on each and hold some out. Merge rare classes, or bring more data."
        )
    return split


def _forward_split(dataset: Dataset, time: np.ndarray, fold: int, folds: int) -> Split:
    """Test on one of the last blocks of time, validate on the block before, train on the past."""
    moment, moments = pd.factorize(time, sort=True)
    if len(moments) < folds + 2:
        raise InputError(
            f"--folds {folds} in time needs at least {folds + 2} distinct times, and "
            f"{dataset.name} has {len(moments)}. Use fewer folds or a finer time column."
        )
    block = min(MAX_TIME_BLOCK, (1 - FIRST_TRAIN_SHARE) / (folds + 1))
    steps = np.arange(folds + 1)
    rows_before = np.round((moment >= 0).sum() * (1 - block * (folds + 1 - steps)))
    starts = np.searchsorted(np.cumsum(np.bincount(moment[moment >= 0])), rows_before, side="right")
    # Crowded timestamps can put two cuts in one place; every block keeps at least one timestamp.
    starts = np.maximum.accumulate(np.clip(starts - steps, 1, len(moments) - folds - 1)) + steps
    edges = [0, *np.append(starts, len(moments))[fold : fold + 3]]
    split = Split(*(np.flatnonzero((moment >= a) & (moment < b)) for a, b in pairwise(edges)))
    if len(absent := _absent_classes(dataset, split.train)):
        raise InputError(
            f"Class {dataset.classes[absent[0]]!r} of {dataset.target_name!r} does not occur in "
            "the earliest rows, so a split in time cannot train on it. Merge it with another "
            "class, or use fewer folds."
        )
    return split


def _absent_classes(dataset: Dataset, rows: np.ndarray) -> np.ndarray:
    if not dataset.classes:
        return np.empty(0, dtype=np.intp)
    return np.flatnonzero(np.bincount(dataset.y[rows], minlength=len(dataset.classes)) == 0)
