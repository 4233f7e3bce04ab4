"""`exact` means that the training rows get the scores of the neutral model."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

from harness.adapters.registry import available, get_adapter
from harness.spec import Spec

TOLERANCE = 2e-5


def neutral_tree(X, gradient, hessian, spec, depth):
    """Each row's leaf value, by trying every threshold."""

    def score(side):
        return gradient[side].sum() ** 2 / (hessian[side].sum() + spec.l2)

    def allowed(side):
        return side.sum() >= spec.min_leaf and hessian[side].sum() >= spec.min_hessian

    lefts = [column <= value for column in X.T for value in np.unique(column)] if depth else []
    lefts = [left for left in lefts if allowed(left) and allowed(~left)]
    gains = [score(left) + score(~left) - score(...) for left in lefts]
    values = np.full(len(X), -spec.eta * gradient.sum() / (hessian.sum() + spec.l2))
    if gains and max(gains) > spec.min_gain:
        left = lefts[np.argmax(gains)]
        for side in (left, ~left):
            values[side] = neutral_tree(X[side], gradient[side], hessian[side], spec, depth - 1)
    return values


def neutral_model(spec, problem, rows):
    """The documented model, for the losses that take Newton steps."""
    weight = np.ones(len(rows.y)) if rows.weight is None else rows.weight
    multiclass = problem.task == "multiclass"
    target = np.eye(problem.n_classes)[rows.y] if multiclass else rows.y[:, None]
    link, mean_of, variance = {
        "squared_error": (lambda m: m, lambda raw: raw, np.ones_like),
        "poisson": (np.log, np.exp, lambda m: m),
        "binary": (lambda p: np.log(p / (1 - p)), expit, lambda p: p * (1 - p)),
        "multiclass": (np.log, lambda raw: softmax(raw, axis=1), lambda p: p * (1 - p)),
    }[problem.task if spec.loss == "log_loss" else spec.loss]
    raw = np.tile(link(np.average(target, axis=0, weights=weight)), (len(target), 1))
    for _ in range(spec.rounds):
        mean = mean_of(raw)
        pairs = zip((mean - target).T * weight, variance(mean).T * weight, strict=True)
        raw = raw + np.transpose([neutral_tree(rows.X, g, h, spec, spec.depth) for g, h in pairs])
    return raw - raw.mean(axis=1, keepdims=True) if multiclass else raw[:, 0]


def scores(name, spec, problem, rows):
    adapter = get_adapter(name)
    return adapter.predict(adapter.fit(spec, problem, rows), rows.X)


def fidelity(name, spec, problem, rows):
    return get_adapter(name).translate(spec, problem, rows).fidelity


def exact_libraries(spec, problem, rows):
    return [name for name in available() if fidelity(name, spec, problem, rows).level == "exact"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    kind=st.sampled_from(["regression", "counts", "binary", "multiclass"]),
    extras=st.sampled_from([(), ("weights",)]),
    seed=st.integers(0, 1000),
    spec=st.builds(
        Spec,
        eta=st.sampled_from([0.1, 0.5]),
        depth=st.integers(1, 3),
        rounds=st.just(4),
        l2=st.sampled_from([0.0, 5.0]),
        min_leaf=st.sampled_from([1, 40]),
        min_hessian=st.sampled_from([1e-3, 12.5]),
        min_gain=st.sampled_from([0.0, 4.0]),
    ),
)
def test_exact_libraries_fit_the_neutral_model(case, kind, extras, seed, spec):
    problem, rows = case(kind, seed=seed, extras=extras)
    spec = replace(spec, loss={"regression": spec.loss, "counts": "poisson"}.get(kind, "log_loss"))
    expected = neutral_model(spec, problem, rows)
    names = exact_libraries(spec, problem, rows)
    assert names
    for name in names:
        raw = scores(name, spec, problem, rows)
        np.testing.assert_allclose(raw, expected, atol=TOLERANCE, err_msg=name)


@pytest.mark.parametrize("missing", [False, True])
def test_exact_libraries_agree_on_every_loss(case, loss_case, missing):
    kind, loss = loss_case
    problem, rows = case(kind, n=1500, extras=["missing"] * missing)
    spec = Spec(**loss, depth=3, rounds=15, min_leaf=20 if kind == "regression" else 1)
    first, *others = exact_libraries(spec, problem, rows)
    if not others:
        pytest.skip(f"only {first} is exact")
    for name in others:
        np.testing.assert_allclose(
            scores(name, spec, problem, rows),
            scores(first, spec, problem, rows),
            atol=TOLERANCE,
            err_msg=f"{name} against {first}",
        )


def test_the_default_spec_is_exact_in_all_five_and_deep_trees_agree(case):
    problem, rows = case(n=2000, levels=50)
    spec = Spec(depth=10, rounds=10)
    names = exact_libraries(spec, problem, rows)
    assert {"ours", "xgboost", "lightgbm", "sklearn-hist", "sklearn"} <= set(names)
    spread = np.ptp([scores(name, spec, problem, rows) for name in names], axis=0)
    assert spread.max() < TOLERANCE


@pytest.mark.parametrize("kind", ["counts", "binary", "multiclass"])
def test_lightgbm_follows_the_neutral_model_while_no_limit_on_rows_binds(case, kind):
    problem, rows = case(kind)
    loss = "poisson" if kind == "counts" else "log_loss"
    spec = Spec(loss, depth=1, rounds=6, min_leaf=1, l2=5.0, min_hessian=20.0, min_gain=1.0)
    expected = neutral_model(spec, problem, rows)
    np.testing.assert_allclose(scores("lightgbm", spec, problem, rows), expected, atol=TOLERANCE)


def test_continuous_columns_and_sampling_are_exact_in_no_library(case):
    assert exact_libraries(Spec(), *case(n=2000, levels=5000)) == []
    assert exact_libraries(Spec(subsample=0.5), *case()) == []


def test_a_coarse_target_is_exact_only_in_shallow_trees(case):
    problem, rows = case()
    rows = replace(rows, y=rows.y.round())
    assert exact_libraries(Spec(depth=3), problem, rows)
    assert not exact_libraries(Spec(depth=6), problem, rows)


def test_many_values_late_in_a_sorted_column_are_noticed(case):
    problem, rows = case(n=3000)
    rows.X[2500:, 1] = np.arange(500)
    assert "thresholds" in fidelity("xgboost", Spec(), problem, rows).reason
