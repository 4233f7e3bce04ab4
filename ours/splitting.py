"""The best split of a node, from its histogram."""

from typing import Any, NamedTuple

import numpy as np

from ours.arithmetic import to_float
from ours.compiling import inlined, kernel
from ours.intrinsics import bits_of, from_bits
from ours.nodes import LEAF, NODE_FIELDS

SPLIT = np.dtype(
    [
        *NODE_FIELDS,
        ("score", np.int64),
        ("gradient", np.int64),
        ("packed", np.int64),
        ("left_gradient", np.int64),
        ("left_packed", np.int64),
        ("node", np.int64),
        ("depth", np.int64),
        ("padding", np.int64, (2,)),  # Fills two cache lines, so that threads share none.
    ]
)

_SLOT_MASK = 511
_LEVEL_SUPPORT = 10  # Rows that a level needs to be moved on its own evidence.
_ROUNDING_GAIN = 1e-24  # Relative to the node's own score, less than this is rounding error.


class Limits(NamedTuple):
    """What a split must satisfy. Hessians and gains are in the tree's fixed-point units."""

    min_rows: int
    min_hessian: int
    l2: float
    min_gain: float
    level_smoothing: float
    count_bits: int


class LevelScratch(NamedTuple):
    ratios: np.ndarray
    order: np.ndarray
    gradients: np.ndarray
    packed: np.ndarray


@inlined
def count_rows(packed: int, limits: Limits) -> int:
    return packed & ((1 << limits.count_bits) - 1)


@inlined
def damped_hessian(packed: int, limits: Limits) -> float:
    return to_float(packed >> limits.count_bits) + limits.l2


@kernel
def _best_slot(
    gradients: np.ndarray, packed: np.ndarray, node_gradient: int, node_packed: int, limits: Limits
) -> int:
    """The highest score's bits, with its slot in the lowest ones; 0 if no split is allowed.

    The score rises with the gain, needs one division, and does not lose digits when the node's
    mean dwarfs its spread. Carrying the slot in the score makes the search a plain vector max
    in which the first of equal splits wins.
    """
    best = 0
    min_packed = limits.min_hessian << limits.count_bits
    for slot in range(len(gradients)):
        left, right = packed[slot], node_packed - packed[slot]
        left_hessian, right_hessian = damped_hessian(left, limits), damped_hessian(right, limits)
        contrast = (
            to_float(gradients[slot]) * right_hessian
            - to_float(node_gradient - gradients[slot]) * left_hessian
        )
        score = bits_of(contrast * contrast / (left_hessian * right_hessian))
        enough_rows = min(count_rows(left, limits), count_rows(right, limits)) >= limits.min_rows
        allowed = enough_rows & (min(left, right) >= min_packed)
        best = max(best, (score | _SLOT_MASK) - slot if allowed else 0)
    return best


@kernel
def _order_levels(
    gradients: np.ndarray, packed: np.ndarray, total: int, limits: Limits, scratch: LevelScratch
) -> int:
    """Sort the well-supported levels by their smoothed step, and list the candidate splits.

    Candidates take up to half of those levels from either end, so rare levels stay with the
    larger group. Returns the number of sorted levels, one more than the candidates.
    """
    ratios, order = scratch.ratios, scratch.order
    mean_hessian = (packed[total] >> limits.count_bits) / count_rows(packed[total], limits)
    support = min(_LEVEL_SUPPORT, limits.min_rows) * mean_hessian
    n_levels = 0
    for code in range(total):
        hessian = to_float(packed[code] >> limits.count_bits)
        ratio = to_float(gradients[code]) / (hessian + limits.level_smoothing)
        ratios[n_levels] = from_bits(
            bits_of(ratio + 1e-300) & ~255 | code
        )  # Unique, with its code.
        n_levels += hessian >= support
    for level in range(n_levels):
        # Ranking by counting vectorises and never branches; it beats a sort at these sizes.
        rank = 0
        for other in range(n_levels):
            rank += ratios[other] < ratios[level]
        order[rank] = bits_of(ratios[level]) & 255
    half = (n_levels + 1) // 2
    gradient_sum = packed_sum = 0
    for slot in range(min(2 * half - 1, n_levels)):
        if slot == half:
            gradient_sum = packed_sum = 0
        code = order[slot if slot < half else n_levels - 1 - (slot - half)]
        gradient_sum += gradients[code]
        packed_sum += packed[code]
        scratch.gradients[slot], scratch.packed[slot] = gradient_sum, packed_sum
    return n_levels


@inlined
def beats(score: int, feature: int, best: Any) -> bool:
    """Equal scores go to the first feature, whichever thread looked at it."""
    return score > best.score or (score == best.score and feature < best.feature)


@kernel
def improve_split(
    best: Any,
    feature: Any,
    gradients: np.ndarray,
    packed: np.ndarray,
    limits: Limits,
    scratch: LevelScratch,
) -> bool:
    """Replace the SPLIT record `best` if this feature's slots hold a better split.

    Returns False if no split leaves enough on both sides, here or, therefore, further down.
    """
    total = feature.total_slot - feature.first_slot
    best.gradient, best.packed = gradients[total], packed[total]
    n_levels = 0
    if feature.categorical:
        commonest = 0
        for code in range(total):
            commonest = max(commonest, count_rows(packed[code], limits))
        if count_rows(best.packed, limits) - commonest < limits.min_rows:
            return False
        n_levels = _order_levels(gradients, packed, total, limits, scratch)
        n_candidates = n_levels - 1 + n_levels % 2 if n_levels > 1 else 0
        gradients, packed = scratch.gradients[:n_candidates], scratch.packed[:n_candidates]
    found = _best_slot(gradients, packed, best.gradient, best.packed, limits)
    score, slot = found & ~_SLOT_MASK, _SLOT_MASK - (found & _SLOT_MASK)
    if not beats(score, feature.index, best):
        return found > 0 or feature.categorical > 0
    best.score, best.feature, best.categorical = score, feature.index, feature.categorical
    best.left_gradient, best.left_packed = gradients[slot], packed[slot]
    # With no missing values to learn from, they follow the larger child.
    left_larger = 2 * count_rows(best.left_packed, limits) > count_rows(best.packed, limits)
    missing_left = left_larger and not feature.has_missing
    for byte in range(len(best.left_bins)):
        best.left_bins[byte] = 0
    if feature.categorical:
        best.first_left_bin = best.last_left_bin = 0
        best.left_bins[0] = missing_left
        half = (n_levels + 1) // 2
        first, end = (0, slot + 1) if slot < half else (n_levels - 1 - (slot - half), n_levels)
        for rank in range(first, end):
            left_bin = scratch.order[rank] + 1 - feature.has_missing
            best.left_bins[left_bin >> 3] |= 1 << (left_bin & 7)
    elif slot < feature.n_codes - feature.has_missing:
        best.first_left_bin, best.last_left_bin = not missing_left, slot + 1
    else:
        best.first_left_bin, best.last_left_bin = 0, total - slot
    return True


@kernel
def settle_gain(split: Any, limits: Limits) -> None:
    """Work out the chosen split's gain, and drop the split if that is too small."""
    whole = damped_hessian(split.packed, limits)
    apart = whole + limits.l2
    own_score = to_float(split.gradient) ** 2 / whole
    split.gain = (from_bits(split.score) - own_score * limits.l2) / apart
    if not split.gain > max(limits.min_gain, own_score * _ROUNDING_GAIN):
        split.feature = LEAF
