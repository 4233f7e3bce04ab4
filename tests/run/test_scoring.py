"""Metrics, the stopping rule and the fit checks, against independent answers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.special import expit, softmax
from scipy.stats import ks_2samp
from sklearn import metrics

from harness.data.arrays import Fold, Problem, Rows, TargetScale
from harness.run.cell import Stopping
from harness.run.checks import worse_than_constant
from harness.run.metrics import Scorer
from harness.run.rounds import Watch, checkpoints
from harness.run.sample import SAMPLE_ROWS, with_sampled_train
from harness.spec import Spec

seeded = settings(derandomize=True, max_examples=25, deadline=None)
seeds = st.integers(0, 2**32 - 1)


def scorer(y, weight=None, problem=None, **spec):
    return Scorer(Rows(np.zeros((len(y), 1)), y, weight), problem or Problem(), Spec(**spec))


@seeded
@given(seeds, st.booleans())
def test_regression_metrics_match_scikit_learn_in_the_users_units(seed, weighted):
    rng = np.random.default_rng(seed)
    y, raw, weight = rng.normal(size=50), rng.normal(size=50), rng.random(50) if weighted else None
    scale = TargetScale(1e3, 40.0)
    own = scorer(y, weight, Problem(scale=scale), loss="quantile", quantile=0.8)
    pair, weights = (scale.restore(y), scale.restore(raw)), {"sample_weight": weight}
    assert own.error(raw) == pytest.approx(metrics.root_mean_squared_error(*pair, **weights))
    assert own.score(raw, "mae") == pytest.approx(metrics.mean_absolute_error(*pair, **weights))
    assert own.loss(raw) == pytest.approx(metrics.mean_pinball_loss(*pair, alpha=0.8, **weights))

    counts = rng.poisson(1.0, 50).astype(float)
    own, pair = scorer(counts, weight, loss="poisson"), (counts, np.exp(raw))
    assert own.loss(raw) == pytest.approx(metrics.mean_poisson_deviance(*pair, **weights))
    assert own.error(raw) == pytest.approx(metrics.root_mean_squared_error(*pair, **weights))


def test_classification_metrics_match_scikit_learn_and_scipy():
    rng = np.random.default_rng(0)
    y, weight = rng.integers(2, size=200), rng.random(200)
    raw = (y + rng.normal(size=200)).round(1)
    binary = Problem("binary", 2)
    expected = metrics.log_loss(y, expit(raw), sample_weight=weight)
    assert scorer(y, weight, binary).error(raw) == pytest.approx(expected)
    expected = metrics.roc_auc_score(y, raw), ks_2samp(raw[y == 0], raw[y == 1]).statistic
    assert scorer(y, None, binary).ranking(raw) == pytest.approx(expected)
    assert np.isnan(scorer(np.ones(5), None, binary).ranking(raw[:5])).all()

    y = rng.integers(4, size=200)
    raw = np.eye(4)[y] + rng.normal(size=(200, 4)) + 800
    own, shares = scorer(y, None, Problem("multiclass", 4)), softmax(raw, axis=1)
    assert own.error(raw) == pytest.approx(metrics.log_loss(y, shares))
    assert own.ranking(raw)[0] == pytest.approx(metrics.roc_auc_score(y, shares, multi_class="ovr"))


@pytest.mark.parametrize("loss", ["squared_error", "huber", "quantile", "poisson", "log_loss"])
def test_the_best_constant_is_as_good_as_a_numerical_minimum(loss):
    rng = np.random.default_rng(1)
    y, problem = rng.exponential(size=101), Problem()
    if loss == "log_loss":
        y, problem = (y > 1).astype(int), Problem("binary", 2)
    own = scorer(y, rng.random(101), problem, loss=loss, quantile=0.9)
    found = minimize_scalar(lambda value: own.loss(np.full(101, value)), bounds=(-5, 5))
    assert own.loss(own.repeated(own.best_constant())) <= found.fun + 1e-12


@seeded
@given(st.integers(1, 100_000))
def test_checkpoints_are_few_and_span_the_curve(rounds):
    points = checkpoints(rounds)
    assert (points[0], points[-1]) == (1, rounds)
    assert len(points) <= 50
    assert all(0 < step <= rounds / 20 + 1 for step in np.diff(points))


@pytest.mark.parametrize(
    ("rule", "best", "stopped"),
    [
        (Stopping(2), 3, 5),
        (Stopping(3), 6, 8),  # the rounds run out first
        (Stopping(2, min_delta=0.1), 2, 4),  # 4.9 is within a tenth of 5
    ],
)
def test_the_stopping_rule_on_a_curve_worked_by_hand(rule, best, stopped):
    watch = Watch(rule, limit=8)
    for loss in [10, 5, 4.9, 6, 4.9, 3, 4, 4, 1]:
        watch.see(loss)
    assert (watch.best_rounds, watch.rounds) == (best, stopped)


def test_luck_alone_does_not_make_an_honest_fit_worse_than_a_constant():
    lost = flagged = 0
    for seed in range(300):
        rng = np.random.default_rng(seed)
        y = rng.lognormal(sigma=2, size=300)
        own, constant = scorer(y), np.asarray(np.exp(2.0))
        raw = constant + rng.normal(size=300)
        lost += own.error(raw) > own.error(own.repeated(constant))
        flagged += worse_than_constant(own, raw, constant)
    assert lost > 100
    assert flagged == 0


def test_a_biased_or_wild_fit_is_worse_than_a_constant():
    y = np.random.default_rng(0).normal(size=500)
    own, constant = scorer(y), np.asarray(0.0)
    assert worse_than_constant(own, np.full(500, 0.6), constant)
    assert worse_than_constant(own, np.where(np.arange(500) == 0, 1e4, y), constant)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("tail", [0.1, 2.0])
def test_the_sample_of_training_rows_estimates_their_error_however_heavy_the_tail(tail, weighted):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60_000, 1))
    y = np.exp(X[:, 0] / 2 + tail * rng.normal(size=60_000))
    train, few = Rows(X, y, rng.exponential(size=60_000) if weighted else None), Rows(X[:9], y[:9])
    sample = with_sampled_train(Fold(Problem(), train, few, few, ("x",))).train
    whole, estimate = (
        Scorer(rows, Problem(), Spec()).error(np.exp(rows.X[:, 0] / 2)) for rows in (train, sample)
    )
    assert len(sample.y) <= SAMPLE_ROWS
    assert estimate == pytest.approx(whole, rel=0.04)
    assert with_sampled_train(Fold(Problem(), few, few, few, ("x",))).train is few
