import multiprocessing
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ours import GBClassifier, GBRegressor, threads, training


@pytest.fixture(autouse=True)
def threads_on_small_tables(monkeypatch):
    monkeypatch.setattr(threads, "cpu_count", lambda: 8)
    monkeypatch.setattr(training, "_VALUES_PER_THREAD", 1)


def fitted_bytes(n_jobs, n_features=5, weighted=False, **parameters):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, n_features))
    y = X[:, 0] * X[:, 1] + rng.normal(size=len(X))
    X[:, 1], X[:, 2] = np.round(X[:, 1]), np.where(X[:, 2] > 1, np.nan, X[:, 2])
    kind = GBRegressor
    if parameters.get("loss") == "log_loss":
        kind, y = GBClassifier, np.digitize(y, [-1, 1])
    model = kind(n_estimators=3, n_jobs=n_jobs, random_state=0, **parameters)
    model.fit(X, y, rng.random(len(y)) if weighted else None, X[:1500], y[:1500])
    parts = model._forest.nodes, model.history_["valid_loss"], model.predict_raw(X)
    return b"".join(part.tobytes() for part in parts)


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_depth": 2},
        {"max_depth": 9, "categorical_features": [1]},
        {"max_depth": 3, "n_features": 150},
        {"loss": "huber", "weighted": True, "subsample": 0.6},
        {"loss": "quantile", "colsample_bytree": 0.4},
        {"loss": "log_loss", "max_depth": 3},
    ],
)
def test_the_model_is_bit_identical_for_any_thread_count(parameters):
    assert len({fitted_bytes(n_jobs, **parameters) for n_jobs in (1, 2, 3)}) == 1


def test_two_python_threads_at_once():
    with ThreadPoolExecutor(2) as pool:
        assert set(pool.map(fitted_bytes, [2, 2])) == {fitted_bytes(1)}


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_after_fork():
    expected = fitted_bytes(2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fitted_bytes, [2]).get(120) == expected


def test_ctrl_c_ends_a_fit_that_would_run_for_hours():
    script = (
        "import numpy as np, ours; X = np.random.rand(100_000, 10);"
        "ours.GBRegressor(n_estimators=10**7, n_jobs=2, verbose=1).fit(X, X[:, 0])"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(
        [sys.executable, "-uc", script],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        **pipes,
    ) as process:
        try:
            assert "round" in process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
