"""Delimited text -> a Grid."""

import csv
import io
import re
from collections import Counter
from itertools import islice

import chardet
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
# In order of preference: values hold commas far more often than tabs.
SEPARATORS = "\t;|,"
QUOTED = re.compile(rf'(?<![^{SEPARATORS}\r\n ])(?:"[^"]*")+')
SAMPLE_BYTES = 1 << 16
SAMPLE_LINES = 200
BLOCK_BYTES = 1 << 22
# An offset in the grid, the typed value, and room to work.
BYTES_PER_CELL = 14


def read_delimited(data: bytes, name: str, options: ReadOptions, remarks: Remarks) -> Grid:
    data = _as_utf8(data, name, options.encoding, remarks)
    head = "".join(_first_lines(data))
    sep = options.sep or _separator(head, name)
    data = _unpadded(data, head, sep)
    csv.field_size_limit(BLOCK_BYTES)
    widths = Counter(len(row) for row in csv.reader(_first_lines(data), delimiter=sep) if row)
    width = max(widths, key=lambda count: (count > 1, widths[count], count), default=1)
    n_lines = (data.count(b"\n") or data.count(b"\r")) + (not data.endswith((b"\n", b"\r")))
    require_shape(n_lines - 1, width, name)
    require_memory(len(data) + n_lines * width * BYTES_PER_CELL, f"Reading {name}")
    try:
        columns, ragged = _parse(data, width, sep)
    except pa.ArrowInvalid:
        _check_quotes(data, name, sep, remarks)  # The likeliest cause of a row with no end.
        raise
    if len(columns[0]) + len(ragged) < n_lines:
        _check_quotes(data, name, sep, remarks)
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
                f"{name} does not look like text. Save it as CSV, Parquet or xlsx, with that "
                "extension, or name its --encoding."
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
    return list(islice(_text(data), SAMPLE_LINES))


def _separator(head: str, name: str) -> str:
    """Sniff which marks each line holds. How many it holds misleads: 1,5;2,5 has more commas."""
    lines = [line for line in QUOTED.sub("x", head).splitlines() if line.strip()]
    marks = ["".join(mark for mark in SEPARATORS if mark in line) for line in lines]
    marks = [found for found in marks if found]
    if len(marks) <= len(lines) / 4:
        return " "
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    # Repeating the typical line keeps titles and notes from outvoting a short table.
    typical = Counter(reversed(marks)).most_common(1)[0][0]
    try:
        return sniffer.sniff("\n".join(marks + [typical] * SAMPLE_LINES), SEPARATORS).delimiter
    except csv.Error:
        raise InputError(f"No one separator runs through {name}. Name it with --sep.") from None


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


def _parse(data: bytes, width: int, sep: str) -> tuple[list, dict[int, list[str]]]:
    """Return the columns of the rows with `width` fields, and all other rows by index."""
    ragged: dict[int, list[str]] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number - 1] = next(csv.reader(io.StringIO(row.text, newline=""), delimiter=sep))
        return "skip"

    names = [str(index) for index in range(width)]
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        # Rows are numbered only on one thread.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=BLOCK_BYTES),
        pyarrow.csv.ParseOptions(
            delimiter=sep,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False
        ),
    )
    return table.columns, ragged


def _check_quotes(data: bytes, name: str, sep: str, remarks: Remarks) -> None:
    """Some rows span lines. Make sure that a stray quote has not swallowed the rows below it."""
    reader = csv.reader(_text(data), strict=True, delimiter=sep)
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
    is_ragged = fields != len(columns)
    source = np.where(is_ragged, n_regular + is_ragged.cumsum(), (~is_ragged).cumsum()) - 1
    rows = [
        row if len(row) <= widest else [*row[: widest - 1], "".join(row[widest - 1 :])]
        for row in ragged.values()
    ]
    extra = text_columns([[""] * len(columns), *rows])
    columns += [pa.chunked_array([pa.repeat("", n_regular)])] * (len(extra) - len(columns))
    # A few runs of rows are spliced without copying. Many are cheaper to gather.
    runs = np.split(source, np.flatnonzero(np.diff(source) != 1) + 1) if len(rows) < 50 else None
    for index, added in enumerate(extra):
        joined = pa.chunked_array([*columns[index].chunks, added[1:]])
        if runs is None:
            columns[index] = joined.take(source)
        else:
            pieces = (joined[run[0] : run[-1] + 1] for run in runs)
            columns[index] = pa.chunked_array([one for piece in pieces for one in piece.chunks])
    return Grid(columns, fields, sep)
