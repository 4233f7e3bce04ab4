"""Lag and rolling features that cannot see the future, and a check for features that do."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from harness.data.table import Finding
from harness.errors import InputError

Span = str | float | timedelta


def lag_features(
    frame: pd.DataFrame,
    time: str,
    value: str,
    lags: Sequence[Span] = (),
    windows: Sequence[Span] = (),
    *,
    as_of: Any = None,
    by: str | None = None,
) -> pd.DataFrame:
    """Return lags and rolling means of `value` for each row, from what was known at its as-of time.

    `as_of` is a column name or one moment for all rows. A row sees only values dated strictly
    before both that moment and its own `time`. Lag `d` is the last value seen that is dated at
    least `d` before the row. Window `w` is the mean over the span `w` that ends at the as-of time.
    Spans are such as "7D" for dates, and numbers for a numeric `time`. `by` separates series.
    """
    moments = _moments(frame, time)
    known_until = moments
    if as_of is not None:
        is_column = isinstance(as_of, str) and as_of in frame
        limit = _moments(frame, as_of) if is_column else _as_moment(as_of, frame[time])
        known_until = np.minimum(moments, limit)
    if not pd.api.types.is_numeric_dtype(_column(frame, value)):
        raise InputError(f"{value!r} is not numeric. Lags and means need a numeric column.")
    values = frame[value].to_numpy(np.float64, na_value=np.nan)
    lag_spans = {f"{value}_lag_{lag}": _as_span(lag, moments) for lag in lags}
    window_spans = {f"{value}_mean_{window}": _as_span(window, moments) for window in windows}

    features = {name: np.full(len(frame), np.nan) for name in lag_spans | window_spans}
    series = np.zeros(len(frame)) if by is None else _column(frame, by).to_numpy()
    for rows in frame.groupby(series, dropna=False).indices.values():
        past = rows[np.isfinite(values[rows])]
        past = past[np.argsort(moments[past], kind="stable")]
        dated, seen = moments[past], np.searchsorted(moments[past], known_until[rows])
        latest, totals = np.append(np.nan, values[past]), np.append(0, np.cumsum(values[past]))
        for name, lag in lag_spans.items():
            old_enough = np.searchsorted(dated, moments[rows] - lag, side="right")
            features[name][rows] = latest[np.minimum(old_enough, seen)]
        for name, window in window_spans.items():
            first = np.searchsorted(dated, known_until[rows] - window)
            count = np.where(seen > first, seen - first, np.nan)
            features[name][rows] = (totals[seen] - totals[first]) / count
    return pd.DataFrame(features, index=frame.index)


def check_look_ahead(
    make_features: Callable[[pd.DataFrame], pd.DataFrame | pd.Series],
    frame: pd.DataFrame,
    time: str,
    target: str | None = None,
    cuts: int = 8,
) -> list[Finding]:
    """Return a finding for each feature that changes when the future is cut off.

    `make_features` must keep the index of the rows that it is given. With `target`, its values at
    the cut are changed as well, which catches a window that includes the row's own target.
    """
    frame = frame if frame.index.is_unique else frame.reset_index(drop=True)
    moments = _moments(frame, time)
    distinct = np.unique(moments)
    if len(distinct) < 2 or cuts < 1:
        raise InputError(f"The check needs at least one cut, and two distinct values of {time!r}.")
    outcomes = [] if target is None else _column(frame, target).dropna().sort_values().array

    def features_of(rows: pd.DataFrame) -> pd.DataFrame:
        features = pd.DataFrame(make_features(rows.copy()))
        if not (features.index.is_unique and features.index.isin(rows.index).all()):
            raise InputError("The feature function changed the rows' index. It must keep it.")
        return features.drop(columns=[target] if target in features else []).reindex(rows.index)

    full = features_of(frame)
    findings: dict[str, Finding] = {}
    for position in np.unique(np.linspace(0, len(distinct) - 1, cuts + 2)[1:-1].astype(int)):
        known = moments <= distinct[position]
        past, at_cut = frame[known].copy(), moments[known] == distinct[position]
        if len(outcomes):
            # Another real value, not a gap: the function may well drop rows that have no target.
            low, high = outcomes[0], outcomes[-1]
            past.loc[at_cut, target] = np.where(past[target][at_cut].isin([high]), low, high)
        recomputed = features_of(past)
        for name in full.columns.intersection(recomputed.columns):
            if name not in findings and _differ(full[name][known], recomputed[name]):
                message = (
                    f"{name!r} changes when what was unknown at {past[time][at_cut].iloc[0]} is "
                    "cut off, so it looks ahead. Compute it from earlier rows only."
                )
                findings[name] = Finding("look_ahead", str(name), message)
    return list(findings.values())


def _differ(before: pd.Series, after: pd.Series) -> bool:
    known = before.notna()
    if not known.equals(after.notna()):
        return True
    before, after = before[known], after[known]
    if before.dtype.kind == "f" and after.dtype.kind == "f":
        return not np.allclose(before, after, rtol=1e-9, atol=0)
    return bool((before.astype(object) != after.astype(object)).any())


def _column(frame: pd.DataFrame, name: str) -> pd.Series:
    if name not in frame:
        raise InputError(f"There is no column {name!r}. Choose from {list(frame.columns[:20])}.")
    return frame[name]


def _moments(frame: pd.DataFrame, name: str) -> np.ndarray:
    values = _column(frame, name)
    if values.dtype.kind not in "Miuf" or values.isna().any():
        raise InputError(
            f"{name!r} must hold a date or a number in every row. "
            "Parse it with pandas.to_datetime, and drop the rows that have none."
        )
    return values.to_numpy("datetime64[us]" if values.dtype.kind == "M" else np.float64)


def _as_moment(moment: Any, times: pd.Series) -> Any:
    try:
        if times.dtype.kind != "M":
            return float(moment)
        stamp = pd.Timestamp(moment)
        return (stamp if stamp.tz else stamp.tz_localize(times.dt.tz)).to_datetime64()
    except (TypeError, ValueError) as error:
        raise InputError(f"as_of {moment!r} is neither a column nor a moment. Give one.") from error


def _as_span(span: Any, moments: np.ndarray) -> Any:
    dated = moments.dtype.kind == "M"
    advice = f"A lag or window must be positive, such as {'7D' if dated else 7!r}, not {span!r}."
    if dated and isinstance(span, int | float | np.number):
        raise InputError(advice)
    try:
        length = pd.Timedelta(span).to_timedelta64() if dated else float(span)
    except (TypeError, ValueError) as error:
        raise InputError(advice) from error
    if not length > length * 0:
        raise InputError(advice)
    return length
