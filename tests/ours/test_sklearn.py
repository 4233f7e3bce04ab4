import numpy as np
import pytest
from sklearn.datasets import make_regression
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from ours import GBClassifier, GBRegressor, SimpleGBRegressor
from ours.losses import Huber

# HistGradientBoosting declares the same one.
EXPECTED = {"check_sample_weight_equivalence_on_dense_data": "row limits count rows, not weight"}


@pytest.mark.parametrize("estimator", [GBRegressor(), GBClassifier()])
def test_estimator_checks(estimator):
    results = check_estimator(estimator, expected_failed_checks=EXPECTED, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 45


def test_parallel_grid_search_over_a_pipeline(smooth):
    pipeline = make_pipeline(StandardScaler(), GBRegressor())
    search = GridSearchCV(pipeline, {"gbregressor__n_estimators": [1, 50]}, n_jobs=2, cv=2)
    assert search.fit(*smooth).best_params_ == {"gbregressor__n_estimators": 50}


def test_textbook_booster_equals_scikit_learns():
    data = make_regression(n_samples=1000, n_features=10, noise=0.1, random_state=42)
    X, X_test, y, y_test = train_test_split(*data, test_size=0.2, random_state=42)
    stump = SimpleGBRegressor(1, 1.0).fit(X, y).predict(X_test)
    boosted = SimpleGBRegressor().fit(X, y).predict(X_test)
    assert root_mean_squared_error(y_test, stump) == pytest.approx(116.314, abs=1e-3)
    assert root_mean_squared_error(y_test, boosted) == pytest.approx(56.172, abs=1e-3)
    np.testing.assert_allclose(
        boosted, GradientBoostingRegressor(max_depth=1).fit(X, y).predict(X_test)
    )


@pytest.mark.parametrize("loss", ["squared_error", Huber(alpha=0.7), Huber(delta=0.2)])
def test_textbook_and_tuned_boosters_agree(low_cardinality, loss):
    X, y = low_cardinality()
    shared = {"loss": loss, "n_estimators": 15, "max_depth": 2, "min_samples_leaf": 20}
    expected = SimpleGBRegressor(**shared).fit(X, y).predict(X)
    np.testing.assert_allclose(GBRegressor(**shared).fit(X, y).predict(X), expected, atol=1e-8)


def test_textbook_early_stopping_keeps_the_best_round(smooth):
    X, y = smooth
    shared = {"n_estimators": 40, "learning_rate": 0.6, "max_depth": 6}
    stages = SimpleGBRegressor(**shared).fit(X[:300], y[:300]).staged_predict(X[300:])
    best = np.argmin([np.mean((stage - y[300:]) ** 2) for stage in stages]) + 1
    stopped = SimpleGBRegressor(patience=20, **shared).fit(X[:300], y[:300], X[300:], y[300:])
    assert len(stopped.trees_) == best < 40
