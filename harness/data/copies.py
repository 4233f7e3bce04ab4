"""Rows that repeat more often than chance explains."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from harness.data.columns import as_numbers

SIGNIFICANCE = 0.01
NEGLIGIBLE_TWINS = 1e-12
# A row that fills this much of a table is a common case, whatever its columns' frequencies say.
COMMON_SHARE, COMMON_ROWS = 0.02, 10


def hash_rows(columns: Iterable[pd.Series], n_rows: int) -> np.ndarray:
    """Return one 64-bit hash a row, equal for equal rows."""
    hashes = np.zeros(n_rows, dtype=np.uint64)
    for values in columns:
        numbers = as_numbers(values) + 0.0  # -0.0 becomes 0.0
        numbers[np.isnan(numbers)] = np.nan  # NaN has many bit patterns
        hashes ^= numbers.view(np.uint64)
        hashes = pd.util.hash_array(hashes)
    return hashes


def first_occurrences(hashes: np.ndarray) -> np.ndarray:
    """Return the index of the first of each set of equal rows."""
    return np.flatnonzero(~pd.Series(hashes).duplicated().to_numpy())


def find_copies(columns: Sequence[pd.Series], hashes: np.ndarray) -> np.ndarray | None:
    """Return a code for each row that only its copies share, or None if chance explains them all.

    Chance is the number of twins that a row would have if the columns were independent. Only rows
    that should have less than one can count as copied.
    """
    n_rows = len(hashes)
    codes = pd.factorize(hashes)[0]
    repeats = np.bincount(codes)[codes]
    expected_twins = np.full(n_rows, float(n_rows))
    for values in columns:
        if expected_twins.max() < NEGLIGIBLE_TWINS:
            break
        levels = pd.factorize(values, use_na_sentinel=False)[0]
        expected_twins *= (np.bincount(levels)[levels] - 1) / n_rows

    unusual = (expected_twins < 1) & (repeats <= max(COMMON_ROWS, COMMON_SHARE * n_rows))
    copied = unusual & (repeats > 1)
    observed = copied.sum() - len(np.unique(codes[copied]))
    by_chance = expected_twins[unusual].sum() / 2
    # Real columns are never quite independent, so chance is given twice its due.
    if observed == 0 or pdtrc(observed - 1, 2 * by_chance) > SIGNIFICANCE:
        return None
    return pd.factorize(np.where(copied, codes, n_rows + np.arange(n_rows)))[0]
