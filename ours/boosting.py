"""The boosting loop. One compiled call adds many trees, with no Python in between."""

import math
from typing import NamedTuple

import numpy as np

from ours.arithmetic import EXACT_BITS, scale_below, to_float, to_integer
from ours.compiling import announced, entry_point, kernel
from ours.gradients import CUSTOM, HUBER, PINBALL, POISSON, Objective, Rows, derive_block
from ours.grower import Growth, Shared, Workspace, grow_tree
from ours.histogram import Derivatives
from ours.intrinsics import read_ticks
from ours.layout import Binned
from ours.line_search import Grouped, search_leaves
from ours.minimisers import huber_delta
from ours.partition import clear_leaves, read_leaves, start_root
from ours.predictor import add_leaf_values
from ours.sampling import random_bits, sample_features, sample_rows
from ours.splitting import Limits
from ours.threads import Team, set_off, wait_for_all

_LEVEL_SMOOTHING = 10.0  # Rows' worth of hessian that pulls a category's step towards zero.
# A carried root keeps its scale while the gradients' total, in its units, stays in this range.
_LEAST_CARRIED, _MOST_CARRIED = 2.0 ** (EXACT_BITS - 5), 0.9 * 2.0**EXACT_BITS


class Settings(NamedTuple):
    learning_rate: float
    max_depth: int
    min_rows: int
    min_hessian: float
    l2: float
    min_gain: float
    hessian_unit: float  # The hessian of a typical row.
    subsample: float
    n_sampled_features: int
    seed: int
    count_bits: int


class Member(NamedTuple):
    """One thread's rows, and what it remembers from call to call."""

    blocks: np.ndarray  # (blocks, 3): number, first row, end row
    leaves: np.ndarray
    scratch: np.ndarray
    totals: np.ndarray  # The training rows' block sums, added up.
    carried_scale: np.ndarray  # One number: the scale of the carried root's gradients, or 0.
    work: Workspace


class Common(NamedTuple):
    binned: Binned
    rows: Rows
    shared: Shared
    grouped: Grouped
    block_sums: np.ndarray  # (blocks, 1 + 2 * outputs); training blocks first
    n_training_blocks: int
    carries_root: bool
    delta: np.ndarray  # One number: Huber's delta for this round.


class Output(NamedTuple):
    """What one call produced, a row for each tree. Losses are those of completed rounds."""

    nodes: np.ndarray
    sizes: np.ndarray
    losses: np.ndarray  # (trees, 2): the training and validation rows' total loss
    ticks: np.ndarray


@kernel
def _add_up(block_sums: np.ndarray, n_training_blocks: int, totals: np.ndarray) -> float:
    """Total the training blocks' sums, and return the validation blocks' loss."""
    for item in range(len(totals)):
        total = 0.0
        for block in range(n_training_blocks):
            total += block_sums[block, item]
        totals[item] = total
    total = 0.0
    for block in range(n_training_blocks, len(block_sums)):
        total += block_sums[block, 0]
    return total


@kernel
def _snap(gradients: np.ndarray, blocks: np.ndarray, scale: float) -> None:
    """Round to whole fixed-point units, so that adding a leaf's value is exact from now on."""
    for block in range(len(blocks)):
        own = gradients[blocks[block, 1] : blocks[block, 2]]
        for i in range(len(own)):
            if abs(own[i] * scale) < 2.0**EXACT_BITS:  # A validation row can be far larger.
                own[i] = to_float(to_integer(own[i] * scale)) / scale


@kernel
def _limits(settings: Settings, gradient_scale: float, hessian_scale: float) -> Limits:
    largest = 2.0 ** (62 - settings.count_bits)
    return Limits(
        settings.min_rows,
        max(math.ceil(min(settings.min_hessian * hessian_scale, largest)), 1),
        settings.l2 * hessian_scale,
        settings.min_gain * gradient_scale / hessian_scale * gradient_scale,
        _LEVEL_SMOOTHING * settings.hessian_unit * hessian_scale,
        settings.count_bits,
    )


@kernel
def _prepare_tree(
    settings: Settings, objective: Objective, common: Common, own: Member, member: int, tree: int
) -> tuple[float, float, Growth, int]:
    """Draw a tree's samples. Return its two fixed-point scales, its rules and its column count."""
    binned, rows, sets, work = common.binned, common.rows, common.shared.sets, own.work
    output = tree % len(rows.scores)
    if output == 0 and settings.subsample < 1:
        row_seed = random_bits(settings.seed, 2 * tree)
        sample_rows(sets.sampled, own.blocks, len(binned.codes), settings.subsample, row_seed)
    feature_seed = random_bits(settings.seed, 2 * tree + 1)
    n_columns = sample_features(
        binned, settings.n_sampled_features, feature_seed, work.usable[0], work.columns
    )
    gradient_sum, hessian_sum = own.totals[1 + 2 * output], own.totals[2 + 2 * output]
    scale, carries = own.carried_scale[0], common.carries_root
    is_carried = _LEAST_CARRIED <= gradient_sum * scale < _MOST_CARRIED
    if not is_carried:
        scale = scale_below(gradient_sum, EXACT_BITS - 1)
        if carries:
            own.carried_scale[0] = scale
            _snap(rows.gradients[0], own.blocks, scale)
    hessian_scale = scale_below(hessian_sum, min(EXACT_BITS - 1, 62 - settings.count_bits))
    step_size, searches = (
        settings.learning_rate * hessian_scale / scale,
        objective.kind in (PINBALL, HUBER),
    )
    clear_leaves(sets.leaf_bytes, own.blocks)
    start_root(sets, member, own.blocks)
    growth = Growth(settings.max_depth, step_size, carries, is_carried, searches)
    return scale, hessian_scale, growth, n_columns


@kernel
def _finish_leaves(
    rate: float, kind: int, steps: np.ndarray, work: Workspace, member: int, nodes: np.ndarray
) -> None:
    """Replace the Newton steps where the loss has something better, such as searched `steps`."""
    values = work.leaf_values
    for leaf in range(len(steps)):
        if kind in (PINBALL, HUBER):
            values[leaf] = rate * steps[leaf]
        elif kind == POISSON and values[leaf] > 0:
            # A Newton step can overshoot the true minimiser, log(1 + step), without bound.
            values[leaf] = min(values[leaf], math.log1p(values[leaf] / rate) + 1.0)
        if member == 0:
            nodes[work.leaf_nodes[leaf]].value = values[leaf]


@kernel
def _update_rows(
    objective: Objective, common: Common, own: Member, team: Team, output: int, n_leaves: int
) -> None:
    """Apply the last tree, if it has leaves, and after a round's last one renew the gradients.

    A block gets both while it is in cache, unless Huber's delta has to see all scores first.
    """
    rows, blocks, delta, n_rows = common.rows, own.blocks, common.delta, len(common.binned.codes)
    renews_delta = objective.alpha > 0
    for sweep in range(1 + renews_delta):
        if sweep:
            wait_for_all(team)
            if team.member == 0:
                errors, weights, spare = (
                    rows.scores[0, :n_rows],
                    rows.weights[:n_rows],
                    common.grouped,
                )
                delta[0] = huber_delta(
                    errors, weights, objective.alpha, spare.residuals, spare.weights
                )
            wait_for_all(team)
        for block in range(len(blocks)):
            start, stop = blocks[block, 1], blocks[block, 2]
            if n_leaves and sweep == 0:
                read_leaves(common.shared.sets.leaf_bytes, start, stop, own.leaves)
                add_leaf_values(rows.scores[output, start:stop], own.leaves, own.work.leaf_values)
            if output == len(rows.scores) - 1 and sweep == renews_delta:
                sums = common.block_sums[blocks[block, 0]]
                derive_block(objective, delta[0], rows, start, stop, own.scratch, sums)


@announced
@entry_point
def add_trees(
    settings: Settings,
    objective: Objective,
    common: Common,
    own: Member,
    team: Team,
    first_tree: int,
    out: Output,
) -> None:
    """Add `len(out.sizes)` trees, a tree for each output in each round.

    Under a user's own loss the caller supplies the gradients and sets and applies the leaves.
    """
    if not set_off(team):
        return
    (binned, rows, shared, grouped), work = common[:4], own.work
    n_outputs, is_custom = len(rows.scores), objective.kind == CUSTOM
    n_written, n_leaves, output = 0, 0, n_outputs - 1
    lacks_gradients = len(out.sizes) > 0 and (first_tree == 0 or is_custom)
    for tree in range(-1 if lacks_gradients else 0, len(out.sizes)):  # Pass -1 only derives them.
        started = read_ticks()
        if tree >= 0:
            number, nodes = first_tree + tree, out.nodes[n_written:]
            output = number % n_outputs
            scale, hessian_scale, growth, n_columns = _prepare_tree(
                settings, objective, common, own, team.member, number
            )
            derivatives = Derivatives(
                rows.gradients[output],
                rows.hessians[output],
                scale,
                hessian_scale,
                settings.count_bits,
            )
            limits, columns = _limits(settings, scale, hessian_scale), work.columns[:n_columns]
            n_leaves = grow_tree(
                binned, derivatives, limits, growth, columns, shared, work, team, nodes
            )
            out.sizes[tree] = 2 * n_leaves - 1
            n_written += 2 * n_leaves - 1
            if is_custom:
                break
            if growth.counts_leaves:
                delta = common.delta[0]
                search_leaves(
                    objective, delta, rows, n_leaves, shared, grouped, own.blocks, own.leaves, team
                )
            rate, steps = settings.learning_rate, grouped.steps[:n_leaves]
            _finish_leaves(rate, objective.kind, steps, work, team.member, nodes)
        _update_rows(objective, common, own, team, output, n_leaves)
        validation_loss = 0.0
        if output == n_outputs - 1:
            wait_for_all(team)
            validation_loss = _add_up(common.block_sums, common.n_training_blocks, own.totals)
        if tree >= 0 and team.member == 0:
            out.losses[tree, 0], out.losses[tree, 1] = own.totals[0], validation_loss
            out.ticks[tree] = read_ticks() - started
