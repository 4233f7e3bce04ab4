"""Library-neutral parameters, and how faithfully a library can follow them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Literal, get_args

from harness.errors import InputError
from harness.limits import MAX_DEPTH, MAX_ROUNDS

Task = Literal["regression", "binary", "multiclass"]
Loss = Literal["squared_error", "absolute_error", "huber", "quantile", "poisson", "log_loss"]

_Rule = tuple[type, Callable[[float], bool], str]


def _whole(low: int, high: int) -> _Rule:
    wanted = f"a whole number from {low} to {high:,}"
    return int, lambda value: low <= value <= high and value == int(value), wanted


_SHARE: _Rule = (float, lambda value: 0 < value <= 1, "above 0 and at most 1")
_LEVEL: _Rule = (float, lambda value: 0 < value < 1, "above 0 and below 1")
_PENALTY: _Rule = (float, lambda value: 0 <= value < math.inf, "a number, 0 or more")
_RULES: dict[str, _Rule] = {
    "eta": _SHARE,
    "depth": _whole(1, MAX_DEPTH),
    "rounds": _whole(1, MAX_ROUNDS),
    "l2": _PENALTY,
    "min_leaf": _whole(1, 10**9),
    "min_hessian": _PENALTY,
    "min_gain": _PENALTY,
    "bins": _whole(2, 2**16 - 1),
    "subsample": _SHARE,
    "colsample": _SHARE,
    "huber_alpha": _LEVEL,
    "huber_delta": (float, lambda value: 0 < value < math.inf, "above 0"),
    "quantile": _LEVEL,
    "seed": _whole(0, 2**31 - 1),
    "threads": _whole(1, 1024),
}


@dataclass(frozen=True)
class Spec:
    """The model to fit. `huber_delta` and `min_gain` are in the user's own target units."""

    loss: Loss = "squared_error"
    eta: float = 0.1
    depth: int = 6
    rounds: int = 100
    l2: float = 0.0
    min_leaf: int = 20
    min_hessian: float = 1e-3
    min_gain: float = 0.0
    bins: int = 255
    subsample: float = 1.0
    colsample: float = 1.0
    huber_alpha: float = 0.9
    huber_delta: float | None = None
    quantile: float = 0.5
    seed: int = 0
    threads: int = 1
    native: bool = False

    def __post_init__(self) -> None:
        if self.loss not in get_args(Loss):
            choices = ", ".join(get_args(Loss))
            raise InputError(f"Unknown loss {self.loss!r}. Choose from: {choices}.")
        for name, (kind, allows, wanted) in _RULES.items():
            value = getattr(self, name)
            if name == "huber_delta" and value is None:
                continue
            if isinstance(value, bool) or not (isinstance(value, Real) and allows(float(value))):
                raise InputError(f"{name} must be {wanted}, not {value!r}.")
            # NumPy's numbers would otherwise reach JSON files and pasted snippets.
            object.__setattr__(self, name, kind(value))


@dataclass(frozen=True)
class Fidelity:
    """How closely one library fits the model that one spec describes."""

    level: Literal["exact", "approximate", "unsupported"] = "exact"
    reason: str = ""
    python_objective: bool = False
