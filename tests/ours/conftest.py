import numpy as np
import pytest


@pytest.fixture
def low_cardinality():
    """Few values for each feature, so that every library bins them alike."""

    def make(n_rows=3000, seed=0, missing=0.0):
        rng = np.random.default_rng(seed)
        X = rng.integers(0, 8, (n_rows, 6)).astype(float)
        y = X[:, 0] * X[:, 1] / 20 + np.sin(X[:, 2]) + 0.3 * rng.normal(size=n_rows)
        X[rng.random(X.shape) < missing] = np.nan
        return X, y

    return make


@pytest.fixture
def smooth():
    rng = np.random.default_rng(1)
    X = rng.random((600, 4))
    return X, 3 * X[:, 0] + np.sin(5 * X[:, 1]) + 0.1 * rng.normal(size=600)
