"""The checks that every fit must pass before its errors count."""

import numpy as np

from harness.run.metrics import Scorer

_NOTICEABLE_EXCESS = 0.1
_GROSS_EXCESS = 3.0
_STANDARD_ERRORS = 3.0


def worse_than_constant(scorer: Scorer, raw: np.ndarray, constant: np.ndarray) -> bool:
    """Whether `raw` loses to the constant by more than the luck of these rows explains.

    On a nearly unpredictable target an honest fit loses narrowly about half the time, so the
    excess loss must be both noticeable and significant. A few wild predictions are never
    significant, since they inflate their own standard error, so a gross excess is enough alone.
    """
    baseline = scorer.row_losses(scorer.repeated(constant), scorer.loss_metric)
    excesses = scorer.row_losses(raw, scorer.loss_metric) - baseline
    excess, level = scorer.mean(excesses), scorer.mean(baseline)
    weight = np.ones(len(excesses)) if scorer.rows.weight is None else scorer.rows.weight
    standard_error = np.sqrt(np.square(weight * (excesses - excess)).sum()) / weight.sum()
    significant = excess > max(_NOTICEABLE_EXCESS * level, _STANDARD_ERRORS * standard_error)
    return bool(significant or excess > _GROSS_EXCESS * level)


def has_no_split(raw: np.ndarray) -> bool:
    """Whether every row gets the same scores."""
    return bool((raw == raw[0]).all())
