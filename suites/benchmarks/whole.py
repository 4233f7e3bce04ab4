"""The main job from a frame to its report: audit, workers, scoring, storing and figures."""

import tempfile
from pathlib import Path
from time import perf_counter
from typing import Any

from .cases import STANDARD, Case, arrays
from .catalogue import Outcome, benchmark, never, sample_module
from .product import require

JOB = STANDARD.but(rows=2_000, mixed=True, eta=[0.1, 0.3], depth=[1, 3], rounds=30, threads=1)

_latest_results: dict[Case, Any] = {}


def setup_cache() -> dict[str, list[Outcome]]:
    return sample_module(__name__)


def _compare(case: Case) -> float:
    import pandas as pd

    compare = require("harness", "compare")
    require("ours", "GBRegressor")
    X, y, _ = arrays(case.table)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
    grid = {name: case.spec[name] for name in ["eta", "depth", "rounds", "threads"]}
    with tempfile.TemporaryDirectory() as folder:
        start = perf_counter()
        run = compare(frame, target="y", folds=2, quiet=True, out=Path(folder, "run"), **grid)
        seconds = perf_counter() - start
        failed = run.results[run.results["status"] != "ok"]
        if len(failed):
            raise RuntimeError(f"{len(failed)} cells are not ok: {failed['reason'].iloc[0]}")
        _latest_results[case] = run.results
    return seconds


@benchmark("time", "seconds", JOB, quick=never)
def track_compare_seconds(case: Case) -> float:
    """A small `harness.compare` of the default libraries."""
    return _compare(case)


@benchmark("quality", "RMSE", JOB, quick=never)
def track_compare_rmse(case: Case) -> float:
    """The mean test RMSE over the cells of that comparison."""
    if case not in _latest_results:
        _compare(case)
    return _latest_results[case]["test_rmse"].mean(skipna=False)
