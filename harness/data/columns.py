"""One form for each kind of column, whichever file format it came from."""

from typing import Literal

import numpy as np
import pandas as pd

from harness.data.table import Finding

Kind = Literal["numeric", "categorical", "datetime"]

LARGEST_EXACT_INTEGER = 2**53


def kind_of(values: pd.Series) -> Kind:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return "categorical"
    return "datetime" if values.dtype.kind == "M" else "numeric"


def normalise(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[Finding]]:
    """Return finite numbers, microsecond dates and categories with sorted text levels."""
    columns, findings = {}, []
    for name, values in frame.items():
        kind = kind_of(values)
        if kind == "categorical":
            columns[name] = sorted_levels(values)
        elif kind == "datetime":
            columns[name] = values.dt.as_unit("us")
        elif values.dtype.kind in "iu" and values.max() > LARGEST_EXACT_INTEGER:
            columns[name] = values  # as floats, distinct keys would merge
        else:
            numbers = values.astype(np.float64)
            if count := int(np.isinf(numbers).sum()):
                numbers = numbers.mask(np.isinf(numbers))
                message = f"{name!r} is infinite in {count:,} of its rows. These count as missing."
                findings.append(Finding("infinite", str(name), message))
            columns[name] = numbers
    return pd.DataFrame(columns, index=frame.index, copy=False), findings


def sorted_levels(values: pd.Series) -> pd.Series:
    """Forget unused levels and any declared order, which a CSV of the same table would not have."""
    levels = values.cat.categories.astype(str)
    used = np.bincount(values.cat.codes.to_numpy(np.intp) + 1, minlength=len(levels) + 1)[1:] > 0
    renamed = values.cat.rename_categories(levels)
    return renamed.cat.set_categories(levels[used].sort_values(), ordered=False)


def as_numbers(values: pd.Series) -> np.ndarray:
    """Return numbers, seconds since 1970 or level codes as float64, with NaN for missing."""
    kind = kind_of(values)
    if kind == "categorical":
        codes = values.cat.codes.to_numpy()
        return np.where(codes < 0, np.nan, codes)
    if kind == "datetime":
        return (values.to_numpy() - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return values.to_numpy(np.float64)
