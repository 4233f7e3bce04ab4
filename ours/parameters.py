"""What each estimator parameter may be."""

from collections.abc import Callable
from math import inf
from numbers import Integral, Real
from typing import Any

from ours.binning import MAX_BINS
from ours.losses import Absolute, Huber, Loss, Poisson, Quantile, Squared
from ours.nodes import MAX_DEPTH
from ours.user_loss import Custom, UserLoss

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


def regression_loss(
    loss: object, alpha: float = 0.9, delta: float | None = None, quantile: float = 0.5
) -> Any:
    """Resolve an estimator's `loss` parameter."""
    named = {
        "squared_error": Squared(),
        "absolute_error": Absolute(),
        "huber": Huber(alpha, delta),
        "quantile": Quantile(quantile),
        "poisson": Poisson(),
    }
    if isinstance(loss, str) and loss in named:
        return named[loss]
    if isinstance(loss, Loss):
        return loss
    if isinstance(loss, UserLoss):
        return Custom(loss)
    raise ValueError(
        f"loss must be one of {', '.join(named)}, or an object with value(y, raw) and "
        f"gradient(y, raw) methods; got {loss!r}."
    )
