"""Typing: each column becomes numbers, dates or categories."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.reading import codes
from harness.data.reading.dates import DATE, TIME_OF_DAY, Spellings, hours_of_day
from harness.data.reading.habits import Habits
from harness.data.reading.names import find_name
from harness.data.reading.numbers import ANY_NUMBER, parse_numbers, shared_unit
from harness.data.reading.options import ReadOptions
from harness.data.reading.remarks import SHOWN, Remarks, listed, quoted
from harness.data.reading.text import (
    Text,
    cell_text,
    distinct,
    floats,
    mask,
    matches,
    sample,
    without_missing,
)

Typed = np.ndarray | pd.Categorical

# Levels in a column of text, but only gaps among numbers or dates.
PLACEHOLDER = "(?i:none|nil|na|missing|unknown|[-.\u2013\u2014]+)"
STRAY_SHARE = 0.1
FEW_WORDS = 5
FEW_NUMBERS = 12
EXACT_INTEGERS = 2**53


class Typist:
    """Types the columns of one table. `rows` holds the number that the user knows each row by."""

    def __init__(
        self,
        columns: Mapping[str, Text | Typed],
        rows: np.ndarray,
        options: ReadOptions,
        remarks: Remarks,
        sep: str | None = None,
    ) -> None:
        self.columns, self.rows, self.options, self.remarks = columns, rows, options, remarks
        self.categorical = {find_name(list(columns), name) for name in options.categorical}
        self.numeric = {find_name(list(columns), name) for name in options.numeric}
        texts = [
            column
            for name, column in columns.items()
            if isinstance(column, Text) and name not in self.categorical
        ]
        self.habits = Habits(texts, rows, options, sep)

    def frame(self) -> pd.DataFrame:
        typed = {name: self._type(name, column) for name, column in self.columns.items()}
        return pd.DataFrame(typed, copy=False)

    def _type(self, name: str, column: Text | Typed) -> Typed:
        if isinstance(column, pd.Categorical) and name not in self.numeric:
            return column.remove_categories(column.categories.intersection(self.options.na))
        if not isinstance(column, Text):
            if name not in self.categorical and not isinstance(column, pd.Categorical):
                return column if column.dtype.kind == "M" else self._checked(name, column)
            column = pa.array(map(cell_text, column), pa.string())
        text = without_missing(column, self.options.na)
        if name in self.categorical:
            return _categories(text)
        typed = self._plain_numbers(name, text)
        if typed is None:
            typed = self._from_spellings(name, text)
        if typed is None:
            return _categories(text)
        return typed if typed.dtype.kind == "M" else self._checked(name, typed)

    def _plain_numbers(self, name: str, text: Text) -> np.ndarray | None:
        """The fast path: one cast, for a column that holds only numbers as programs write them."""
        try:
            floats(text[:100])  # A cast that fails still visits every value.
            numbers = floats(text)
        except pa.ArrowInvalid:
            return None
        largest = np.fmax.reduce(np.abs(numbers))
        if largest >= EXACT_INTEGERS and not text.null_count:
            with suppress(pa.ArrowInvalid):  # Long keys stay apart only as integers.
                return pc.cast(text, pa.int64()).to_numpy()
        # Points can group thousands only where they leave every value under 1000.
        may_group = largest < 1000 or self.options.decimal == ","
        if may_group and pc.any(pc.match_substring(text, ".")).as_py():
            return numbers if self.habits.decimal(name, text) == "." else None
        return numbers

    def _from_spellings(self, name: str, text: Text) -> np.ndarray | None:
        """Return numbers, dates or hours if the column holds those, bar a few stray words."""
        some = sample(text)
        if unit := shared_unit(some):
            self.remarks.notes.append(f"{quoted(name)} is in units of {quoted(unit.strip())}.")
            text = pc.replace_substring_regex(text, re.escape(unit) + "$", "")
            some = sample(text)
        numbers, dates, times = (matches(some, kind) for kind in (ANY_NUMBER, DATE, TIME_OF_DAY))
        dates = dates & ~numbers
        if name in self.numeric or numbers.sum() > max(dates.sum(), times.sum()):
            if name not in self.numeric and not _mostly(text, matches(text, ANY_NUMBER)):
                return self._mixed(name, numbers.mean())
            parsed = parse_numbers(text, self.habits.decimal(name, text))
            self._check_signs(name, some)
            return self._settled(name, text, parsed, "numbers")
        if not (dates.any() or times.any()):
            return None
        values, index = distinct(text)
        if dates.any():
            spellings = Spellings(values)
            legible = ~np.isnat([spellings.read(order) for order in ("dmy", "mdy", "ymd")])
            if _mostly(text, legible.any(axis=0)[index]):
                order = self.habits.date_order(name, spellings, values, index)
                moments = np.append(spellings.read(order), np.datetime64("NaT"))[index]
                if not times.all() or not np.isnat(moments[index >= 0]).any():
                    return self._settled(name, text, moments, "dates")
        hours = np.append(hours_of_day(values), np.nan)[index]
        if not _mostly(text, ~np.isnan(hours)):
            return None
        self.remarks.notes.append(f"{quoted(name)} holds times, read as hours: 18:30 is 18.5.")
        return self._settled(name, text, hours, "times")

    def _mixed(self, name: str, share_of_numbers: float) -> np.ndarray | None:
        if share_of_numbers >= 0.5:
            self.remarks.find(
                "mixed_types",
                name,
                f"{quoted(name)} mixes numbers with other text, and is read as categories. "
                "With --numeric it is read as numbers, and the text counts as missing.",
            )
        return None

    def _check_signs(self, name: str, some: Text) -> None:
        signs = {
            sign
            for sign in set("".join(some.filter(matches(some, ANY_NUMBER)).to_pylist()))
            if sign == "%" or unicodedata.category(sign) == "Sc"
        }
        if "%" in signs and matches(some, r"[^%]*[1-9][^%]*").any():
            signs.add("no sign")
        if len(signs) > 1:
            self.remarks.find(
                "mixed_units",
                name,
                f"{quoted(name)} mixes units ({', '.join(sorted(signs))}). Percentages are divided "
                "by 100, and nothing else is converted.",
            )

    def _settled(self, name: str, text: Text, parsed: np.ndarray, kind: str) -> np.ndarray:
        """Name the values that `parsed` lacks, with their rows."""
        strays = np.flatnonzero(pd.isna(parsed) & mask(text.is_valid()))
        if len(strays):
            words = [f"{quoted(text[i].as_py())} (row {self.rows[i]})" for i in strays[:SHOWN]]
            self.remarks.find(
                "stray_text",
                name,
                f"{quoted(name)} holds {kind}, except for {listed(words, len(strays))}, read as "
                "missing. Correct them, declare them with --na, or keep them with --categorical.",
            )
        return parsed

    @cached_property
    def _missing_numbers(self) -> np.ndarray:
        """--na -200 also means -200.0."""
        return parse_numbers(pa.array(self.options.na, pa.string()), ".")

    def _checked(self, name: str, numbers: np.ndarray) -> np.ndarray:
        """Apply --na, and look for numbers that are codes."""
        if self.options.na and (declared := np.isin(numbers, self._missing_numbers)).any():
            numbers = np.where(declared, np.nan, numbers)
        if name not in self.numeric and (dates := codes.as_dates(name, numbers)) is not None:
            self.remarks.notes.append(f"The numbers in {quoted(name)} are read as dates.")
            return dates
        for value in codes.sentinels(numbers):
            self.remarks.find(
                "sentinel",
                name,
                f"{quoted(name)} is {value:.15g} in {(numbers == value).sum():,} of "
                f"{len(numbers):,} rows, far from its other values. If that means missing, pass "
                f"--na={value:.15g}.",
            )
        return numbers


def _mostly(text: Text, legible: np.ndarray) -> bool:
    """Say whether the values that are not `legible` are strays, rather than levels."""
    present = mask(text.is_valid())
    words = text.filter(present & ~legible)
    words = words.filter(~matches(words, PLACEHOLDER))
    n_legible = int((present & legible).sum())
    if not len(words):
        return n_legible > 0
    few = len(words) <= max(3, STRAY_SHARE * (n_legible + len(words))) and n_legible > len(words)
    if len(pc.unique(text.filter(present & legible))) > FEW_NUMBERS:
        return few or len(pc.unique(words)) <= FEW_WORDS
    # 1, 2, 3 and "4+" are the levels of a scale.
    return few and (len(words) <= 3 or not matches(words, r".*\d.*").all())


def _categories(text: Text) -> pd.Categorical:
    """Make sorted levels, merging those that differ only in Unicode form or kind of space."""
    values, index = distinct(text)
    if matches(values, "(?i)true|false").all():
        values = pc.utf8_capitalize(values)
    elif not pc.all(pc.string_is_ascii(values)).as_py():
        spelled = (unicodedata.normalize("NFC", value) for value in values.to_pylist())
        values = pa.array([value.replace("\u00a0", " ") for value in spelled])
    levels = pc.unique(values).sort()
    level_of_value = np.append(pc.index_in(values, levels).to_numpy(), -1)
    return pd.Categorical.from_codes(level_of_value[index], pd.Index(levels.to_pandas()))
