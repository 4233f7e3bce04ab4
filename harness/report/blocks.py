"""What a report is made of. All strings are plain text; the renderers escape them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from harness.analysis.statistics import Interval


@dataclass(frozen=True)
class Lines:
    """One line per series, over its index. `marks` puts a dot at one x of a series."""

    title: str
    x_label: str
    y_label: str
    series: dict[str, pd.Series]
    log_x: bool = False
    log_y: bool = False
    marks: dict[str, float] = field(default_factory=dict)
    top: float | None = None
    ordered: bool = False
    from_zero: bool = False
    short: bool = False


@dataclass(frozen=True)
class Heatmap:
    """Errors by depth (rows) and eta (columns), coloured from `best` up to `worst`."""

    title: str
    errors: pd.DataFrame
    best: float
    worst: float
    outlined: set[tuple[float, float]]
    starred: tuple[float, float] | None
    unfinished: set[tuple[float, float]]
    unusable: set[tuple[float, float]]


@dataclass(frozen=True)
class Gaps:
    """Relative gaps with their intervals, one row each, around a line at zero."""

    title: str
    gaps: dict[str, Interval]


@dataclass(frozen=True)
class Bars:
    """One group of horizontal bars per row of `values`, one bar per column."""

    title: str
    x_label: str
    values: pd.DataFrame


@dataclass(frozen=True)
class Frontier:
    """Points (`library`, `seconds`, `error`); those that are `efficient` are joined."""

    title: str
    y_label: str
    points: pd.DataFrame


Chart = Lines | Heatmap | Gaps | Bars | Frontier


@dataclass(frozen=True)
class Table:
    """Rows of text. A `folded` table opens on a click."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    folded: bool = False
    highlight: int | None = None

    def fold(self) -> "Table":
        return replace(self, folded=True)


@dataclass(frozen=True)
class Section:
    """A question, its short answer, and the evidence."""

    key: str
    question: str
    answer: str
    sentences: Sequence[str] = ()
    charts: Sequence[Chart] = ()
    tables: Sequence[Table] = ()
    cautions: Sequence[str] = ()
    note: str = ""
