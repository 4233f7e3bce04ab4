"""The constants that minimise the pinball and Huber losses. Empty `weights` mean equal ones."""

import numpy as np

from ours.arithmetic import absolute_sum
from ours.compiling import entry_point, kernel, summing
from ours.gradients import huber_gradient

_TIE = 1e-12  # Weights this close to balance count as balanced, whatever their scale.
_MAX_STEPS = 200


@summing
def _weigh(values: np.ndarray, weights: np.ndarray, pivot: float) -> tuple[float, float]:
    """The weight below `pivot`, and the weight up to and including it."""
    below = through = 0.0
    for i in range(len(values)):
        weight = weights[i] if len(weights) else 1.0
        below += weight if values[i] < pivot else 0.0
        through += weight if values[i] <= pivot else 0.0
    return below, through


@kernel
def _keep_side(values: np.ndarray, weights: np.ndarray, pivot: float, side: float) -> int:
    """Move the values above (`side` 1) or below (-1) the pivot to the front, and count them."""
    kept = np.uint64(0)
    for i in range(len(values)):
        value = values[i]
        values[kept] = value
        if len(weights):
            weights[kept] = weights[i]
        kept += np.uint64(side * value > side * pivot)
    return np.int64(kept)  # type: ignore[return-value]


@entry_point
def select_quantile(values: np.ndarray, weights: np.ndarray, quantile: float) -> float:
    """The weighted quantile, midway where a range of values ties. Overwrites both arrays."""
    total = absolute_sum(weights) if len(weights) else float(len(values))
    wanted, slack = quantile * total, _TIE * total
    pivot, next_above = 0.0, np.inf
    while len(values):
        count = len(values)
        first, middle, last = values[count // 6], values[count // 2], values[count * 5 // 6]
        pivot = max(min(first, middle), min(max(first, middle), last))
        below, through = _weigh(values, weights, pivot)
        lies_below = below > 0 and wanted <= below + slack
        if not lies_below and wanted < through - slack:
            break
        count = _keep_side(values, weights, pivot, -1.0 if lies_below else 1.0)
        values, weights = values[:count], weights[:count]
        if lies_below:
            next_above = pivot
        elif wanted <= through + slack:
            for value in values:
                next_above = min(next_above, value)
            return 0.5 * pivot + 0.5 * next_above if next_above < np.inf else pivot
        else:
            wanted -= through
    return pivot


@summing
def _huber_slopes(
    values: np.ndarray, weights: np.ndarray, centre: float, delta: float
) -> tuple[float, float, float]:
    """At `centre`: the loss's derivative, its second derivative, and the derivative's scale."""
    slope = curvature = size = 0.0
    for i in range(len(values)):
        weight = weights[i] if len(weights) else 1.0
        pull = weight * huber_gradient(centre - values[i], delta)
        slope += pull
        size += abs(pull)
        curvature += weight if abs(centre - values[i]) <= delta else 0.0
    return slope, curvature, size


@entry_point
def huber_centre(values: np.ndarray, weights: np.ndarray, delta: float) -> float:
    """Minimise the Huber loss by Newton steps from zero, kept inside a shrinking bracket.

    The derivative is piecewise linear, so a step on the right piece is exact.
    """
    centre, low, high, reach = 0.0, -np.inf, np.inf, delta
    for _ in range(_MAX_STEPS):
        slope, curvature, size = _huber_slopes(values, weights, centre, delta)
        if not abs(slope) > _TIE * size:
            break
        low, high = (low, centre) if slope > 0 else (centre, high)
        step = centre - slope / curvature
        if not low < step < high:
            reach *= 4.0
            step = max(low, centre - 2 * reach) * 0.5 + min(high, centre + 2 * reach) * 0.5
            if not low < step < high:
                break
        centre = step
    return centre


@entry_point
def huber_delta(
    errors: np.ndarray,
    weights: np.ndarray,
    alpha: float,
    spare_values: np.ndarray,
    spare_weights: np.ndarray,
) -> float:
    """The `alpha` quantile of |errors|; their mean if that is 0, which would stop all learning."""
    for i in range(len(errors)):
        spare_values[i] = abs(errors[i])
    for i in range(len(weights)):
        spare_weights[i] = weights[i]
    delta = select_quantile(spare_values[: len(errors)], spare_weights[: len(weights)], alpha)
    return delta if delta > 0 else absolute_sum(errors) / len(errors)
