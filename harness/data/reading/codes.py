"""Numbers that stand for something else: a missing value or a date."""

import re

import numpy as np

from harness.data.reading.dates import from_parts

SENTINEL = re.compile(r"-?(?:9{3,}(?:\.9+)?|99\.9+|9{2,}8)|-(?:99|200|100+|7{3,}|8{3,}|32768)|99")
DATE_NAME = re.compile(r"(?i:(?<![a-z])(?:date|datetime|datum|fecha))(?![a-z])|[a-z]Date$")
SERIAL_ORIGIN = np.datetime64("1899-12-30", "us")


def sentinels(numbers: np.ndarray) -> list[float]:
    """Return the extremes that look like a code for missing and lie far from all other values."""
    found = []
    for extreme in (np.fmin, np.fmax):
        value = float(extreme.reduce(numbers))
        if not SENTINEL.fullmatch(f"{value:.15g}") or (value < 0) != (extreme is np.fmin):
            continue
        rest = numbers[numbers != value]
        # One high value is more often just the largest.
        repeated = value < 0 or len(numbers) - len(rest) > 1
        if repeated and len(rest) and extreme.reduce(rest) / value < 0.5:
            found.append(value)
    return found


def as_dates(name: str, numbers: np.ndarray) -> np.ndarray | None:
    """Return the dates if all the numbers are like 20240131, or spreadsheet days named a date."""
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    present = ~np.isnan(numbers)
    if 19000101 <= low < high <= 21001231 and (numbers[present] % 1 == 0).all():
        dates = from_parts(numbers // 10000, numbers // 100 % 100, numbers % 100)
        return None if np.isnat(dates[present]).any() else dates
    if 20000 <= low <= high <= 60000 and DATE_NAME.search(name):
        return SERIAL_ORIGIN + np.round(numbers * 86400).astype("m8[s]")
    return None


def could_be_serials(numbers: np.ndarray) -> bool:
    """Say whether many distinct numbers all lie among the spreadsheet days of 1990 to 2034."""
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    return bool(low >= 32874 and high < 49310 and len(np.unique(numbers)) > 20)
