import numpy as np
import pytest
from sklearn.datasets import load_diabetes
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import log_loss, root_mean_squared_error

from harness.data.generators import interaction
from harness.data.sources import GENERATORS, load_builtin
from harness.data.splits import split_kind
from harness.errors import InputError


def test_bundled_tables():
    shapes = [load_builtin(name).features.shape for name in ("concrete", "diamonds")]
    assert shapes == [(1030, 8), (53940, 9)]
    diabetes, (X, y) = load_builtin("diabetes"), load_diabetes(return_X_y=True, scaled=False)
    np.testing.assert_array_equal(diabetes.features, X)
    np.testing.assert_array_equal(diabetes.y, y)


@pytest.mark.parametrize("name", [*GENERATORS, "concrete"])
def test_seed_and_size(name):
    first, again, other = (load_builtin(name, rows=300, seed=seed) for seed in (0, 0, 1))
    assert first.fingerprint == again.fingerprint != other.fingerprint
    assert first.n_rows == 300


@pytest.mark.parametrize(
    ("name", "params"),
    [(name, {}) for name in GENERATORS]
    + [("low_cardinality", {"task": task}) for task in ("binary", "multiclass", "counts")],
)
def test_the_true_model_scores_the_noise_floor(name, params):
    made = GENERATORS[name](np.random.default_rng(0), rows=20_000, **params)
    score = root_mean_squared_error if made.task == "regression" else log_loss
    assert score(made.y, made.truth) == pytest.approx(made.noise_floor, rel=0.03)


@pytest.mark.parametrize("order", [2, 3])
def test_interactions_need_trees_of_their_order(order):
    made = interaction(np.random.default_rng(0), 3000, order)
    # Knowing where the steps are leaves only their order to be learned.
    X = made.features < 0.5 ** (1 / order)

    def error(depth):
        model = HistGradientBoostingRegressor(max_depth=depth, learning_rate=0.4, max_iter=80)
        predicted = model.fit(X[:2500], made.truth[:2500]).predict(X[2500:])
        return np.median(np.abs(predicted - made.truth[2500:]))

    assert error(order) < error(order - 1) / 4


def test_daily_sales_is_split_by_time_and_lags_its_target():
    sales = load_builtin("daily_sales")
    assert (sales.n_rows, sales.n_features, split_kind(sales)) == (730, 12, "time")
    np.testing.assert_array_equal(sales.features.sales_lag_7D[7:], sales.y[:-7])


@pytest.mark.parametrize(
    ("name", "params", "message"),
    [
        ("iris", {}, "Choose from concrete"),
        ("friedman", {"order": 2}, "takes rows, columns"),
        ("concrete", {"order": 2}, "no parameter"),
        ("friedman", {"columns": "ten"}, "must be int"),
        ("friedman", {"columns": 2}, "at least 5"),
        ("friedman", {"rows": 0}, "rows must be"),
    ],
)
def test_bad_requests_are_refused(name, params, message):
    with pytest.raises(InputError, match=message):
        load_builtin(name, **params)
