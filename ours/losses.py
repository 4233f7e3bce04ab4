"""Loss objects: what to minimise, where to start, and what a raw score means."""

import inspect
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from ours import gradients
from ours.gradients import Objective
from ours.minimisers import huber_centre, huber_delta, select_quantile

NO_WEIGHTS = np.empty(0)

_pinball_gradient, _huber_gradient, _huber_value = (
    inspect.unwrap(formula)
    for formula in (gradients.pinball_gradient, gradients.huber_gradient, gradients.huber_value)
)


def mean(values: np.ndarray, weights: np.ndarray) -> float:
    return float((values * weights).sum() / weights.sum() if len(weights) else values.mean())


class Loss:
    """A loss that the booster can train on. Empty `weights` mean equal ones."""

    link: ClassVar[str] = "identity"
    uses_error_only: ClassVar[bool] = False
    has_hessian: ClassVar[bool] = False

    def best_constant(self, y: np.ndarray, weights: np.ndarray = NO_WEIGHTS) -> Any:
        """The raw score, or one for each class, that minimises the loss."""
        raise NotImplementedError

    def objective(self, y: np.ndarray, weights: np.ndarray) -> Objective:
        raise NotImplementedError


class ErrorLoss(Loss):
    """A loss of `raw - y` alone, so the best step is the residuals' best constant."""

    uses_error_only = True

    def value(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def gradient(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def renewed(self, residuals: np.ndarray, weights: np.ndarray = NO_WEIGHTS) -> "ErrorLoss":
        """The loss for a round that starts from these residuals."""
        return self

    def best_step(self, y: np.ndarray, raw: np.ndarray) -> float:
        return self.best_constant(y - raw)


@dataclass(frozen=True)
class Squared(ErrorLoss):
    def value(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        return 0.5 * (raw - y) ** 2

    def gradient(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        return raw - y

    def best_constant(self, y: np.ndarray, weights: np.ndarray = NO_WEIGHTS) -> float:
        return mean(y, weights)

    def objective(self, y: np.ndarray, weights: np.ndarray) -> Objective:
        return Objective(gradients.SQUARED)


@dataclass(frozen=True)
class Quantile(ErrorLoss):
    """The pinball loss."""

    quantile: float = 0.5
    slope: ClassVar[float] = 1.0

    def _costs(self) -> tuple[float, float]:
        return self.slope * (1 - self.quantile), self.slope * self.quantile

    def value(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        return self.gradient(y, raw) * (raw - y)

    def gradient(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        return _pinball_gradient(raw - y, *self._costs())

    def best_constant(self, y: np.ndarray, weights: np.ndarray = NO_WEIGHTS) -> float:
        return select_quantile(np.array(y, np.float64), weights.copy(), float(self.quantile))

    def objective(self, y: np.ndarray, weights: np.ndarray) -> Objective:
        return Objective(gradients.PINBALL, *self._costs())


class Absolute(Quantile):
    slope = 2.0


@dataclass(frozen=True)
class Huber(ErrorLoss):
    """Squared within `delta`, absolute beyond. Without one, the `alpha` quantile of |residuals|."""

    alpha: float = 0.9
    delta: float | None = None

    def _delta(self, residuals: np.ndarray, weights: np.ndarray = NO_WEIGHTS) -> float:
        if self.delta is not None:
            return float(self.delta)
        spare = np.empty(len(residuals)), np.empty(len(weights))
        return huber_delta(residuals, weights, float(self.alpha), *spare)

    def renewed(self, residuals: np.ndarray, weights: np.ndarray = NO_WEIGHTS) -> "Huber":
        return Huber(self.alpha, self._delta(residuals, weights))

    def value(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        return _huber_value(raw - y, self.gradient(y, raw))

    def gradient(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        return _huber_gradient(raw - y, self._delta(y - raw))

    def best_constant(self, y: np.ndarray, weights: np.ndarray = NO_WEIGHTS) -> float:
        median = Absolute().best_constant(y, weights)
        if self.delta is None:  # There are no residuals yet to give a delta.
            return median
        return median + huber_centre(y - median, weights, float(self.delta))

    def objective(self, y: np.ndarray, weights: np.ndarray) -> Objective:
        # The loss is reported at the first delta throughout, so that rounds can be compared.
        first_delta = self._delta(y - Absolute().best_constant(y, weights), weights)
        alpha = float(self.alpha) if self.delta is None else 0.0
        return Objective(gradients.HUBER, delta=first_delta, alpha=alpha)


class Poisson(Loss):
    link = "log"
    has_hessian = True

    def best_constant(self, y: np.ndarray, weights: np.ndarray = NO_WEIGHTS) -> float:
        if y.min() < 0 or not y.any():
            raise ValueError("Poisson loss needs targets that are at least 0 and not all 0.")
        return np.log(mean(y, weights))

    def objective(self, y: np.ndarray, weights: np.ndarray) -> Objective:
        return Objective(gradients.POISSON)


@dataclass(frozen=True)
class LogLoss(Loss):
    """For class codes: one logit for two classes, a softmax score each for more."""

    n_classes: int
    has_hessian = True

    def best_constant(self, y: np.ndarray, weights: np.ndarray = NO_WEIGHTS) -> Any:
        totals = np.bincount(y.astype(np.intp), weights if len(weights) else None, self.n_classes)
        logs = np.log(np.maximum(totals / totals.sum(), np.finfo(float).eps))
        return logs[1] - logs[0] if self.n_classes == 2 else logs - logs.mean()

    def objective(self, y: np.ndarray, weights: np.ndarray) -> Objective:
        return Objective(gradients.LOGISTIC if self.n_classes == 2 else gradients.SOFTMAX)
