"""Seeded tables whose true model, and so whose lowest possible error, is known.

The first line of each docstring describes the generator to users.
"""

from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import entr, softmax

from harness.data.lags import lag_features
from harness.errors import InputError
from harness.spec import Task

LEVELS = 8
HOLIDAYS = (101, 214, 501, 704, 1031, 1224, 1225, 1226, 1231)  # month * 100 + day


@dataclass(frozen=True)
class Generated:
    """`truth` is each row's expected target, or its class probabilities."""

    features: pd.DataFrame
    y: np.ndarray
    truth: np.ndarray
    noise_floor: float
    task: Task = "regression"
    time: str | None = None


def friedman(rng: Generator, rows: int = 5000, columns: int = 10) -> Generated:
    """Friedman's first function: five useful columns, the rest noise."""
    _require(columns >= 5, f"friedman needs at least 5 columns, not {columns}.")
    X = rng.random((rows, columns))
    return _with_noise(rng, _numbered(X), _friedman(X), 1.0)


def interaction(rng: Generator, rows: int = 5000, order: int = 2) -> Generated:
    """A sum of steps that each need `order` columns at once, so trees of that depth."""
    _require(1 <= order <= 6, f"interaction needs an order from 1 to 6, not {order}.")
    X = rng.random((rows, 12))
    # Each step is up in half of the rows, whatever the order.
    inside = 0.5 ** (1 / order) > X
    steps = [inside[:, (2 * term + np.arange(order)) % 12].all(axis=1) for term in range(6)]
    return _with_noise(rng, _numbered(X), np.column_stack(steps) @ [2.0, -2, 2, -2, 2, -2], 0.5)


def seasonal(rng: Generator, rows: int = 2000) -> Generated:
    """A yearly wave that peaks across the new year, with a `month` column from 1 to 12."""
    X = rng.random((rows, 4))
    month = rng.integers(1, 13, rows)
    wave = np.cos(2 * np.pi * (month - 0.5) / 12)
    truth = 3 * wave * (1 + X[:, 0]) + 2 * X[:, 1] + 1.5 * (month == 7)
    return _with_noise(rng, _numbered(X).assign(month=month), truth, 1.0)


def daily_sales(rng: Generator, rows: int = 730) -> Generated:
    """A shop's daily sales with holidays, promotions, weather and lags, split by time."""
    history, noise = 28, 12.0
    days = history + rows
    date = pd.Series(np.datetime64("2022-01-01", "s") + (np.arange(days) - history) * 86_400)
    season = -np.cos(2 * np.pi * (date.dt.day_of_year - 15) / 365.25)
    shop = pd.DataFrame(
        {
            "date": date,
            "month": date.dt.month,
            "weekend": date.dt.day_of_week >= 5,
            "holiday": (date.dt.month * 100 + date.dt.day).isin(HOLIDAYS),
            "promotion": rng.random(days) < 0.2,
            "price": rng.choice([9.0, 9.5, 10.0, 10.5, 11.0], days),
            "temperature": (12 + 10 * season + rng.normal(0, 3, days)).round(1),
            "rain": (rng.exponential(6, days) * (rng.random(days) < 0.3)).round(1),
        }
    )
    truth = (
        200
        + 40 * shop.weekend
        + 60 * shop.holiday
        + shop.promotion * (35 + 25 * shop.weekend)
        - 12 * (shop.price - 10)
        + 2 * shop.temperature.clip(upper=22)
        - 8 * np.log1p(shop.rain)
        + 25 * (shop.month == 12)
    ).to_numpy()
    sales = truth + rng.normal(0, noise, days)
    lags = lag_features(shop.assign(sales=sales), "date", "sales", ("1D", "7D"), ("7D", "28D"))
    features = shop.join(lags).iloc[history:].reset_index(drop=True)
    return Generated(features, sales[history:], truth[history:], noise, time="date")


def counts(rng: Generator, rows: int = 5000) -> Generated:
    """Poisson counts."""
    X = rng.random((rows, 10))
    return _poisson(rng, _numbered(X), np.exp((_friedman(X) - 10) / 8))


def binary(rng: Generator, rows: int = 5000) -> Generated:
    """Two classes, with log odds that follow Friedman's function."""
    X = rng.random((rows, 10))
    return _classes(rng, _numbered(X), [np.zeros(rows), (_friedman(X) - 15) / 2.5])


def multiclass(rng: Generator, rows: int = 5000, classes: int = 4) -> Generated:
    """Several classes, each favoured by its own columns."""
    _require(3 <= classes <= 10, f"multiclass needs 3 to 10 classes, not {classes}.")
    X = rng.random((rows, 10))
    scores = [_friedman(np.roll(X, shift, axis=1)) / 2.5 for shift in range(classes)]
    return _classes(rng, _numbered(X), scores)


def low_cardinality(rng: Generator, rows: int = 4000, task: str = "regression") -> Generated:
    """Eight values a column, so that binning is exact and libraries can agree to the digit."""
    tasks = (*get_args(Task), "counts")
    _require(
        task in tasks, f"low_cardinality has no task {task!r}. Choose from {', '.join(tasks)}."
    )
    codes = rng.integers(0, LEVELS, (rows, 6))
    features, X = _numbered(codes), codes / (LEVELS - 1)
    scores = [(_friedman(np.roll(X, shift, axis=1)) - 14) / 5 for shift in range(3)]
    if task == "regression":
        return _with_noise(rng, features, scores[0], 0.3)
    if task == "counts":
        return _poisson(rng, features, np.exp(0.5 + scores[0] / 2))
    return _classes(rng, features, [np.zeros(rows), scores[0]] if task == "binary" else scores)


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise InputError(message)


def _friedman(X: np.ndarray) -> np.ndarray:
    a, b, c, d, e = X[:, :5].T
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def _numbered(X: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame(X, columns=[f"x{index + 1}" for index in range(X.shape[1])])


def _with_noise(rng: Generator, X: pd.DataFrame, truth: np.ndarray, noise: float) -> Generated:
    return Generated(X, truth + rng.normal(0, noise, len(truth)), truth, noise)


def _poisson(rng: Generator, X: pd.DataFrame, mean: np.ndarray) -> Generated:
    return Generated(X, rng.poisson(mean), mean, float(np.sqrt(mean.mean())))


def _classes(rng: Generator, X: pd.DataFrame, scores: list[np.ndarray]) -> Generated:
    shares = softmax(np.column_stack(scores), axis=1)
    y = (rng.random((len(shares), 1)) > shares.cumsum(axis=1)[:, :-1]).sum(axis=1)
    entropy = float(entr(shares).sum(axis=1).mean())
    return Generated(X, y, shares, entropy, "binary" if len(scores) == 2 else "multiclass")
