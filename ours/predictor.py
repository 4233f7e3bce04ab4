"""Adds trees' values to scores, from binned rows."""

from typing import Any

import numpy as np

from ours.compiling import entry_point, inlined, kernel
from ours.memory import CACHE_LINE
from ours.nodes import LEAF, MAX_DEPTH, goes_left, left_mask, rule_of
from ours.vectors import SUM_LANES, WORD, add_looked_up, mask_between, paint

TILE_ROWS = 4096
_WALKED_TOGETHER = 16
_MOST_WALKED = 64  # Rows.
_LARGEST_SWEPT = 1800  # Nodes. Only the top of a larger tree is swept.
_TOP_LEVELS = 7
_N_LABELS = 256

# A row's label is the stack position of the node where it waits, or a number for where it ended.
_DONE = MAX_DEPTH + 1
_FIRST_END = _DONE + 1
_SCRATCH = np.dtype(
    [
        ("labels", np.uint8, (TILE_ROWS,)),
        ("values", np.float64, (_N_LABELS,)),  # By label.
        ("ends", np.uint32, (_N_LABELS,)),  # By label.
        ("stack", np.int64, (_FIRST_END, 2)),  # Node and depth.
        ("places", np.uint32, (TILE_ROWS,)),
        ("moving", np.uint32, (TILE_ROWS,)),
    ]
)
SCRATCH_BYTES = CACHE_LINE + _SCRATCH.itemsize


@kernel
def add_leaf_values(scores: np.ndarray, leaves: np.ndarray, values: np.ndarray) -> None:
    whole = len(scores) // SUM_LANES
    for vector in range(whole):
        add_looked_up(scores, vector * SUM_LANES, leaves, values)
    for i in range(whole * SUM_LANES, len(scores)):
        scores[i] += values[leaves[i]]


@inlined
def _child(node: Any, bins: np.ndarray, row: int) -> int:
    return node.left + 1 - goes_left(node, bins[np.uint32(node.feature), np.uint64(row)])


@kernel
def _walk(
    nodes: np.ndarray,
    roots: np.ndarray,
    bins: np.ndarray,
    start: int,
    scores: np.ndarray,
    places: np.ndarray,
) -> None:
    """Take each of a few rows down the trees at `roots`.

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
                    node = nodes[places[k]]
                    if node.feature != LEAF:
                        places[k], moved = group[k] + _child(node, bins, start + i), True
            for k in range(len(group)):
                scores[i] += nodes[places[k]].value


@kernel
def _sweep(
    tree: np.ndarray, bins: np.ndarray, start: int, scores: np.ndarray, levels: int, scratch: Any
) -> None:
    """Label each row with the node that it reaches within `levels` splits, 64 to an instruction.

    If the labels run out, rows that have reached a leaf get its value and the label _DONE.
    """
    labels, stack = scratch.labels, scratch.stack
    n_words = (len(scores) + WORD - 1) // WORD
    stack[0, 0] = stack[0, 1] = 0
    scratch.values[_FIRST_END], splits = tree[0].value, tree[0].feature != LEAF
    for word in range(n_words):
        paint(labels, word * WORD, -1, 0 if splits else _FIRST_END)
    height, next_end = int(splits), _FIRST_END
    while height:
        if next_end > _N_LABELS - 2:
            add_leaf_values(scores, labels, scratch.values)  # Zero for rows that wait or are done.
            next_end = _FIRST_END
            for word in range(n_words):
                paint(labels, word * WORD, mask_between(labels, word * WORD, _DONE, 255), _DONE)
        height -= 1
        here, node, depth = height, tree[stack[height, 0]], stack[height, 1] + 1
        left_label = right_label = 0
        for child in range(node.left, node.left + 2):
            left_label = right_label
            if tree[child].feature == LEAF or depth == levels:
                scratch.values[next_end], scratch.ends[next_end] = tree[child].value, child
                right_label = next_end
                next_end += 1
            else:
                stack[height, 0], stack[height, 1], right_label = child, depth, height
                height += 1
        position, rule = node.feature * bins.shape[1] + start, rule_of(node)
        for word in range(n_words):
            present = mask_between(labels, word * WORD, here, here)
            left = left_mask(rule, node, bins, position + word * WORD)
            paint(labels, word * WORD, present, right_label)
            paint(labels, word * WORD, present & left, left_label)


@kernel
def _descend(
    tree: np.ndarray, bins: np.ndarray, start: int, scores: np.ndarray, scratch: Any
) -> None:
    """Take the rows from where a sweep ended to their leaves, a level at a time."""
    # Each row is listed and then perhaps overwritten: a branch on its node would mispredict.
    places, moving = scratch.places, scratch.moving
    for row in range(len(scores)):
        places[row], moving[row] = scratch.ends[scratch.labels[row]], row
    n_moving = len(scores)
    while n_moving:
        listed, n_moving = moving[:n_moving], 0
        for k in range(len(listed)):
            own = listed[k]
            moving[np.uint64(n_moving)] = own
            n_moving += tree[places[own]].feature != LEAF
        for k in range(n_moving):
            own = moving[k]
            places[own] = _child(tree[places[own]], bins, start + own)
    for row in range(len(scores)):
        scores[row] += tree[places[row]].value


@entry_point
def add_tree_values(
    nodes: np.ndarray,
    roots: np.ndarray,
    bins: np.ndarray,
    offset: int,
    count: int,
    scores: np.ndarray,
    buffer: np.ndarray,
) -> None:
    """Add whole rounds of trees to `scores[:, offset : offset + count]`.

    Tree `t` is `nodes[roots[t] : roots[t + 1]]`. `bins` holds just those `count` rows.
    """
    # One buffer is carved up here, as several would double the cost of predicting one row.
    aligned = buffer[-np.int64(buffer.ctypes.data) % CACHE_LINE :]
    scratch = aligned[: SCRATCH_BYTES - CACHE_LINE].view(_SCRATCH)[0]
    for label in range(_FIRST_END):
        scratch.values[label] = 0.0
    n_trees, n_outputs = len(roots) - 1, len(scores)
    for start in range(0, count, TILE_ROWS):
        n_rows = min(TILE_ROWS, count - start)
        # A sweep costs more with each node, and a walk with each row.
        walks = n_rows <= _MOST_WALKED and 2 * n_rows * n_trees < roots[-1] - roots[0]
        for output in range(n_outputs):
            own = scores[output, offset + start : offset + start + n_rows]
            if walks:
                _walk(nodes, roots[output:n_trees:n_outputs], bins, start, own, scratch.places)
                continue
            for number in range(output, n_trees, n_outputs):
                tree = nodes[roots[number] : roots[number + 1]]
                whole = len(tree) <= min(2 * n_rows, _LARGEST_SWEPT)
                _sweep(tree, bins, start, own, MAX_DEPTH if whole else _TOP_LEVELS, scratch)
                if whole:
                    add_leaf_values(own, scratch.labels, scratch.values)
                else:
                    _descend(tree, bins, start, own, scratch)
