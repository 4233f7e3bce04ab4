import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.special import huber, logsumexp

from ours import GBClassifier, GBRegressor, losses
from ours.compiling import entry_point
from ours.gradients import derive_block
from ours.workspace import Sample, start_rows

DEFINITIONS = [
    (losses.Squared(), lambda y, raw: 0.5 * (y - raw[0]) ** 2),
    (losses.Absolute(), lambda y, raw: np.abs(y - raw[0])),
    (losses.Quantile(0.8), lambda y, raw: np.maximum(0.8 * (y - raw[0]), 0.2 * (raw[0] - y))),
    (losses.Huber(delta=0.7), lambda y, raw: huber(0.7, y - raw[0])),
    (losses.Poisson(), lambda y, raw: np.exp(raw[0]) - y * raw[0]),
    (losses.LogLoss(2), lambda y, raw: np.logaddexp(0, raw[0]) - y * raw[0]),
    (losses.LogLoss(3), lambda y, raw: logsumexp(raw, axis=0) - np.choose(y.astype(int), raw)),
]


class ShortfallCostsDouble:
    def value(self, y, raw):
        return np.where(raw < y, 2 * (y - raw), raw - y)

    def gradient(self, y, raw):
        return np.where(raw < y, -2.0, 1.0)


@entry_point
def derive(objective, rows, count, scratch, sums):
    derive_block(objective, objective.delta, rows, 0, count, scratch, sums)


@pytest.mark.parametrize(("loss", "definition"), DEFINITIONS)
def test_derivatives_match_finite_differences(loss, definition):
    rng, count, step = np.random.default_rng(0), 64, 1e-4
    n_outputs = 3 if loss == losses.LogLoss(3) else 1
    y = rng.integers(0, max(n_outputs, 2), count).astype(float)
    raw, weights = rng.normal(0, 2, (n_outputs, count)), rng.uniform(0.5, 2, count)
    objective, sums = loss.objective(y, weights), np.zeros(1 + 2 * n_outputs)
    sample = Sample(None, y, weights)
    rows = start_rows(loss, objective.kind, np.zeros(n_outputs), sample, Sample(None, y[:0]))
    rows.scores[:] += raw
    derive(objective, rows, count, np.zeros((3, count)), sums)

    here = weights * definition(y, raw)
    assert sums[0] == pytest.approx(here.sum(), rel=1e-11)
    for output, shift in enumerate(step * np.eye(n_outputs)[:, :, None]):
        up, down = weights * definition(y, raw + shift), weights * definition(y, raw - shift)
        np.testing.assert_allclose(rows.gradients[output], (up - down) / (2 * step), atol=1e-5)
        if loss.has_hessian:
            curvature = (up - 2 * here + down) / step**2
            np.testing.assert_allclose(rows.hessians[output], curvature, atol=1e-4)
    if loss.uses_error_only:
        np.testing.assert_allclose(weights * loss.value(y, raw[0]), here)
        np.testing.assert_allclose(weights * loss.gradient(y, raw[0]), rows.gradients[0])


@pytest.mark.parametrize(("loss", "definition"), DEFINITIONS[:4])
@pytest.mark.parametrize("weighted", [False, True])
def test_leaves_minimise_the_real_loss(low_cardinality, loss, definition, weighted):
    X, y = low_cardinality()
    rng = np.random.default_rng(3)
    y = y + rng.standard_t(2, len(y))
    weights = rng.uniform(0.1, 3, len(y)) if weighted else np.ones(len(y))
    model = GBRegressor(loss, n_estimators=1, learning_rate=1, max_depth=2).fit(X, y, weights)
    predictions = model.predict(X)
    assert len(set(predictions)) == 4
    for value in set(predictions):
        rows = predictions == value

        def total(constant, rows=rows):
            return weights[rows] @ definition(y[rows], [constant])

        assert total(value) <= minimize_scalar(total, tol=1e-12).fun * (1 + 1e-10)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(-5, 5), st.integers(1, 4)), min_size=1, max_size=40),
    st.sampled_from([0.125, 0.25, 0.5, 0.75]),
)
def test_weighted_quantile_is_that_of_repeated_rows(pairs, quantile):
    values, counts = np.array(pairs, float).T
    repeated = values.repeat(counts.astype(int))
    expected = np.quantile(repeated, quantile, method="averaged_inverted_cdf")
    assert losses.Quantile(quantile).best_constant(values, counts / 7) == expected
    assert losses.Quantile(quantile).best_constant(repeated) == expected


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 50), st.sampled_from([1e-6, 0.1, 10]))
def test_huber_centre_balances_the_clipped_residuals(seed, count, delta):
    values = 1000 + np.random.default_rng(seed).standard_cauchy(count)
    centre = losses.huber_centre(values, losses.NO_WEIGHTS, float(delta))
    assert abs(np.clip(values - centre, -delta, delta).sum()) < 1e-5 * delta


def test_own_loss_that_charges_shortfall_double_lands_on_two_thirds():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (6000, 1))
    y = 5 * X[:, 0] + rng.normal(size=6000)
    model = GBRegressor(ShortfallCostsDouble(), n_estimators=25, learning_rate=0.5).fit(X, y)
    expected = [np.quantile(y[X[:, 0] == level], 2 / 3) for level in range(3)]
    np.testing.assert_allclose(model.predict([[0], [1], [2]]), expected, atol=0.01)


def test_own_loss_takes_weights_sampling_and_validation(smooth):
    class Squared:
        value, gradient = losses.Squared().value, losses.Squared().gradient

    X, y = smooth
    fit = X[:400], y[:400], np.linspace(1, 2, 400), X[400:], y[400:]
    shared = {"n_estimators": 8, "max_depth": 3, "subsample": 0.7, "random_state": 0}
    own, built_in = GBRegressor(Squared(), **shared).fit(*fit), GBRegressor(**shared).fit(*fit)
    np.testing.assert_allclose(own.predict(X), built_in.predict(X), atol=1e-6)
    for name in ("train_loss", "valid_loss"):
        np.testing.assert_allclose(own.history_[name], built_in.history_[name], rtol=1e-6)


def test_huber_resists_outliers(smooth):
    X, y = smooth
    dirty = y + 100 * (np.arange(len(y)) % 20 == 0)
    errors = {
        loss: np.std(GBRegressor(loss, max_depth=3).fit(X, dirty).predict(X) - y)
        for loss in ("huber", "squared_error")
    }
    assert errors["huber"] < 0.2 < 2 < errors["squared_error"]


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_a_target_that_is_mostly_zero_is_still_learned(smooth, loss):
    X, _ = smooth
    y = 10.0 * (X[:, 0] > 0.94)
    assert GBRegressor(loss, min_samples_leaf=5).fit(X, y).score(X, y) > 0.9


def test_poisson_steps_cannot_run_away():
    X = np.arange(2000.0)[:, None] // 10
    y = np.where(X[:, 0] == 0, 1e4, 0.01)
    model = GBRegressor("poisson", learning_rate=1, min_samples_leaf=5, n_estimators=30).fit(X, y)
    np.testing.assert_allclose(model.predict(X), y, rtol=0.01)


@pytest.mark.parametrize("labels", [["b", "a", "c"], [7, -1, 3], [True, False], [2.0, 1.0]])
def test_any_label_type(smooth, labels):
    X, _ = smooth
    y = np.array(labels)[(X[:, 0] * len(labels)).astype(int)]
    model = GBClassifier(n_estimators=20).fit(X, y, X_val=X[:9], y_val=y[:9])
    assert model.classes_.tolist() == sorted(labels)
    assert model.score(X, y) > 0.98
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    np.testing.assert_array_equal(list(model.staged_predict_proba(X))[-1], model.predict_proba(X))
