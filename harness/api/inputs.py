"""From the arguments that every command shares to a table, its roles and a folder."""

import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import fields, replace
from datetime import datetime
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from harness.api.announce import say
from harness.data.dataset import Dataset, Roles, make_dataset
from harness.data.reading import ReadOptions
from harness.data.sources import BUILTIN, load_builtin
from harness.data.table import Table
from harness.errors import InputError
from harness.run.suite import given, listed, suggestion
from harness.run.suite_data import read_for

Data: TypeAlias = str | Path | pd.DataFrame | np.ndarray
Target: TypeAlias = str | int | pd.Series | np.ndarray | list[Any]

DEMO_TABLE = "concrete"
_ROLES = [field.name for field in fields(Roles) if field.name != "target"]
_READING = [field.name for field in fields(ReadOptions)]


def load_dataset(
    data: Data | None, target: Target | None, options: dict[str, Any], quiet: bool
) -> Dataset:
    """Load the user's table, or a bundled one by its name, or with no data the demo's."""
    if data is None:
        require_no_table_options(target, options)
        return load_builtin(DEMO_TABLE)
    if is_bundled(data):
        return load_bundled(str(data), target, options)
    return make_dataset(*load_table(data, target, options, quiet))


def is_bundled(data: Data) -> bool:
    """A file of the same name comes first."""
    return isinstance(data, str) and data in BUILTIN and not Path(data).is_file()


def load_bundled(
    name: str, target: Target | None, options: dict[str, Any], rows: int | None = None
) -> Dataset:
    """Load a bundled table, whose target is fixed."""
    dataset = load_builtin(name, rows)
    require_no_table_options(None if str(target) == dataset.target_name else target, options)
    return dataset


def require_no_table_options(target: Target | None, options: dict[str, Any]) -> None:
    """Refuse options that describe a table when the user gave none."""
    if named := list(_checked({"target": target, **options})):
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in named)
        raise InputError(
            f"{flags} can only describe a table of your own. Give its path too, or leave "
            f"{'them' if len(named) > 1 else 'it'} out to use bundled data."
        )


def load_table(
    data: Data, target: Target | None, options: dict[str, Any], quiet: bool
) -> tuple[Table, Roles]:
    """Read `data`, and sort `options` into the columns' roles and the reader's settings."""
    options = _checked(options)
    if target is None:
        raise InputError("No target was given. Name the column to predict with --target.")
    if not isinstance(target, str | int):
        data, target = _joined(data, target)
    roles = Roles(str(target), **{name: options[name] for name in _ROLES if name in options})
    reading = ReadOptions(**{name: options[name] for name in _READING if name in options})
    table = read_for(data, roles, reading)
    for note in table.notes:
        say(note, quiet)
    return table, replace(roles, drop=_names(roles.drop, table), keep=_names(roles.keep, table))


def _names(names: str | Iterable[str], table: Table) -> tuple[str, ...]:
    """Read "a,b" as two names, unless a column is called just that."""
    columns = {name.casefold() for name in table.frame}
    return tuple(
        name
        for text in map(str, listed(names))
        for name in ([text] if text.casefold() in columns else text.split(","))
    )


def _checked(options: dict[str, Any]) -> dict[str, Any]:
    known = ["target", *_ROLES, *_READING]
    for name in options:
        if name not in known:
            raise InputError(f"There is no option called {name!r}. {suggestion(name, known)}")
    return given(**options)


def _joined(data: Data, values: Any) -> tuple[pd.DataFrame, str]:
    """Make one table of features and a target that came apart, as scikit-learn takes them."""
    if isinstance(data, str | Path) or np.ndim(data) != 2:
        raise InputError("Target values need a frame or a 2-D array. For a file, name a column.")
    frame = data if isinstance(data, pd.DataFrame) else pd.DataFrame(data).add_prefix("x")
    if np.shape(values) != (len(frame),):
        raise InputError(
            f"The target has shape {np.shape(values)} and the data has {len(frame):,} rows. "
            "Give one value a row, or the name of a column."
        )
    column = pd.Series(values)
    both_indexed = isinstance(data, pd.DataFrame) and isinstance(values, pd.Series)
    if both_indexed and not column.index.equals(frame.index):
        raise InputError(
            "The target and the frame have different indexes. Align them, or pass "
            "target.to_numpy() to match them by position."
        )
    name = "target" if column.name is None else str(column.name)
    if name in frame and not frame[name].equals(column.set_axis(frame.index)):
        raise InputError(f"The frame has another column called {name!r}. Drop or rename it.")
    return frame.assign(**{name: column.array}), name


@contextmanager
def run_folder(out: str | Path | None, name: str) -> Iterator[Path]:
    """Yield `out`, or a new folder under ./runs, which goes again if nothing is put in it."""
    if out is not None:
        yield Path(out)
        return
    stem = re.sub(r"\W+", "-", name).strip("-")[:40] or "run"
    stamp = f"{stem}-{datetime.now():%Y%m%d-%H%M%S}"
    Path("runs").mkdir(exist_ok=True)
    for attempt in itertools.count(1):
        folder = Path("runs", stamp if attempt == 1 else f"{stamp}-{attempt}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    try:
        yield folder
    finally:
        if not any(folder.iterdir()):
            folder.rmdir()
