"""Library-neutral parameters, and how faithfully a library can follow them."""

from dataclasses import dataclass
from typing import Literal

Task = Literal["regression", "binary", "multiclass"]
Loss = Literal["squared_error", "absolute_error", "huber", "quantile", "poisson", "log_loss"]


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


@dataclass(frozen=True)
class Fidelity:
    """How closely one library fits the model that one spec describes."""

    level: Literal["exact", "approximate", "unsupported"] = "exact"
    reason: str = ""
    python_objective: bool = False
