"""A user's own loss: two array functions, with a numerical search for the leaves."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from ours import gradients
from ours.gradients import Objective
from ours.losses import NO_WEIGHTS, Loss, mean

_GOLDEN = (5**0.5 - 1) / 2
_GOLDEN_STEPS = 44  # Narrows a bracket to 1e-9 of its width.
_MAX_WIDENINGS = 40


@runtime_checkable
class UserLoss(Protocol):
    """All that a user's own loss needs. Both methods return one number for each row."""

    def value(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray: ...

    def gradient(self, y: np.ndarray, raw: np.ndarray) -> np.ndarray: ...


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
