"""What users wait for outside a fit: starting up, a sweep, and the harness's own work."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from time import perf_counter

from harness.run.stored import load_run
from scripts.speed.models import Record
from scripts.speed.race import race

CLI = (sys.executable, "-m", "harness")
SMALL_FIT = (
    "import numpy as np, ours; X = np.random.rand(1000, 10);"
    "ours.GBRegressor().fit(X, X[:, 0]).predict(X)"
)
ETAS, DEPTHS, ROUNDS = [0.03, 0.1, 0.3], [2, 4, 6], [100, 200, 300, 400, 500]
# The same matched trees and five folds as `compare` gets below.
GRID_SEARCH = f"""
import sys, pandas as pd, xgboost
from sklearn.model_selection import GridSearchCV, KFold
X = pd.read_parquet(sys.argv[1])
y = X.pop("medianHouseValue")
model = xgboost.XGBRegressor(n_jobs=1, reg_lambda=0, min_child_weight=20, max_bin=255)
grid = dict(learning_rate={ETAS}, max_depth={DEPTHS}, n_estimators={ROUNDS})
folds = KFold(5, shuffle=True, random_state=0)
GridSearchCV(model, grid, n_jobs=2, cv=folds, refit=False).fit(X.to_numpy(), y.to_numpy())
"""


def _run(*command: object, **variables: str) -> None:
    subprocess.run(
        list(map(str, command)), env=os.environ | variables, check=True, capture_output=True
    )


def _python(code: str, *arguments: object, **variables: str) -> None:
    _run(sys.executable, "-c", code, *arguments, **variables)


def _timed(measure: str, seconds: dict[str, float]) -> list[Record]:
    return [{"measure": measure, "library": name, "value": seconds[name]} for name in seconds]


def start_up(folder: Path) -> Iterator[Record]:
    with tempfile.TemporaryDirectory() as cache:
        small_fit = partial(_python, SMALL_FIT, NUMBA_CACHE_DIR=cache)
        started = perf_counter()
        small_fit()
        yield from _timed("start", {"first fit ever": perf_counter() - started})
        calls = {
            "import and small fit": small_fit,
            "import sklearn": partial(_python, "import sklearn"),
            "help": partial(_run, *CLI, "--help"),
        }
        yield from _timed("start", race(calls, budget=15, drops_slow=False)[0])


def sweep(folder: Path) -> Iterator[Record]:
    table = folder / "california_housing.parquet"

    def compare() -> None:
        grid = ["--eta", ",".join(map(str, ETAS)), "--depth", ",".join(map(str, DEPTHS))]
        grid += ["--rounds", str(max(ROUNDS)), "--folds", "5", "--libraries", "xgboost"]
        with tempfile.TemporaryDirectory() as out:
            _run(*CLI, "compare", table, "--target", "medianHouseValue", *grid, "--out", out)

    calls = {"compare": compare, "GridSearchCV": partial(_python, GRID_SEARCH, table)}
    yield from _timed("sweep", race(calls, budget=45, drops_slow=False)[0])


def overhead(folder: Path) -> Iterator[Record]:
    """All of a default comparison's time that is not a fit, with the workers' time shared out."""
    with tempfile.TemporaryDirectory() as out:
        started = perf_counter()
        _run(*CLI, "compare", folder / "diamonds.parquet", "--target", "price", "--out", out)
        whole, run = perf_counter() - started, load_run(Path(out))
    fitting, scoring = (
        run.meta["worker_seconds"][stage] / run.meta["workers"] for stage in ("fitting", "scoring")
    )
    fitting += (run.timings["fit_seconds"] * run.timings["repeats"]).sum()
    parts = {"whole": whole, "fitting": fitting, "scoring": scoring}
    yield from _timed("overhead", parts | {"all else": whole - fitting - scoring})
