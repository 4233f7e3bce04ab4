"""The binned training table, laid out twice: by feature to split rows, by row to sum them.

In the copy by row, features with few bins share a byte (a "column"), so that one histogram add
serves them all.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from ours.binning import N_EDGES, bin_rows, empty_bins, row_tasks, search_table
from ours.compiling import entry_point
from ours.memory import round_up
from ours.threads import run_each
from ours.vectors import SUM_LANES, WORD

_ROWS_PER_SHARED_CELL = 64  # With fewer rows, unpacking a shared column costs more than it saves.
_TILE_ROWS = 512
_GOLDEN = 0.618034

FEATURE = np.dtype(
    [
        ("index", np.int64),
        ("n_codes", np.int64),  # Its bins, with the missing one only if training rows fill it.
        ("has_missing", np.int64),
        ("categorical", np.int64),
        ("stride", np.int64),  # Its place value in its column's byte.
        ("first_slot", np.int64),  # Where its sums lie in a node's histogram.
        ("total_slot", np.int64),
        ("end_slot", np.int64),
    ]
)
COLUMN = np.dtype([("first_feature", np.int64), ("end_feature", np.int64), ("n_cells", np.int64)])


class Binned(NamedTuple):
    """Training rows, then any validation rows from the next whole mask on."""

    bins: np.ndarray  # (features, all rows)
    codes: np.ndarray  # (training rows, columns)
    features: np.ndarray  # FEATURE records, in the order of their columns
    columns: np.ndarray  # COLUMN records


def bin_table(
    X: np.ndarray, X_val: np.ndarray, edges: np.ndarray, categorical: np.ndarray, threads: int
) -> Binned:
    n_rows, n_features = X.shape
    first_valid = round_up(n_rows, WORD)
    bins = empty_bins(n_features, first_valid + len(X_val))
    _bin_part(X, edges, bins, 0, threads)
    if len(X_val):
        _bin_part(X_val, edges, bins, first_valid, threads)
    has_missing = bins[:, :n_rows].min(axis=1) == 0
    n_codes = (edges < np.inf).sum(axis=1) + has_missing
    features, columns = _describe(
        n_codes.tolist(), has_missing.tolist(), categorical.tolist(), n_rows
    )
    codes = np.empty((n_rows, len(columns)), np.uint8)

    def pack(rows: slice) -> None:
        tile = np.empty(_TILE_ROWS, np.uint8)
        _pack_rows(bins, features, columns, rows.start, codes[rows], tile)

    run_each(pack, row_tasks(n_rows, n_features), threads)
    return Binned(bins, codes, features, columns)


def _bin_part(
    X: np.ndarray, edges: np.ndarray, bins: np.ndarray, offset: int, threads: int
) -> None:
    table, features = search_table(edges, X.dtype), np.arange(len(edges))
    run_each(
        lambda rows: bin_rows(X[rows], features, table, bins, offset + rows.start),
        row_tasks(*X.shape),
        threads,
    )


def _share_columns(sizes: list[int], n_rows: int) -> list[list[int]]:
    """Fill each column with the largest feature left and as many of the smallest as fit."""
    capacity = min(N_EDGES, n_rows // _ROWS_PER_SHARED_CELL)
    waiting = deque(sorted(range(len(sizes)), key=sizes.__getitem__))
    columns: list[list[int]] = []
    while waiting:
        columns.append([waiting.pop()])
        n_cells = sizes[columns[-1][0]]
        while waiting and (n_cells := n_cells * sizes[waiting[0]]) <= capacity:
            columns[-1].append(waiting.popleft())
    # Threads take runs of columns, so large and small ones are spread evenly.
    return [columns[k] for k in sorted(range(len(columns)), key=lambda k: k * _GOLDEN % 1)]


def _describe(
    sizes: list[int], has_missing: list[bool], categorical: list[bool], n_rows: int
) -> tuple[np.ndarray, np.ndarray]:
    """The FEATURE and COLUMN records. `histogram.fill_slots` says what the slots hold."""
    features: list[tuple[int, ...]] = []
    columns, slot = [], 0
    for members in _share_columns(sizes, n_rows):
        stride = 1
        for index in members:
            size, missing, unordered = sizes[index], has_missing[index], categorical[index]
            n_splits = 2 * size - 3 if missing and size > 1 else size - 1
            total = slot + (size if unordered else n_splits)
            end = round_up(total + 1, SUM_LANES)
            features.append((index, size, missing, unordered, stride, slot, total, end))
            slot, stride = end, stride * size
        columns.append((len(features) - len(members), len(features), stride))
    return np.array(features, FEATURE), np.array(columns, COLUMN)


@entry_point
def _pack_rows(
    bins: np.ndarray,
    features: np.ndarray,
    columns: np.ndarray,
    offset: int,
    codes: np.ndarray,
    tile: np.ndarray,
) -> None:
    for start in range(0, len(codes), len(tile)):
        count = min(len(tile), len(codes) - start)
        for column in range(len(columns)):
            for i in range(count):
                tile[i] = 0
            for member in range(columns[column].first_feature, columns[column].end_feature):
                feature = features[member]
                source = bins[feature.index, offset + start :]
                lowest, stride = 1 - feature.has_missing, feature.stride
                for i in range(count):
                    tile[i] += (source[i] - lowest) * stride
            target = codes[start:, column]
            for i in range(count):
                target[i] = tile[i]
