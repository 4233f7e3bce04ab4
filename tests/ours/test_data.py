"""Ordinary inputs that boosters tend to get wrong."""

import numpy as np
import pandas as pd
import pytest

from ours import GBClassifier, GBRegressor

LOSSES = ["squared_error", "absolute_error", "huber", "quantile"]


def fit(X, y, weights=None, **parameters):
    return GBRegressor(n_estimators=30, max_depth=3, learning_rate=0.2, **parameters).fit(
        X, y, weights
    )


@pytest.fixture
def frame(smooth):
    X, y = smooth
    table = pd.DataFrame(X, columns=["a[0]", "a<5", 'a: "b"', "价格"])
    table["shop"] = np.array(["x", "y", "z"])[np.arange(len(y)) % 3]
    return table, y + 2 * (table["shop"] == "y").to_numpy()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize(("scale", "offset"), [(1e-8, 0), (1e12, 0), (1, 100), (1, 1e9)])
def test_target_units_and_offset_do_not_matter(smooth, loss, scale, offset):
    X, y = smooth
    moved = (fit(X, y * scale + offset, loss=loss).predict(X) - offset) / scale
    np.testing.assert_allclose(moved, fit(X, y, loss=loss).predict(X), atol=1e-5)


def test_poisson_units_do_not_matter(frame):
    X, y = frame[0], np.exp(frame[1])
    small = fit(X, y * 1e-8, loss="poisson").predict(X) * 1e8
    np.testing.assert_allclose(small, fit(X, y, loss="poisson").predict(X), rtol=1e-8)


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X * 1e-8,
        lambda X: X / 100 + 1.7e9,
        lambda X: X.astype(np.int64) + 1_700_000_000,
        lambda X: X.astype(np.float32),
        np.asfortranarray,
        lambda X: X.tolist(),
        lambda X: pd.DataFrame(X).astype("Int64"),
        lambda X: pd.DataFrame(X).astype("double[pyarrow]"),
        lambda X: pd.DataFrame(X).astype(object),
        lambda X: pd.DataFrame(X).apply(pd.to_datetime, unit="s"),
        lambda X: pd.DataFrame(X).apply(pd.to_datetime, unit="D", utc=True),
        lambda X: pd.DataFrame(X).apply(pd.to_timedelta, unit="s"),
    ],
)
def test_feature_units_offset_and_type_do_not_matter(smooth, change):
    X, y = np.round(smooth[0] * 1000), smooth[1]
    np.testing.assert_array_equal(fit(change(X), y).predict(change(X)), fit(X, y).predict(X))


@pytest.mark.parametrize(
    "dtype", ["Float64", "Int64", "boolean", "double[pyarrow]", "bool[pyarrow]"]
)
def test_nullable_columns_keep_their_missing_values(dtype):
    X = pd.DataFrame({"a": pd.array([1, 0, None] * 40, "Int64")}).astype(dtype)
    assert fit(X, [1, 2, 9] * 40).score(X, [1, 2, 9] * 40) > 0.999


@pytest.mark.parametrize("dtype", [object, "str", "string[pyarrow]", "category"])
def test_text_columns_are_categories_in_any_type(frame, dtype):
    X, y = frame
    model = fit(X.astype({"shop": dtype}), y)
    recoded = X.astype({"shop": pd.CategoricalDtype(["z", "other", "y", "x"])})
    np.testing.assert_array_equal(model.predict(recoded), fit(X, y).predict(X))
    np.testing.assert_array_equal(model.predict(X.to_numpy()), model.predict(X))
    assert model.score(X, y) > 0.97


def test_integer_categories_at_fit_and_an_array_at_predict():
    X = pd.DataFrame({"a": pd.Categorical([30, 10, 20] * 50)})
    model = fit(X, [1, 5, 3] * 50)
    np.testing.assert_allclose(model.predict(np.array([[10.0], [30.0]])), [5, 1], atol=0.01)


def test_unseen_levels_count_as_missing():
    model = fit(pd.DataFrame({"a": ["x", "y", None] * 50}), [1, 2, 9] * 50)
    np.testing.assert_allclose(model.predict(pd.DataFrame({"a": ["new", None]})), 9, atol=0.01)


@pytest.mark.parametrize("categorical", [None, [0]])
@pytest.mark.parametrize("common", [0.0, 1.0])
def test_missing_first_seen_at_predict_follows_the_larger_child(common, categorical):
    X = np.array([common] * 80 + [1 - common] * 30)[:, None]
    model = fit(X, X[:, 0], categorical_features=categorical)
    assert model.predict([[np.nan]]) == model.predict([[common]])


def test_a_thousand_levels_are_learned():
    rng = np.random.default_rng(0)
    level, effect = rng.integers(0, 1000, 40_000), rng.normal(size=1000)
    X, y = pd.DataFrame({"a": level.astype(str)}), effect[level] + 0.1 * rng.normal(size=40_000)
    assert fit(X[:30_000], y[:30_000]).score(X[30_000:], y[30_000:]) > 0.97


def test_columns_are_matched_by_name(frame):
    X, y = frame
    model = fit(X, y)
    np.testing.assert_array_equal(model.predict(X.iloc[:, ::-1]), model.predict(X))
    with pytest.raises(ValueError, match=r"Missing: \['shop'\]. New: \['store'\]"):
        model.predict(X.rename(columns={"shop": "store"}))
    with pytest.raises(ValueError, match=r"more than one column named .*shop"):
        fit(X.rename(columns={"a<5": "shop"}), y)


def test_infinity_is_refused_by_name(frame):
    X, y = frame
    broken = X.assign(**{"a<5": np.where(np.arange(len(y)) == 300, -np.inf, X["a<5"])})
    for call in (lambda: fit(broken, y), lambda: fit(X, y).predict(broken)):
        with pytest.raises(ValueError, match="'a<5' contains infinity"):
            call()


def test_empty_and_constant_columns_change_nothing(smooth):
    X, y = smooth
    padded = np.column_stack([np.full(len(y), np.nan), X, np.ones(len(y))])
    np.testing.assert_array_equal(fit(padded, y).predict(padded), fit(X, y).predict(X))


def test_tiny_and_constant_targets(smooth):
    X, y = smooth
    assert GBRegressor().fit(X[:30], y[:30]).score(X[30:], y[30:]) > 0.6
    np.testing.assert_allclose(fit(X[:1], y[:1]).predict(X), y[0])
    constant = fit(X, np.full(len(y), 0.1))
    np.testing.assert_allclose(constant.predict(X), 0.1)
    assert constant.n_leaves_.max() == 1


@pytest.mark.parametrize("loss", LOSSES)
def test_zero_weights_drop_rows_and_their_scale_does_not_matter(smooth, loss):
    X, y = smooth
    weights = np.tile([0, 1, 0, 2], len(y) // 4)
    dropped = fit(X[1::2], y[1::2], weights[1::2], loss=loss).predict(X)
    np.testing.assert_allclose(fit(X, y, weights * 1e-9, loss=loss).predict(X), dropped)


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        ([1, np.nan, 3], None, "y contains NaN"),
        ([1, np.inf, 3], None, "infinity"),
        (["a", "b", "c"], None, "numbers"),
        ([1, 2], None, "2 values for 3 rows"),
        ([1, 2, 3], [0, 0, 0], "zero"),
        ([1, 2, 3], [1, -1, 1], "negative"),
        ([1, 2, 3], [1, np.nan, 1], "sample_weight contains NaN"),
    ],
)
def test_bad_targets_and_weights_are_refused(y, weights, message):
    with pytest.raises(ValueError, match=message):
        fit(np.eye(3), y, weights)


@pytest.mark.parametrize(
    ("y", "message"), [([1, 1, 1], "one class"), (["a", None, "b"], "missing")]
)
def test_bad_labels_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        GBClassifier().fit(np.eye(3), y)
