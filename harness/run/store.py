"""The journal of a run folder: each record is stored as it arrives, so that a run can resume."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from harness.errors import InputError
from harness.run.stored import FORMAT_VERSION, require_known_format

JOURNAL = "cells.sqlite"
_RESULT_FILES = ("run.json", "results.csv", "report.html")


class Store:
    """JSON values by key. Each `put` is one transaction, which a kill cannot leave half done."""

    def __init__(self, folder: Path, connection: sqlite3.Connection) -> None:
        self.folder, self._connection = folder, connection

    def get(self, key: str) -> Any:
        """Return the value under `key`, or None."""
        with storage_errors(self.folder):
            query = "SELECT value FROM records WHERE key = ?"
            row = self._connection.execute(query, (key,)).fetchone()
            return row and json.loads(row[0])

    def put(self, values: Mapping[str, Any]) -> None:
        """Store all of `values`, or none."""
        rows = [(key, json.dumps(value)) for key, value in values.items()]
        with storage_errors(self.folder), self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO records VALUES (?, ?)", rows)


@contextmanager
def open_store(folder: Path) -> Iterator[Store]:
    """Lock `folder` against other processes, and open or start its journal."""
    with ExitStack() as stack:
        with storage_errors(folder):
            folder.mkdir(parents=True, exist_ok=True)
            if not (folder / JOURNAL).exists():
                _refuse_to_overwrite(folder)
            try:
                stack.enter_context(FileLock(folder / ".lock", timeout=0))
            except Timeout:
                raise InputError(
                    f"Another process is running in {folder}. Wait for it, or choose another --out."
                ) from None
            connection = stack.enter_context(closing(sqlite3.connect(folder / JOURNAL)))
            (version,) = connection.execute("PRAGMA user_version").fetchone()
            require_known_format(version, folder)
            if version == 0:
                connection.executescript(
                    "BEGIN; CREATE TABLE records (key TEXT PRIMARY KEY, value TEXT NOT NULL);"
                    f"PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
                )
        yield Store(folder, connection)


@contextmanager
def storage_errors(folder: Path) -> Iterator[None]:
    """Turn a full disk, an unwritable folder or a damaged journal into a message."""
    try:
        yield
    except (OSError, sqlite3.OperationalError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"Cannot write to {folder}: {cause}. Free some space or fix the folder's permissions "
            "and repeat the command, which keeps the finished cells, or choose another --out."
        ) from error
    except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
        raise InputError(
            f"{folder / JOURNAL} is damaged ({error}), so this run cannot resume. "
            "Choose another --out."
        ) from error


def _refuse_to_overwrite(folder: Path) -> None:
    for name in _RESULT_FILES:
        if (folder / name).exists():
            raise InputError(
                f"{folder} already holds {name}, and a run is never overwritten. "
                "Choose another --out."
            )
