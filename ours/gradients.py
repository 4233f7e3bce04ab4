"""Each built-in loss's value, gradient and hessian, a block of rows at a time."""

from typing import Any, NamedTuple

import numpy as np

from ours.arithmetic import absolute_sum, exp, log, plain_sum
from ours.compiling import inlined, kernel

SQUARED, PINBALL, HUBER, POISSON, LOGISTIC, SOFTMAX, CUSTOM = range(7)
BLOCK_ROWS = 1024  # Sums are taken block by block, so they do not depend on the thread count.


class Objective(NamedTuple):
    """A loss as the kernels see it."""

    kind: int
    over: float = 0.0  # Pinball: the cost of each unit predicted too high ...
    under: float = 0.0  # ... and too low.
    delta: float = 0.0  # Huber: the delta at which the loss is reported.
    alpha: float = 0.0  # Huber: the quantile that renews delta each round, or 0.


class Rows(NamedTuple):
    """The state of every row. A loss that needs only the error keeps that as its score."""

    scores: np.ndarray  # (outputs, all rows): the raw prediction, less the target for such a loss
    targets: np.ndarray  # Empty for such a loss.
    weights: np.ndarray  # Empty without weights.
    gradients: np.ndarray  # Like scores, weighted. Under plain squared loss it is `scores`.
    hessians: np.ndarray  # Like scores, weighted; with no rows when every hessian is 1.


# These three take floats in kernels and, uncompiled, arrays in `ours.losses`.


@inlined
def pinball_gradient(error: Any, over: float, under: float) -> Any:
    return over * (error > 0) - under * (error < 0)


@inlined
def huber_gradient(error: Any, delta: float) -> Any:
    return np.minimum(np.maximum(error, -delta), delta)


@inlined
def huber_value(error: Any, gradient: Any) -> Any:
    return gradient * (error - 0.5 * gradient)


@kernel
def _softmax(rows: Rows, start: int, stop: int, scratch: np.ndarray) -> None:
    losses, highest, total = scratch[0], scratch[1], scratch[2]
    classes, count = rows.targets[start:stop], stop - start
    for i in range(count):
        highest[i], total[i], losses[i] = -np.inf, 0.0, 0.0
    for output in range(len(rows.scores)):
        scores = rows.scores[output, start:stop]
        for i in range(count):
            highest[i] = max(highest[i], scores[i])
            losses[i] -= scores[i] if classes[i] == output else 0.0
    for output in range(len(rows.scores)):
        scores, odds = rows.scores[output, start:stop], rows.gradients[output, start:stop]
        for i in range(count):
            odds[i] = exp(scores[i] - highest[i])
            total[i] += odds[i]
    for i in range(count):
        losses[i] += highest[i] + log(total[i])
        total[i] = 1.0 / total[i]
    for output in range(len(rows.scores)):
        gradients, hessians = rows.gradients[output, start:stop], rows.hessians[output, start:stop]
        for i in range(count):
            probability = gradients[i] * total[i]
            gradients[i] = probability - (classes[i] == output)
            hessians[i] = probability * (1.0 - probability)


@kernel
def _multiply(values: np.ndarray, weights: np.ndarray) -> None:
    for i in range(len(values)):
        values[i] *= weights[i]


@kernel
def derive_block(
    objective: Objective,
    delta: float,
    rows: Rows,
    start: int,
    stop: int,
    scratch: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Renew the derivatives of rows `start` to `stop`.

    `sums` gets their total loss, then for each output their total |gradient| and hessian.
    """
    kind, count = objective.kind, stop - start
    scores, targets = rows.scores[0, start:stop], rows.targets[start:stop]
    gradients, hessians = rows.gradients[0, start:stop], rows.hessians[0, start:stop]
    weights, losses = rows.weights[start:stop], scratch[0, :count]
    if kind == SQUARED:
        for i in range(count):
            losses[i] = 0.5 * scores[i] * scores[i]
        for i in range(len(weights)):
            gradients[i] = scores[i]
    elif kind == PINBALL:
        for i in range(count):
            gradients[i] = gradient = pinball_gradient(scores[i], objective.over, objective.under)
            losses[i] = gradient * scores[i]
    elif kind == HUBER:
        for i in range(count):
            gradients[i] = huber_gradient(scores[i], delta)
            losses[i] = huber_value(scores[i], huber_gradient(scores[i], objective.delta))
    elif kind == POISSON:
        for i in range(count):
            mean = exp(scores[i])
            losses[i] = mean - targets[i] * scores[i]
            gradients[i], hessians[i] = mean - targets[i], mean
    elif kind == LOGISTIC:
        for i in range(count):
            score = scores[i]
            odds = exp(-abs(score))
            likelier = 1.0 / (1.0 + odds)
            losses[i] = max(score, 0.0) - targets[i] * score + log(1.0 + odds)
            gradients[i] = (likelier if score > 0 else odds * likelier) - targets[i]
            hessians[i] = odds * likelier * likelier
    elif kind == SOFTMAX:
        _softmax(rows, start, stop, scratch)
    if len(weights):
        _multiply(losses, weights)
    sums[0] = plain_sum(losses)
    for output in range(len(rows.scores)):
        gradients, hessians = rows.gradients[output, start:stop], rows.hessians[output, start:stop]
        if len(weights):
            _multiply(gradients, weights)
            if POISSON <= kind <= SOFTMAX:  # Otherwise the hessians are the weights themselves.
                _multiply(hessians, weights)
        sums[1 + 2 * output] = absolute_sum(gradients)
        sums[2 + 2 * output] = absolute_sum(hessians) if len(hessians) else count
