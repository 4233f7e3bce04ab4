"""A table as read, and what was noticed about it."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Finding:
    """Something the user should know about their data."""

    kind: str
    column: str | None
    message: str


@dataclass(frozen=True)
class Table:
    """Uniquely named columns, each numeric (NaN for missing), `category` or naive `datetime64`.

    `notes` say how the file was read, such as its encoding. They describe its form, not its data.
    """

    name: str
    frame: pd.DataFrame
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
