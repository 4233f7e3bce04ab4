"""Peak memory, growth to ten million rows, and the floor under a fit."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

import ours
from harness.run.timing import watch_memory
from harness.spec import Spec
from ours.compiling import entry_point
from ours.nodes import LEAF
from ours.vectors import COLUMN_CELLS, MAX_GROUP, PREFETCH_ROWS, add_to_cells
from scripts.speed.contenders import Fit, contenders
from scripts.speed.models import Record
from scripts.speed.race import race
from scripts.speed.tables import load

PEERS = ("xgboost", "lightgbm rows", "lightgbm columns", "sklearn-hist")


def _fit_once(name: str, library: str, rounds: int) -> tuple[float, float, float]:
    """Peak MB over the input, seconds and test RMSE."""
    table, spec = load(name, Path()), Spec(rounds=rounds, threads=2)
    with threadpool_limits(spec.threads):
        few = replace(table, X=table.X[:1000], y=table.y[:1000])
        contenders(Fit(few, replace(spec, rounds=2)))[library]()
        call = contenders(Fit(table, spec))[library]
        peak_mb, started = watch_memory(), perf_counter()
        predict = call()
        seconds, peak = perf_counter() - started, peak_mb()
    return peak, seconds, float(np.sqrt(np.mean((predict(table.X_test) - table.y_test) ** 2)))


def _in_new_process(name: str, library: str, rounds: int) -> tuple[float, float, float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_fit_once, name, library, rounds).result()


def memory(folder: Path) -> Iterator[Record]:
    for name in ("1M x 28", "2M x 28"):
        for library in ("ours", *PEERS):
            peak = _in_new_process(name, library, rounds=10)[0]
            yield {"measure": "memory", "table": name, "library": library, "value": peak}


def growth(folder: Path) -> Iterator[Record]:
    for name in ("1M x 28", "10M x 28") * 2:
        peak, seconds, rmse = _in_new_process(name, "ours", rounds=100)
        cell = {"table": name, "library": "ours", "test_loss": rmse}
        yield {"measure": "growth seconds", **cell, "value": seconds}
        yield {"measure": "growth MB", **cell, "value": peak}


@entry_point
def _bare_passes(
    cells: np.ndarray, codes: np.ndarray, columns: np.ndarray, rows: np.ndarray, pairs: np.ndarray
) -> None:
    for _ in range(1000):
        add_to_cells(cells, 1, codes, MAX_GROUP, columns, MAX_GROUP, rows, pairs, len(codes))


def floor(folder: Path) -> Iterator[Record]:
    """A histogram add with all data in cache, and the share of a fit that such adds explain."""
    codes = np.random.default_rng(0).integers(0, 256, (1024, MAX_GROUP), np.uint8)
    rows = np.arange(len(codes) + PREFETCH_ROWS, dtype=np.uint32) % len(codes)
    cells, pairs = (
        np.zeros((MAX_GROUP, COLUMN_CELLS, 2), np.int64),
        np.ones(2 * len(rows), np.int64),
    )
    for name in ("300k x 15", "1M x 28"):
        table, model = load(name, folder), ours.GBRegressor(n_jobs=1)
        calls = {
            "bare": lambda: _bare_passes(cells, codes, np.arange(MAX_GROUP), rows, pairs),
            "ours": lambda model=model, table=table: model.fit(table.X, table.y),
        }
        seconds = race(calls, budget=3)[0]
        per_add, forest = seconds["bare"] / (1000 * codes.size), model._forest
        # With the root carried, a fit sums the first root and every split's smaller child.
        summed = len(table.y)
        for tree in np.split(forest.nodes, forest.roots[1:-1]):
            left = tree["left"][tree["feature"] != LEAF]
            summed += int(np.minimum(tree["n_rows"][left], tree["n_rows"][left + 1]).sum())
        cell = {"table": name, "library": "ours"}
        yield {"measure": "floor ns", **cell, "value": 1e9 * per_add}
        share = summed * table.X.shape[1] * per_add / seconds["ours"]
        yield {"measure": "floor share", **cell, "value": share}
