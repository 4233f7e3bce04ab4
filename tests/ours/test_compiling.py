import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ours
from ours.intrinsics import processor_has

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


AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2"}


@pytest.mark.parametrize("processor", [{"NUMBA_CPU_NAME": "generic"}, AVX2])
def test_an_older_processor_fits_the_same_model(low_cardinality, tmp_path, processor):
    if processor is AVX2 and not processor_has("avx2"):
        pytest.skip("this processor cannot run AVX2")
    X, y = low_cardinality(8000, missing=0.1)
    X[:, 1] = np.arange(len(X)) % 200
    np.savez(tmp_path / "data.npz", X=X, y=y)
    script = (
        "import numpy as np, ours; data = np.load('data.npz');"
        "model = ours.GBRegressor(max_depth=3, categorical_features=[1]).fit(**data);"
        "print(*model.predict(data['X']))"
    )
    older = run(script, tmp_path, NUMBA_CACHE_DIR=str(tmp_path), **processor)
    expected = ours.GBRegressor(max_depth=3, categorical_features=[1]).fit(X, y).predict(X)
    np.testing.assert_allclose(np.array(older, float), expected, atol=1e-9)
