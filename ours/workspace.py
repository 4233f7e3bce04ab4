"""Allocates all the memory of a fit, once."""

from typing import NamedTuple

import numpy as np

from ours.boosting import Common, Member, Settings
from ours.gradients import BLOCK_ROWS, HUBER, PINBALL, SQUARED, Objective, Rows
from ours.grower import Shared, Workspace
from ours.histogram import BATCH_ROWS, PANEL_COLUMNS, Batch
from ours.layout import Binned
from ours.line_search import SPARE_PER_MEMBER, Grouped
from ours.losses import NO_WEIGHTS, Loss
from ours.memory import aligned_zeros, round_up
from ours.partition import PREFETCH_ENTRIES, RowSets
from ours.splitting import SPLIT, LevelScratch
from ours.vectors import COLUMN_CELLS, MAX_GROUP, PREFETCH_ROWS, WORD

_CARRY_ROWS_PER_LEAF = 400  # With fewer, the last level's histograms cost more than a root's.


class Sample(NamedTuple):
    """Checked rows: a float matrix, float targets or class codes, and weights that may be empty."""

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray = NO_WEIGHTS

    @property
    def total_weight(self) -> float:
        return self.weights.sum() if len(self.weights) else max(len(self.y), 1)


def row_spans(train: Sample, valid: Sample) -> tuple[slice, slice]:
    """Where the training and the validation rows lie in the arrays that hold both."""
    first_valid = round_up(len(train.y), WORD)
    return slice(0, len(train.y)), slice(first_valid, first_valid + len(valid.y))


def max_leaves(settings: Settings, n_rows: int) -> int:
    return max(1, min(2**settings.max_depth, n_rows // settings.min_rows))


def start_rows(loss: Loss, kind: int, start: np.ndarray, train: Sample, valid: Sample) -> Rows:
    spans = row_spans(train, valid)
    shape = (len(start), round_up(spans[1].stop, WORD))
    scores = aligned_zeros(shape)
    scores += start[:, None]
    is_weighted = len(train.weights) > 0
    targets = aligned_zeros((0 if loss.uses_error_only else shape[1],))
    weights = aligned_zeros((shape[1] * is_weighted,))
    for span, sample in zip(spans, (train, valid), strict=True):
        if loss.uses_error_only:
            scores[0, span] -= sample.y
        else:
            targets[span] = sample.y
        if is_weighted:
            weights[span] = sample.weights if len(sample.weights) else 1.0
    gradients = scores if kind == SQUARED and not is_weighted else aligned_zeros(shape)
    hessians = aligned_zeros(shape) if loss.has_hessian else weights[None]
    return Rows(scores, targets, weights, gradients, hessians)


def _share_blocks(spans: tuple[slice, slice], n_members: int) -> list[np.ndarray]:
    """Give each member one run of training blocks and one of validation blocks."""
    shares: list[list[tuple[int, int, int]]] = [[] for _ in range(n_members)]
    number = 0
    for span in spans:
        for first in range(span.start, span.stop, BLOCK_ROWS):
            stop = min(first + BLOCK_ROWS, span.stop)
            member = ((first + stop) // 2 - span.start) * n_members // (span.stop - span.start)
            shares[member].append((number, first, stop))
            number += 1
    return [np.array(share, np.int64).reshape(-1, 3) for share in shares]


def allocate(
    settings: Settings,
    objective: Objective,
    binned: Binned,
    rows: Rows,
    spans: tuple[slice, slice],
    n_members: int,
) -> tuple[Common, list[Member]]:
    n_rows, (n_features, n_places) = len(binned.codes), binned.bins.shape
    n_leaves, n_sums = round_up(max_leaves(settings, n_rows), 16), 1 + 2 * len(rows.scores)
    # Each step up the stack at least halves the rows.
    height = min(settings.max_depth, n_rows.bit_length()) + 1
    shares = _share_blocks(spans, n_members)
    n_entries = max(map(len, shares)) * BLOCK_ROWS // WORD + PREFETCH_ENTRIES
    sampled = np.zeros(n_places // WORD, np.int64)
    sampled[: spans[1].start // WORD] = -1
    sets = RowSets(
        aligned_zeros((n_members, height, n_entries), np.uint32),
        aligned_zeros((n_members, height, n_entries), np.int64),
        np.zeros((n_members, height + 16), np.int64),
        sampled,
        aligned_zeros((((n_leaves - 1).bit_length() + 7) // 8, n_places), np.uint8),
    )
    panel = min(len(binned.columns), PANEL_COLUMNS)
    shared = Shared(
        sets,
        aligned_zeros((n_members, panel, 2 * COLUMN_CELLS), np.int64),
        aligned_zeros((height + 1, 2, int(binned.features["end_slot"][-1])), np.int64),
        aligned_zeros((n_members, 2), SPLIT),
        np.zeros((n_members, n_leaves), np.int64),
    )
    n_grouped = n_rows + SPARE_PER_MEMBER * n_members if objective.kind in (PINBALL, HUBER) else 0
    grouped = Grouped(
        np.empty(n_grouped),
        np.empty(n_grouped if len(rows.weights) else 0),
        aligned_zeros((n_members, n_leaves), np.uint64),
        np.zeros(n_leaves),
    )
    block_sums = np.zeros((sum(map(len, shares)), n_sums))
    n_training_blocks = -(-n_rows // BLOCK_ROWS)
    delta = np.array([objective.delta])
    carries_root = (
        rows.gradients is rows.scores
        and settings.subsample == 1
        and settings.n_sampled_features == n_features
        and n_rows >= _CARRY_ROWS_PER_LEAF * max_leaves(settings, n_rows)
    )
    common = Common(
        binned, rows, shared, grouped, block_sums, n_training_blocks, carries_root, delta
    )
    return common, [_member(blocks, height, n_features, n_leaves, n_sums) for blocks in shares]


def _member(blocks: np.ndarray, height: int, n_features: int, n_leaves: int, n_sums: int) -> Member:
    batch_rows = BATCH_ROWS + WORD + PREFETCH_ROWS  # A last mask may overshoot.
    work = Workspace(
        aligned_zeros((height,), SPLIT),
        np.zeros(n_features, np.int64),
        aligned_zeros((height, n_features), np.uint8),
        Batch(
            np.zeros(batch_rows, np.uint32),
            aligned_zeros((2, batch_rows)),
            aligned_zeros((2 * batch_rows,), np.int64),
            aligned_zeros((MAX_GROUP, COLUMN_CELLS), np.int64),
        ),
        np.zeros(2 * COLUMN_CELLS, np.int64),
        LevelScratch(np.zeros(COLUMN_CELLS), *np.zeros((3, COLUMN_CELLS), np.int64)),
        np.zeros(n_leaves),
        np.zeros(n_leaves, np.int64),
    )
    leaves, scratch = np.zeros(BLOCK_ROWS, np.uint32), aligned_zeros((3, BLOCK_ROWS))
    return Member(blocks, leaves, scratch, np.zeros(n_sums), np.zeros(1), work)
