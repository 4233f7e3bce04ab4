"""Loss objects: what to minimise, where to start, and what a raw score means."""

from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np

from ours import gradients
from ours.gradients import Objective
from ours.minimisers import huber_centre, huber_delta, select_quantile

NO_WEIGHTS = np.empty(0)

_GOLDEN = (5**0.5 - 1) / 2
_GOLDEN_STEPS = 44  # Narrows a bracket to 1e-9 of its width.
_MAX_WIDENINGS = 40
_pinball_gradient, _huber_gradient, _huber_value = (
    formula.py_func  # type: ignore[attr-defined]
    for formula in (gradients.pinball_gradient, gradients.huber_gradient, gradients.huber_value)
)


@runtime_checkable
class UserLoss(Protocol):
    """All that a user's own loss needs. Both methods return one number for each row."""

    def value(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray: ...

    def gradient(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray: ...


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
    """A loss of `raw - y` alone, so the best step for any rows is their residuals' best constant."""

    uses_error_only = True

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
        return median + huber_centre(y - median, weights, self._delta(y - median, weights))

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


@dataclass(frozen=True)
class Custom(Loss):
    """A user's own loss. Its gradient drives the splits, and its value the leaf search."""

    user_loss: UserLoss

    def renewed(self, residuals: np.ndarray) -> "Custom":
        return self

    def value(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        return self._checked("value", y, raw)

    def gradient(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        gradient = self._checked("gradient", y, raw)
        if not np.isfinite(gradient).all():
            raise ValueError("The loss's gradient(y, raw) returned NaN or infinity.")
        return gradient

    def _checked(self, method: str, y: np.ndarray, raw: np.ndarray) -> np.ndarray:
        result = np.asarray(getattr(self.user_loss, method)(y, raw), np.float64)
        if result.shape != y.shape:
            raise ValueError(f"The loss's {method}(y, raw) must return one number for each row.")
        return result

    def best_constant(self, y: np.ndarray, weights: np.ndarray = NO_WEIGHTS) -> float:
        # From the median if the loss is lower there; a loss on a log scale is better off from 0.
        guesses = np.median(y), 0.0
        with np.errstate(all="ignore"):
            losses = [mean(self.value(y, np.full(len(y), guess)), weights) for guess in guesses]
        guess = guesses[int(np.nan_to_num(losses, nan=np.inf).argmin())]
        return guess + self.best_step(y, np.full(len(y), guess), weights)

    def best_step(self, y: np.ndarray, raw: np.ndarray, weights: np.ndarray = NO_WEIGHTS) -> float:
        return self.best_steps(y, raw, weights, np.zeros(len(y), np.intp), 1)[0]

    def best_steps(
        self, y: np.ndarray, raw: np.ndarray, weights: np.ndarray, leaves: np.ndarray, n_leaves: int
    ) -> np.ndarray:
        """Golden-section search in all leaves at once: each probe is one call of the loss."""

        def loss_at(steps: np.ndarray) -> np.ndarray:
            with np.errstate(all="ignore"):  # A probe may leave the loss's domain.
                values = self.value(y, raw + steps[leaves])
                totals = np.bincount(leaves, values * weights if len(weights) else values, n_leaves)
            return np.where(np.isnan(totals), np.inf, totals)

        # `best` stays between `low` and `high`, and has the lowest loss seen.
        best = np.zeros(n_leaves)
        lowest, reach = loss_at(best), np.abs(y - raw).mean() or 1.0
        low, high = best - reach, best + reach
        for end in (low, high):
            for _ in range(_MAX_WIDENINGS):
                at_end = loss_at(end)
                falls = at_end < lowest
                if not falls.any():
                    break
                best[falls], lowest[falls] = end[falls], at_end[falls]
                end[falls] *= 3
        for _ in range(_GOLDEN_STEPS):
            probe = best + (1 - _GOLDEN) * (np.where(high - best > best - low, high, low) - best)
            at_probe = loss_at(probe)
            better = at_probe < lowest
            loser = np.where(better, best, probe)
            best, lowest = np.where(better, probe, best), np.minimum(at_probe, lowest)
            low, high = np.where(loser < best, loser, low), np.where(loser > best, loser, high)
        return best

    def objective(self, y: np.ndarray, weights: np.ndarray) -> Objective:
        return Objective(gradients.CUSTOM)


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
