"""What every adapter must do. Installed third-party adapters are tested too."""

import json
from dataclasses import fields, replace

import numpy as np
import pytest

from harness.data.arrays import TargetScale
from harness.run.metrics import Scorer
from harness.spec import Spec

SMALL = Spec(depth=3, rounds=12, eta=0.3, min_leaf=1)

# Each field, with the other settings that it needs and a value that must change the model.
CHANGES = {
    "loss": ({}, "absolute_error"),
    "eta": ({}, 0.1),
    "depth": ({}, 2),
    "rounds": ({}, 6),
    "l2": ({}, 50.0),
    "min_leaf": ({}, 100),
    "min_hessian": ({}, 100.0),
    "min_gain": ({}, 15.0),
    "bins": ({}, 4),
    "subsample": ({}, 0.5),
    "colsample": ({}, 0.5),
    "huber_alpha": ({"loss": "huber"}, 0.2),
    "huber_delta": ({"loss": "huber", "huber_delta": 1.0}, 0.2),
    "quantile": ({"loss": "quantile"}, 0.9),
    "seed": ({"colsample": 0.5}, 1),
}


def test_every_spec_field_is_covered():
    assert {field.name for field in fields(Spec)} == {*CHANGES, "threads", "native"}


@pytest.mark.parametrize("field", CHANGES)
def test_each_parameter_changes_the_model(adapter, case, fit_or_refuse, field):
    problem, rows = case()
    needs, value = CHANGES[field]
    before = replace(SMALL, **needs)
    after = replace(before, **{field: value})
    if (changed := fit_or_refuse(adapter, after, problem, rows)) is None:
        return
    unchanged = adapter.fit(before, problem, rows)
    gap = np.abs(adapter.predict(changed, rows.X) - adapter.predict(unchanged, rows.X)).max()
    if field == "bins" and adapter.name in ("sklearn", "textbook"):
        assert "thresholds" in adapter.translate(after, problem, rows).fidelity.reason
    else:
        assert gap > 0.01


@pytest.mark.parametrize("native", [False, True], ids=["matched", "native"])
def test_each_loss_learns_and_stages(adapter, case, fit_or_refuse, loss_case, native):
    kind, loss = loss_case
    problem, rows = case(kind)
    spec = replace(SMALL, **loss, native=native)
    if (model := fit_or_refuse(adapter, spec, problem, rows)) is None:
        return
    raw, scorer = adapter.predict(model, rows.X), Scorer(rows, problem, spec)
    assert raw.shape == ((600, 3) if kind == "multiclass" else (600,))
    assert scorer.loss(raw) < 0.9 * scorer.loss(scorer.repeated(scorer.best_constant()))

    stages = list(adapter.staged(model, rows.X, [1, 5, 12]))
    shorter = adapter.fit(replace(spec, rounds=5), problem, rows)
    np.testing.assert_allclose(stages[2], raw, atol=1e-5)
    # CatBoost's defaults depend on the number of rounds.
    if not (native and adapter.name == "catboost"):
        np.testing.assert_allclose(stages[1], adapter.predict(shorter, rows.X), atol=1e-5)
    assert np.abs(stages[0] - stages[1]).max() > 0.01

    sizes = adapter.tree_sizes(model)
    assert len(sizes) == 12 and sizes[0] > 2 and sizes.max() <= 8
    json.dumps(adapter.translate(spec, problem, rows).params)


@pytest.mark.parametrize("extra", ["weights", "missing", "categorical"])
def test_weights_gaps_and_levels_are_used(adapter, case, fit_or_refuse, extra):
    problem, rows = case(extras=[extra])
    if (model := fit_or_refuse(adapter, SMALL, problem, rows)) is None:
        return
    raw = adapter.predict(model, rows.X)
    plain = adapter.fit(SMALL, *case())
    assert np.sqrt(np.mean((raw - rows.y) ** 2)) < 0.8 * rows.y.std()
    assert np.abs(raw - adapter.predict(plain, case()[1].X)).max() > 0.01
    np.testing.assert_allclose(next(adapter.staged(model, rows.X, [12])), raw, atol=1e-5)


def test_threads_do_not_change_the_model(adapter, case):
    problem, rows = case()
    one, two = (adapter.fit(replace(SMALL, threads=n), problem, rows) for n in (1, 2))
    np.testing.assert_allclose(
        adapter.predict(one, rows.X), adapter.predict(two, rows.X), atol=1e-5
    )


def test_depth_is_not_capped_by_a_leaf_limit(adapter, case):
    model = adapter.fit(replace(SMALL, depth=8, rounds=1), *case(n=2000))
    assert adapter.tree_sizes(model)[0] > 150


def test_tree_sizes_count_real_leaves(adapter, case):
    problem, rows = case()
    model = adapter.fit(replace(SMALL, depth=5, rounds=1, min_leaf=60), problem, rows)
    assert adapter.tree_sizes(model)[0] == len(np.unique(adapter.predict(model, rows.X)))


def test_stages_go_on_when_no_split_is_left(adapter, case, fit_or_refuse):
    problem, rows = case()
    spec = replace(SMALL, min_gain=30.0, rounds=40)
    if (model := fit_or_refuse(adapter, spec, problem, rows)) is None:
        return
    stages = list(adapter.staged(model, rows.X, [1, 39, 40]))
    assert len(stages) == 3
    np.testing.assert_allclose(stages[2], adapter.predict(model, rows.X), atol=1e-5)


@pytest.mark.parametrize(
    ("scaled", "in_user_units"),
    [
        ({"min_gain": 15.0}, {"min_gain": 15e6}),
        ({"loss": "huber", "huber_delta": 0.3}, {"loss": "huber", "huber_delta": 300.0}),
        ({"loss": "absolute_error", "min_gain": 30.0},) * 2,
    ],
)
def test_delta_and_gain_are_in_the_users_units(adapter, case, fit_or_refuse, scaled, in_user_units):
    problem, rows = case()
    if (expected := fit_or_refuse(adapter, replace(SMALL, **scaled), problem, rows)) is None:
        return
    dollars = replace(problem, scale=TargetScale(5e4, 1e3))
    model = adapter.fit(replace(SMALL, **in_user_units), dollars, rows)
    np.testing.assert_allclose(adapter.predict(model, rows.X), adapter.predict(expected, rows.X))


def test_native_ignores_the_matched_parameters(adapter, case):
    problem, rows = case(scale=TargetScale(50, 10))
    spec = replace(SMALL, native=True)
    other = replace(spec, l2=50.0, min_leaf=100, subsample=0.5, colsample=0.5, bins=4, min_gain=9.0)
    raw = adapter.predict(adapter.fit(spec, problem, rows), rows.X)
    np.testing.assert_array_equal(adapter.predict(adapter.fit(other, problem, rows), rows.X), raw)
    assert np.sqrt(np.mean((raw - rows.y) ** 2)) < 0.8 * rows.y.std()
    assert adapter.translate(spec, problem, rows).fidelity.level == "approximate"


def test_a_shared_cache_changes_no_result(adapter, case, fit_or_refuse):
    cache = {}
    first, second = case(), case(seed=1)
    changes = [{"min_leaf": 100}, {}, {"bins": 4}, {"loss": "huber"}, {"native": True}]
    changes += [{"loss": "huber", "huber_alpha": 0.3}, {"depth": 5, "colsample": 0.5}]
    for problem, rows in (first, second):
        for spec in (replace(SMALL, rounds=3, **change) for change in changes):
            if (alone := fit_or_refuse(adapter, spec, problem, rows)) is not None:
                shared = adapter.fit(spec, problem, rows, cache)
                np.testing.assert_array_equal(
                    adapter.predict(shared, rows.X), adapter.predict(alone, rows.X)
                )
    assert not cache or cache["reused_seconds"] > 0


def test_importances_find_the_column_that_matters(adapter, case):
    problem, rows = case()
    rows = replace(rows, y=rows.y + 3 * rows.X[:, 2])
    model = adapter.fit(SMALL, problem, rows)
    if (importances := adapter.importances(model)) is None:
        pytest.skip("optional")
    assert importances["gain"].shape == (4,) and importances["gain"].argmax() == 2
    assert importances["splits"].sum() == (adapter.tree_sizes(model) - 1).sum()


def test_a_loss_for_another_task_is_refused(adapter, case, fit_or_refuse):
    assert fit_or_refuse(adapter, SMALL, *case("binary")) is None
    assert fit_or_refuse(adapter, replace(SMALL, loss="log_loss"), *case()) is None


def test_a_class_without_rows_is_refused(adapter, case, fit_or_refuse):
    problem, rows = case("multiclass")
    spec = replace(SMALL, loss="log_loss")
    assert fit_or_refuse(adapter, spec, replace(problem, n_classes=4), rows) is None


def test_warm_up_fits_once_if_it_can(adapter, case, loss_case, monkeypatch):
    kind, loss = loss_case
    problem, rows = case(kind, extras=["missing"])
    spec, jobs, train = Spec(**loss), [], adapter.train
    monkeypatch.setattr(adapter, "train", lambda job, reuse: jobs.append(job) or train(job, reuse))
    adapter.warm_up(spec, problem, like=rows)
    supported = adapter.translate(spec, problem, rows).fidelity.level != "unsupported"
    assert [job.has_missing() for job in jobs] == [True] * supported
