"""What the reader tells the user along the way."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from harness.data.table import Finding

SHOWN = 5


@dataclass
class Remarks:
    """`findings` are about the data, and `notes` about the form in which it was saved."""

    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def find(self, kind: str, column: str | None, message: str) -> None:
        self.findings.append(Finding(kind, column, message))


def quoted(text: str) -> str:
    """Quote a user's text, cut short and with control characters escaped."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(items: Sequence[str], total: int | None = None, shown: int = SHOWN) -> str:
    """Join the first few of `total` items, and count the rest."""
    rest = (len(items) if total is None else total) - len(items[:shown])
    return ", ".join(items[:shown]) + (f" and {rest:,} more" if rest else "")


def row_list(rows: Sequence[int] | np.ndarray) -> str:
    """Return "row 3" or "rows 3, 8"."""
    numbers = listed([str(row) for row in rows[:SHOWN]], len(rows))
    return f"row {numbers}" if len(rows) == 1 else f"rows {numbers}"
