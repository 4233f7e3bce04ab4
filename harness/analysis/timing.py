"""Series of timings that differ in one thing, and the frontier of error against time."""

import pandas as pd

from harness.analysis.evidence import Evidence, on_one_machine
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
    """Every setting's test error against its cells' fit time, scaled to the best round.

    A setting is `efficient` when nothing is both faster and more accurate. The times are those of
    the machine that ran most cells.
    """
    treatment = next(iter(evidence.best.values()))["treatment"]
    local = set(on_one_machine(evidence.cells).cell)
    rows = []
    for one in evidence.main:
        timed = one.folds[[cell in local for cell in one.cells]]
        if one.usable and one["treatment"] == treatment and len(timed):
            time = (timed.fit_seconds * timed.best_rounds / timed.stopped_rounds).median()
            rows.append((one["library"], one.place, time, one.mean("test_error")))
    points = pd.DataFrame(rows, columns=["library", "place", "seconds", "error"])
    points = points[points.seconds > 0].sort_values("seconds")
    return points.assign(
        efficient=points.error < points.error.cummin().shift(fill_value=float("inf"))
    )
