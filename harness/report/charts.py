"""Draws charts as SVG. Text stays text, so the reader's browser shapes any script."""

import io
import unicodedata
import warnings
from collections.abc import Iterable
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from harness.analysis.wording import number, printable
from harness.report.blocks import Bars, Chart, Frontier, Gaps, Heatmap, Lines
from harness.report.colours import INK, MUTED, RULE, colours, marker

# Each chart is one panel as wide as a phone. Margins are fixed, in inches, because a layout
# engine draws everything twice.
WIDTH, HEIGHT = 4.35, 2.95
LETTER = 0.073
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": MUTED,
    "axes.edgecolor": MUTED,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.axisbelow": True,
    "axes.titley": 1.0,
    "grid.color": RULE,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "ytick.major.size": 0,
    "lines.linewidth": 1.8,
    "lines.markersize": 5,
}


def draw(chart: Chart, name: str) -> str:
    """Return `chart` as an SVG document. `name` keeps its ids apart from other charts'."""
    text = io.StringIO()
    style = {**STYLE, "svg.hashsalt": name}
    with mpl.rc_context(), warnings.catch_warnings():
        mpl.rcdefaults()
        mpl.rcParams.update(style)
        # The browser draws the text, so glyphs that matplotlib's own font lacks do not matter.
        warnings.filterwarnings("ignore", message="Glyph .* missing|Matplotlib currently does not")
        figure = _DRAW[type(chart)](chart)
        figure.text(0.01, 1 - 0.2 / figure.get_figheight(), _fit(chart.title, 52), weight="bold")
        metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        figure.savefig(text, format="svg", metadata=metadata)
    return text.getvalue()


def _fit(text: str, letters: int) -> str:
    """Shorten `text` in the middle, where long column names differ least."""
    text = printable(text)
    if _letters(text) <= letters:
        return text
    keep = max(int((letters - 1) * len(text) / _letters(text)) // 2, 1)
    return f"{text[:keep]}…{text[-keep:]}"


def _letters(text: str) -> int:
    """Estimate the width of `text`, in small Latin letters."""
    wide = sum(unicodedata.east_asian_width(c) in "WF" or c in "MW" for c in text)
    return len(text) + wide + sum(map(str.isupper, text)) // 4


def _panel(
    x_label: str,
    y_label: str = "",
    left: float = 0.78,
    size: tuple[float, float] = (WIDTH, HEIGHT),
    key: dict[str, str] | None = None,
) -> tuple[Figure, Axes]:
    """Return a figure with its axis labels, and with `key` (label: colour) above the axes."""
    width, height = size
    figure = Figure(figsize=size)
    x, top = 0.05, 0.2 if key else 0.14
    for index, (label, colour) in enumerate((key or {}).items()):
        text = _fit(label, 30)
        room = 0.3 + LETTER * _letters(text)
        if index == 0 or x + room > width:
            x, top = 0.05, top + 0.2
        y = 1 - top / height
        swatch = Line2D([(x + 0.05) / width], [y + 0.04 / height], marker=marker(label), c=colour)
        figure.add_artist(swatch)
        figure.text((x + 0.16) / width, y, text, size=9)
        x += room
    top += 0.16 if key else 0.22
    axes = figure.add_axes(
        (left / width, 0.5 / height, 1 - (left + 0.2) / width, 1 - (0.5 + top) / height)
    )
    middle = axes.get_position()
    label_style: dict[str, Any] = {"color": MUTED, "ha": "center", "size": 9}
    # Under the middle of the axes, as far as the label's length allows.
    x = min((middle.x0 + middle.x1) / 2, 1 - LETTER * len(x_label) / 2 / width)
    figure.text(x, 0.06 / height, x_label, **label_style)
    if y_label:
        y = (middle.y0 + middle.y1) / 2
        figure.text(0.1 / width, y, _fit(y_label, 34), rotation=90, va="center", **label_style)
    # Placing labels by hand spares matplotlib from measuring every tick label again.
    axes.xaxis.set_label_coords(0, 0)
    axes.yaxis.set_label_coords(0, 0)
    return figure, axes


def _tick(value: float, _position: int = 0) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= max(size, 1e5):
            return f"{value / size:.4g}{suffix}"
    return f"{value:,.5g}"


def _short(value: float, digits: int) -> str:
    return _tick(value) if value >= 1e5 or value.is_integer() else number(value, digits)


def _ticks(axis: Any, log: bool = False) -> None:
    low, high = sorted(axis.get_view_interval())
    if log and high / low > 4:
        decades = np.log10(high / low)
        steps = (1,) if decades > 3.2 else (1, 3) if decades > 1.5 else (1, 2, 5)
        axis.set_major_locator(LogLocator(subs=steps, numticks=8))
    else:
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(_tick))


def _widen(axes: Axes) -> None:
    """Show a range of at least 2%, so that trifling differences do not fill the panel."""
    low, high = axes.get_ylim()
    middle = (low + high) / 2
    axes.set_ylim(min(low, 0.99 * middle), max(high, 1.01 * middle))


def _lines(chart: Lines) -> Figure:
    palette = colours(chart.series, chart.ordered)
    size = (WIDTH, 2.0 if chart.short else HEIGHT)
    key = palette if len(palette) > 1 else None
    figure, axes = _panel(chart.x_label, chart.y_label, size=size, key=key)
    levels = list(dict.fromkeys(x for line in chart.series.values() for x in line.index))
    named = any(isinstance(level, str) for level in levels)
    for label, line in chart.series.items():
        x = [levels.index(level) for level in line.index] if named else line.index
        dot = marker(label) if len(line) <= 12 else ""
        axes.plot(x, line.to_numpy(dtype=float), color=palette[label], marker=dot)
        if label in chart.marks:
            at = chart.marks[label]
            height = np.interp(at, line.index, line)
            axes.plot(at, height, "o", color=palette[label], mec="white", ms=8, zorder=3)
    log_x = chart.log_x and not named and min(levels) > 0
    log_y = chart.log_y and min(line.min() for line in chart.series.values()) > 0
    if log_x:
        axes.set_xscale("log")
    if log_y:
        axes.set_yscale("log")
    lowest = min(line.min() for line in chart.series.values())
    if chart.top is not None and lowest < chart.top < axes.get_ylim()[1]:
        axes.set_ylim(lowest - 0.06 * (chart.top - lowest), chart.top)
    _widen(axes)
    if chart.from_zero:
        low, high = axes.get_ylim()
        axes.set_ylim(min(low, 0), 1.05 * high)
        axes.axhline(0, color=MUTED, lw=0.6)
    _ticks(axes.xaxis, log_x)
    _ticks(axes.yaxis, log_y)
    if named:
        widest = max(_letters(_fit(str(level), 16)) for level in levels)
        step = -(-len(levels) * (widest + 2) // 42)
        axes.set_xticks(range(0, len(levels), step), [_fit(str(x), 16) for x in levels[::step]])
    elif len(levels) <= 10 and _spaced(levels, log_x):
        axes.set_xticks(levels, [_tick(level) for level in levels])
    axes.grid(axis="y")
    return figure


def _spaced(levels: list[float], log: bool) -> bool:
    """Whether a label fits under each level."""
    at = np.sort(np.log(levels) if log else levels)
    widest = max(len(_tick(level)) for level in levels)
    return len(at) == 1 or bool(np.diff(at).min() / np.ptp(at) > 0.028 * widest)


def _heatmap(chart: Heatmap) -> Figure:
    depths, etas = list(chart.errors.index), list(chart.errors.columns)
    size = (max(3.3, 0.7 + 0.52 * len(etas)), 1.0 + 0.34 * len(depths))
    figure, axes = _panel("eta", "depth", left=0.45, size=size)
    ramp = mpl.colormaps["YlGnBu_r"]
    for row, depth in enumerate(depths):
        for column, eta in enumerate(etas):
            place, error = (eta, depth), chart.errors.iloc[row, column]
            text, fill, shade = "failed" if place in chart.unusable else "not run", "#f1f1ef", 1.0
            if np.isfinite(error):
                # The square root spreads the colours over the cells near the best.
                shade = min(max(error - chart.best, 0) / (chart.worst - chart.best), 1) ** 0.5
                fill = ramp(0.14 + 0.82 * shade)
                text = _short(error, 4)
                text = "★" * (place == chart.starred) + text + " †" * (place in chart.unfinished)
            edge = "#e66100" if place in chart.outlined else "none"
            corner = (column - 0.47, row - 0.44)
            axes.add_artist(Rectangle(corner, 0.94, 0.88, fc=fill, ec=edge, lw=2, clip_on=False))
            ink = MUTED if np.isnan(error) else "white" if shade < 0.4 else INK
            axes.text(column, row, text, ha="center", va="center", color=ink, size=8.5)
    axes.set_xticks(range(len(etas)), [f"{eta:g}" for eta in etas])
    axes.set_yticks(range(len(depths)), [f"{depth:g}" for depth in depths])
    axes.set(xlim=(-0.5, len(etas) - 0.5), ylim=(-0.5, len(depths) - 0.5))
    axes.tick_params(length=0)
    axes.spines["bottom"].set_visible(False)
    return figure


def _rows(
    labels: Iterable[str], x_label: str, row_height: float, key: dict[str, str] | None = None
) -> tuple[Figure, Axes]:
    """Return a panel with one labelled row for each of `labels`, top to bottom."""
    names = [_fit(str(label), 24) for label in labels]
    left = 0.25 + LETTER * max(map(_letters, names))
    height = 0.95 + 0.2 * bool(key) + row_height * max(len(names), 2)
    figure, axes = _panel(x_label, left=left, size=(WIDTH, height), key=key)
    axes.set_yticks(range(len(names)), names, color=INK)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(axis="x")
    return figure, axes


def _gaps(chart: Gaps) -> Figure:
    figure, axes = _rows(chart.gaps, "← better  ·  95% intervals  ·  worse →", 0.3)
    palette = colours(chart.gaps, uniform=True)
    for row, (label, gap) in enumerate(chart.gaps.items()):
        if gap.bounded:
            axes.plot([gap.low * 100, gap.high * 100], [row, row], color=palette[label], alpha=0.55)
        axes.plot(gap.mean * 100, row, marker(label), color=palette[label], ms=7)
    axes.axvline(0, color=INK, lw=0.8, zorder=1)
    low, high = axes.get_xlim()
    # An interval from two folds can be vast; it runs off the edge rather than hide the rest.
    reach = max(100, 150 * max(gap.mean for gap in chart.gaps.values()))
    axes.set_xlim(max(min(low, -0.5), -100), min(max(high, 0.5), reach))
    _ticks(axes.xaxis)
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:+,.4g}%" if value else "0")
    return figure


def _bars(chart: Bars) -> Figure:
    palette = colours(chart.values.columns)
    bars = len(palette)
    key = palette if bars > 1 else None
    figure, axes = _rows(chart.values.index, chart.x_label, 0.18 + 0.07 * bars, key)
    by_row = list(colours(chart.values.index, uniform=True).values())
    for index, (label, colour) in enumerate(palette.items()):
        rows = np.arange(len(chart.values)) + (index - (bars - 1) / 2) * 0.72 / bars
        values = chart.values[label]
        axes.barh(rows, values.fillna(0), height=0.66 / bars, color=colour if key else by_row)
        for row, value in zip(rows, values, strict=True):
            if bars == 1 or np.isnan(value):
                text = "no result" if np.isnan(value) else _short(float(value), 3)
                place = (np.nan_to_num(value), row)
                note = axes.annotate(text, place, (3, 0), textcoords="offset points")
                note.set(va="center", size=8.5, color=MUTED)
    axes.margins(x=0.18 if bars == 1 else 0.04)
    _ticks(axes.xaxis)
    return figure


def _frontier(chart: Frontier) -> Figure:
    points: pd.DataFrame = chart.points
    palette = colours(points.library.unique())
    figure, axes = _panel("fit time, seconds", chart.y_label, key=palette)
    front = points[points.efficient].sort_values("seconds")
    axes.step(front.seconds, front.error, where="post", color=MUTED, lw=1, ls="--")
    for library, own in points.groupby("library"):
        axes.plot(own.seconds, own.error, marker(library), color=palette[library], alpha=0.85)
    axes.set_xscale("log")
    _widen(axes)
    _ticks(axes.xaxis, log=True)
    _ticks(axes.yaxis)
    axes.grid(axis="y")
    return figure


_DRAW: dict[type, Any] = {
    Lines: _lines,
    Heatmap: _heatmap,
    Gaps: _gaps,
    Bars: _bars,
    Frontier: _frontier,
}
