"""Sets each leaf to the constant that minimises the real loss of its rows."""

from typing import NamedTuple

import numpy as np

from ours.compiling import kernel
from ours.gradients import PINBALL, Objective, Rows
from ours.grower import Shared
from ours.minimisers import huber_centre, select_quantile
from ours.partition import read_leaves
from ours.threads import Team, share_of, wait_for_all
from ours.vectors import WORD

SPARE_PER_MEMBER = 16


class Grouped(NamedTuple):
    """Residuals and weights grouped by leaf, with spare places at the end for unsampled rows."""

    residuals: np.ndarray
    weights: np.ndarray
    cursors: np.ndarray  # (members, leaves)
    steps: np.ndarray  # (leaves,)


@kernel
def search_leaves(
    objective: Objective,
    delta: float,
    rows: Rows,
    n_leaves: int,
    shared: Shared,
    grouped: Grouped,
    blocks: np.ndarray,
    leaves: np.ndarray,
    team: Team,
) -> None:
    """Fill `grouped.steps`. Rows keep their order within a leaf for any number of members."""
    counts, cursors = shared.leaf_counts, grouped.cursors[team.member]
    residuals, weights, sampled = grouped.residuals, grouped.weights, shared.sets.sampled
    wait_for_all(team)
    n_sampled = 0
    for leaf in range(n_leaves):
        for member in range(team.size):
            if member == team.member:
                cursors[leaf] = n_sampled
            n_sampled += counts[member, leaf]
    spare = np.uint64(len(residuals) - 1 - SPARE_PER_MEMBER * team.member)
    for block in range(len(blocks)):
        start, stop = blocks[block, 1], blocks[block, 2]
        read_leaves(shared.sets.leaf_bytes, start, stop, leaves)
        errors, row_weights = rows.scores[0, start:stop], rows.weights[start:stop]
        masks = sampled[start // WORD :]
        for i in range(len(errors)):
            is_sampled = (masks[i >> 6] >> (i & 63)) & 1
            cursor = cursors[leaves[i]]
            cursors[leaves[i]] = cursor + np.uint64(is_sampled)
            place = cursor if is_sampled else spare
            residuals[place] = -errors[i]
            if len(row_weights):
                weights[place] = row_weights[i]
    wait_for_all(team)
    own_first, own_end = share_of(team, n_sampled + 1)
    stop = 0
    for leaf in range(n_leaves):
        start = stop
        for member in range(team.size):
            stop += counts[member, leaf]
        if own_first <= (start + stop) // 2 < own_end:
            if objective.kind == PINBALL:
                quantile = objective.under / (objective.over + objective.under)
                step = select_quantile(residuals[start:stop], weights[start:stop], quantile)
            else:
                step = huber_centre(residuals[start:stop], weights[start:stop], delta)
            grouped.steps[leaf] = step
    wait_for_all(team)
