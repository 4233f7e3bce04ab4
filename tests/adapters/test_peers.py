"""The traps in each library that the translations and their caveats rest on."""

from dataclasses import replace

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb

from harness.adapters import xgboost as xgboost_adapter
from harness.adapters.registry import get_adapter
from harness.data.arrays import Problem, Rows, TargetScale
from harness.spec import Spec

STUMP = Spec(eta=1.0, depth=1, rounds=1, min_leaf=1)
HALVES = np.repeat([0.0, 1.0], 51)[:, None]


def run(name, spec, problem, rows):
    adapter = get_adapter(name)
    raw = adapter.predict(adapter.fit(spec, problem, rows), rows.X)
    return raw, adapter.translate(spec, problem, rows).fidelity


def rmse(raw, truth):
    return np.sqrt(np.mean((raw - truth) ** 2))


@pytest.mark.parametrize("name", ["lightgbm", "sklearn-hist"])
def test_native_trees_stop_at_31_leaves(case, name):
    adapter = get_adapter(name)
    model = adapter.fit(Spec(depth=8, rounds=1, native=True), *case(n=3000))
    assert adapter.tree_sizes(model)[0] == 31


def test_only_native_sklearn_hist_stops_early_on_large_tables(case):
    adapter, (problem, rows) = get_adapter("sklearn-hist"), case(n=10_001)
    rows = replace(rows, y=np.random.default_rng(0).normal(size=10_001))
    spec = Spec(eta=1.0, depth=3, rounds=40)
    assert len(adapter.tree_sizes(adapter.fit(spec, problem, rows))) == 40
    assert len(adapter.tree_sizes(adapter.fit(replace(spec, native=True), problem, rows))) < 40


@pytest.mark.parametrize("name", ["xgboost", "lightgbm"])
def test_native_huber_fails_on_dollars_where_the_matched_form_works(case, name):
    problem, rows = case(scale=TargetScale(3e5, 1e5))
    spec = Spec("huber", depth=3, rounds=60)
    matched, fidelity = run(name, spec, problem, rows)
    native, native_fidelity = run(name, replace(spec, native=True), problem, rows)
    assert rmse(matched, rows.y) < 0.5 < 0.9 * rows.y.std() < rmse(native, rows.y)
    assert fidelity.python_objective and not native_fidelity.python_objective


@pytest.mark.parametrize("huber", [{"huber_alpha": 0.1}, {"huber_alpha": 0.9}, {"huber_delta": 1}])
def test_huber_resists_outliers_about_as_well_as_the_classic_form(
    adapter, case, fit_or_refuse, huber
):
    problem, clean = case(n=1000)
    rows = replace(clean, y=clean.y + 20 * (np.arange(1000) % 20 == 0))
    spec = Spec("huber", depth=3, rounds=50, **huber)
    if (model := fit_or_refuse(adapter, spec, problem, rows)) is None:
        return
    classic, _ = run("sklearn", replace(spec, huber_delta=None), problem, rows)
    close = rmse(adapter.predict(model, rows.X), clean.y) < 1.1 * rmse(classic, clean.y)
    admits_slow = (
        "slow when delta is small" in adapter.translate(spec, problem, rows).fidelity.reason
    )
    assert close or (admits_slow and spec.huber_alpha == 0.1)


@pytest.mark.parametrize(("delta", "callback"), [(2.0, False), (0.01, True)])
def test_lightgbm_uses_its_own_huber_where_that_is_the_same_model(case, delta, callback):
    spec = Spec("huber", depth=3, rounds=20, huber_delta=delta)
    raw, fidelity = run("lightgbm", spec, *case())
    assert fidelity.python_objective == callback
    if not callback:
        np.testing.assert_allclose(raw, run("xgboost", spec, *case())[0], atol=1e-4)
    assert rmse(raw, case()[1].y) < 0.7 * case()[1].y.std()


def test_xgboost_leaves_are_medians_until_it_smooths_the_loss():
    y = np.random.default_rng(0).exponential(size=102) + 5 * HALVES[:, 0]
    raw, fidelity = run(
        "xgboost", replace(STUMP, loss="absolute_error"), Problem(), Rows(HALVES, y)
    )
    medians = np.allclose(raw[[0, -1]], np.median(y.reshape(2, -1), axis=1), atol=1e-5)
    assert medians == ("smooth" not in fidelity.reason)


def test_xgboost_takes_newton_steps_until_it_bounds_them():
    y = 1 + 4 * HALVES[:, 0]
    raw, fidelity = run("xgboost", replace(STUMP, loss="poisson"), Problem(), Rows(HALVES, y))
    newton = np.allclose(raw, np.log(3) + (y - 3) / 3, atol=1e-5)
    assert newton == (fidelity.level == "exact")


@pytest.mark.parametrize(
    ("version", "exact"), [((3, 2), True), ((3, 4), True), ((3, 5), False), ((4, 0), False)]
)
def test_xgboost_softmax_fidelity_follows_its_version(case, monkeypatch, version, exact):
    monkeypatch.setattr(xgboost_adapter, "VERSION", version)
    translation = get_adapter("xgboost").translate(
        replace(STUMP, loss="log_loss"), *case("multiclass")
    )
    assert (translation.fidelity.level == "exact") == exact


def test_xgboost_min_leaf_holds_in_the_first_logistic_tree(case):
    problem, rows = case("binary")
    raw, fidelity = run("xgboost", Spec("log_loss", depth=6, rounds=1, min_leaf=30), problem, rows)
    counts = np.unique(raw, return_counts=True)[1]
    assert 30 <= counts.min() < 60
    assert "row minimum" in fidelity.reason


@pytest.mark.parametrize("name", ["sklearn", "catboost"])
def test_gradient_only_splits_leave_the_newton_model(case, name):
    problem, rows = case("binary")
    spec = Spec("log_loss", eta=0.5, depth=3, rounds=15, min_leaf=1)
    raw, fidelity = run(name, spec, problem, rows)
    assert np.abs(raw - run("sklearn-hist", spec, problem, rows)[0]).max() > 0.05
    assert "hessians" in fidelity.reason


@pytest.mark.parametrize("name", ["sklearn", "catboost"])
def test_the_first_binary_round_is_the_newton_model_even_so(case, name):
    problem, rows = case("binary")
    spec = replace(STUMP, loss="log_loss")
    expected, _ = run("sklearn-hist", spec, problem, rows)
    np.testing.assert_allclose(run(name, spec, problem, rows)[0], expected, atol=1e-5)


def test_sklearn_softmax_leaves_are_not_left_shrunk(case):
    problem, rows = case("multiclass")
    spec = replace(STUMP, loss="log_loss")
    expected, _ = run("sklearn-hist", spec, problem, rows)
    np.testing.assert_allclose(run("sklearn", spec, problem, rows)[0], expected, atol=1e-5)


def test_catboost_cannot_bound_a_leaf():
    X = np.arange(200.0)[:, None]
    raw, fidelity = run("catboost", replace(STUMP, min_leaf=50), Problem(), Rows(X, X[:, 0] // 198))
    assert np.unique(raw, return_counts=True)[1].min() == 2
    assert fidelity.level == "approximate"


def test_lightgbm_keeps_a_value_seen_once():
    X = np.array([*[0.0] * 50, 1.0, *[2.0] * 50])[:, None]
    y = (X[:, 0] == 1).astype(float)
    raw, _ = run("lightgbm", replace(STUMP, depth=2), Problem(), Rows(X, y))
    np.testing.assert_allclose(raw, y, atol=1e-6)


def test_lightgbm_stops_when_no_split_is_left(case):
    adapter = get_adapter("lightgbm")
    model = adapter.fit(Spec(eta=0.5, rounds=50, min_gain=30.0), *case())
    assert 1 <= len(adapter.tree_sizes(model)) < 50


@pytest.mark.parametrize("loss", ["squared_error", "huber"])
@pytest.mark.parametrize("name", ["ours", "xgboost", "lightgbm", "catboost"])
def test_the_library_itself_loads_a_saved_model(case, tmp_path, name, loss):
    import catboost

    import ours

    problem, rows = case()
    rows = replace(rows, y=rows.y + 10)
    adapter = get_adapter(name)
    model = adapter.fit(Spec(loss, depth=3, rounds=5), problem, rows)
    path = str(adapter.save(model, tmp_path))
    predict = {
        "ours": lambda: ours.load(path).predict,
        "xgboost": lambda: xgb.Booster(model_file=path).inplace_predict,
        "lightgbm": lambda: lgb.Booster(model_file=path).predict,
        "catboost": lambda: catboost.CatBoost().load_model(path).predict,
    }[name]()
    np.testing.assert_allclose(predict(rows.X), adapter.predict(model, rows.X), atol=1e-6)
