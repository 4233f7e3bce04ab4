"""Fit and predict times, cell by cell."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import huber
from threadpoolctl import threadpool_limits

from harness.data.arrays import Rows
from harness.run.metrics import Scorer
from harness.spec import Spec
from scripts.speed.contenders import Fit, Predict, contenders
from scripts.speed.race import race
from scripts.speed.tables import load

Record = dict[str, Any]

REAL = ("california_housing", "diamonds", "nycflights13", "ames")
FIT_TABLES = ("1k x 10", "20k x 20", "300k x 15", "1M x 28", "20k x 500", *REAL)
DEPTHS = (1, 3, 6, 10)
THREADS = (1, 2)
VARIANTS: dict[str, dict[str, Any]] = {
    "absolute": {"loss": "absolute_error"},
    "huber": {"loss": "huber", "huber_delta": 0.5},
    "quantile": {"loss": "quantile", "quantile": 0.8},
    "poisson": {"loss": "poisson"},
    "binary": {"loss": "log_loss"},
    "multiclass": {"loss": "log_loss"},
    "weights": {},
    "sampling": {"subsample": 0.7, "colsample": 0.7},
    "validation": {},
}
_ONE_ROW_CALLS = 200
# The deepest trees on the largest tables take the peers minutes, so they get fewer rounds.
_HEAVY_VALUES, _HEAVY_ROUNDS = 10**7, 30


def _test_loss(fit: Fit, predict: Predict) -> float:
    table = fit.table
    raw = np.asarray(predict(table.X_test), np.float64)
    if fit.spec.loss == "huber":
        return float(huber(fit.spec.huber_delta, raw - table.y_test).mean())
    return Scorer(Rows(table.X_test, table.y_test), fit.problem, fit.spec).loss(raw)


def _time_fit(fit: Fit, extras: bool = False) -> tuple[dict[str, float], dict[str, Predict]]:
    few = replace(fit.table, X=fit.table.X[:900], y=fit.table.y[:900])
    weights = None if fit.weights is None else fit.weights[:900]
    warm_up = Fit(few, replace(fit.spec, rounds=2), weights, fit.validates)
    for call in contenders(warm_up, extras).values():
        call()(few.X)
    return race(contenders(fit, extras), budget=1.5)


def _records(measure: str, cell: Record, seconds: dict[str, float]) -> list[Record]:
    return [
        {"measure": measure, **cell, "library": name, "value": seconds[name]} for name in seconds
    ]


def _measure(fit: Fit, cell: Record, measure: str, extras: bool = False) -> Iterator[Record]:
    cell = {**cell, "depth": fit.spec.depth, "threads": fit.spec.threads}
    with threadpool_limits(fit.spec.threads):
        seconds, models = _time_fit(fit, extras)
        for record in _records(measure, cell, seconds):
            yield record | {"test_loss": _test_loss(fit, models[record["library"]])}
        if measure != "variant":
            calls = {name: partial(predict, fit.table.X_test) for name, predict in models.items()}
            yield from _records(f"{measure} predict", cell, race(calls, budget=0.3)[0])


def squared_loss(folder: Path) -> Iterator[Record]:
    for name, depth, threads in product(FIT_TABLES, DEPTHS, THREADS):
        table = load(name, folder)
        rounds = _HEAVY_ROUNDS if depth == max(DEPTHS) and table.X.size >= _HEAVY_VALUES else 100
        fit = Fit(table, Spec(depth=depth, rounds=rounds, threads=threads))
        yield from _measure(fit, {"table": name}, "fit")


def variants(folder: Path) -> Iterator[Record]:
    for name, variant, depth, threads in product(
        ("100k x 20", "diamonds"), VARIANTS, (3, 6), THREADS
    ):
        spec = Spec(depth=depth, threads=threads, **VARIANTS[variant])
        table = load(name, folder).with_target_for(spec.loss, 4 if variant == "multiclass" else 2)
        weights = np.random.default_rng(0).uniform(0.5, 1.5, len(table.y))
        fit = Fit(table, spec, weights if variant == "weights" else None, variant == "validation")
        yield from _measure(fit, {"table": name, "variant": variant}, "variant")


def other_modes(folder: Path) -> Iterator[Record]:
    """LightGBM's own choice of layout and its quantized gradients, and CatBoost's predictions."""
    for name, depth in product(("california_housing", "300k x 15"), (3, 6)):
        yield from _measure(
            Fit(load(name, folder), Spec(depth=depth)), {"table": name}, "modes", True
        )


def one_row(folder: Path) -> Iterator[Record]:
    table = load("100k x 20", folder)
    rows = list(table.X_test[:_ONE_ROW_CALLS, None])
    for depth in (3, 6):
        with threadpool_limits(1):
            models = {
                name: call() for name, call in contenders(Fit(table, Spec(depth=depth))).items()
            }
            calls = {
                name: partial(_predict_each, predict, rows) for name, predict in models.items()
            }
            seconds = {name: total / len(rows) for name, total in race(calls, budget=1)[0].items()}
        yield from _records(
            "one row", {"table": "100k x 20", "depth": depth, "threads": 1}, seconds
        )


def _predict_each(predict: Predict, rows: list[np.ndarray]) -> None:
    for row in rows:
        predict(row)
