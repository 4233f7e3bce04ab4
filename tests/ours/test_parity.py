"""`ours` against HistGradientBoosting and an exact float64 search."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from ours import GBClassifier, GBRegressor

TARGETS = {
    "squared_error": lambda y: y,
    "poisson": lambda y: np.random.default_rng(0).poisson(np.exp(y / 2)),
    "binary": lambda y: y > 0.7,
    "multiclass": lambda y: np.digitize(y, [0.2, 1.2]),
}


def largest_gap(kind, X, y, weights=None, depth=3, **shared):
    shared |= {"max_depth": depth, "min_samples_leaf": 20}
    if kind in ("binary", "multiclass"):
        ours, peer = GBClassifier, HistGradientBoostingClassifier
    else:
        ours, peer = GBRegressor, HistGradientBoostingRegressor
        shared["loss"] = kind
    train = slice(0, len(y) * 3 // 4)
    if weights is not None:
        weights = weights[train] / weights[train].mean()
    fit = X[train], TARGETS[kind](y)[train], weights
    model = ours(n_estimators=20, **shared).fit(*fit)
    with threadpool_limits(1):
        reference = peer(max_iter=20, max_leaf_nodes=None, early_stopping=False, **shared).fit(*fit)
        return np.abs(model.predict_raw(X) - reference._raw_predict(X).squeeze()).max()


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize("missing", [0.0, 0.1])
@pytest.mark.parametrize("l2", [0.0, 5.0])
def test_matches_hist_gradient_boosting(low_cardinality, kind, missing, l2):
    assert largest_gap(kind, *low_cardinality(missing=missing), l2_regularization=l2) < 1e-6


@pytest.mark.parametrize("kind", TARGETS)
def test_matches_with_weights(low_cardinality, kind):
    X, y = low_cardinality()
    assert largest_gap(kind, X, y, np.random.default_rng(2).uniform(0.2, 3, len(y))) < 1e-6


@pytest.mark.parametrize("kind", ["squared_error", "binary"])
def test_matches_with_categories(low_cardinality, kind):
    assert largest_gap(kind, *low_cardinality(missing=0.05), categorical_features=[0, 2]) < 1e-6


@pytest.mark.parametrize("depth", [1, 4, 10])
def test_matches_on_a_larger_table(low_cardinality, depth):
    """Reaches shared columns, the carried root, and trees of more than 256 leaves."""
    assert largest_gap("squared_error", *low_cardinality(40_000), depth=depth) < 1e-6


def test_matches_on_continuous_features(smooth):
    """With 448 training rows no quantile falls exactly between two, where rounding decides."""
    X, y = smooth
    assert largest_gap("squared_error", X[:598], y[:598]) < 1e-6


def best_stump_gain(X, y):
    gains = [0.0]
    for column in X.T:
        missing = np.isnan(column)
        for threshold in np.unique(column[~missing]):
            for left in (column <= threshold, (column <= threshold) | missing):
                if 0 < left.sum() < len(y):
                    difference = y[left].mean() - y[~left].mean()
                    gains.append(difference**2 * left.sum() * (~left).sum() / len(y))
    return max(gains)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 10**6), st.integers(2, 300), st.integers(1, 12), st.sampled_from([0, 0.3]))
def test_a_stump_finds_the_best_gain(seed, n_rows, n_values, missing):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, n_values, (n_rows, 3)).astype(float), rng.normal(size=n_rows)
    X[rng.random(X.shape) < missing] = np.nan
    model = GBRegressor(n_estimators=1, max_depth=1, learning_rate=1, min_samples_leaf=1).fit(X, y)
    expected = pytest.approx(best_stump_gain(X, y), abs=1e-9)
    assert model.feature_importances_.sum() == expected
    assert ((y - y.mean()) ** 2).sum() - ((y - model.predict(X)) ** 2).sum() == expected


def test_one_huge_target_does_not_blur_the_other_splits(low_cardinality):
    X, y = low_cardinality()
    X[0, 5], y[0] = 99, 1e9
    tree = {"n_estimators": 1, "learning_rate": 1, "min_samples_leaf": 1}
    with_outlier = GBRegressor(max_depth=5, **tree).fit(X, y)
    without = GBRegressor(max_depth=4, **tree).fit(X[1:], y[1:])
    np.testing.assert_allclose(with_outlier.predict(X[1:]), without.predict(X[1:]), atol=1e-4)
