import numpy as np
import pytest

from harness.adapters.registry import available, get_adapter
from harness.data.arrays import Problem, Rows, TargetScale


def make_case(kind="regression", *, n=600, levels=8, seed=0, scale=None, extras=()):
    """A problem and its rows. `extras` may hold weights, missing and categorical."""
    rng = np.random.default_rng(seed)
    X = rng.integers(levels, size=(n, 4)).astype(float)
    Z = X * 8 / levels
    signal = np.sin(Z[:, 0]) + Z[:, 1] * Z[:, 2] / 20 - Z[:, 3] / 8 + 0.4 * rng.normal(size=n)
    y, task, n_classes = {
        "regression": (signal, "regression", 0),
        "counts": (rng.poisson(np.exp(signal / 2)).astype(float), "regression", 0),
        "binary": ((signal > 0.5).astype(int), "binary", 2),
        "multiclass": (np.digitize(signal, [-0.5, 0.5]), "multiclass", 3),
    }[kind]
    weight = None
    if "weights" in extras:
        weight = rng.uniform(0.2, 2, n)
        weight /= weight.mean()
    if "missing" in extras:
        X[rng.random(X.shape) < 0.1] = np.nan
    categorical = (0,) if "categorical" in extras else ()
    return Problem(task, n_classes, categorical, scale or TargetScale()), Rows(X, y, weight)


@pytest.fixture(scope="session")
def case():
    return make_case


@pytest.fixture(params=available())
def adapter(request):
    return get_adapter(request.param)


@pytest.fixture(
    params=[
        ("regression", {"loss": "squared_error"}),
        ("regression", {"loss": "absolute_error"}),
        ("regression", {"loss": "quantile", "quantile": 0.8}),
        ("regression", {"loss": "huber", "huber_alpha": 0.7}),
        ("regression", {"loss": "huber", "huber_delta": 1.0}),
        ("counts", {"loss": "poisson"}),
        ("binary", {"loss": "log_loss"}),
        ("multiclass", {"loss": "log_loss"}),
    ],
    ids=["squared", "absolute", "quantile", "alpha", "delta", "poisson", "binary", "multiclass"],
)
def loss_case(request):
    """The kind of target and the spec fields of one loss."""
    return request.param


@pytest.fixture
def fit_or_refuse():
    """Fit; or, for an unsupported spec, check that it is refused with a reason and return None."""

    def fit(adapter, spec, problem, rows):
        fidelity = adapter.translate(spec, problem, rows).fidelity
        if fidelity.level != "unsupported":
            return adapter.fit(spec, problem, rows)
        assert fidelity.reason
        with pytest.raises(ValueError, match=fidelity.reason):
            adapter.fit(spec, problem, rows)
        return None

    return fit
