"""Delimited text -> a Grid."""

import csv
import io
import re
from collections import Counter

import chardet
import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.csv

from harness.data.reading.grid import Grid, text_columns
from harness.data.reading.options import ReadOptions
from harness.data.reading.remarks import Remarks, row_list
from harness.errors import InputError
from harness.limits import require_memory, require_shape

# Unrestricted, every detector tried takes some Western tables for other code pages.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
SEPARATORS = ",;\t|"
SAMPLE_BYTES = 1 << 16
SAMPLE_LINES = 200
BLOCK_BYTES = 1 << 24
# An offset in the grid, the typed value, and room to work.
BYTES_PER_CELL = 14


def read_delimited(data: bytes, name: str, options: ReadOptions, remarks: Remarks) -> Grid:
    data = _as_utf8(data, name, options.encoding, remarks)
    lines = _first_lines(data)
    sep, quote, escape = _dialect(lines, options.sep)
    data = _unpadded(data, "".join(lines), sep)
    dialect = {"delimiter": sep, "quotechar": quote, "escapechar": escape}
    csv.field_size_limit(BLOCK_BYTES)
    widths = Counter(len(row) for row in csv.reader(_first_lines(data), **dialect) if row)
    width = max(widths, key=lambda count: (count > 1, widths[count], count), default=1)
    n_lines = (data.count(b"\n") or data.count(b"\r")) + (not data.endswith((b"\n", b"\r")))
    require_shape(n_lines - 1, width, name)
    require_memory(len(data) + n_lines * width * BYTES_PER_CELL, f"Reading {name}")
    columns, ragged = _parse(data, width, dialect)
    if len(columns[0]) + len(ragged) < n_lines:
        _check_quotes(data, name, dialect, remarks)
    return _with_ragged(columns, ragged, max(widths, default=1) + 1, sep)


def _as_utf8(data: bytes, name: str, encoding: str | None, remarks: Remarks) -> bytes:
    if encoding is None:
        # The first accent may be far down the file.
        starts = range(0, len(data), SAMPLE_BYTES)
        start = next((i for i in starts if not data[i : i + SAMPLE_BYTES].isascii()), 0)
        evidence = data[start : start + 2 * SAMPLE_BYTES]
        encoding = chardet.detect(evidence, include_encodings=ENCODINGS)["encoding"]
        if encoding is None:
            raise InputError(
                f"{name} is not text. Save it as CSV, Parquet or xlsx, with that extension."
            )
        if encoding.lower() == "windows-1252":
            remarks.notes.append("Read as Windows-1252. If the text is garbled, pass --encoding.")
    if encoding == "ascii":
        return data
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode()
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"Line {line} of {name} is not valid {encoding}. Name the file's encoding with "
            "--encoding, such as cp1250, cp1251 or shift_jis, or save it as UTF-8."
        ) from None


def _text(data: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")


def _first_lines(data: bytes) -> list[str]:
    return [line for _, line in zip(range(SAMPLE_LINES), _text(data), strict=False)]


def _dialect(lines: list[str], sep: str | None) -> tuple[str, str, str | None]:
    """Return the separator, the quote and the escape character."""
    text = "".join(lines)[:SAMPLE_BYTES].replace("\0", "")
    offered = [sep] if sep else [mark for mark in SEPARATORS if mark in text] or [" "]
    found = clevercsv.Detector().detect(text, delimiters=offered)
    sep = sep or (found and found.delimiter) or offered[0]
    # The sample may hold no quoted value, so the usual quote is the default.
    quote = "'" if found and found.quotechar == "'" else '"'
    return sep, quote, "\\" if found and found.escapechar == "\\" else None


def _unpadded(data: bytes, head: str, sep: str) -> bytes:
    """Remove the spaces that Arrow cannot skip: around quotes, and in aligned columns."""
    mark = re.escape(sep)
    if sep == " ":
        padding = r"^[ \t]+|[ \t]+(?=\r?$)|[ \t]+(?= )"
    elif re.search(rf'(?m)(?:^|{mark}) +"[^"{mark}\r\n]', head):
        padding = rf'(?<![^{mark}\r\n]) +(?=")|(?<=") +(?![^{mark}\r\n])'
    else:
        return data
    return re.sub(f'(?m)("[^"]*")|{padding}'.encode(), rb"\1", data)


def _parse(data: bytes, width: int, dialect: dict) -> tuple[list, dict[int, list[str]]]:
    """Return the columns of the rows with `width` fields, and all other rows by index."""
    ragged: dict[int, list[str]] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number - 1] = next(csv.reader(io.StringIO(row.text, newline=""), **dialect))
        return "skip"

    names = [str(index) for index in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        # Rows are numbered only on one thread.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=BLOCK_BYTES),
        pyarrow.csv.ParseOptions(
            delimiter=dialect["delimiter"],
            quote_char=dialect["quotechar"],
            escape_char=dialect["escapechar"] or False,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False
        ),
    )
    return table.columns, ragged


def _check_quotes(data: bytes, name: str, dialect: dict, remarks: Remarks) -> None:
    """Some rows span lines. Make sure that a stray quote has not swallowed the rows below it."""
    reader = csv.reader(_text(data), strict=True, **dialect)
    spanning, row, start = [], 0, 1
    while start:
        row += 1
        try:
            ended = next(reader, None) is None
        except csv.Error:
            if reader.line_num > start:
                raise InputError(
                    f"A quote opens on line {start} of {name} and is not closed, so the lines "
                    "after it run together. Close or remove it."
                ) from None
            ended = False
        if reader.line_num > start:
            spanning.append(row)
        start = 0 if ended else reader.line_num + 1
    if spanning:
        remarks.notes.append(f"A quoted value spans several lines in {row_list(spanning)}.")


def _with_ragged(columns: list, ragged: dict[int, list[str]], widest: int, sep: str) -> Grid:
    """Put the ragged rows back in their places. Cells past `widest` share the last column."""
    n_regular = len(columns[0])
    fields = np.full(n_regular + len(ragged), len(columns), np.int32)
    if not ragged:
        return Grid(columns, fields, sep)
    fields[list(ragged)] = [len(row) for row in ragged.values()]
    source = np.argsort(fields != len(columns), kind="stable").argsort()
    rows = [
        row if len(row) <= widest else [*row[: widest - 1], "".join(row[widest - 1 :])]
        for row in ragged.values()
    ]
    extra = text_columns([[""] * len(columns), *rows])
    columns += [pa.chunked_array([pa.repeat("", n_regular)])] * (len(extra) - len(columns))
    for index, added in enumerate(extra):
        columns[index] = pa.chunked_array([*columns[index].chunks, added[1:]]).take(source)
    return Grid(columns, fields, sep)
