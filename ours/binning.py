"""Feature values -> one byte each.

Bin 0 is for missing values. A feature's row of `edges` starts with -inf and is padded with +inf,
so a value's bin is the number of edges below it, and NaN gets 0 with no test.
"""

import numpy as np

from ours.bisection import LEVELS, bisect_vectors
from ours.compiling import entry_point, kernel
from ours.intrinsics import prefetch
from ours.memory import CACHE_LINE, aligned_zeros, round_up
from ours.threads import run_each
from ours.vectors import EDGE_LANES, WORD, count_below

MAX_BINS = 255
N_EDGES = MAX_BINS + 1

_SAMPLE_ROWS = 200_000
_FINE_BIN_ROWS = 20  # Bins this small already hold no more than a leaf usually needs.
_SORTED_TOGETHER = 8
_TILE_ROWS = 256  # A tile of a row-major table stays in cache while its columns are read.
_VALUES_PER_TASK = 2**19

# The edges in order and every 16th of them, for a two-step search; then as a search tree.
# The last edge is always +inf.
_TREE = N_EDGES + EDGE_LANES
_SEARCH_ORDER = np.r_[
    :N_EDGES,
    EDGE_LANES:N_EDGES:EDGE_LANES,
    MAX_BINS,
    0,
    *(slice(step // 2, N_EDGES, step) for step in N_EDGES >> np.arange(LEVELS)),
]


class InfiniteValueError(ValueError):
    """A feature holds inf or -inf."""

    def __init__(self, feature: int) -> None:
        super().__init__(feature)
        self.feature = feature


@entry_point
def _copy_columns(X: np.ndarray, rows: np.ndarray, first: int, columns: np.ndarray) -> None:
    for i in range(len(rows)):
        for k in range(len(columns)):
            columns[k, i] = X[rows[i], np.uint64(first + k)]


@kernel
def _thin_repeats(values: np.ndarray, max_bins: int) -> int:
    """Keep at most a bin's worth of each sorted value, at the front, and return the count.

    Otherwise a common value would swallow many quantiles, and leave few bins for the tails.
    """
    count, most = len(values), len(values)
    while _FINE_BIN_ROWS < (count + max_bins - 1) // max_bins < most:
        most, kept = (count + max_bins - 1) // max_bins, 0
        for i in range(count):
            if kept < most or values[i] != values[kept - most]:
                values[kept] = values[i]
                kept += 1
        count = kept
    return count


@entry_point
def _place_edges(ordered: np.ndarray, max_bins: int, edges: np.ndarray) -> None:
    """Fill `edges` (features, 256) from sorted values (features, rows) that end with any NaN."""
    for feature in range(len(ordered)):
        values, row = ordered[feature], edges[feature]
        count = len(values)
        while count and np.isnan(values[count - 1]):
            count -= 1
        distinct = 1
        for i in range(count - 1):
            distinct += values[i] != values[i + 1]
        by_quantile = distinct > max_bins
        if by_quantile and (count - distinct) * max_bins >= count:
            count = _thin_repeats(values[:count], max_bins)
        placed = 1
        for step in range(1, max_bins if by_quantile else count):
            if by_quantile:
                above = step * count // max_bins
                below = above - (step * count % max_bins == 0)
            elif values[step - 1] == values[step]:
                continue
            else:
                below, above = step - 1, step
            edge = 0.5 * np.float64(values[below]) + 0.5 * np.float64(values[above])
            if edge >= values[above]:  # Neighbouring floats have no midpoint.
                edge = np.float64(values[below])
            if edge > row[placed - 1]:
                row[placed] = edge
                placed += 1


def find_edges(X: np.ndarray, n_levels: np.ndarray, max_bins: int, threads: int) -> np.ndarray:
    """Edges (features, 256): between all distinct values if there are few, else at quantiles.

    A feature with `n_levels` above zero holds category codes, and gets a bin for each.
    """
    n_rows, n_features = X.shape
    if n_rows > _SAMPLE_ROWS:
        # One row from each stretch: in order, and blind to any period in the data.
        bounds = np.linspace(0, n_rows, _SAMPLE_ROWS + 1).astype(np.uint32)
        rows = np.random.default_rng(0).integers(bounds[:-1], bounds[1:], dtype=np.uint32)
    else:
        rows = np.arange(n_rows, dtype=np.uint32)
    edges = np.full((n_features, N_EDGES), np.inf)
    edges[:, 0] = -np.inf

    def place(first: int) -> None:
        own = edges[first : first + _SORTED_TOGETHER]
        columns = np.empty((len(own), len(rows)), X.dtype)
        _copy_columns(X, rows, first, columns)
        columns.sort()
        _place_edges(columns, max_bins, own)

    run_each(place, range(0, n_features, _SORTED_TOGETHER), threads)
    for feature in np.flatnonzero(n_levels):
        between_codes = np.arange(N_EDGES - 1) + 0.5
        edges[feature, 1:] = np.where(between_codes < n_levels[feature] - 1, between_codes, np.inf)
    return edges


def search_table(edges: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """`edges` in the features' own type, laid out for both searches."""
    with np.errstate(over="ignore"):
        narrow = edges.astype(dtype)
    # Rounded down, a float32 edge sorts every float32 as the float64 edge does.
    np.nextafter(narrow, -np.inf, out=narrow, where=narrow > edges)
    table = aligned_zeros((len(edges), len(_SEARCH_ORDER)), dtype)
    return narrow.take(_SEARCH_ORDER, axis=1, out=table, mode="clip")


@entry_point
def _bin_rows(
    X: np.ndarray, features: np.ndarray, table: np.ndarray, bins: np.ndarray, offset: int
) -> int:
    """Write `bins[k, offset + i]` for `X[i, features[k]]`. Return an infinite feature, or -1."""
    row_step, next_line = X.strides[0] // X.itemsize, CACHE_LINE // X.itemsize
    for start in range(0, len(X), _TILE_ROWS):
        for k in range(len(features)):
            values = X[start : start + _TILE_ROWS, features[k]]
            edges, target = table[k], bins[k, offset + start :]
            done = bisect_vectors(values, X.strides[0], len(values), edges, _TREE, target)
            values, target, largest = values[done:], target[done:], X.dtype.type(0)
            for i in range(len(values)):
                value = values[i]
                prefetch(values, i * row_step + next_line)  # Wide rows outrun the processor's own.
                coarse = EDGE_LANES * count_below(edges, N_EDGES, value)
                target[i] = coarse + count_below(edges, coarse, value)
                largest = abs(value) if abs(value) > largest else largest
            if largest == np.inf:
                return features[k]
    return -1


def empty_bins(n_features: int, n_rows: int) -> np.ndarray:
    """Column-major bins, padded to whole masks."""
    if n_rows <= WORD:  # Aligning would take longer than predicting one row.
        return np.zeros((n_features, WORD), np.uint8)
    return aligned_zeros((n_features, round_up(n_rows, WORD)), np.uint8)


def bin_rows(
    X: np.ndarray, features: np.ndarray, table: np.ndarray, bins: np.ndarray, offset: int = 0
) -> None:
    """Bin the listed features of `X` into `bins`, from row `offset` on."""
    infinite = _bin_rows(X, features, table, bins, offset)
    if infinite >= 0:
        raise InfiniteValueError(infinite)


def row_tasks(n_rows: int, n_features: int) -> list[slice]:
    """Stretches of rows that are worth a task each, and short enough to notice Ctrl-C."""
    step = round_up(_VALUES_PER_TASK // max(n_features, 1) + 1, _TILE_ROWS)
    return [slice(start, min(start + step, n_rows)) for start in range(0, n_rows, step)]
