"""Text -> categories."""

import unicodedata
from collections import defaultdict

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.reading.names import folded
from harness.data.reading.remarks import Remarks, listed, quoted
from harness.data.reading.text import Text, distinct, matches

# Past this many levels a column holds keys, in which letter case counts.
MERGED_LEVELS = 1000


def categories(text: Text) -> pd.Categorical:
    """Make sorted levels, joining those that look alike: Unicode forms and kinds of space."""
    values, index = distinct(text)
    if matches(values, "(?i)true|false").all():
        values = pc.utf8_capitalize(values)
    elif not pc.all(pc.string_is_ascii(values)).as_py():
        spelled = (unicodedata.normalize("NFC", value) for value in values.to_pylist())
        values = pa.array([value.replace("\u00a0", " ") for value in spelled])
    levels = pc.unique(values).sort()
    level_of_value = np.append(pc.index_in(values, levels).to_numpy(), -1)
    return pd.Categorical.from_codes(level_of_value[index], pd.Index(levels.to_pandas()))


def merge_spellings(name: str, column: pd.Categorical, remarks: Remarks) -> pd.Categorical:
    """Read Yes, YES and "yes." as the commonest of them. Codes such as Aa and AA stay apart."""
    levels = column.categories
    if len(levels) > MERGED_LEVELS:
        return column
    groups = defaultdict(list)
    for code, level in enumerate(levels):
        key = folded(level).removesuffix(".")
        groups[key if len(key) > 2 or key == "no" else level].append(code)
    if len(groups) == len(levels):
        return column
    counts = np.bincount(column.codes + 1, minlength=len(levels) + 1)[1:]
    merged = np.append(np.arange(len(levels)), -1)
    for group in groups.values():
        merged[group] = max(group, key=counts.__getitem__)
    changes = [
        f"{quoted(levels[old])} as {quoted(levels[new])}"
        for old, new in enumerate(merged[:-1])
        if old != new
    ]
    remarks.find(
        "merged_levels",
        name,
        f"In {quoted(name)}, read {listed(changes)}. --categorical keeps them apart.",
    )
    return pd.Categorical.from_codes(merged[column.codes], levels).remove_unused_categories()
