"""The one way in for every table."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Sequence
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from python_calamine import CalamineError

from harness.data.reading.columns import Typist
from harness.data.reading.delimited import read_delimited
from harness.data.reading.frames import frame_columns
from harness.data.reading.layout import ends_in_sums, lay_out
from harness.data.reading.options import ReadOptions
from harness.data.reading.remarks import Remarks, listed
from harness.data.reading.text import Text
from harness.data.reading.workbook import read_workbook
from harness.data.table import Table
from harness.errors import InputError
from harness.limits import require_memory, require_shape

PARQUET = (".parquet", ".pq", ".parq")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
NOT_TABLES = (".json", ".jsonl", ".xml", ".html", ".pdf", ".pkl", ".pickle", ".npy", ".feather")
DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, CalamineError)
CHUNK_BYTES = 1 << 26
# The bytes, the same text in the grid, and the typed columns.
COPIES_OF_TEXT = 3


def read_table(
    source: str | Path | pd.DataFrame | np.ndarray,
    options: ReadOptions = ReadOptions(),  # noqa: B008 (frozen)
    wanted: Sequence[str] = (),
) -> Table:
    """Read a file, frame or array. `wanted` are column names that help to find the header."""
    remarks = Remarks()
    if isinstance(source, str | PathLike):
        path = Path(source).expanduser()
        name = Path(path.stem).stem if path.suffix.lower() in OPENERS else path.stem
        frame = _from_file(path, options, [str(one) for one in wanted], remarks)
    else:
        name, frame = "data", _from_frame(_as_frame(source), "The table", options, remarks)
    return Table(name, frame, tuple(remarks.findings), tuple(remarks.notes))


def _as_frame(source: object) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    if isinstance(source, np.ndarray) and source.ndim == (1 if source.dtype.names else 2):
        return pd.DataFrame(source)
    raise InputError(
        f"A table is a path, a pandas DataFrame or a 2-D array, and this {type(source).__name__} "
        "is none of them. Convert it with pandas.DataFrame."
    )


def _from_frame(
    frame: pd.DataFrame, name: str, options: ReadOptions, remarks: Remarks
) -> pd.DataFrame:
    columns = frame_columns(frame, name, options.names)
    return Typist(columns, np.arange(1, len(frame) + 1), options, remarks).frame()


def _from_file(
    path: Path, options: ReadOptions, wanted: Sequence[str], remarks: Remarks
) -> pd.DataFrame:
    suffix = path.suffix.lower()
    try:
        if not path.exists():
            raise InputError(f"The file {path} does not exist. Check the path.")
        if suffix in NOT_TABLES or (path.is_dir() and suffix not in PARQUET):
            raise InputError(f"{path} is not a table. Give a CSV, TSV, Parquet, xlsx or xls file.")
        if suffix in PARQUET:
            return _from_frame(_read_parquet(path), path.name, options, remarks)
        if suffix in WORKBOOKS:
            grid = read_workbook(path, options.sheet, wanted, remarks)
        else:
            grid = read_delimited(_read_bytes(path), path.name, options, remarks)
        columns, rows = lay_out(grid, options, wanted, remarks)
        return _typed(columns, rows, options, remarks, grid.sep)
    except MemoryError:
        raise InputError(
            f"{path.name} does not fit in memory. Use fewer rows or columns."
        ) from None
    except (*DAMAGE, pa.ArrowInvalid) as error:
        raise InputError(
            f"Cannot read {path}: {error}. Check that it is whole, that you may read it, and "
            "that its extension names its format."
        ) from error


def _typed(
    columns: dict[str, Text],
    rows: np.ndarray,
    options: ReadOptions,
    remarks: Remarks,
    sep: str | None,
) -> pd.DataFrame:
    """Type the columns, and again without the last row if that turns out to hold their sums."""
    before = len(remarks.findings), len(remarks.notes)
    frame = Typist(columns, rows, options, remarks, sep).frame()
    if not ends_in_sums(frame):
        return frame
    del remarks.findings[before[0] :], remarks.notes[before[1] :]
    remarks.find("skipped_rows", None, f"Left out row {rows[-1]}: totals, not data.")
    columns = {name: column[:-1] for name, column in columns.items()}
    return Typist(columns, rows[:-1], options, remarks, sep).frame()


def _read_parquet(path: Path) -> pd.DataFrame:
    dataset = pyarrow.parquet.ParquetDataset(path)
    rows = sum(fragment.metadata.num_rows for fragment in dataset.fragments)
    require_shape(rows, len(dataset.schema), path.name)
    require_memory(16 * rows * len(dataset.schema), f"Reading {path.name}")
    return dataset.read().to_pandas(date_as_object=False)


def _open_zip(path: Path, _mode: str) -> Any:
    with zipfile.ZipFile(path) as archive:
        files = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
        files = [name for name in files if not name.endswith("/")]
        if len(files) != 1:
            raise InputError(f"{path.name} must hold one file, not [{listed(files)}]. Unpack it.")
        return archive.open(files[0])


OPENERS: dict[str, Callable[[Path, str], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
}


def _read_bytes(path: Path) -> bytes:
    """Read in chunks: the size of a packed file is known only once it is unpacked."""
    require_memory(COPIES_OF_TEXT * path.stat().st_size, f"Reading {path.name}")
    data = BytesIO()
    with OPENERS.get(path.suffix.lower(), Path.open)(path, "rb") as stream:
        while data.write(stream.read(CHUNK_BYTES)):
            require_memory((COPIES_OF_TEXT - 1) * data.tell(), f"Reading {path.name}")
    if not data.tell():
        raise InputError(f"{path.name} is empty. Export the table again.")
    return data.getvalue()
