"""What accuracy costs in time and memory."""

import pandas as pd

from harness.analysis.evidence import Evidence
from harness.analysis.explanations import explained, round_seconds, slow_rounds
from harness.analysis.statistics import NEGLIGIBLE
from harness.analysis.timing import frontier
from harness.analysis.verdict import Verdict, fit_seconds_at_best
from harness.analysis.wording import count, listed, number, percent, seconds
from harness.report.blocks import Bars, Chart, Frontier, Lines, Section, Table

_NEARLY_AS_GOOD = 0.05
_FAR_WORSE = 1.5


def cost(evidence: Evidence, verdict: Verdict) -> Section | None:
    points = frontier(evidence)
    if points.empty:
        return None
    best = points.loc[points.error.idxmin()]
    quick = points[points.error <= best.error * (1 + _NEARLY_AS_GOOD)].iloc[0]
    sentences = [
        f"The lowest test {evidence.metric}, {number(best.error)}, took {best.library} about "
        f"{seconds(best.seconds)} at {best.place}."
    ]
    if quick.name != best.name and best.error:
        sentences.append(
            f"Within {percent(max(quick.error / best.error - 1, NEGLIGIBLE))} of that, "
            f"{quick.library} at {quick.place} took about {seconds(quick.seconds)}."
        )
    near = points[(points.error <= _FAR_WORSE * best.error) | (len(points) < 10)]
    charts: list[Chart] = [Frontier("Error against fit time", f"test {evidence.metric}", near)]
    times = pd.Series({n: fit_seconds_at_best(evidence, c) for n, c in evidence.best.items()})
    times = times.dropna().astype(float).sort_values()
    answer = f"About {seconds(best.seconds)} for the most accurate fit."
    if len(times):
        fastest = " and ".join(f"{seconds(time)} with {name}" for name, time in times[:2].items())
        answer = f"At the best settings, a fit takes {fastest}"
        answer += ", the next fastest." if len(times) > 2 else "."
    if len(times) > 1:
        charts.append(Bars("Fit time at each library's best settings", "seconds", times.to_frame()))
    cautions = []
    per_round, fit = round_seconds(evidence), explained(evidence)
    if fit and len(slow := slow_rounds(per_round)):
        cautions.append(
            f"{count(len(slow), 'round')} of {fit['library']} took over ten times the median "
            f"{seconds(per_round.median())} on every fold: {listed(slow.index)}."
        )
        charts.append(Lines("Time of each round", "round", "seconds", {fit["library"]: per_round}))
    elif fit and len(per_round):
        sentences.append(f"No round of {fit['library']} took far longer than the rest.")
    timed = [row for one in evidence.best.values() if (row := evidence.timing(one)) is not None]
    hidden = f" {count(len(points) - len(near), 'setting')} with 50% more error lie off the top."
    return Section(
        "cost",
        "What does accuracy cost?",
        answer,
        sentences,
        charts,
        [timing_table("Timed one at a time, after warming up", timed)],
        cautions,
        "Each point is a setting; the dashed line joins those that nothing beats on both counts. "
        "Only each library's best setting was timed alone; the others are estimated from it and "
        f"from the cells' own times.{hidden * (len(near) < len(points))}",
    )


def timing_table(title: str, timings: list[pd.Series], shapes: bool = False) -> Table:
    """Rows of the timing pass. With `shapes`, say what each was timed on."""
    header = ["Library", "Rounds", "Fit", "Range of repeats", "Predict, per 1,000 rows"]
    header += ["Peak memory", "Import and compile"]
    rows = [
        [
            row.library + " (Python objective)" * bool(row.python_objective),
            f"{row.rounds:,}",
            seconds(row.fit_seconds),
            seconds(row.fit_spread) if row.repeats > 1 else "one run",
            seconds(row.predict_seconds / row.predict_rows * 1000),
            f"{row.peak_mb:,.1f} MB" if pd.notna(row.peak_mb) else "",
            seconds(row.warm_up_seconds),
        ]
        for row in timings
    ]
    if shapes:
        header[1:1] = ["Rows", "Columns", "Depth", "Threads"]
        for cells, row in zip(rows, timings, strict=True):
            cells[1:1] = [f"{row[name]:,.0f}" for name in ("rows", "columns", "depth", "threads")]
    return Table(title, header, rows, folded=shapes)
