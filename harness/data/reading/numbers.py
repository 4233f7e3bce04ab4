"""Numbers as people and spreadsheets write them."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.reading.text import Text, distinct, floats, matches

CURRENCY = r"(?:(?:US|AU|CA|NZ|HK|[RACS])?\p{Sc}|USD|EUR|GBP|CHF|JPY|CNY|INR|Rs\.?|kr\.?|zł|Kč)"
SPACE = "[ \u00a0\u2009\u202f]"
GAP = "[ '\u00a0\u2009\u202f\u2019]"
MINUS = "[-\u2212\u2013]"
EXPONENT = r"(?:[eE][-+]?\d+)?"
INFINITY = "(?i:[-+]?inf(?:inity)?)"
FULL_WIDTH = "[-\uff0d]?[\uff10-\uff19][\uff10-\uff19.,\uff0e\uff0c]*"
UNIT = re.compile(r"[-+(]?[$€£]?[\d.,]*\d\)?(\s?(?:°|[^\W\d])[^\d\s]{0,11}[23]?)")
OTHER_MARK = {".": ",", ",": "."}


def _ungrouped(decimal: str) -> str:
    return rf"(?:\d+(?:[{decimal}]\d*)?|[{decimal}]\d+){EXPONENT}"


def _dressed(digits: str) -> str:
    """Allow one sign, a currency or percent sign and single quotes around `digits`."""
    before, after = rf"(?:{CURRENCY}{SPACE}*)?", rf"(?:{SPACE}*(?:{CURRENCY}|%))?"
    amount = f"{before}(?:{digits}){after}"
    signed = rf"(?:\+|{MINUS}){SPACE}*{amount}|\({SPACE}*{amount}{SPACE}*\){after}"
    return f"'?(?:{before}(?:{signed})|{amount}{MINUS}?)'?"


def _number(decimal: str) -> str:
    group = f"[{OTHER_MARK[decimal]}]"
    indian = r"|[1-9]\d?(?:,\d\d)+,\d{3}" if decimal == "." else ""
    grouped = rf"(?:[1-9]\d{{0,2}}(?:(?:{group}|{GAP})\d{{3}})+{indian})(?:[{decimal}]\d*)?"
    return _dressed(f"{_ungrouped(decimal)}|{grouped}")


NUMBER = {decimal: _number(decimal) for decimal in ".,"}
ACCOUNTING_ZERO = rf"{CURRENCY}{SPACE}*{MINUS}|{MINUS}{SPACE}*{CURRENCY}"
ANY_NUMBER = f"{NUMBER['.']}|{NUMBER[',']}|{ACCOUNTING_ZERO}|{INFINITY}|{FULL_WIDTH}"


def proven_decimal(text: Text) -> str | None:
    """Return the decimal mark that the values prove: 1,5 proves a comma, and 1,500 nothing."""
    point, comma = matches(text, NUMBER["."]), matches(text, NUMBER[","])
    if (point == comma).all():
        return None
    return "." if point.sum() >= comma.sum() else ","


def units(sample: Text) -> list[str]:
    """Return the units, such as " kg", if one follows nearly every value."""
    values = sample.filter(matches(sample, r".*\d.*")).to_pylist()
    found = [match[1] for value in values if (match := UNIT.fullmatch(value))]
    return sorted(set(found)) if len(found) >= max(0.9 * len(values), len(sample) / 2) else []


def parse_numbers(text: Text, decimal: str) -> np.ndarray:
    """Return the values as floats, and NaN for each that is not a number."""
    plain = matches(text, f"[-+]?{_ungrouped(decimal)}|{INFINITY}")
    numbers = np.full(len(text), np.nan)
    numbers[plain] = floats(_with_point(text.filter(plain), decimal))
    if plain.sum() + text.null_count < len(text):
        values, codes = distinct(text.filter(~plain))
        numbers[~plain] = np.append(_parse_dressed(values, decimal), np.nan)[codes]
    return numbers


def _with_point(text: Text, decimal: str) -> Text:
    return text if decimal == "." else pc.replace_substring(text, ",", ".")


def _parse_dressed(text: pa.Array, decimal: str) -> np.ndarray:
    if matches(text, FULL_WIDTH).any():
        text = pa.array([unicodedata.normalize("NFKC", value) for value in text.to_pylist()])
    numbers = np.where(matches(text, ACCOUNTING_ZERO), 0.0, np.nan)
    valid = matches(text, NUMBER[decimal])
    text = text.filter(valid)
    # One pass strips the dress. Exponents, whose sign and letter it would take too, are rare.
    dress = rf"{CURRENCY}|[^\d{decimal}]"
    if matches(text, r".*\d[eE][-+]?\d.*").any():
        digits = pc.replace_substring_regex(text, rf"([eE][-+]?\d)|{dress}", r"\1")
    else:
        digits = pc.replace_substring_regex(text, dress, "")
    sign = np.where(matches(text, rf"\D*(?:{MINUS}|\().*|.*{MINUS}'?"), -1.0, 1.0)
    scale = np.where(matches(text, ".*%.*"), 100.0, 1.0)
    numbers[valid] = sign * floats(_with_point(digits, decimal)) / scale
    return numbers
