"""Frames and arrays -> columns. Typed ones keep their type; text is typed as in a file."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from harness.data.reading.columns import EXACT_INTEGERS, Typed
from harness.data.reading.layout import given_names
from harness.data.reading.names import unique_names
from harness.data.reading.text import Text, cell_text
from harness.errors import InputError
from harness.limits import require_memory, require_shape


def frame_columns(
    frame: pd.DataFrame, name: str, names: tuple[str, ...]
) -> dict[str, Text | Typed]:
    if frame.empty:
        raise InputError(f"{name} has no rows or no columns. Pass a table with data in it.")
    require_shape(len(frame), frame.shape[1], name)
    require_memory(8 * frame.size, f"Reading {name}")
    # An index of dates, or one with a name, is data. Row labels are not.
    if isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex) and frame.index.name is None:
        frame = frame.rename_axis("index")
    if levels := [one for one in frame.index.names if one is not None and one not in frame]:
        frame = frame.reset_index(levels)
    own = [" ".join(map(str, one)) if isinstance(one, tuple) else str(one) for one in frame]
    labels = given_names(names, len(own)) if names else unique_names(own)
    return {
        label: _column(label, series)
        for label, (_, series) in zip(labels, frame.items(), strict=True)
    }


def _column(name: str, series: pd.Series) -> Text | Typed:
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        labels = [cell_text(level) for level in dtype.categories]
        if len(set(labels)) == len(labels) and dtype.categories.dtype.kind != "M":
            return series.array.rename_categories(labels).remove_unused_categories()
    elif isinstance(dtype, pd.PeriodDtype):
        return _column(name, series.dt.to_timestamp())
    elif dtype.kind == "M":
        moments = pd.DatetimeIndex(pd.to_datetime(series, utc=True)).tz_convert(None)
        return moments.to_numpy().astype("datetime64[us]")
    elif dtype.kind == "m":
        return _column(name, series.dt.total_seconds())
    elif dtype.kind == "c":
        raise InputError(f"{name!r} holds complex numbers. Split it into two real columns.")
    elif dtype.kind in "iuf":
        numbers = series.to_numpy(np.float64, copy=True, na_value=np.nan)
        is_long_key = dtype.kind != "f" and np.abs(numbers).max() >= EXACT_INTEGERS
        return series.to_numpy(f"{dtype.kind}8", copy=True) if is_long_key else numbers
    elif types.infer_dtype(series) in ("integer", "floating", "mixed-integer-float", "decimal"):
        return series.astype(object).where(series.notna(), np.nan).to_numpy(np.float64)
    elif dtype.kind == "b" or types.infer_dtype(series) == "string":
        return pa.chunked_array([pa.array(series, from_pandas=True)]).cast(pa.string())
    cells = [
        None if gap else cell_text(cell) for cell, gap in zip(series, series.isna(), strict=True)
    ]
    return pa.array(cells, pa.string())
