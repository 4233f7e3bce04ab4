"""A Grid -> named columns that hold only the rows of data."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.reading.grid import Grid
from harness.data.reading.header import VALUE, Head
from harness.data.reading.names import unique_names
from harness.data.reading.options import ReadOptions
from harness.data.reading.remarks import Remarks, row_list
from harness.data.reading.text import PLACEHOLDER, Text, mask, matches, trimmed, without_missing
from harness.errors import InputError

TOTAL = r"(?i)(?:grand |sub-?)?totals?:?|sum:?|summe|gesamt|totale|totaal|итого|合計|合计"
TOTALS_CHECKED = 100
BROKEN_SHARE = 0.02


def lay_out(
    grid: Grid, options: ReadOptions, wanted: Sequence[str], remarks: Remarks
) -> tuple[dict[str, Text], np.ndarray]:
    """Return the columns by name, and the number in the file of each row that they hold."""
    head = Head(grid, options.header or 0)
    header, start = head.locate(options.header, () if options.names else wanted)
    names = _names(grid, head, header, start)
    _remark_on_top(head, header, start, remarks)

    body = np.arange(start, len(grid.fields))
    keep = np.arange(len(grid.fields)) >= start
    lone = _rows_where_blank(grid.columns[1:], body)
    blank = _rows_where_blank(grid.columns[:1], lone)
    keep[blank] = False

    def skip(rows: np.ndarray, why: str) -> None:
        if len(rows := rows[keep[rows]]):
            keep[rows] = False
            remarks.find("skipped_rows", None, f"Left out {row_list(rows + 1)}: {why}.")

    if len(names) > 1:
        text_only = ~matches(trimmed(grid.columns[0].take(lone)), VALUE)
        out_of_place = (grid.fields[lone] == 1) | head.value_columns[0]
        skip(lone[text_only & out_of_place], "a title or a note, with no values")
    if header is not None:
        skip(_rows_equal_to(grid.columns, head.cells[header], body), "the header again")
        _refuse_second_table(grid, head, header, keep, lone)
    skip(_totals(grid, head, np.flatnonzero(keep)), "totals, not data")
    broken = _broken(grid, header, len(names), keep, remarks)
    skip(
        broken, f"not the {len(names)} fields of the other rows. Look for a lost or extra separator"
    )

    rows = np.flatnonzero(keep)
    if not len(rows):
        raise InputError("The table has no rows of data. Check the export, and --header.")
    columns = [_at(column, rows) for column in grid.columns]
    names += [""] * (len(columns) - len(names))
    everything = np.arange(len(rows))
    used = [
        index
        for index, (name, column) in enumerate(zip(names, columns, strict=True))
        if name or len(_rows_where_blank([column], everything)) < len(rows)
    ]
    if options.names:
        given = given_names(options.names, len(used))
        return {name: columns[index] for name, index in zip(given, used, strict=True)}, rows + 1
    names = unique_names(names)
    return {names[index]: columns[index] for index in used}, rows + 1


def given_names(names: Sequence[str], n_columns: int) -> list[str]:
    if len(names) != n_columns:
        raise InputError(
            f"--names gives {len(names)} names for {n_columns} columns. Give one each."
        )
    return unique_names(names)


def _names(grid: Grid, head: Head, header: int | None, start: int) -> list[str]:
    """Return one name for each field that a row must have. A blank name is ""."""
    usual = int(np.bincount(grid.fields[start:], minlength=1).argmax())
    if header is None:
        filled = np.flatnonzero(head.filled[start:, :usual].any(axis=0))
        return [""] * (filled[-1] + 1 if len(filled) else 1)
    names = list(head.cells[header])
    while len(names) > 1 and not names[-1]:
        names.pop()
    data = head.cells[start:][grid.fields[start : len(head.cells)] == usual]
    # R writes row names with no name above them.
    if grid.fields[header] == usual - 1 == len(names) and (data[:, usual - 1] != "").any():
        has_row_names = (
            len(set(data[:, 0])) == len(data) and (data[:, usual - 1] != "").mean() > 0.5
        )
        return ["", *names] if has_row_names else names
    named = [name for name in names if name]
    if len(set(named)) < len(named) and header and head.filled[header - 1].sum() > 1:
        group = ""
        for index, name in enumerate(names):
            group = head.cells[header - 1, index] or group
            names[index] = f"{group} {name}" if named.count(name) > 1 else name
    return names


def _remark_on_top(head: Head, header: int | None, start: int, remarks: Remarks) -> None:
    above = np.flatnonzero(head.filled[: start if header is None else header].any(axis=1))
    if header is None:
        remarks.notes.append("There is no header, so the columns are column_1, column_2 and so on.")
    elif head.values[header].any():
        remarks.notes.append(f"Row {header + 1} is the header. If it is data, pass --header 0.")
    if len(above):
        remarks.notes.append(f"Skipped {row_list(above + 1)}, above the table. See --header.")
    if header is not None and start > header + 1:
        labels = row_list(np.arange(header + 1, start) + 1)
        remarks.find("skipped_rows", None, f"Left out {labels}: units or labels, not data.")


def _rows_equal_to(columns: Sequence[Text], cells: Sequence[str], rows: np.ndarray) -> np.ndarray:
    """Narrow `rows` column by column, so that only the first is read in full."""
    for column, cell in zip(columns, cells, strict=True):
        if len(rows):
            rows = rows[mask(pc.equal(trimmed(_at(column, rows)), cell))]
    return rows


def _rows_where_blank(columns: Sequence[Text], rows: np.ndarray) -> np.ndarray:
    return _rows_equal_to(columns, [""] * len(columns), rows)


def _refuse_second_table(
    grid: Grid, head: Head, header: int, keep: np.ndarray, gaps: np.ndarray
) -> None:
    """Look for other names than the header's after each gap, and for its names in another order."""
    named = mask(
        pc.is_in(trimmed(grid.columns[0]), pa.array(set(head.cells[header]) - {""}, pa.string()))
    )
    rows = np.union1d(gaps + 1, np.flatnonzero(named))
    rows = rows[rows < len(keep) - 2]
    rows = rows[keep[rows]]
    value_columns = np.flatnonzero(head.value_columns)
    for index in value_columns:
        if len(rows):
            cells = without_missing(grid.columns[index].take(rows))
            rows = rows[matches(cells, r"(?s).*\pL.*") & ~matches(cells, f"{VALUE}|{PLACEHOLDER}")]
    if len(rows) and len(value_columns) > 1:
        raise InputError(
            f"Row {rows[0] + 1} starts a second table, with other names than those in row "
            f"{header + 1}. Save each table in a file of its own."
        )


def _totals(grid: Grid, head: Head, rows: np.ndarray) -> np.ndarray:
    """Return the rows labelled as totals, unless the label is just one of its column's levels."""
    for column in grid.columns[:2]:
        labelled = rows[matches(trimmed(column), TOTAL)[rows]]
        if len(labelled) and (labelled[0] in rows[-3:] or _has_only_numbers(grid, head, labelled)):
            return labelled
    return rows[:0]


def _has_only_numbers(grid: Grid, head: Head, rows: np.ndarray) -> bool:
    """Subtotals leave the other text columns blank."""
    text = np.flatnonzero(~head.value_columns & head.filled.any(axis=0))
    blank = [len(_rows_where_blank([grid.columns[index]], rows)) == len(rows) for index in text]
    return any(blank) and sum(blank) >= len(blank) - 1


def ends_in_sums(frame: pd.DataFrame) -> bool:
    """Recognise totals under any label: most numbers in the last row are their columns' sums."""
    verdicts = []
    for _, column in frame.iloc[:, :TOTALS_CHECKED].select_dtypes("float").items():
        rest, last = column.to_numpy()[:-1], column.iloc[-1]
        if last and not np.isnan(last) and not np.isinf(column).any():
            is_sum = abs(np.nansum(rest) / last - 1) < 1e-6
            verdicts.append(is_sum and (np.abs(rest) > 0).sum() >= 5 and last not in rest)
    return sum(verdicts) > len(verdicts) / 2


def _broken(
    grid: Grid, header: int | None, width: int, keep: np.ndarray, remarks: Remarks
) -> np.ndarray:
    """Return the few rows whose cells cannot be placed. Many such rows are a rule, or an error."""
    allowed = width if header is None else max(width, grid.fields[header])
    long = np.flatnonzero(keep & (grid.fields > allowed))
    long = np.setdiff1d(long, _rows_where_blank(grid.columns[width:], long))
    short = np.flatnonzero(keep & (grid.fields < width))
    few = max(min(3, keep.sum() // 4), BROKEN_SHARE * keep.sum())
    if len(long) > few:
        raise InputError(
            f"The table has {width} columns, but there are more fields in {row_list(long + 1)}. "
            f"Quote the values that hold {grid.sep!r}, or pass --sep or --header."
        )
    if len(short) <= few:
        return np.union1d(long, short)
    remarks.find(
        "short_rows",
        None,
        f"There are fewer than {width} fields in {row_list(short + 1)}. The last columns count as "
        "missing there.",
    )
    return long


def _at(column: Text, rows: np.ndarray) -> Text:
    """Return the ascending `rows`. A slice copies nothing, and serves if they have no gap."""
    if rows[-1] - rows[0] + 1 == len(rows):
        return column[rows[0] : rows[-1] + 1]
    return column.take(rows)
