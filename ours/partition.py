"""Which rows are in which node.

A node's rows are a list of 64-row masks, empty ones left out. One vector compare splits 64 rows
of a large node, and a small node costs no more than a list of row numbers would.
"""

from typing import Any, NamedTuple

import numpy as np

from ours.compiling import kernel
from ours.intrinsics import count_ones, prefetch
from ours.nodes import left_mask, rule_of
from ours.vectors import WORD, paint

PREFETCH_ENTRIES = 48


class RowSets(NamedTuple):
    """The rows of each waiting node, by the team member that owns them."""

    words: np.ndarray  # (members, stack, entries): a mask's first row, over 64
    masks: np.ndarray  # (members, stack, entries)
    lengths: np.ndarray  # (members, stack)
    sampled: np.ndarray  # (all words,): the rows that this round learns from
    leaf_bytes: np.ndarray  # (bytes, all rows): each row's leaf number, lowest byte first


@kernel
def start_root(sets: RowSets, member: int, blocks: np.ndarray) -> None:
    """Put the rows of `blocks`, each (number, start, stop), at the bottom of the stack."""
    words, masks, length = sets.words[member, 0], sets.masks[member, 0], 0
    for block in range(len(blocks)):
        stop = blocks[block, 2]
        for first in range(blocks[block, 1], stop, WORD):
            words[length] = first // WORD
            masks[length] = -1 if stop - first >= WORD else (1 << (stop - first)) - 1
            length += 1
    sets.lengths[member, 0] = length


@kernel
def split_rows(
    sets: RowSets, member: int, level: int, bins: np.ndarray, split: Any, left_moves: bool
) -> None:
    """Move one child's rows to `level + 1` of the stack and keep the other's at `level`."""
    words, masks = sets.words[member, level], sets.masks[member, level]
    moved_words, moved_masks = sets.words[member, level + 1], sets.masks[member, level + 1]
    feature_bins, rule = bins[split.feature], rule_of(split)
    flip = 0 if left_moves else -1
    n_kept = n_moved = np.uint64(0)
    for entry in range(sets.lengths[member, level]):
        word, mask = words[entry], masks[entry]
        prefetch(feature_bins, words[entry + PREFETCH_ENTRIES] * WORD)
        moved = (left_mask(rule, split, feature_bins, word * WORD) ^ flip) & mask
        # Both are always written and only the count depends on the data: no branch to mispredict.
        moved_words[n_moved], moved_masks[n_moved] = word, moved
        words[n_kept], masks[n_kept] = word, mask ^ moved
        n_moved += np.uint64(moved != 0)
        n_kept += np.uint64(moved != mask)
    sets.lengths[member, level], sets.lengths[member, level + 1] = n_kept, n_moved


@kernel
def mark_leaf(sets: RowSets, member: int, level: int, leaf: int) -> None:
    """Record the leaf of the rows at `level`. Higher bytes are zero unless painted."""
    words, masks = sets.words[member, level], sets.masks[member, level]
    for byte in range(len(sets.leaf_bytes)):
        if byte == 0 or leaf >> (8 * byte):
            marks = sets.leaf_bytes[byte]
            for entry in range(sets.lengths[member, level]):
                paint(marks, words[entry] * WORD, masks[entry], leaf >> (8 * byte))


@kernel
def count_sampled(sets: RowSets, member: int, level: int) -> int:
    words, masks, count = sets.words[member, level], sets.masks[member, level], 0
    for entry in range(sets.lengths[member, level]):
        count += count_ones(masks[entry] & sets.sampled[words[entry]])
    return count


@kernel
def read_leaves(leaf_bytes: np.ndarray, start: int, stop: int, leaves: np.ndarray) -> None:
    """Write the leaf numbers of rows `start` to `stop` into `leaves`."""
    lowest = leaf_bytes[0, start:stop]
    for i in range(len(lowest)):
        leaves[i] = lowest[i]
    for byte in range(1, len(leaf_bytes)):
        higher = leaf_bytes[byte, start:stop]
        for i in range(len(higher)):
            leaves[i] |= higher[i] << (8 * byte)


@kernel
def clear_leaves(leaf_bytes: np.ndarray, blocks: np.ndarray) -> None:
    for byte in range(1, len(leaf_bytes)):
        for block in range(len(blocks)):
            higher = leaf_bytes[byte, blocks[block, 1] : blocks[block, 2]]
            for i in range(len(higher)):
                higher[i] = 0
