"""Categories into numbers that every library can split on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from harness.data.arrays import Rule
from harness.data.columns import kind_of

FEW_LEVELS = 10
MIN_LEVEL_ROWS = 5
MAX_RANKED_LEVELS = 32
MAX_NATIVE_LEVELS = 255
PRIOR_ROWS = 10
INNER_FOLDS = 5


@dataclass(frozen=True)
class Levels:
    """A training column's levels in bins: one for each level, or shared by the rare ones."""

    column: pd.Series
    bin_of: dict[str, int]
    missing_bin: int | None
    bins: np.ndarray
    pooled: int

    def rule(self, numbers: np.ndarray) -> Rule:
        """Give each level its bin's number. Unseen levels go with the missing ones."""
        name = str(self.column.name)
        levels = {level: float(numbers[index]) for level, index in self.bin_of.items()}
        fill = None if self.missing_bin is None else float(numbers[self.missing_bin])
        return Rule(name, name, kind_of(self.column), levels=levels, fill=fill)

    @property
    def count(self) -> int:
        return int(self.bins.max()) + 1


def bin_levels(train: pd.Series, limit: int | None = None) -> Levels:
    """Pool the rare levels of a column that has many, and all past the `limit` commonest."""
    labels = train.astype("category").cat
    codes = labels.codes.to_numpy(np.intp) + 1  # missing becomes level 0
    counts = np.bincount(codes, minlength=len(labels.categories) + 1)
    seen = counts > 0
    own = counts >= (MIN_LEVEL_ROWS if seen.sum() > FEW_LEVELS else 1)
    if limit is not None and seen.sum() > limit:
        own[np.argsort(-counts, kind="stable")[limit - 1 :]] = False
    bin_of = np.where(own, np.cumsum(own) - 1, own.sum())
    names = labels.categories.astype(str)[seen[1:]]
    return Levels(
        column=train,
        bin_of=dict(zip(names.tolist(), bin_of[1:][seen[1:]].tolist(), strict=True)),
        missing_bin=int(bin_of[0]) if seen[0] else None,
        bins=bin_of[codes],
        pooled=int((seen & ~own).sum()),
    )


def target_signal(levels: Levels, y: np.ndarray, n_classes: int) -> np.ndarray:
    """Return one number a row to order levels by.

    With several classes it is the direction in which the levels' class shares differ most
    (their first principal component).
    """
    if n_classes <= 2:
        return y
    counts = coo_array((np.ones(len(y)), (levels.bins, y)), (levels.count, n_classes)).tocsr()
    rows, totals = counts.sum(axis=1), counts.sum(axis=0)
    scatter = (counts.T @ counts.multiply(1 / rows[:, None])).toarray()
    direction = np.linalg.eigh(scatter - np.outer(totals, totals) / len(y))[1][:, -1]
    return (direction * np.sign(direction[np.abs(direction).argmax()]))[y]


def ranked(levels: Levels, signal: np.ndarray) -> np.ndarray:
    """Number the bins in order of their mean signal, so that one threshold parts low from high."""
    means = np.bincount(levels.bins, signal) / np.bincount(levels.bins)
    return np.argsort(np.argsort(means, kind="stable")).astype(np.float64)


def out_of_fold_means(
    levels: Levels, signal: np.ndarray, inner_fold: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each bin's shrunken mean signal, and for each training row that of the other folds.

    A row's own label would otherwise be part of its feature, and the trees would learn it.
    """
    cells = levels.bins * INNER_FOLDS + inner_fold
    size = levels.count * INNER_FOLDS
    sums = np.bincount(cells, signal - signal.mean(), size).reshape(-1, INNER_FOLDS)
    rows = np.bincount(cells, minlength=size).reshape(-1, INNER_FOLDS)
    all_sums, all_rows = sums.sum(axis=1, keepdims=True), rows.sum(axis=1, keepdims=True)
    without_own = (all_sums - sums) / (all_rows - rows + PRIOR_ROWS)
    return (all_sums / (all_rows + PRIOR_ROWS)).ravel(), without_own.ravel()[cells]
