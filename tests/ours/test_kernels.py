"""Tuned kernels against naive NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ours import GBRegressor, arithmetic, binning, vectors
from ours.compiling import entry_point

SEEDS = st.integers(0, 10**6)
quick = settings(derandomize=True, deadline=None, max_examples=30)


@entry_point
def exp_and_log(value):
    return arithmetic.exp(value), arithmetic.log(abs(value) + 1e-300)


@entry_point
def masks(codes, low, high, members):
    return vectors.mask_between(codes, 3, low, high), vectors.mask_members(codes, 3, members)


@entry_point
def list_and_add(mask, rows, cells, codes, columns, pairs, count):
    vectors.list_rows(rows, 0, 64, mask)
    vectors.add_to_cells(
        cells, cells.shape[2], codes, codes.shape[1], columns, len(columns), rows, pairs, count
    )


def as_mask(flags):
    return np.packbits(flags, bitorder="little").view(np.int64)[0]


@settings(derandomize=True, deadline=None)
@given(st.floats(-700, 700))
def test_exp_and_log(value):
    expected = np.exp(value), np.log(abs(value) + 1e-300)
    np.testing.assert_allclose(exp_and_log(value), expected, rtol=2e-13)


@quick
@given(SEEDS)
def test_masks(seed):
    rng = np.random.default_rng(seed)
    codes, is_member = rng.integers(0, 256, 67, np.uint8), rng.random(256) < 0.5
    low, high = np.sort(rng.integers(0, 256, 2))
    between, members = masks(codes, low, high, np.packbits(is_member, bitorder="little"))
    assert between == as_mask((low <= codes[3:]) & (codes[3:] <= high))
    assert members == as_mask(is_member[codes[3:]])


@quick
@given(
    SEEDS, st.integers(1, vectors.MAX_GROUP), st.sampled_from([0, 0.1, 0.5, 1]), st.integers(1, 2)
)
def test_histogram_adds(seed, width, density, lanes):
    rng = np.random.default_rng(seed)
    chosen, columns = rng.random(64) < density, rng.permutation(12)[:width]
    codes, pairs = rng.integers(0, 256, (128, 12), np.uint8), rng.integers(-99, 99, (64, lanes))
    cells, expected = np.zeros((2, width, vectors.COLUMN_CELLS, lanes), np.int64)
    list_and_add(
        as_mask(chosen), np.zeros(256, np.uint32), cells, codes, columns, pairs, chosen.sum()
    )
    for k, column in enumerate(columns):
        np.add.at(expected[k], codes[64:][chosen, column], pairs[: chosen.sum()])
    np.testing.assert_array_equal(cells, expected)


@quick
@given(SEEDS, st.sampled_from([np.float32, np.float64]), st.sampled_from([2, 17, 255]))
def test_binning_is_a_search_of_the_edges(seed, dtype, max_bins):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=700), rng.integers(0, 9, 700), 1 + rng.random(700) * 1e-6])
    X[rng.random(X.shape) < 0.1] = np.nan
    edges = binning.find_edges(X, np.zeros(3), max_bins, threads=1)
    X, bins = X.astype(dtype), binning.empty_bins(3, 700)
    binning.bin_rows(X, np.arange(3), binning.search_table(edges, X.dtype), bins)
    for feature, column in enumerate(X.T.astype(float)):
        expected = np.where(np.isnan(column), 0, np.searchsorted(edges[feature], column))
        np.testing.assert_array_equal(bins[feature, :700], expected)
    assert bins[0].max() == max_bins


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_binning_follows_any_strides_and_finds_infinity_in_any_row(dtype):
    records = np.zeros(300, [("values", dtype, (2,)), ("odd byte", np.uint8)])
    X = records["values"][::-1]
    X[:] = np.random.default_rng(0).normal(size=X.shape)
    edges, bins = binning.find_edges(X.copy(), np.zeros(2), 255, 1), binning.empty_bins(2, 300)
    table = binning.search_table(edges, X.dtype)
    binning.bin_rows(X, np.arange(2), table, bins)
    np.testing.assert_array_equal(bins[1, :300], np.searchsorted(edges[1], X[:, 1]))
    for row, value in [(0, np.inf), (77, -np.inf), (299, np.inf)]:
        spoilt = X.copy()
        spoilt[row, 1] = value
        with pytest.raises(binning.InfiniteValueError):
            binning.bin_rows(spoilt, np.arange(2), table, bins)


def naive_predict(forest, X):
    predictions = np.full(len(X), forest.start[0])
    bins = [
        np.where(np.isnan(column), 0, np.searchsorted(edges, column))
        for edges, column in zip(forest.edges, X.T[forest.features], strict=True)
    ]
    for tree in np.split(forest.nodes, forest.roots[1:-1]):
        waiting = [(tree[0], np.arange(len(X)))]
        for node, rows in waiting:
            if node["feature"] < 0:
                predictions[rows] += node["value"]
                continue
            own = bins[node["feature"]][rows]
            left = (node["first_left_bin"] <= own) & (own <= node["last_left_bin"])
            if node["categorical"]:
                left = np.unpackbits(node["left_bins"], bitorder="little")[own] == 1
            waiting += [(tree[node["left"]], rows[left]), (tree[node["left"] + 1], rows[~left])]
    return predictions


@pytest.mark.parametrize("depth", [1, 3, 4, 6, 9, 10, 14])
def test_prediction_is_a_walk_down_the_trees(low_cardinality, depth):
    X, y = low_cardinality(9000, missing=0.1)
    model = GBRegressor(
        n_estimators=18 if depth < 10 else 3,
        max_depth=depth,
        min_samples_leaf=2,
        categorical_features=[1],
    ).fit(X, y)
    expected = naive_predict(model._forest, X)
    for count in (1, 3, 64, 65, 300, 4097, 9000):
        np.testing.assert_array_equal(model.predict(X[:count]), expected[:count])
    assert model.history_["train_loss"][-1] == pytest.approx(0.5 * np.mean((expected - y) ** 2))


def test_a_tree_of_more_than_65536_leaves_fits_every_row():
    X = np.indices((42, 42, 42)).reshape(3, -1).T.astype(float)
    y = X @ [42.0**2, 42, 1]
    model = GBRegressor(n_estimators=1, learning_rate=1, max_depth=30, min_samples_leaf=1).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y, atol=1e-3)
    assert model.history_["train_loss"][0] < 1e-6


def test_a_common_value_leaves_the_bins_to_the_rest():
    X = np.maximum(np.random.default_rng(0).normal(-1.5, 1, (30_000, 1)), 0)
    edges = binning.find_edges(X, np.zeros(1), 255, threads=1)
    assert np.isfinite(edges).sum() > 240  # Plain quantiles would give about 18.
