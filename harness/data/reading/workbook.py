"""A sheet of a workbook -> a Grid."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from python_calamine import CalamineWorkbook

from harness.data.reading.grid import Grid, text_columns
from harness.data.reading.header import HEAD_ROWS
from harness.data.reading.names import folded
from harness.data.reading.remarks import Remarks, listed, quoted
from harness.data.reading.text import cell_text
from harness.errors import InputError
from harness.limits import require_memory, require_shape

# A Python object, its text and its place in the grid.
BYTES_PER_CELL = 150


def read_workbook(path: Path, sheet: str | None, wanted: Sequence[str], remarks: Remarks) -> Grid:
    """Read `sheet`, or else the largest of the sheets that name most of the `wanted` columns."""
    with CalamineWorkbook.from_path(path) as book:
        names = book.sheet_names
        if sheet is not None:
            names = [name for name in names if folded(name) == folded(str(sheet))]
        if not names:
            known = listed([quoted(name) for name in book.sheet_names], shown=20)
            raise InputError(f"{path.name} has no sheet {sheet!r}. Its sheets are {known}.")
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    sheets = [one for one in sheets if one.height]
    if not sheets:
        raise InputError(f"{path.name} has no cells to read. Check the file, and --sheet.")

    def names_found(rows: list[list]) -> int:
        cells = {folded(cell_text(cell)) for row in rows for cell in row}
        return len(cells.intersection(map(folded, wanted)))

    found = [names_found(one.to_python(nrows=HEAD_ROWS)) for one in sheets]
    rivals = [one for one, count in zip(sheets, found, strict=True) if count == max(found)]
    chosen = max(rivals, key=lambda one: one.height)
    if len(sheets) > 1:
        others = listed([quoted(other.name) for other in sheets if other is not chosen])
        message = f"Read the sheet {quoted(chosen.name)}, not {others}. --sheet chooses another."
        if len(rivals) > 1:
            remarks.find("other_sheets", None, message)
        else:
            remarks.notes.append(message)
    require_shape(chosen.height, chosen.width, path.name)
    require_memory(chosen.height * chosen.width * BYTES_PER_CELL, f"Reading {path.name}")
    rows = [list(map(cell_text, row)) for row in chosen.to_python(skip_empty_area=False)]
    return Grid(text_columns(rows), np.full(len(rows), len(rows[0])))
