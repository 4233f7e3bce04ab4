"""A tree's nodes, and the rule by which a node sends rows left."""

from typing import Any

import numpy as np

from ours.compiling import inlined
from ours.vectors import mask_between, mask_members

LEAF = -1
MAX_DEPTH = 30

NODE_FIELDS: list[Any] = [
    ("value", "<f8"),  # Of a leaf, with the learning rate applied.
    ("gain", "<f8"),
    ("feature", "<i4"),  # LEAF for a leaf.
    ("left", "<i4"),  # Counted from the tree's root. The right child follows the left.
    ("n_rows", "<u4"),
    ("first_left_bin", "u1"),  # 0 sends missing values left, 1 right.
    ("last_left_bin", "u1"),
    ("categorical", "<u2"),
    ("left_bins", "u1", (32,)),  # Of a categorical split, as 256 bits.
]
NODE = np.dtype(NODE_FIELDS)


@inlined
def rule_of(node: Any) -> tuple[int, int, int]:
    """Read before a loop, these stay in registers; in the node, any store might change them."""
    return node.categorical, node.first_left_bin, node.last_left_bin


@inlined
def left_mask(rule: tuple[int, int, int], node: Any, bins: np.ndarray, position: int) -> int:
    """Which of the 64 rows whose bins start at the flat `position` go left."""
    categorical, first_left_bin, last_left_bin = rule
    if categorical:
        return mask_members(bins, position, node.left_bins)
    return mask_between(bins, position, first_left_bin, last_left_bin)


@inlined
def goes_left(node: Any, row_bin: int) -> bool:
    """`left_mask` for one row."""
    if node.categorical:
        return (node.left_bins[row_bin >> 3] >> (row_bin & 7)) & 1 != 0
    return (node.first_left_bin <= row_bin) & (row_bin <= node.last_left_bin)
