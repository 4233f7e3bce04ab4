"""Columns into numbers, by rules learned on the training rows alone."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from harness.data.arrays import Rule
from harness.data.columns import as_numbers, kind_of, normalise
from harness.data.table import Table
from harness.errors import InputError

LARGEST_VALUE = 1e30  # well inside float32, where XGBoost refuses an overflow
SAMPLE_ROWS = 10_000
FAR_SPREADS = 100

CALENDAR: dict[str, Callable[[pd.Series], pd.Series]] = {
    "month": lambda dates: dates.dt.month,
    "day": lambda dates: dates.dt.day,
    "weekday": lambda dates: dates.dt.day_of_week,
    "hour": lambda dates: dates.dt.hour + dates.dt.minute / 60,
}
WAVES = {"sin": np.sin, "cos": np.cos}


def raw_values(rule: Rule, values: pd.Series) -> np.ndarray:
    """Return the feature before it is shifted, scaled and filled."""
    if rule.levels is not None:
        labels = values.astype("category").cat
        numbers = labels.categories.astype(str).map(rule.levels).to_numpy(np.float64)
        return np.append(numbers, np.nan)[labels.codes.to_numpy()]  # code -1 is missing
    if rule.part in CALENDAR:
        return CALENDAR[rule.part](values).to_numpy(np.float64)
    numbers = as_numbers(values)
    if rule.part in WAVES:
        # Rounding makes equal heights of the wave equal numbers.
        return WAVES[rule.part](2 * np.pi * numbers / rule.period).round(9)
    return numbers


def standardised(rule: Rule, raw: np.ndarray) -> np.ndarray:
    """Return `raw` shifted, scaled and filled, as float32."""
    values = raw - rule.origin
    if rule.fill is not None:
        values[np.isnan(values)] = rule.fill - rule.origin
    limit = LARGEST_VALUE * rule.scale
    values.clip(-limit, limit, out=values)
    values /= rule.scale
    return values.astype(np.float32)


def fit_range(rule: Rule, train: np.ndarray) -> Rule:
    """Centre a feature on a middle value and bring its spread near 1, so that float32 holds it.

    The origin is one of the values and the scale a power of two, so whole numbers stay exact. If
    training had no missing value, no library has learned a side for one and each would guess
    differently; the median lies on the larger side of a split.
    """
    known = train[~np.isnan(train)]
    median = _middle(_sample(known))
    distinct = np.unique(np.append(_sample(known[known != median]), median))
    centre = _middle(distinct)
    spread = _middle(np.abs(distinct[distinct != centre] - centre)) if len(distinct) > 1 else 1.0
    # Centring on the median keeps a sparse column sparse, but it may be a far-off placeholder.
    origin = median if abs(median - centre) <= FAR_SPREADS * spread else centre
    fill = median if rule.fill is None and len(known) == len(train) else rule.fill
    return replace(rule, origin=origin, scale=2.0 ** int(np.frexp(spread)[1] - 1), fill=fill)


def _sample(values: np.ndarray) -> np.ndarray:
    return values[:: len(values) // SAMPLE_ROWS + 1]


def _middle(values: np.ndarray) -> float:
    position = (len(values) - 1) // 2
    return float(np.partition(values, position)[position])


def date_rules(train: pd.Series) -> list[Rule]:
    """Return the date itself and each calendar field that varies in training."""
    name = str(train.name)
    varying = [part for part, field in CALENDAR.items() if field(train).nunique() > 1]
    return [
        Rule(name, name, "datetime"),
        *(Rule(f"{name} ({part})", name, "datetime", part) for part in varying),
    ]


def cyclic_rules(train: pd.Series) -> list[Rule]:
    """Return a sine and a cosine whose period is the column's range plus one step."""
    name, seen = str(train.name), np.unique(train.dropna())
    period = float(np.ptp(seen) + np.diff(seen).min()) if len(seen) > 1 else 1.0
    return [Rule(f"{name} ({wave})", name, "numeric", wave, period) for wave in WAVES]


def encode(table: Table, rules: Sequence[Rule]) -> np.ndarray:
    """Return the features of new rows, for a model fitted on the fold that made `rules`."""
    needed = list(dict.fromkeys(rule.column for rule in rules))
    if absent := [name for name in needed if name not in table.frame]:
        raise InputError(
            f"{table.name} lacks {', '.join(map(repr, absent))}. "
            "Give the columns the names that they had in training."
        )
    frame = normalise(table.frame[needed])[0]
    X = np.empty((len(frame), len(rules)), dtype=np.float32)
    for index, rule in enumerate(rules):
        values = frame[rule.column]
        if values.isna().all():  # an empty column has no kind to check
            X[:, index] = standardised(rule, np.full(len(values), np.nan))
            continue
        if kind_of(values) != rule.kind:
            raise InputError(
                f"{rule.column!r} was {rule.kind} in training and is {kind_of(values)} in "
                f"{table.name}. Give it the same kind of values."
            )
        X[:, index] = standardised(rule, raw_values(rule, values))
    return X
