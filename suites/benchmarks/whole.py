"""The main job from a frame to its report: audit, workers, scoring, storing and figures."""

import tempfile
from pathlib import Path
from time import perf_counter
from typing import Any

from .cases import STANDARD, Case, arrays
from .catalogue import Lacking, Outcome, benchmark, never, sample_module
from .product import require

JOB = STANDARD.but(rows=2_000, mixed=True, eta=[0.1, 0.3], depth=[1, 3], rounds=30, threads=1)

_latest_runs: dict[Case, Any] = {}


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
        _latest_runs[case] = run
    return seconds


@benchmark("time", "seconds", JOB, quick=never)
def track_compare_seconds(case: Case) -> float:
    """A small `harness.compare` of the default libraries."""
    return _compare(case)


@benchmark("time", "share", JOB, quick=never)
def track_compare_overhead(case: Case) -> float:
    """The share of that comparison's time that is not spent fitting."""
    seconds, stored = _compare(case), _latest_runs[case].stored
    if "worker_seconds" not in stored.meta:
        raise Lacking("runs do not record their fitting time")
    in_workers = stored.meta["worker_seconds"]["fitting"] / stored.meta["workers"]
    timed_alone = (stored.timings["fit_seconds"] * stored.timings["repeats"]).sum()
    return 1 - (in_workers + timed_alone) / seconds


@benchmark("quality", "RMSE", JOB, quick=never)
def track_compare_rmse(case: Case) -> float:
    """The mean test RMSE over the cells of that comparison."""
    if case not in _latest_runs:
        _compare(case)
    return _latest_runs[case].results["test_rmse"].mean(skipna=False)
