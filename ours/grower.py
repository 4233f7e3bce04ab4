"""Grows one tree, depth first, with a team of threads in step.

Waiting nodes sit on a stack. A split leaves the larger child where its parent was and puts the
smaller one on top, so few histograms exist at once and a parent's is still in cache. Each member
partitions its own rows and searches its own features; all of them make the same decisions.
"""

from typing import Any, NamedTuple

import numpy as np

from ours.arithmetic import to_float, to_integer
from ours.compiling import kernel
from ours.histogram import (
    PANEL_COLUMNS,
    Batch,
    Derivatives,
    fill_slots,
    merge_cells,
    subtract_slots,
    sum_rows,
    unpack_feature,
)
from ours.layout import Binned
from ours.nodes import LEAF
from ours.partition import RowSets, count_sampled, mark_leaf, split_rows
from ours.splitting import (
    LevelScratch,
    Limits,
    beats,
    count_rows,
    damped_hessian,
    improve_split,
    settle_gain,
)
from ours.threads import Team, share_of, wait_for_all

_ROWS_WORTH_MERGING = 4096  # Per member. Smaller nodes are shared out by column instead.


class Growth(NamedTuple):
    max_depth: int
    step_size: float  # A Newton step in fixed-point units -> a leaf value.
    carries_root: bool  # Keep the next root's histogram up to date; see `_carry_leaf`.
    root_is_carried: bool
    counts_leaves: bool  # For a line search.


class Shared(NamedTuple):
    """What the members of a team exchange."""

    sets: RowSets
    cells: np.ndarray  # (members, panel columns, flat pairs)
    slots: np.ndarray  # (stack + 1, 2, slots): each waiting node's histogram, then the next root's
    proposals: np.ndarray  # (members, 2) SPLIT records
    leaf_counts: np.ndarray  # (members, leaves)


class Workspace(NamedTuple):
    """One member's own memory."""

    stack: np.ndarray  # SPLIT records
    columns: np.ndarray  # The columns that this tree may use.
    usable: np.ndarray  # (stack, features): whether each waiting node may still use each one.
    batch: Batch
    unpacked: np.ndarray
    levels: LevelScratch
    leaf_values: np.ndarray
    leaf_nodes: np.ndarray


@kernel
def _choose(split: Any, proposals: np.ndarray, child: int, limits: Limits) -> None:
    """Copy the members' best proposal into the one-record array `split`."""
    best = 0
    for member in range(1, len(proposals)):
        proposal = proposals[member, child]
        if beats(proposal.score, proposal.feature, proposals[best, child]):
            best = member
    if proposals[best, child].feature == LEAF and split[0].node:
        return  # It stays a leaf, and perhaps no feature was left to report its totals.
    node, depth = split[0].node, split[0].depth
    split[0] = proposals[best, child]
    split[0].node, split[0].depth = node, depth
    settle_gain(split[0], limits)


@kernel
def _carry_leaf(
    slots: np.ndarray, level: int, first: int, end: int, step: int, limits: Limits
) -> None:
    """Move the next root's histogram by what this leaf adds to its rows' gradients.

    Under squared loss a leaf adds one value to all of its rows, so its row counts say exactly how
    each sum changes. The last level's smaller children are then summed instead of all rows.
    """
    carried, packed = slots[-1, 0, first:end], slots[level, 1, first:end]
    for slot in range(len(carried)):
        carried[slot] += step * count_rows(packed[slot], limits)


@kernel
def _copy_slots(slots: np.ndarray, source: int, target: int, first: int, end: int) -> None:
    for lane in range(2):
        original, copy = slots[source, lane, first:end], slots[target, lane, first:end]
        for slot in range(len(copy)):
            copy[slot] = original[slot]


@kernel
def _record(node: Any, split: Any, left: int, value: float, gain: float, n_rows: int) -> None:
    node.value, node.gain, node.left, node.n_rows = value, gain, left, n_rows
    node.feature = split.feature
    if split.feature != LEAF:
        node.first_left_bin, node.last_left_bin = split.first_left_bin, split.last_left_bin
        node.categorical = split.categorical
        for byte in range(len(node.left_bins)):
            node.left_bins[byte] = split.left_bins[byte]


@kernel
def _push_children(stack: np.ndarray, level: int, left: int, left_moves: bool) -> None:
    """Replace the split at `level` by its children, as leaves until a search says otherwise."""
    kept, moved = stack[level], stack[level + 1]
    moved.gradient = kept.left_gradient if left_moves else kept.gradient - kept.left_gradient
    moved.packed = kept.left_packed if left_moves else kept.packed - kept.left_packed
    kept.gradient -= moved.gradient
    kept.packed -= moved.packed
    moved.node, kept.node = left + (not left_moves), left + left_moves
    moved.depth = kept.depth = kept.depth + 1
    moved.feature = kept.feature = LEAF


@kernel
def _search_nodes(
    binned: Binned,
    derivatives: Derivatives,
    limits: Limits,
    columns: np.ndarray,
    shared: Shared,
    work: Workspace,
    team: Team,
    level: int,
    n_rows: int,
    is_summed: bool,
    wanted: tuple[bool, bool],
    keeps_all: bool,
) -> None:
    """Sum the top node's rows, subtract for its sibling below, and find the `wanted` ones' splits.

    Members share out a large node by rows and merge their sums, and any other by columns.
    """
    sets, cells, slots, proposals = shared.sets, shared.cells, shared.slots, shared.proposals
    stack, usable, member, features = work.stack, work.usable, team.member, binned.features
    own_first, own_end = share_of(team, len(columns))
    by_rows = (
        is_summed
        and team.size > 1
        and len(columns) <= PANEL_COLUMNS
        and n_rows >= _ROWS_WORTH_MERGING * team.size
    )
    if by_rows:
        owners = (member, member + 1)
        sum_rows(binned, columns, derivatives, sets, owners, level, work.batch, cells[member])
    wait_for_all(team)
    for child in range(2):
        proposals[member, child].score, proposals[member, child].feature = 0, LEAF
    for start in range(own_first, own_end, PANEL_COLUMNS):
        panel = columns[start : min(start + PANEL_COLUMNS, own_end)]
        if is_summed and not by_rows:
            owners = (0, team.size)
            sum_rows(binned, panel, derivatives, sets, owners, level, work.batch, cells[member])
        for k in range(len(panel)):
            column, place = binned.columns[panel[k]], k + start * by_rows
            if by_rows:
                merge_cells(cells, member, place, column.n_cells)
            # Each feature is finished and searched while its sums are in the first-level cache.
            for position in range(column.first_feature, column.end_feature):
                feature = features[position]
                first, end, index = feature.first_slot, feature.end_slot, feature.index
                usable[level, index] = usable[max(level - 1, 0), index]
                if not usable[level, index]:
                    continue
                if is_summed:
                    source = cells[member, place]
                    if column.end_feature - column.first_feature > 1:
                        unpack_feature(source, column.n_cells, feature, work.unpacked)
                        source = work.unpacked
                    fill_slots(
                        source, feature, slots[level, 0, first:end], slots[level, 1, first:end]
                    )
                    if level:
                        subtract_slots(slots[level - 1], slots[level], first, end)
                for child in range(2):
                    if wanted[child]:
                        node = level - child
                        gradients, packed = slots[node, 0, first:end], slots[node, 1, first:end]
                        best = proposals[member, child]
                        can_split = improve_split(
                            best, feature, gradients, packed, limits, work.levels
                        )
                        usable[node, index] = can_split or keeps_all
    wait_for_all(team)
    for child in range(2):
        if wanted[child]:
            _choose(stack[level - child :], proposals, child, limits)


@kernel
def grow_tree(
    binned: Binned,
    derivatives: Derivatives,
    limits: Limits,
    growth: Growth,
    columns: np.ndarray,
    shared: Shared,
    work: Workspace,
    team: Team,
    nodes: np.ndarray,
) -> int:
    """Grow from the rows at the bottom of the stack, fill `nodes`, and return the leaf count."""
    sets, slots, leaf_counts = shared.sets, shared.slots, shared.leaf_counts
    stack, member, features = work.stack, team.member, binned.features
    own_first, own_end = share_of(team, len(columns))
    first_slot = end_slot = 0
    if own_first < own_end:
        first_slot = features[binned.columns[columns[own_first]].first_feature].first_slot
        end_slot = features[binned.columns[columns[own_end - 1]].end_feature - 1].end_slot
    gain_unit = derivatives.hessian_scale / derivatives.gradient_scale / derivatives.gradient_scale
    if growth.root_is_carried:
        _copy_slots(slots, len(slots) - 1, 0, first_slot, end_slot)
    stack[0].node = stack[0].depth = 0
    level, n_nodes, n_leaves = 0, 1, 0
    n_rows, wanted = len(binned.codes), (True, False)
    is_new, is_summed = True, not growth.root_is_carried
    while level >= 0:
        if is_new:
            _search_nodes(
                binned,
                derivatives,
                limits,
                columns,
                shared,
                work,
                team,
                level,
                n_rows,
                is_summed,
                wanted,
                growth.carries_root,
            )
            if n_nodes == 1 and growth.carries_root and is_summed:
                _copy_slots(slots, 0, len(slots) - 1, first_slot, end_slot)
        split = stack[level]
        n_rows = count_rows(split.packed, limits)
        if split.feature == LEAF:
            step = -to_float(split.gradient) / max(damped_hessian(split.packed, limits), 1.0)
            value = step * growth.step_size
            if growth.carries_root:
                whole_step = to_integer(value * derivatives.gradient_scale)
                value = to_float(whole_step) / derivatives.gradient_scale
                _carry_leaf(slots, level, first_slot, end_slot, whole_step, limits)
            if growth.counts_leaves:
                leaf_counts[member, n_leaves] = count_sampled(sets, member, level)
            if member == 0:
                _record(nodes[split.node], split, 0, value, 0.0, n_rows)
            mark_leaf(sets, member, level, n_leaves)
            work.leaf_values[n_leaves], work.leaf_nodes[n_leaves] = value, split.node
            level, n_leaves, is_new = level - 1, n_leaves + 1, False
            continue
        if member == 0:
            _record(nodes[split.node], split, n_nodes, 0.0, split.gain * gain_unit, n_rows)
        left_rows = count_rows(split.left_packed, limits)
        left_moves = 2 * left_rows <= n_rows
        split_rows(sets, member, level, binned.bins, split, left_moves)
        _push_children(stack, level, n_nodes, left_moves)
        larger_rows, n_rows = max(left_rows, n_rows - left_rows), min(left_rows, n_rows - left_rows)
        may_grow = split.depth < growth.max_depth
        wanted = (
            may_grow and n_rows >= 2 * limits.min_rows,
            may_grow and larger_rows >= 2 * limits.min_rows,
        )
        level, n_nodes = level + 1, n_nodes + 2
        is_new = is_summed = wanted[1] or growth.carries_root
    return n_leaves
