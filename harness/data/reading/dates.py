"""Dates and times of day in their usual spellings."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.reading.text import Text, floats, mask, matches, trimmed

MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
MONTHS = {
    name[:length]: number
    for number, name in enumerate(MONTH_NAMES, 1)
    for length in (3, 4, len(name))
}
FIELD = rf"\d{{1,4}}|{'|'.join(MONTHS)}"
ORDINAL = "(?:st|nd|rd|th)?"
CLOCK = (
    r"(?P<hour>\d{1,2})[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d(?:\.\d+)?))?"
    r"\pZ?(?P<half>[ap]m)?"
)
ZONE = r" ?(?:z|utc|[a-z]{2,3}t)?(?:(?P<sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
DATE = (
    r"(?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\pZ)?"
    rf"(?P<a>{FIELD}){ORDINAL}(?P<mark>[-/.,\pZ年]+)(?P<b>{FIELD}){ORDINAL}"
    rf"(?:[-/.,\pZ月]+(?P<c>\d{{1,4}}))?[.月日]?(?:[t,\pZ]+{CLOCK}{ZONE})?"
)
# 18.30 is a number, so points need the seconds too.
TIME_OF_DAY = r"(?i)\d{1,2}(?::\d\d(?::[\d.]+)?|\.\d\d\.\d\d)\pZ?(?:[ap]m)?"
# 2011-12 is a month only if no value, such as 2012-13, shows the column to hold seasons.
DOUBTFUL_DATE = rf"\d{{4}}[-/]\d\d|{TIME_OF_DAY}"
RESPELLINGS = {
    r"(\d{4})(\d\d)(\d\d)[t ](\d\d):?(\d\d):?(\d\d.*)": r"\1-\2-\3 \4:\5:\6",  # 20240131T120000
    r"(\d\d)([a-z]{3})(\d{4}):?(.*)": r"\1 \2 \3 \4",  # 31JAN2024:12:00
    r"([a-z]{3} [a-z]{3} +\d\d?) (\d\d:.*) (\d{4})": r"\1 \3 \2",  # Wed Jan 31 12:00 2024
}
NOT_A_TIME = np.datetime64("NaT", "us")


def from_parts(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Build dates, with NaT for each that is not in the calendar."""
    valid = (year >= 1000) & (month >= 1) & (month <= 12) & (day >= 1)
    first = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("M8[M]")
    dates = first.astype("M8[D]") + np.where(valid, day - 1, 0).astype(np.int64).astype("m8[D]")
    return np.where(valid & (dates.astype("M8[M]") == first), dates.astype("M8[us]"), NOT_A_TIME)


def respelled(text: Text, sample: Text) -> Text:
    """Rewrite the spellings that `DATE` does not cover, if `sample` shows that one is in use."""
    for pattern, rewrite in RESPELLINGS.items():
        if matches(sample, f"(?i){pattern}").sum() > len(sample) / 2:
            return trimmed(pc.replace_substring_regex(text, f"(?i)^{pattern}$", rewrite))
    return text


def iso_moments(text: Text) -> np.ndarray | None:
    """The fast path: one cast, for a column that holds only dates like 2024-01-31 12:00."""
    try:
        pc.cast(text[:100], pa.timestamp("us"))  # A cast that fails still visits every value.
        return np.array(pc.cast(text, pa.timestamp("us")))
    except pa.ArrowInvalid:
        return None


def hours_of_day(text: pa.Array) -> np.ndarray:
    """Return 18:30 as 18.5, and NaN for what is not a time."""
    parts = _parts(pc.if_else(matches(text, TIME_OF_DAY), text, None), CLOCK)
    return np.where(mask(parts["hour"].is_valid()), _seconds(parts) / 3600, np.nan)


class Spellings:
    """Distinct values split into three date fields, whose order the whole column decides."""

    def __init__(self, text: pa.Array) -> None:
        parts = _parts(text, DATE)
        self.a, self.b, self.c = (_field(parts[name]) for name in "abc")
        digits = {name: _digit_count(parts[name]) for name in "abc"}
        self.dotted = matches(parts["mark"], r"\. ?")
        no_day = mask(pc.equal(parts["c"], ""))
        named = mask(pc.utf8_is_alpha(parts["a"])), mask(pc.utf8_is_alpha(parts["b"]))
        self.short_year = ~no_day & (digits["a"] < 3) & (digits["c"] == 2)
        # 1.2.10 is a version, where 01.02.10 is a date.
        version = self.dotted & self.short_year & ((digits["a"] == 1) | (digits["b"] == 1))
        year_last = (self.short_year | (digits["c"] == 4)) & ~version & (digits["a"] < 3)
        # What the spelling alone says. "open" is left to the column.
        self.order = np.select(
            [
                digits["a"] == 4,
                no_day & (digits["b"] == 4),
                year_last & named[0],
                year_last & named[1],
                year_last,
            ],
            ["ymd", "myd", "mdy", "dmy", "open"],
            "",
        )
        self.c[no_day] = 1
        east = np.where(mask(pc.equal(parts["sign"], "-")), -1, 1)
        offset = east * (_count(parts["zone_hour"]) * 3600 + _count(parts["zone_minute"]) * 60)
        clock = _seconds(parts)
        self.order[clock > 86400] = ""
        self.time = np.round((clock - offset) * 1e6).astype(np.int64).astype("m8[us]")
        self._readings: dict[str, np.ndarray] = {}

    def read(self, order: str) -> np.ndarray:
        """Return the moments in UTC, reading the values that leave it open in `order`."""
        if order not in self._readings:
            self._readings[order] = self._read(order)
        return self._readings[order]

    def legible(self) -> np.ndarray:
        """Mark the values that are dates in some order."""
        orders = ("dmy", "mdy", "ymd") if self.short_year.any() else ("dmy", "mdy")
        return np.logical_or.reduce([~np.isnat(self.read(order)) for order in orders])

    def _read(self, order: str) -> np.ndarray:
        orders = np.where(self.order == "open", order, self.order)
        dates = np.full(len(orders), NOT_A_TIME)
        for known in ("ymd", "myd", "mdy", "dmy"):
            rows = orders == known
            field = dict(zip(known, (self.a[rows], self.b[rows], self.c[rows]), strict=True))
            century = np.where(field["y"] < 69, 2000, 1900) * self.short_year[rows]
            dates[rows] = from_parts(field["y"] + century, field["m"], field["d"])
        return dates + self.time

    def possible_orders(self) -> list[str]:
        """Return the orders that the column allows: one, unless it is ambiguous."""
        is_open = self.order == "open"
        if not is_open.any():
            return ["dmy"]
        a, b, c = (len(np.unique(field[is_open])) for field in (self.a, self.b, self.c))
        orders = ["dmy", "mdy"]
        # 24-01-31: the last field varies as days do, or the first can be no day.
        if self.short_year[is_open].all() and (c > max(a, 12) or self.a[is_open].min() > 31):
            orders.append("ymd")
        read = {order: self.read(order) for order in orders}
        valid = {order: ~np.isnat(dates) for order, dates in read.items()}
        readable = np.logical_or.reduce(list(valid.values()))
        orders = [order for order in orders if (valid[order] == readable).all()]
        if orders != ["dmy", "mdy"]:
            return orders
        if self.dotted[is_open].all() or (self.a == self.b)[is_open].all():
            return ["dmy"]
        # One day of many months over several years is monthly data.
        if c > 1 and min(a, b) == 1 and max(a, b) > 2:
            return ["dmy" if a == 1 else "mdy"]
        return orders


def _parts(text: pa.Array, pattern: str) -> dict[str, pa.Array]:
    groups = pc.extract_regex(pc.utf8_lower(text), f"^(?:{pattern})$")
    return {field.name: part for field, part in zip(groups.type, groups.flatten(), strict=True)}


def _count(digits: pa.Array) -> np.ndarray:
    """Convert an optional group, absent being 0."""
    return np.nan_to_num(floats(pc.if_else(pc.equal(digits, ""), None, digits)))


def _digit_count(part: pa.Array) -> np.ndarray:
    return pc.binary_length(part).fill_null(0).to_numpy() * mask(pc.ascii_is_decimal(part))


def _field(part: pa.Array) -> np.ndarray:
    month = pc.take(pa.array(map(str, MONTHS.values())), pc.index_in(part, pa.array(MONTHS)))
    return _count(pc.coalesce(month, part))


def _seconds(parts: Mapping[str, pa.Array]) -> np.ndarray:
    hour = _count(parts["hour"])
    afternoon, morning = (mask(pc.equal(parts["half"], half)) for half in ("pm", "am"))
    hour = np.where(afternoon | morning, hour % 12 + 12 * afternoon, hour)
    return hour * 3600 + _count(parts["minute"]) * 60 + _count(parts["second"])
