"""Typing: each column becomes numbers, dates or categories."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.reading import codes
from harness.data.reading.dates import (
    DATE,
    DOUBTFUL_DATE,
    NOT_A_TIME,
    TIME_OF_DAY,
    Spellings,
    hours_of_day,
    iso_moments,
    respelled,
)
from harness.data.reading.habits import Habits
from harness.data.reading.levels import categories, merge_spellings
from harness.data.reading.names import find_name
from harness.data.reading.numbers import ANY_NUMBER, parse_numbers, units
from harness.data.reading.options import ReadOptions
from harness.data.reading.remarks import SHOWN, Remarks, listed, quoted
from harness.data.reading.text import (
    MISSING,
    PLACEHOLDER,
    Text,
    cell_text,
    distinct,
    floats,
    mask,
    matches,
    sample,
    without_missing,
)

Typed: TypeAlias = np.ndarray | pd.Categorical

THOUSANDS_OR_WHOLE = r"[-+]?(?:\d+|[1-9]\d{0,2}\.\d{3})"
CODE = r"\d{1,7}"  # Eight digits may be a date.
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
            gaps = column.categories.intersection([*MISSING, *self.options.na])
            return column.remove_categories(gaps)
        if not isinstance(column, Text):
            if name not in self.categorical and not isinstance(column, pd.Categorical):
                return column if column.dtype.kind == "M" else self._checked(name, column)
            column = pa.array(map(cell_text, column), pa.string())
        text = without_missing(column, self.options.na)
        if name in self.categorical:
            return categories(text)
        if name not in self.numeric and self._holds_codes(column):
            self.remarks.notes.append(
                f"{quoted(name)} is stored as text, so it is read as categories. See --numeric."
            )
            return categories(text)
        typed = self._plain_numbers(name, text)
        if typed is None:
            typed = self._from_spellings(name, text)
        if typed is None:
            return merge_spellings(name, categories(text), self.remarks)
        return typed if typed.dtype.kind == "M" else self._checked(name, typed)

    def _holds_codes(self, column: Text) -> bool:
        """Digits stored as text beside typed numbers were made text on purpose."""
        if not self._has_typed_numbers or column.null_count == len(column):
            return False
        return bool(matches(column.drop_null(), CODE).all())

    @cached_property
    def _has_typed_numbers(self) -> bool:
        columns = self.columns.values()
        return any(isinstance(one, np.ndarray) and one.dtype.kind != "M" for one in columns)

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
        could_be_thousands = matches(text[:100].drop_null(), THOUSANDS_OR_WHOLE).all()
        if could_be_thousands and largest < 1000 and pc.any(pc.match_substring(text, ".")).as_py():
            return numbers if self.habits.decimal(name, text) == "." else None
        return numbers

    def _from_spellings(self, name: str, text: Text) -> np.ndarray | None:
        """Return numbers, dates or hours if the column holds those, bar a few stray words."""
        some = sample(text)
        text, some = respelled(text, some), respelled(some, some)
        found = units(some)
        if len(found) == 1 and len(pc.unique(some)) > 2:
            self.remarks.notes.append(f"{quoted(name)} is in units of {quoted(found[0].strip())}.")
            text = pc.replace_substring_regex(text, re.escape(found[0]) + "$", "")
            some = sample(text)
        numbers, dates, times = (matches(some, kind) for kind in (ANY_NUMBER, DATE, TIME_OF_DAY))
        dates = dates & ~numbers
        if name in self.numeric or numbers.sum() > max(dates.sum(), times.sum()):
            return self._numbers(name, text, some, numbers)
        if dates.any() and (moments := self._dates(name, text, some)) is not None:
            return self._settled(name, text, moments, "dates")
        if times.any():
            return self._hours(name, text)
        if 1 < len(found) <= FEW_WORDS and len(pc.unique(some)) > 4 * FEW_NUMBERS:
            self._check_units(name, found)
        return None

    def _numbers(self, name: str, text: Text, some: Text, legible: np.ndarray) -> np.ndarray | None:
        if name in self.numeric or legible.all() or _mostly(text, matches(text, ANY_NUMBER)):
            self._check_signs(name, some.filter(legible))
            parsed = parse_numbers(text, self.habits.decimal(name, text))
            return self._settled(name, text, parsed, "numbers")
        if legible.mean() >= 0.5:
            self.remarks.find(
                "mixed_types",
                name,
                f"{quoted(name)} mixes numbers with other text, and is read as categories. "
                "With --numeric it is read as numbers, and the text counts as missing.",
            )
        return None

    def _dates(self, name: str, text: Text, some: Text) -> np.ndarray | None:
        if (moments := iso_moments(text)) is not None:
            return moments
        values, index = distinct(text)
        spellings = Spellings(values)
        legible = spellings.legible()
        strict = matches(some, DOUBTFUL_DATE).all()
        if not (legible.all() if strict else _mostly(text, legible[index])):
            return None
        order = self.habits.date_order(name, spellings, values, index)
        return np.append(spellings.read(order), NOT_A_TIME)[index]

    def _hours(self, name: str, text: Text) -> np.ndarray | None:
        values, index = distinct(text)
        hours = np.append(hours_of_day(values), np.nan)[index]
        if not _mostly(text, ~np.isnan(hours)):
            return None
        self.remarks.notes.append(f"{quoted(name)} holds times, read as hours: 18:30 is 18.5.")
        return self._settled(name, text, hours, "times")

    def _check_units(self, name: str, found: list[str]) -> None:
        if all(len(unit.strip()) <= 3 for unit in found):
            shown = listed([quoted(unit.strip()) for unit in found])
            self.remarks.find(
                "mixed_units",
                name,
                f"{quoted(name)} holds numbers in several units ({shown}), and is read as "
                "categories. Convert them to one unit.",
            )

    def _check_signs(self, name: str, numbers: Text) -> None:
        characters = set("".join(numbers.to_pylist()))
        signs = {one for one in characters if one == "%" or unicodedata.category(one) == "Sc"}
        if "%" in signs and matches(numbers, r"[^%]*[1-9][^%]*").any():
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
        if name not in self.numeric and codes.could_be_serials(numbers):
            self.remarks.find(
                "date_serials",
                name,
                f"{quoted(name)} is read as numbers, but may hold spreadsheet dates. If so, put "
                "the word 'date' in its name. If not, --numeric says so.",
            )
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
