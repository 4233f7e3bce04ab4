"""What a new process waits for. asv runs modules by name, so this one compiles for the rest."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np

from .cases import STANDARD, Case, arrays
from .catalogue import Outcome, benchmark, never, sample_module
from .product import require

SMALL = STANDARD.but(rows=1_000)
FIT = """
import numpy as np, ours
X, y = np.load("X.npy"), np.load("y.npy")
ours.GBRegressor(n_estimators={rounds}, max_depth={depth}, n_jobs={threads}).fit(X, y).predict(X)
"""


def setup_cache() -> dict[str, list[Outcome]]:
    return sample_module(__name__)


def _process_seconds(code: str, case: Case, **variables: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        X, y, _ = arrays(case.table)
        np.save(Path(folder, "X"), X)
        np.save(Path(folder, "y"), y)
        start = perf_counter()
        command = [sys.executable, "-c", code.format(**case.spec)]
        subprocess.run(command, cwd=folder, env=os.environ | variables, check=True)
        return perf_counter() - start


@benchmark("time", "seconds", SMALL, quick=never)
def track_compile_seconds(case: Case) -> float:
    """Import `ours`, fit and predict in a new process with nothing compiled."""
    require("ours", "GBRegressor")
    with tempfile.TemporaryDirectory() as empty:
        seconds = _process_seconds(FIT, case, NUMBA_CACHE_DIR=empty)
        if shared := os.environ.get("NUMBA_CACHE_DIR"):
            shutil.copytree(empty, shared, dirs_exist_ok=True)
    return seconds


@benchmark("time", "seconds", SMALL, samples=2, quick=never)
def track_warm_fit_seconds(case: Case) -> float:
    """Import `ours`, fit and predict in a new process that finds its kernels on disk."""
    require("ours", "GBRegressor")
    return _process_seconds(FIT, case)


@benchmark("time", "seconds", SMALL, samples=2, quick=never)
def track_import_seconds(case: Case) -> float:
    """Import `ours.GBRegressor` in a new process."""
    require("ours", "GBRegressor")
    return _process_seconds("from ours import GBRegressor", case)


@benchmark("time", "seconds", SMALL, samples=3, quick=never)
def track_help_seconds(case: Case) -> float:
    """Run `boostbench --help`."""
    require("harness.cli", "main")
    code = "import sys, harness.cli; sys.argv[1:] = ['--help']; harness.cli.main()"
    return _process_seconds(code, case)
