"""A pasted snippet, run on the user's own target, predicts what the adapter did."""

from dataclasses import replace

import numpy as np
import pytest

from harness.data.arrays import TargetScale
from harness.run.metrics import Scorer
from harness.spec import Spec

SPEC = Spec(eta=0.3, depth=3, rounds=8, min_leaf=5)
DOLLARS = TargetScale(4000.0, 2500.0)


@pytest.fixture
def check_snippet(adapter, case, fit_or_refuse):
    def check(spec, kind="regression", scale=None, extras=()):
        problem, rows = case(kind, scale=scale, extras=extras)
        _, test = case(kind, seed=1, extras=extras)
        code = adapter.snippet(spec, problem, rows)
        if (model := fit_or_refuse(adapter, spec, problem, rows)) is None:
            assert code == ""
            return code
        regression = problem.task == "regression"
        y_train = problem.scale.restore(rows.y) if regression else rows.y
        names = {"X_train": rows.X, "y_train": y_train, "X_test": test.X}
        if rows.weight is not None:
            names["w_train"] = rows.weight / 1000
        exec(code, names)
        pasted = (
            np.asarray(names["predictions"], float) - problem.scale.centre
        ) / problem.scale.spread
        scorer, raw = Scorer(test, problem, spec), adapter.predict(model, test.X)
        assert pasted.shape == raw.shape
        np.testing.assert_allclose(pasted, scorer.response(raw), atol=1e-3)
        return code

    return check


@pytest.mark.parametrize("native", [False, True], ids=["matched", "native"])
def test_every_loss(check_snippet, loss_case, native):
    kind, loss = loss_case
    spec = replace(SPEC, **loss, native=native)
    if spec.huber_delta:
        spec = replace(spec, huber_delta=spec.huber_delta * DOLLARS.spread)
    code = check_snippet(spec, kind, DOLLARS if kind == "regression" else None)
    assert "y_scaled" not in code


@pytest.mark.parametrize("extra", ["weights", "missing", "categorical"])
@pytest.mark.parametrize("loss", ["squared_error", "huber"])
def test_weights_gaps_and_levels(check_snippet, extra, loss):
    check_snippet(replace(SPEC, loss=loss), scale=DOLLARS, extras=[extra])


@pytest.mark.parametrize("change", [{"min_gain": 5e7}, {"l2": 9.0}, {"subsample": 0.6}], ids=str)
def test_regularization(check_snippet, change):
    check_snippet(replace(SPEC, **change), scale=DOLLARS)


@pytest.mark.parametrize("scale", [TargetScale(1e9, 1.0), TargetScale(0.0, 1e-8)], ids=str)
def test_an_awkward_target_is_scaled_in_the_snippet(check_snippet, scale):
    assert "y_scaled" in check_snippet(SPEC, scale=scale)
