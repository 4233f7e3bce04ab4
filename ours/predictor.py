"""Adds trees' values to scores, from binned rows."""

import numpy as np

from ours.compiling import entry_point, kernel
from ours.memory import CACHE_LINE
from ours.nodes import LEAF, MAX_DEPTH, goes_left, left_mask, rule_of
from ours.vectors import SUM_LANES, WORD, add_looked_up, mask_between, paint

TILE_ROWS = 4096
_WALKED_TOGETHER = 16
_LARGEST_SWEPT = 3000  # Nodes in the mean tree.
_N_LABELS = 256
_VALUE_BYTES, _STACK_BYTES = 8 * _N_LABELS, 8 * (MAX_DEPTH + 2)
SCRATCH_BYTES = CACHE_LINE + TILE_ROWS + _VALUE_BYTES + _STACK_BYTES

# A row's label is the stack position of the node where it waits, or a number for its leaf.
_DONE = MAX_DEPTH + 1
_FIRST_LEAF = _DONE + 1


@kernel
def add_leaf_values(scores: np.ndarray, leaves: np.ndarray, values: np.ndarray) -> None:
    whole = len(scores) // SUM_LANES
    for vector in range(whole):
        add_looked_up(scores, vector * SUM_LANES, leaves, values)
    for i in range(whole * SUM_LANES, len(scores)):
        scores[i] += values[leaves[i]]


@kernel
def _walk(
    nodes: np.ndarray,
    roots: np.ndarray,
    bins: np.ndarray,
    start: int,
    scores: np.ndarray,
    places: np.ndarray,
) -> None:
    """Take each row down the trees at `roots`: best for few rows or very large trees.

    Several trees descend a level at a time, so that their loads overlap.
    """
    for first in range(0, len(roots), _WALKED_TOGETHER):
        group = roots[first : first + _WALKED_TOGETHER]
        for i in range(len(scores)):
            for k in range(len(group)):
                places[k] = group[k]
            moved = True
            while moved:
                moved = False
                for k in range(len(group)):
                    node = nodes[np.uint64(places[k])]
                    if node.feature != LEAF:
                        row_bin = bins[np.uint32(node.feature), np.uint64(start + i)]
                        places[k], moved = group[k] + node.left + 1 - goes_left(node, row_bin), True
            for k in range(len(group)):
                scores[i] += nodes[np.uint64(places[k])].value


@kernel
def _sweep(
    tree: np.ndarray,
    bins: np.ndarray,
    start: int,
    scores: np.ndarray,
    labels: np.ndarray,
    values: np.ndarray,
    stack: np.ndarray,
) -> None:
    """Take all rows through each split in turn, 64 to an instruction."""
    if tree[0].feature == LEAF:
        for i in range(len(scores)):
            scores[i] += tree[0].value
        return
    n_words = (len(scores) + WORD - 1) // WORD
    for word in range(n_words):
        paint(labels, word * WORD, -1, 0)
    stack[0], height, next_leaf = 0, 1, _FIRST_LEAF
    while height:
        height -= 1
        here, node = height, tree[stack[height]]
        left_label = right_label = 0
        for child in range(node.left, node.left + 2):
            left_label = right_label
            if tree[child].feature == LEAF:
                values[next_leaf], right_label = tree[child].value, next_leaf
                next_leaf += 1
            else:
                stack[height], right_label = child, height
                height += 1
        position, rule = node.feature * bins.shape[1] + start, rule_of(node)
        for word in range(n_words):
            present = mask_between(labels, word * WORD, here, here)
            left = left_mask(rule, node, bins, position + word * WORD)
            paint(labels, word * WORD, present, right_label)
            paint(labels, word * WORD, present & left, left_label)
        if height == 0 or next_leaf > _N_LABELS - 2:
            # Rows that still wait, or are done, add zero. The leaf numbers are then free again.
            add_leaf_values(scores, labels, values)
            next_leaf = _FIRST_LEAF
            for word in range(n_words if height else 0):
                paint(labels, word * WORD, mask_between(labels, word * WORD, _DONE, 255), _DONE)


@entry_point
def add_tree_values(
    nodes: np.ndarray,
    roots: np.ndarray,
    bins: np.ndarray,
    offset: int,
    count: int,
    scores: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Add whole rounds of trees to `scores[:, offset : offset + count]`.

    Tree `t` is `nodes[roots[t] : roots[t + 1]]`. `bins` holds just those `count` rows.
    """
    # One buffer is carved up here, as three would double the cost of predicting one row.
    labels = scratch[-np.int64(scratch.ctypes.data) % CACHE_LINE :]
    values = labels[TILE_ROWS : TILE_ROWS + _VALUE_BYTES].view(np.float64)
    stack = labels[TILE_ROWS + _VALUE_BYTES :][:_STACK_BYTES].view(np.int64)
    for label in range(_FIRST_LEAF):
        values[label] = 0.0
    for start in range(0, count, TILE_ROWS):
        n_rows = min(TILE_ROWS, count - start)
        # A sweep costs more with each node, and a walk with each row.
        most_swept = min(2 * n_rows, _LARGEST_SWEPT)
        walks = roots[-1] - roots[0] > most_swept * (len(roots) - 1)
        for output in range(len(scores)):
            own = scores[output, offset + start : offset + start + n_rows]
            own_roots = roots[output : len(roots) - 1 : len(scores)]
            if walks:
                _walk(nodes, own_roots, bins, start, own, stack)
            else:
                for root in own_roots:
                    _sweep(nodes[root:], bins, start, own, labels, values, stack)
