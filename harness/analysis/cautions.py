"""What a reader must know before trusting the verdict."""

from collections import Counter

from harness.analysis.evidence import Evidence
from harness.analysis.grid import Grid
from harness.analysis.verdict import Verdict
from harness.analysis.wording import count, listed, number, percent, quoted

# A forward split trains on fewer rows, so it costs a few percent even where nothing drifts.
_FLATTERING = 0.05
_ENOUGH_FOLDS = 4
_STATUS_WORDS = {"timeout": "timed out", "out_of_memory": "out of memory"}


def cautions(evidence: Evidence, verdict: Verdict | None) -> list[str]:
    """Most serious first."""
    said = [*leak(evidence), *flattering_split(evidence)]
    if verdict:
        said += verdict.baseline_reasons()
    said += left_out(evidence) + fewer_settings(evidence)
    if verdict and verdict.error.folds < _ENOUGH_FOLDS:
        said.append(
            f"With only {count(verdict.error.folds, 'fold')}, even large differences may not be "
            "measurable. Use --folds 5 or more for firm answers."
        )
    if verdict and not verdict.learned_nothing:
        said += Grid.around(verdict.pick, evidence).room_to_improve()
    return said


def leak(evidence: Evidence) -> list[str]:
    """The suspected leak, with the error both ways where it was measured."""
    columns = evidence.info.get("suspected_leaks")
    if not columns:
        return []
    names, them = listed(map(quoted, columns)), "it" if len(columns) == 1 else "them"
    said = f"Suspected leak: {names} may give away the target."
    if series := evidence.sweep(["drop"]):
        kept, dropped = series[0], series[-1]
        said += (
            f" Test {evidence.metric} is {number(kept.mean('test_error'))} with {them} and "
            f"{number(dropped.mean('test_error'))} without ({kept['library']})."
        )
    return [f"{said} Unless you will know {them} when you predict, use --drop."]


def split_errors(evidence: Evidence) -> dict[str, float]:
    """Test error under a random split and a time split, if the run has both."""
    series = evidence.sweep(["time_split", "shuffled"])
    by_time = evidence.info["split"] == "time"
    errors = {}
    for one in series:
        forward = one["time_split"] or (by_time and not one["shuffled"])
        errors["time" if forward else "random"] = one.mean("test_error")
    return errors if len(errors) == 2 else {}


def flattering_split(evidence: Evidence) -> list[str]:
    errors = split_errors(evidence)
    if evidence.info["split"] == "time":
        return []
    if not errors and (evidence.cells.time_split != "").any():
        return ["The random split may flatter the score: a split on the dates could not be scored."]
    if not errors or errors["time"] <= (1 + _FLATTERING) * errors["random"]:
        return []
    column = evidence.sweep(["time_split", "shuffled"])[-1]["time_split"]
    return [
        f"The random split flatters the score: test {evidence.metric} is "
        f"{number(errors['random'])} shuffled and {number(errors['time'])} when split forward in "
        f"time on {quoted(column)}, {percent(errors['time'] / errors['random'] - 1)} higher. "
        "If you will predict the future, use --time."
    ]


def left_out(evidence: Evidence) -> list[str]:
    """Count the cells that no average includes."""
    bad = evidence.cells.status[evidence.cells.status != "ok"]
    if bad.empty:
        return []
    kinds = (f"{n:,} {_STATUS_WORDS.get(s, s)}" for s, n in bad.value_counts().items())
    return [
        f"{len(bad):,} of {count(len(evidence.cells), 'cell')} gave no usable result "
        f"({listed(kinds)}). A setting with such a cell is in no average and cannot be chosen."
    ]


def fewer_settings(evidence: Evidence) -> list[str]:
    """Name the libraries that the plan gave less to choose from."""
    tried = Counter(candidate["library"] for candidate in evidence.main)
    most = max(tried.values(), default=0)
    return [
        f"{library} ran {settings} of the {most} settings, so its result may understate it."
        for library, settings in tried.items()
        if settings < most
    ]
