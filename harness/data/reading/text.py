"""Whole-column operations on Arrow text."""

import re
from datetime import timedelta
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Text: TypeAlias = pa.Array | pa.ChunkedArray

MISSING = (
    *("", "?", "NA", "N/A", "n/a", "N/a", "n.a.", "N.A.", "<NA>", "\\N"),
    *("null", "NULL", "Null", "(null)", "NaN", "nan", "NAN", "-nan", "NaT"),
    *("#N/A", "#NA", "#NV", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"),
)
# Levels in a column of text, but only gaps among numbers or dates.
PLACEHOLDER = "(?i:none|nil|na|missing|unknown|[-.\u2013\u2014]+)"
PADDING = " \t\r\n\0\u00a0\u2009\u200b\u202f\u3000\ufeff"
THREE_DECIMALS = re.compile(r"-?\d{1,3}\.\d{3}")


def cell_text(value: object) -> str:
    """Spell a typed cell of a workbook or frame so that it can only be read back as it was."""
    if isinstance(value, float | np.floating):
        text = str(value).removesuffix(".0")
        # The added zero keeps 1.234 from being taken for a thousand.
        return text + "0" if THREE_DECIMALS.fullmatch(text) else text
    if isinstance(value, timedelta):
        return cell_text(value.total_seconds())
    return value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def whole(text: Text) -> pa.Array:
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def trimmed(text: Text) -> Text:
    return pc.utf8_trim(text, PADDING)


def without_missing(text: Text, declared: tuple[str, ...] = ()) -> Text:
    """Trim each value, and make the markers of a missing one null."""
    text = trimmed(text)
    missing = pc.is_in(text, pa.array(MISSING + declared))
    return pc.if_else(missing, None, text) if pc.any(missing).as_py() else text


def mask(flags: Text) -> np.ndarray:
    """Convert Arrow booleans to NumPy, null being false."""
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def matches(text: Text, pattern: str) -> np.ndarray:
    """Mark the values that `pattern` matches in full."""
    return mask(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def floats(text: Text) -> np.ndarray:
    """Convert plainly spelled numbers, null becoming NaN. Anything else raises ArrowInvalid."""
    return np.require(pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False), requirements="W")


def sample(text: Text, size: int = 500) -> Text:
    """Return up to `size` values that are not null, from all over the column."""
    if text.null_count:
        text = text.drop_null()
    if len(text) <= size:
        return text
    return text.take(np.linspace(0, len(text) - 1, size).astype(np.int64))


def distinct(text: Text) -> tuple[pa.Array, np.ndarray]:
    """Return the distinct values and each row's index among them, -1 for null."""
    encoded = pc.dictionary_encode(whole(text))
    return encoded.dictionary, encoded.indices.fill_null(-1).to_numpy()
