"""Columns that name a row, an entity or a moment instead of describing it."""

import re

import numpy as np
import pandas as pd

from harness.data.columns import kind_of
from harness.data.table import Finding

MIN_VALUES = 20
MIN_SORTED_VALUES = 100
MOSTLY_DISTINCT = 0.95
FREE_TEXT_WORDS = 4
LEVELS_READ = 1000
KEY_WORDS = {"id", "uuid", "guid", "key"}
COUNTER_WORDS = {"index", "idx", "row", "no", "nr", "number", "serial", "unnamed"}
UNIX_SECONDS = (946_684_800, 2_208_988_800)  # the years 2000 to 2040


def find_row_label(values: pd.Series) -> Finding | None:
    """Return a finding if `values`, taken from distinct rows, is an identifier or free text."""
    name, kind = str(values.name), kind_of(values)
    if kind == "datetime" or (present := int(values.count())) < MIN_VALUES:
        return None
    if kind == "categorical":
        levels = values.cat.categories
        step = len(levels) // LEVELS_READ + 1
        words = np.mean([len(level.split()) for level in levels[::step]])
        if len(levels) > present / 2 and words >= FREE_TEXT_WORDS:
            return Finding("free_text", name, f"{name!r} is free text and is left out.")
        if len(levels) < MOSTLY_DISTINCT * present:
            return None
    elif not _numbers_the_rows(values):
        return None
    message = f"{name!r} identifies rows and is left out. Use --keep if it is a real feature."
    return Finding("identifier", name, message)


def find_entity_key(values: pd.Series) -> Finding | None:
    """Return a finding if `values` is named like the key of something that has several rows."""
    if not _last_word(values) & KEY_WORDS or (count := values.nunique()) < MIN_VALUES:
        return None
    if count == values.count():
        return None
    message = (
        f"{values.name!r} looks like a key with {count:,} values, some on several rows. "
        "To score on unseen ones, name it with --group."
    )
    return Finding("group", str(values.name), message)


def is_timestamp(values: pd.Series) -> bool:
    """Tell whether `values` holds dates, Unix times or numbers such as 20240131."""
    kind = kind_of(values)
    if kind != "numeric" or _last_word(values) & (KEY_WORDS | COUNTER_WORDS):
        return kind == "datetime"
    low, high = values.min(), values.max()
    if any(
        UNIX_SECONDS[0] <= low / unit and high / unit < UNIX_SECONDS[1] for unit in (1, 1e3, 1e6)
    ):
        return True
    if not 1900_01_01 <= low <= high <= 2100_01_01:
        return False
    days = values.dropna()
    return bool(((days % 100).isin(range(1, 32)) & (days // 100 % 100).isin(range(1, 13))).all())


def _numbers_the_rows(values: pd.Series) -> bool:
    head = values.iloc[:LEVELS_READ].dropna()
    if (head % 1 != 0).any() or head.nunique() < MOSTLY_DISTINCT * len(head):
        return False
    numbers = values.dropna()
    if (numbers % 1 != 0).any() or is_timestamp(numbers):
        return False
    if _last_word(values) & KEY_WORDS:
        return bool(numbers.nunique() >= MOSTLY_DISTINCT * len(numbers))
    dense = numbers.max() - numbers.min() < 2 * len(numbers)
    in_order = len(numbers) >= MIN_SORTED_VALUES and numbers.is_monotonic_increasing
    named = bool(_last_word(values) & COUNTER_WORDS)
    return bool((dense or in_order or named) and numbers.is_unique)


def _last_word(values: pd.Series) -> set[str]:
    """Return the last word of a name such as "order_id" or "OrderID", if it has one."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", str(values.name))
    return {word.lower() for word in words[-1:]}
