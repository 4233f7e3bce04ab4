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
from ours.threads import Team, wait_for_all

_LEVEL_SMOOTHING = 10.0  # Rows' worth of hessian that pulls a category's step towards zero.
_CARRY_SLACK_BITS = 5  # A carried root keeps its scale until the gradients shrink this far.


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
    carries_root: bool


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
    binned, rows, shared, grouped, block_sums, n_training_blocks, delta = common
    blocks, work, kind = own.blocks, own.work, objective.kind
    n_outputs, n_rows = len(rows.scores), len(binned.codes)
    searches = kind in (PINBALL, HUBER)
    n_written, n_leaves, output = 0, 0, n_outputs - 1
    # Pass -1 has no tree to apply: it only derives the first gradients.
    for tree in range(-1 if first_tree == 0 or kind == CUSTOM else 0, len(out.sizes)):
        started = read_ticks()
        if tree >= 0:
            output, seed = (first_tree + tree) % n_outputs, settings.seed
            if output == 0 and settings.subsample < 1:
                round_seed = random_bits(seed, 2 * (first_tree + tree))
                sample_rows(shared.sets.sampled, blocks, n_rows, settings.subsample, round_seed)
            tree_seed = random_bits(seed, 2 * (first_tree + tree) + 1)
            n_columns = sample_features(
                binned, settings.n_sampled_features, tree_seed, work.usable, work.columns
            )
            size, hessian_sum = own.totals[1 + 2 * output], own.totals[2 + 2 * output]
            scale = own.carried_scale[0]
            is_carried = (
                2.0 ** (EXACT_BITS - _CARRY_SLACK_BITS) <= size * scale < 0.9 * 2.0**EXACT_BITS
            )
            if not is_carried:
                scale = scale_below(size, EXACT_BITS - 1)
                if settings.carries_root:
                    own.carried_scale[0] = scale
                    _snap(rows.gradients[0], blocks, scale)
            hessian_scale = scale_below(hessian_sum, min(EXACT_BITS - 1, 62 - settings.count_bits))
            nodes = out.nodes[n_written:]
            clear_leaves(shared.sets.leaf_bytes, blocks)
            start_root(shared.sets, team.member, blocks)
            n_leaves = grow_tree(
                binned,
                Derivatives(
                    rows.gradients[output],
                    rows.hessians[output],
                    scale,
                    hessian_scale,
                    settings.count_bits,
                ),
                _limits(settings, scale, hessian_scale),
                Growth(
                    settings.max_depth,
                    settings.learning_rate * hessian_scale / scale,
                    settings.carries_root,
                    is_carried,
                    searches,
                ),
                work.columns[:n_columns],
                shared,
                work,
                team,
                nodes,
            )
            n_written += 2 * n_leaves - 1
            out.sizes[tree] = 2 * n_leaves - 1
            if kind == CUSTOM:
                break
            if searches:
                search_leaves(
                    objective, delta[0], rows, n_leaves, shared, grouped, blocks, own.leaves, team
                )
            for leaf in range(n_leaves):
                value = work.leaf_values[leaf]
                if searches:
                    value = settings.learning_rate * grouped.steps[leaf]
                elif kind == POISSON and value > 0:
                    # A Newton step can overshoot the true minimiser, log(1 + step), without bound.
                    value = min(value, math.log1p(value / settings.learning_rate) + 1.0)
                work.leaf_values[leaf] = value
                if team.member == 0:
                    nodes[work.leaf_nodes[leaf]].value = value
        # Each block gets its new scores and gradients while it is in cache, unless Huber's delta
        # has to see all the scores first.
        ends_round, renews_delta = output == n_outputs - 1, objective.alpha > 0
        for sweep in range(1 + renews_delta):
            if sweep:
                wait_for_all(team)
                if team.member == 0:
                    errors, weights = rows.scores[0, :n_rows], rows.weights[:n_rows]
                    delta[0] = huber_delta(
                        errors, weights, objective.alpha, grouped.residuals, grouped.weights
                    )
                wait_for_all(team)
            for block in range(len(blocks)):
                start, stop = blocks[block, 1], blocks[block, 2]
                if tree >= 0 and sweep == 0:
                    read_leaves(shared.sets.leaf_bytes, start, stop, own.leaves)
                    scores = rows.scores[output, start:stop]
                    add_leaf_values(scores, own.leaves, work.leaf_values, n_leaves)
                if ends_round and sweep == renews_delta:
                    sums = block_sums[blocks[block, 0]]
                    derive_block(objective, delta[0], rows, start, stop, own.scratch, sums)
        validation_loss = 0.0
        if ends_round:
            wait_for_all(team)
            validation_loss = _add_up(block_sums, n_training_blocks, own.totals)
        if tree >= 0 and team.member == 0:
            out.losses[tree, 0], out.losses[tree, 1] = own.totals[0], validation_loss
            out.ticks[tree] = read_ticks() - started
