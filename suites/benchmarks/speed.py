"""Fit and predict time: of each library, and of `ours` over the fastest peer."""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import Any

from .cases import GRID, OBJECTIVES, PEERS, STANDARD, Case, arrays, held_out
from .catalogue import Lacking, Outcome, benchmark, never, sample_module
from .product import fitter, predictor, require

SAMPLES = 3
SHORTEST_SAMPLE_SECONDS = 0.005
SHAPES: dict[str, dict[str, Any]] = {
    "1k rows": {"rows": 1_000},
    "20k rows": {"rows": 20_000},
    "300k rows": {"rows": 300_000, "rounds": 5},
    "2 threads": {"rows": 100_000, "rounds": 8, "threads": 2},
    "500 columns": {"rows": 2_000, "columns": 500, "rounds": 3, "depth": 3},
    "depth 1": {"depth": 1},
    "depth 10": {"depth": 10, "rounds": 10},
    "float32": {"dtype": "float32"},
    "levels and gaps": {"mixed": True},
}
FITS = SHAPES | {name: {**changes, "rounds": 10} for name, changes in OBJECTIVES.items()}
BATCHES = {name: SHAPES[name] for name in ["20k rows", "500 columns", "depth 1", "depth 10"]}


def setup_cache() -> dict[str, list[Outcome]]:
    return sample_module(__name__)


def _seconds(call: Callable[[], object]) -> float:
    """Time one call; a short one is repeated until the clock's grain no longer matters."""
    calls, elapsed, start = 0, 0.0, perf_counter()
    while elapsed < SHORTEST_SAMPLE_SECONDS:
        call()
        calls, elapsed = calls + 1, perf_counter() - start
    return elapsed / calls


def _fit_seconds(case: Case) -> float:
    return _seconds(fitter(case))


def _predict_seconds(case: Case, rows: int | None = None) -> float:
    return _seconds(partial(predictor(case), arrays(held_out(case.table))[0][:rows]))


def _over_fastest_peer(seconds: Callable[[Case], float], case: Case) -> float:
    ours, fastest = seconds(case), math.nan
    for peer in PEERS:
        with suppress(Lacking):
            fastest = min(seconds(case.but(library=peer)), fastest)
    return ours / fastest


def _in_quick_gate(case: Case) -> bool:
    """The peers are pinned, so one cell of each is enough to watch its adapter."""
    return case.spec["eta"] == 0.1 and (case.library == "ours" or case.spec["depth"] == 3)


@benchmark("time", "seconds", samples=SAMPLES, quick=_in_quick_gate, **GRID)
def track_fit_seconds(case: Case) -> float:
    """From arrays to a fitted model, binning included."""
    return _fit_seconds(case)


@benchmark("time", "seconds", samples=SAMPLES, quick=_in_quick_gate, **GRID)
def track_predict_seconds(case: Case) -> float:
    """Raw scores for a batch of new rows."""
    return _predict_seconds(case)


@benchmark(
    "time", "seconds", samples=SAMPLES, quick=lambda case: case.table.rows < 300_000, cell=FITS
)
def track_our_fit_seconds(case: Case) -> float:
    """The fit time of `ours` on each shape of table and with each objective."""
    return _fit_seconds(case)


@benchmark("time", "seconds", samples=SAMPLES)
def track_our_validated_fit_seconds(case: Case) -> float:
    """The fit time of `ours` when it also scores validation rows in every round."""
    (X, y, _), (X_val, y_val, _) = arrays(case.table), arrays(held_out(case.table))
    spec, regressor = case.spec, require("ours", "GBRegressor")
    model = regressor(n_estimators=spec["rounds"], max_depth=spec["depth"], n_jobs=spec["threads"])
    return _seconds(partial(model.fit, X, y, X_val=X_val, y_val=y_val))


ONE_ROW = STANDARD.but(rows=2_000, rounds=100)


@benchmark("time", "seconds", ONE_ROW, samples=SAMPLES)
def track_our_one_row_seconds(case: Case) -> float:
    """The time that `ours` takes to score one row with 100 trees."""
    return _predict_seconds(case, rows=1)


@benchmark("time", "ratio", samples=2, quick=never, cell=FITS)
def track_fit_over_fastest_peer(case: Case) -> float:
    """Our fit time over the fastest peer's: 0.25 is four times as fast."""
    return _over_fastest_peer(_fit_seconds, case)


@benchmark("time", "ratio", samples=SAMPLES, quick=never, cell=BATCHES)
def track_predict_over_fastest_peer(case: Case) -> float:
    """Our batch predict time over the fastest peer's."""
    return _over_fastest_peer(_predict_seconds, case)


@benchmark("time", "ratio", ONE_ROW, samples=SAMPLES, quick=never)
def track_one_row_over_fastest_peer(case: Case) -> float:
    """Our time to score one row with 100 trees over the fastest peer's."""
    return _over_fastest_peer(partial(_predict_seconds, rows=1), case)


@benchmark("time", "ratio", STANDARD.but(rows=1_000_000, rounds=5), samples=SAMPLES, quick=never)
def track_fit_growth(case: Case) -> float:
    """Our fit time on a million rows over that on a tenth of them."""
    return _fit_seconds(case) / _fit_seconds(case.but(rows=case.table.rows // 10))
