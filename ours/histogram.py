"""Sums of gradients, hessians and rows for every candidate split of a node.

Each sum is a pair of int64: the gradient in fixed point, and the hessian in fixed point above a
row count. Integer sums are exact, so a sibling comes from subtraction with no rounding and the
order of the rows, or the number of threads, cannot change a model.
"""

from typing import Any, NamedTuple

import numpy as np

from ours.arithmetic import EXACT_BITS, to_integer
from ours.compiling import inlined, kernel
from ours.intrinsics import count_ones, prefetch
from ours.layout import Binned
from ours.partition import RowSets
from ours.vectors import (
    MAX_GROUP,
    PREFETCH_ROWS,
    SUM_LANES,
    WORD,
    add_to_cells,
    list_rows,
    running_sums,
    subtract_vector,
)

_BATCH_COUNT_BITS = 63 - EXACT_BITS
BATCH_ROWS = 2**_BATCH_COUNT_BITS - WORD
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
    gathered: np.ndarray  # (2, rows): gradients and hessians
    terms: np.ndarray  # What each row adds to a cell, flat.
    narrow_cells: np.ndarray  # (MAX_GROUP, PREFETCH_ROWS, codes), all zero between uses


@inlined
def _pack_hessian(hessian: float, scale: float, count_bits: int) -> int:
    # At least one unit, so that no side of a split has a gradient and no hessian.
    return max(to_integer(hessian * scale), 1) << count_bits | 1


@kernel
def _gather(values: np.ndarray, rows: np.ndarray, gathered: np.ndarray) -> None:
    for i in range(len(rows)):
        gathered[i] = values[rows[i]]


@kernel
def _write_terms(derivatives: Derivatives, batch: Batch, count: int) -> None:
    gradient, hessian, gradient_scale, hessian_scale, count_bits = derivatives
    rows, terms, has_hessian = batch.rows[:count], batch.terms, len(hessian) > 0
    if count and rows[count - 1] - rows[0] == count - 1:  # Consecutive rows, as in a root.
        gradient, hessian = gradient[rows[0] :], hessian[rows[0] :]
    else:
        _gather(gradient, rows, batch.gathered[0])
        _gather(hessian, rows[: count * has_hessian], batch.gathered[1])
        gradient, hessian = batch.gathered[0], batch.gathered[1]
    if has_hessian:
        for i in range(count):
            terms[2 * i] = to_integer(gradient[i] * gradient_scale)
            terms[2 * i + 1] = _pack_hessian(hessian[i], hessian_scale, count_bits)
    else:
        for i in range(count):
            terms[i] = to_integer(gradient[i] * gradient_scale) << _BATCH_COUNT_BITS | 1


@kernel
def _widen(narrow: np.ndarray, n_cells: int, unit: int, keep: int, cells: np.ndarray) -> None:
    """Move narrow cells into pairs, adding to those if `keep` is -1 and replacing them if 0."""
    for code in range(n_cells):
        cell, narrow[code] = narrow[code], 0
        count = cell & (2**_BATCH_COUNT_BITS - 1)
        cells[2 * code] = (cells[2 * code] & keep) + (cell >> _BATCH_COUNT_BITS)
        cells[2 * code + 1] = (cells[2 * code + 1] & keep) + count * unit


@kernel
def _add_batch(
    binned: Binned,
    columns: np.ndarray,
    derivatives: Derivatives,
    batch: Batch,
    count: int,
    is_first: bool,
    cells: np.ndarray,
) -> None:
    """When every hessian is 1, a batch's gradient and count share one int64: a faster add."""
    codes, lanes = binned.codes, 2 if len(derivatives.hessian) else 1
    for i in range(min(count, PREFETCH_ROWS)):  # `add_to_cells` asks for the later rows itself.
        prefetch(codes, batch.rows[i] * codes.shape[1] + columns[0])
    _write_terms(derivatives, batch, count)
    unit = _pack_hessian(1.0, derivatives.hessian_scale, derivatives.count_bits)
    # Even groups: a narrow last one would stall whenever two rows in a row share a cell.
    n_groups = (len(columns) + MAX_GROUP - 1) // MAX_GROUP
    for group in range(n_groups):
        first, end = len(columns) * group // n_groups, len(columns) * (group + 1) // n_groups
        if lanes == 2 and is_first:
            for k in range(first, end):
                column_cells = cells[k]
                for i in range(2 * binned.columns[columns[k]].n_cells):
                    column_cells[i] = 0
        target = cells[first] if lanes == 2 else batch.narrow_cells[0]
        add_to_cells(
            target,
            lanes,
            codes,
            codes.shape[1],
            columns[first:],
            end - first,
            batch.rows,
            batch.terms,
            count,
        )
        if lanes == 1:
            for k in range(first, end):
                n_cells = (binned.columns[columns[k]].n_cells + 7) & ~7  # Whole vectors.
                _widen(batch.narrow_cells[k - first], n_cells, unit, is_first - 1, cells[k])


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
    """Sum into `cells` (columns, flat pairs) the sampled rows that `owners` hold at `level`."""
    count, is_first, rows, sampled = 0, True, batch.rows, sets.sampled
    for owner in range(owners[0], owners[1]):
        words, masks = sets.words[owner, level], sets.masks[owner, level]
        for entry in range(sets.lengths[owner, level]):
            if count >= BATCH_ROWS:
                _add_batch(binned, columns, derivatives, batch, count, is_first, cells)
                count, is_first = 0, False
            mask = masks[entry] & sampled[words[entry]]
            list_rows(rows, count, words[entry] * WORD, mask)
            count += count_ones(mask)
    _add_batch(binned, columns, derivatives, batch, count, is_first, cells)


@kernel
def merge_cells(cells: np.ndarray, member: int, k: int, n_cells: int) -> None:
    """Add the other members' sums for column `k` of `cells` (members, columns, flat pairs)."""
    own = cells[member, k]
    for other in range(len(cells)):
        if other != member:
            theirs = cells[other, k]
            for i in range(2 * n_cells):
                own[i] += theirs[i]


@kernel
def unpack_feature(cells: np.ndarray, n_cells: int, feature: Any, unpacked: np.ndarray) -> None:
    """Sum a shared column's cells over its other features."""
    run, period = 2 * feature.stride, 2 * feature.stride * feature.n_codes
    for code in range(feature.n_codes):
        gradient = packed = 0
        first = code * run
        while first < 2 * n_cells:
            place, end = np.uint64(first), np.uint64(first + run)
            while place < end:
                gradient += cells[place]
                packed += cells[place + np.uint64(1)]
                place += np.uint64(2)
            first += period
        unpacked[2 * code], unpacked[2 * code + 1] = gradient, packed


@kernel
def fill_slots(cells: np.ndarray, feature: Any, gradients: np.ndarray, packed: np.ndarray) -> None:
    """Turn one feature's cells into its slots, the last of which holds the node's total.

    A numeric feature has a slot for the left side of each split: first with missing values
    right and a rising threshold, then with them left and a falling one. Slots subtract like
    cells, so a larger child needs no running sum of its own. A categorical feature has a slot
    for each level.
    """
    total, n_present = (
        feature.total_slot - feature.first_slot,
        feature.n_codes - feature.has_missing,
    )
    if feature.categorical:
        gradient_sum = packed_sum = 0
        for code in range(total):
            gradients[code], packed[code] = cells[2 * code], cells[2 * code + 1]
            gradient_sum += cells[2 * code]
            packed_sum += cells[2 * code + 1]
        gradients[total], packed[total] = gradient_sum, packed_sum
        return
    running_sums(cells, feature.has_missing, n_present, gradients, packed)
    if feature.has_missing:
        for lane, slots in enumerate((gradients, packed)):
            missing = cells[lane]
            slots[total] = missing + (slots[n_present - 1] if n_present else 0)
            for slot in range(n_present - 1):
                slots[np.uint64(total - 1 - slot)] = slots[slot] + missing


@inlined
def subtract_slots(parent: np.ndarray, child: np.ndarray, first: int, end: int) -> None:
    """Both are (2, slots)."""
    for lane in range(2):
        for slot in range(first // SUM_LANES, end // SUM_LANES):
            subtract_vector(parent[lane], child[lane], slot * SUM_LANES)
