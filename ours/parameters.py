"""The allowed range of each estimator parameter."""

from collections.abc import Callable
from math import inf
from numbers import Integral, Real
from typing import Any

from ours.binning import MAX_BINS
from ours.nodes import MAX_DEPTH

Rule = tuple[type, Callable[[Any], bool], str]

_COUNT: Rule = (Integral, lambda value: value >= 1, "a whole number from 1")
_POSITIVE: Rule = (Real, lambda value: 0 < value < inf, "a number above 0")
_NOT_NEGATIVE: Rule = (Real, lambda value: 0 <= value < inf, "a number from 0")
_SHARE: Rule = (Real, lambda value: 0 < value <= 1, "above 0 and at most 1")
_RULES: dict[str, Rule] = {
    "n_estimators": _COUNT,
    "learning_rate": _POSITIVE,
    "max_depth": (Integral, lambda value: 1 <= value <= MAX_DEPTH, f"from 1 to {MAX_DEPTH}"),
    "min_samples_leaf": _COUNT,
    "min_child_weight": _NOT_NEGATIVE,
    "l2_regularization": _NOT_NEGATIVE,
    "min_split_gain": _NOT_NEGATIVE,
    "max_bins": (Integral, lambda value: 2 <= value <= MAX_BINS, f"from 2 to {MAX_BINS}"),
    "subsample": _SHARE,
    "colsample_bytree": _SHARE,
    "huber_alpha": _SHARE,
    "huber_delta": _POSITIVE,
    "quantile": (Real, lambda value: 0 < value < 1, "between 0 and 1"),
    "patience": _COUNT,
    "min_delta": _NOT_NEGATIVE,
    "n_jobs": (Integral, lambda value: value != 0, "a whole number other than 0"),
}
_OPTIONAL = {"min_samples_leaf", "min_child_weight", "huber_delta", "patience", "n_jobs"}


def check_parameters(estimator: object) -> None:
    for name, value in vars(estimator).items():
        if name in _RULES and not (value is None and name in _OPTIONAL):
            kind, is_allowed, wanted = _RULES[name]
            if not (isinstance(value, kind) and is_allowed(value)):
                raise ValueError(f"{name} must be {wanted}; got {value!r}.")
