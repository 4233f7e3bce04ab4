"""How time and memory grow with rows, columns, depth and threads."""

import numpy as np
import pandas as pd

from harness.analysis.timing import time_series
from harness.analysis.wording import count, listed, number
from harness.report.blocks import Bars, Lines, Section
from harness.report.questions.cost import timing_table

_FACTORS = ("rows", "columns", "depth", "threads")
_SHAPE = ["dataset", "loss", "eta", "depth", "rounds", "threads"]
_MEASURES = {
    "fit_seconds": ("Fit time", "seconds"),
    "predict_rate": ("Predict time", "ms per 1,000 rows"),
    "peak_mb": ("Peak memory", "MB"),
}


def speed(timings: pd.DataFrame) -> list[Section]:
    """Sections over the timings of all datasets, which must come from one machine."""
    if timings.empty:
        return []
    timings = timings.assign(predict_rate=timings.predict_seconds / timings.predict_rows * 1e6)
    scaling = (_scaling(timings, factor) for factor in _FACTORS)
    return [_fastest(timings), *filter(None, scaling)]


def _fastest(timings: pd.DataFrame) -> Section:
    times = timings.pivot_table("fit_seconds", _SHAPE, "library")
    slowdown = times.div(times.min(axis=1), axis=0)
    # A library that skipped the large cases would look fast on an average over different cases.
    shared = slowdown.dropna() if len(slowdown.dropna()) else slowdown
    typical = np.exp(np.log(shared).mean()).sort_values()
    wins = times.idxmin(axis=1).value_counts()
    answer = f"Only {typical.index[0]} was timed."
    if len(typical) > 1:
        answer = (
            f"{typical.index[0]} fits fastest; {typical.index[1]}, the next, takes "
            f"{number(typical.iloc[1] / typical.iloc[0], 2)} times as long."
        )
    return Section(
        "speed",
        "Which library is fastest?",
        answer,
        [
            f"That is the geometric mean over {count(len(shared), 'shared case')}. "
            f"Of all {len(times)}, {listed(f'{name} won {n}' for name, n in wins.items())}.",
            "Each fit ran alone, warmed up, and is the median of its repeats.",
        ],
        [Bars("Fit time against the fastest in each case", "times as long", typical.to_frame())],
        [timing_table("Every timing", [row for _, row in timings.iterrows()], shapes=True)],
    )


def _scaling(timings: pd.DataFrame, factor: str) -> Section | None:
    series = {name: rows.set_index(factor) for name, rows in time_series(timings, factor).items()}
    if not series:
        return None
    levels = max((rows.index for rows in series.values()), key=len)
    low, high = levels[0], levels[-1]
    growth = pd.Series(
        {
            library: rows.fit_seconds[high] / rows.fit_seconds[low]
            for library, rows in series.items()
            if low in rows.index and high in rows.index
        }
    ).sort_values()
    factors = " to ".join(dict.fromkeys(number(growth.iloc[end], 2) for end in (0, -1)))
    charts = []
    for column, (title, unit) in _MEASURES.items():
        lines = {library: rows[column].dropna() for library, rows in series.items()}
        if lines := {library: line for library, line in lines.items() if len(line)}:
            charts.append(Lines(title, factor, unit, lines, factor in ("rows", "columns"), True))
    return Section(
        factor,
        f"How does the cost change with {factor}?",
        f"Going from {low:,.0f} to {high:,.0f} multiplies fit time by {factors}.",
        [f"By library: {listed(f'{name} {number(x, 2)}' for name, x in growth.items())}."],
        charts,
        note=f"At {_held_fixed(next(iter(series.values())))}. Rows are training rows.",
    )


def _held_fixed(series: pd.DataFrame) -> str:
    names = (name for name in (*_FACTORS, "rounds") if name in series)
    return listed(f"{name} = {series[name].iloc[0]:,.0f}" for name in names)
