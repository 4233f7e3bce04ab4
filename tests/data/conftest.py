import numpy as np
import pandas as pd
import pytest

from harness.data.dataset import Roles, make_dataset
from harness.data.reading import read_table


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def frame():
    """400 rows on a grid of 1/16, so that shifting a column loses no digit."""
    rng = np.random.default_rng(0)
    a, b, c = rng.integers(0, 160, (3, 400)) / 16
    return pd.DataFrame(
        {"a": a, "b": b, "c": c, "y": a + 3 * np.sin(b / 2) + rng.normal(0, 0.3, 400)}
    )


@pytest.fixture(scope="session")
def dataset_of():
    return lambda source, target="y", **roles: make_dataset(
        read_table(source), Roles(target, **roles)
    )


@pytest.fixture(scope="session")
def found():
    """Return the columns that have a finding of one kind."""
    return lambda dataset, kind: [f.column for f in dataset.findings if f.kind == kind]
