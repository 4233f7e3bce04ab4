import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ours

# A cached entry point in one file that calls a kernel in another.
CENTRE = (
    "import numpy as np; from ours.minimisers import huber_centre as f;"
    "print(f(np.array([0.0, 0, 9]), np.empty(0), 1.0), sum(f.stats.cache_hits.values()))"
)


def run(script, folder, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    command = [sys.executable, "-c", script]
    return subprocess.check_output(
        command, cwd=folder, env=environment | variables, text=True
    ).split()


@pytest.fixture
def copy(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(ours.__file__).parent, tmp_path / "ours", ignore=ignore)


def test_editing_a_callee_invalidates_the_cache(copy):
    assert run(CENTRE, copy.parent) == ["0.5", "0"]
    assert run(CENTRE, copy.parent) == ["0.5", "1"]
    source = copy / "gradients.py"
    source.write_text(source.read_text().replace("error, -delta)", "error, -2 * delta)"))
    assert run(CENTRE, copy.parent) == ["1.0", "0"]


def test_runs_with_nowhere_to_cache(copy):
    # A file in each cache folder's place blocks even root.
    blocker = copy / "__pycache__"
    blocker.touch()
    assert run(CENTRE, copy.parent, HOME=str(blocker), XDG_CACHE_HOME=str(blocker)) == ["0.5", "0"]


def test_a_processor_without_avx_fits_the_same_model(low_cardinality, tmp_path):
    X, y = low_cardinality(8000, missing=0.1)
    np.savez(tmp_path / "data.npz", X=X, y=y)
    script = (
        "import numpy as np, ours; data = np.load('data.npz');"
        "model = ours.GBRegressor(max_depth=3, categorical_features=[1]).fit(**data);"
        "print(*model.predict(data['X']))"
    )
    generic = run(script, tmp_path, NUMBA_CPU_NAME="generic", NUMBA_CACHE_DIR=str(tmp_path))
    expected = ours.GBRegressor(max_depth=3, categorical_features=[1]).fit(X, y).predict(X)
    np.testing.assert_allclose(np.array(generic, float), expected, atol=1e-9)
