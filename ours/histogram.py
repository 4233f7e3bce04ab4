"""Sums of gradients, hessians and rows for every candidate split of a node.

Each sum is a pair of int64: the gradient in fixed point, and the hessian in fixed point above a
row count. Integer sums are exact, so a sibling comes from subtraction with no rounding and the
order of the rows, or the number of threads, cannot change a model.
"""

from typing import Any, NamedTuple

import numpy as np

from ours.arithmetic import to_integer
from ours.compiling import inlined, kernel
from ours.intrinsics import count_ones
from ours.layout import Binned
from ours.partition import RowSets
from ours.vectors import MAX_GROUP, WORD, add_to_cells, list_rows

BATCH_ROWS = 2048
PANEL_COLUMNS = 64  # Their codes fill one cache line, and their cells stay in the second level.


class Derivatives(NamedTuple):
    """What one tree is fitted to, and its fixed-point scales."""

    gradient: np.ndarray
    hessian: np.ndarray  # Empty when every hessian is 1.
    gradient_scale: float
    hessian_scale: float
    count_bits: int


class Batch(NamedTuple):
    """Rows gathered once and then added to every column."""

    rows: np.ndarray
    pairs: np.ndarray  # Flat: gradient, hessian and count, gradient, ...


@inlined
def _pack_hessian(hessian: float, scale: float, count_bits: int) -> int:
    # At least one unit, so that no side of a split has a gradient and no hessian.
    return max(to_integer(hessian * scale), 1) << count_bits | 1


@kernel
def _add_batch(
    codes: np.ndarray,
    columns: np.ndarray,
    derivatives: Derivatives,
    batch: Batch,
    count: int,
    cells: np.ndarray,
) -> None:
    gradient, hessian, gradient_scale, hessian_scale, count_bits = derivatives
    rows, pairs = batch
    if len(hessian):
        for i in range(count):
            pairs[2 * i] = to_integer(gradient[rows[i]] * gradient_scale)
            pairs[2 * i + 1] = _pack_hessian(hessian[rows[i]], hessian_scale, count_bits)
    else:
        unit = _pack_hessian(1.0, hessian_scale, count_bits)
        for i in range(count):
            pairs[2 * i] = to_integer(gradient[rows[i]] * gradient_scale)
            pairs[2 * i + 1] = unit
    # Even groups: a narrow last one would stall whenever two rows in a row share a cell.
    n_groups = (len(columns) + MAX_GROUP - 1) // MAX_GROUP
    for group in range(n_groups):
        first, end = len(columns) * group // n_groups, len(columns) * (group + 1) // n_groups
        stride = codes.shape[1]
        add_to_cells(cells[first], codes, stride, columns[first:], end - first, rows, pairs, count)


@kernel
def sum_rows(
    binned: Binned,
    columns: np.ndarray,
    derivatives: Derivatives,
    sets: RowSets,
    owners: tuple[int, int],
    level: int,
    batch: Batch,
    cells: np.ndarray,
) -> None:
    """Sum into `cells` (columns, codes, 2) the sampled rows that `owners` hold at `level`."""
    for k in range(len(columns)):
        column_cells = cells[k]
        for code in range(binned.columns[columns[k]].n_cells):
            column_cells[code, 0] = column_cells[code, 1] = 0
    for owner in range(owners[0], owners[1]):
        words, masks = sets.words[owner, level], sets.masks[owner, level]
        entry, length = np.uint64(0), np.uint64(sets.lengths[owner, level])
        while entry < length:
            count = 0
            while entry < length and count < BATCH_ROWS:
                mask = masks[entry] & sets.sampled[words[entry]]
                list_rows(batch.rows, count, words[entry] * WORD, mask)
                count += count_ones(mask)
                entry += np.uint64(1)
            _add_batch(binned.codes, columns, derivatives, batch, count, cells)


@kernel
def merge_cells(cells: np.ndarray, member: int, k: int, n_cells: int) -> None:
    """Add the other members' sums for column `k` of `cells` (members, columns, codes, 2)."""
    own = cells[member, k]
    for other in range(len(cells)):
        if other != member:
            theirs = cells[other, k]
            for code in range(n_cells):
                own[code, 0] += theirs[code, 0]
                own[code, 1] += theirs[code, 1]


@kernel
def unpack_feature(cells: np.ndarray, n_cells: int, feature: Any, unpacked: np.ndarray) -> None:
    """Sum a shared column's cells over its other features."""
    stride, n_codes = feature.stride, feature.n_codes
    for code in range(n_codes):
        gradient = packed = 0
        first = code * stride
        while first < n_cells:
            for cell in range(np.uint64(first), np.uint64(first + stride)):
                gradient += cells[cell, 0]
                packed += cells[cell, 1]
            first += stride * n_codes
        unpacked[code, 0], unpacked[code, 1] = gradient, packed


@kernel
def fill_slots(cells: np.ndarray, feature: Any, gradients: np.ndarray, packed: np.ndarray) -> None:
    """Turn one feature's cells into its slots, the last of which holds the node's total.

    A numeric feature has a slot for the left side of each split: first with missing values
    right and a rising threshold, then with them left and a falling one. Slots subtract like
    cells, so a larger child needs no running sum of its own. A categorical feature has a slot
    for each level.
    """
    gradient_sum = packed_sum = 0
    total = feature.total_slot - feature.first_slot
    if feature.categorical:
        for code in range(feature.n_codes):
            gradients[code], packed[code] = cells[code, 0], cells[code, 1]
            gradient_sum += cells[code, 0]
            packed_sum += cells[code, 1]
    else:
        present = cells[feature.has_missing : feature.n_codes]
        for slot in range(len(present)):
            gradient_sum += present[slot, 0]
            packed_sum += present[slot, 1]
            gradients[slot], packed[slot] = gradient_sum, packed_sum
        if feature.has_missing:
            missing_gradient, missing_packed = cells[0, 0], cells[0, 1]
            for slot in range(len(present) - 1):
                mirrored = np.uint64(total - 1 - slot)
                gradients[mirrored] = gradients[slot] + missing_gradient
                packed[mirrored] = packed[slot] + missing_packed
            gradient_sum += missing_gradient
            packed_sum += missing_packed
    gradients[total], packed[total] = gradient_sum, packed_sum


@kernel
def subtract_slots(parent: np.ndarray, child: np.ndarray) -> None:
    for slot in range(len(parent)):
        parent[slot] -= child[slot]
