"""Tables with one row for each candidate."""

from collections.abc import Callable, Mapping, Sequence

from harness.analysis.candidates import Candidate
from harness.analysis.evidence import Evidence
from harness.analysis.wording import MISSING, number, seconds
from harness.report.blocks import Table

Column = Callable[[Candidate], str]
UNFINISHED = "† still improving when the rounds ran out."


def mean_of(column: str, digits: int = 4) -> Column:
    return lambda one: number(one.mean(column), digits)


def setting(name: str) -> Column:
    return lambda one: one[name] if isinstance(one[name], str) else f"{one[name]:g}"


def best_round(one: Candidate) -> str:
    return f"{one.rounds:,}{' †' * one.unfinished}"


def error_columns(evidence: Evidence) -> dict[str, Column]:
    """The overfit ratio ranks nothing, so it always comes with both errors."""
    return {
        "Train": mean_of("train_error"),
        "Validation": mean_of("valid_error"),
        "Overfit ratio": lambda one: number(one.overfit_ratio(), 3),
        f"Test {evidence.metric}": mean_of("test_error"),
    }


def time_column(evidence: Evidence) -> dict[str, Column]:
    """Fit time from the timing pass, or no column if the dataset was not timed."""

    def timed(one: Candidate) -> str:
        timing = evidence.timing(one)
        same_rounds = timing is not None and timing.rounds == one["rounds"]
        return seconds(timing.fit_seconds) if timing is not None and same_rounds else MISSING

    return {"Fit time": timed} if len(evidence.timings) else {}


def candidate_table(
    title: str,
    candidates: Sequence[Candidate],
    columns: Mapping[str, Column],
    best: Candidate | None = None,
    folded: bool = False,
) -> Table:
    """Tabulate the usable `candidates`, highlighting `best`."""
    usable = [one for one in candidates if one.usable]
    rows = [[write(one) for write in columns.values()] for one in usable]
    return Table(title, list(columns), rows, folded, usable.index(best) if best in usable else None)


def by_library(
    series: Mapping[str, Sequence[Candidate]], focus: str, columns: Mapping[str, Column]
) -> list[Table]:
    """An open table for the library in `focus`, and a folded one for the others."""
    others = [one for library, own in series.items() if library != focus for one in own]
    return [
        candidate_table(f"The numbers for {focus}", series[focus], columns),
        candidate_table(
            "The other libraries", others, {"Library": setting("library"), **columns}, folded=True
        ),
    ]
