"""Series of timings that differ in one thing, and the frontier of error against time."""

import math

import pandas as pd

from harness.analysis.candidates import Candidate
from harness.analysis.evidence import Evidence, on_one_machine
from harness.analysis.verdict import fit_seconds_at_best
from harness.run.columns import SPEC

# The planner scales the leaf minimum with the rows, so it does not tell two series apart.
_CONDITIONS = [*(name for name in SPEC if name != "min_leaf"), "rows", "columns", "machine"]


def time_series(timings: pd.DataFrame, factor: str) -> dict[str, pd.DataFrame]:
    """For each library, its rows of the longest series that varies `factor` alone."""
    fixed = [name for name in _CONDITIONS if name != factor]
    groups = [rows for _, rows in timings.groupby(fixed, dropna=False)]
    longest = max(groups, key=lambda rows: (rows[factor].nunique(), len(rows)), default=timings)
    series = {
        str(library): rows.drop_duplicates(factor).sort_values(factor)
        for library, rows in longest.groupby("library", sort=False)
    }
    return {library: rows for library, rows in series.items() if len(rows) > 1}


def frontier(evidence: Evidence) -> pd.DataFrame:
    """Every setting's test error and fit time. It is `efficient` if nothing beats it on both.

    Cells run side by side and some libraries share binned data between them, so their times only
    compare one library's settings. The timing pass anchors each library at its best settings.
    """
    local = set(on_one_machine(evidence.cells).cell)

    def cell_seconds(one: Candidate) -> float:
        own = one.folds[[cell in local for cell in one.cells]]
        return (own.fit_seconds / own.stopped_rounds).median() * one.rounds

    rows = []
    for library, best in evidence.best.items():
        rough = cell_seconds(best)
        timed = fit_seconds_at_best(evidence, best) or rough
        # Time that cells lack is binning, paid once; time they have in excess is a busy machine.
        scale, binning = min(timed / rough, 1), max(timed - rough, 0)
        rows += [
            (library, one.place, cell_seconds(one) * scale + binning, one.mean("test_error"))
            for one in evidence.main
            if one.usable and (one["library"], one["treatment"]) == (library, best["treatment"])
        ]
    points = pd.DataFrame(rows, columns=["library", "place", "seconds", "error"])
    points = points[points.seconds > 0].sort_values("seconds")
    return points.assign(efficient=points.error < points.error.cummin().shift(fill_value=math.inf))
