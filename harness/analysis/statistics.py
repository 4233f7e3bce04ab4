"""Intervals over folds, and paired comparisons between models that shared those folds."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import stdtrit

ALPHA = 0.05
# Matched libraries differ by rounding alone, on every fold, which a t test would call a win.
NEGLIGIBLE = 0.001
# A wide interval is no evidence of a tie, so a larger gap than this is "unclear" instead.
CLOSE = 0.02
# Lets a perfect fit, with an error of 0, take part in a ratio.
_TINY = 1e-100

Standing = Literal["better", "worse", "tie", "unclear"]


@dataclass(frozen=True)
class Interval:
    """A mean over `folds` folds. One fold gives no bounds."""

    mean: float
    low: float
    high: float
    folds: int

    @property
    def bounded(self) -> bool:
        return math.isfinite(self.low) and math.isfinite(self.high)

    @property
    def standing(self) -> Standing:
        """Read this interval as a relative gap in error, where lower is better."""
        if abs(self.mean) < NEGLIGIBLE:
            return "tie"
        if self.high < 0:
            return "better"
        if self.low > 0:
            return "worse"
        return "tie" if abs(self.mean) < CLOSE and self.bounded else "unclear"


def mean_interval(values: pd.Series, overlap: float, comparisons: int = 1) -> Interval:
    """Return Nadeau and Bengio's corrected t interval for one value per fold.

    Folds share training rows, so their scores vary less than independent ones would; `overlap`
    (test rows over training rows) adds that variance back. The level is 95% for all
    `comparisons` together (Bonferroni).
    """
    scores = values.dropna().to_numpy(dtype=float)
    folds = len(scores)
    mean = float(scores.mean()) if folds else math.nan
    if folds < 2:
        return Interval(mean, -math.inf, math.inf, folds)
    quantile = stdtrit(folds - 1, 1 - ALPHA / (2 * max(comparisons, 1)))
    margin = float(quantile * np.sqrt((1 / folds + overlap) * scores.var(ddof=1)))
    return Interval(mean, mean - margin, mean + margin, folds)


def paired_gap(
    errors: pd.Series, reference: pd.Series, overlap: float, comparisons: int = 1
) -> Interval:
    """Return how far `errors` lie above `reference`, as a share of it, on the folds both have.

    The interval is that of the log of the ratio of the two means, by the delta method, so a fold
    that is hard for both models cancels out and no bound falls below -100%.
    """
    errors, reference = errors.dropna().align(reference.dropna(), join="inner")
    errors, reference = errors + _TINY, reference + _TINY
    ratio = np.log(errors.mean()) - np.log(reference.mean())
    terms = ratio + errors / errors.mean() - reference / reference.mean()
    log = mean_interval(terms, overlap, comparisons)
    with np.errstate(over="ignore"):
        mean, low, high = map(float, np.expm1([log.mean, log.low, log.high]))
    return Interval(mean, low, high, log.folds)


def pair_count(models: int) -> int:
    """Return the number of comparisons that looking for any difference among `models` makes."""
    return max(models * (models - 1) // 2, 1)
