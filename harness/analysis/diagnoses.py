"""Symptoms in the measurements, each with its cause and remedy."""

from collections.abc import Iterator
from dataclasses import dataclass

from harness.analysis.candidates import Candidate
from harness.analysis.evidence import Evidence
from harness.analysis.explanations import importances
from harness.analysis.grid import Grid
from harness.analysis.verdict import Verdict
from harness.analysis.wording import count, listed, number, percent, quoted, sentence

_TURNED_UP = 0.02
_ONE_COLUMN, _TWO_COLUMNS = 0.7, 0.85
_STALLED = 0.95
_UNEVEN = 2.5


@dataclass(frozen=True)
class Diagnosis:
    name: str
    symptom: str
    cause: str
    remedy: str


def diagnose(evidence: Evidence, verdict: Verdict | None) -> list[Diagnosis]:
    """Examine the whole run, and the grid of the recommended library if there is one."""
    found = list(_stalled(evidence, verdict))
    if verdict:
        grid = Grid.around(verdict.pick, evidence)
        found += [*_uneven_folds(evidence, verdict.pick), *_turning_up(grid)]
        if not verdict.learned_nothing:
            found += [*_underfitting(grid), *_too_few_rounds(grid), *_concentrated(evidence)]
    return found


def _uneven_folds(evidence: Evidence, pick: Candidate) -> Iterator[Diagnosis]:
    errors = pick.folds["test_error"]
    if evidence.metric == "RMSE" and errors.max() > _UNEVEN * errors.min() > 0:
        by_time = evidence.info["split"] == "time"
        yield Diagnosis(
            "The score depends on the fold",
            f"Test RMSE runs from {number(errors.min())} to {number(errors.max())} over the folds.",
            "Most often the target drifts, and trees cannot follow a trend past their rows."
            if by_time
            else "Most often a few extreme rows make up most of the squared error.",
            "Predict the change from a recent value, or add lag features."
            if by_time
            else "Try --loss absolute_error, or predict the logarithm of the target.",
        )


def _turning_up(grid: Grid) -> Iterator[Diagnosis]:
    rises = {
        one: one.mean("final_valid_error") / one.mean("valid_error") - 1
        for one in grid.usable
        if one.mean("valid_error") > 0
    }
    rising = [one for one, rise in rises.items() if rise > _TURNED_UP]
    if rising:
        worst = max(rising, key=rises.__getitem__)
        yield Diagnosis(
            "Validation error turns up",
            f"In {len(rising)} of {count(len(grid.usable), 'setting')} of {worst['library']} the "
            f"validation error rises again. At {worst.place} it is lowest at round "
            f"{worst.rounds:,} and {percent(rises[worst])} higher by the last round.",
            "The later trees fit noise in the training rows.",
            "Stop at the best round, as the recommendation does. A smaller eta, less depth or a "
            "larger leaf minimum makes the turn gentler.",
        )


def _underfitting(grid: Grid) -> Iterator[Diagnosis]:
    target = grid.best.mean("valid_error")
    weak = [
        one
        for one in grid.along("depth")
        if one["depth"] < grid.best["depth"] and one.mean("final_train_error") > 1.02 * target
    ]
    if weak:
        yield Diagnosis(
            "Underfitting",
            f"At depth {listed(one['depth'] for one in weak)} even the training error "
            f"({listed(number(one.mean('final_train_error')) for one in weak)}) stays above the "
            f"validation error of depth {grid.best['depth']} ({number(target)}).",
            "Shallow trees cannot combine enough features, or need far more rounds to do it.",
            f"Use depth {grid.best['depth']}.",
        )


def _too_few_rounds(grid: Grid) -> Iterator[Diagnosis]:
    if short := [one for one in grid.usable if one.unfinished]:
        among = "including" if grid.best.unfinished else "but not"
        yield Diagnosis(
            "Too few rounds",
            f"The best round of {grid.best['library']} was among its last 5% in {len(short)} of "
            f"{count(len(grid.usable), 'setting')}, {among} the recommended one.",
            "The rounds ran out while validation error was still falling, so these settings look "
            "worse than they are.",
            "Raise --rounds, or use a larger eta.",
        )


def _concentrated(evidence: Evidence) -> Iterator[Diagnosis]:
    shares = importances(evidence)
    if "gain" not in shares or len(shares) < 4:
        return
    top = shares.gain.nlargest(1 if shares.gain.max() > _ONE_COLUMN else 2)
    if len(top) == 1 or top.sum() > _TWO_COLUMNS:
        yield Diagnosis(
            "Importance held by one or two columns",
            f"{percent(top.sum())} of the gain comes from {listed(map(quoted, top.index))}, "
            f"out of {len(shares)} features.",
            "Either that is what drives the target, or it was derived from the target.",
            "Check that it is known when you predict. If so, a colsample below 1 gives the other "
            "columns a turn.",
        )


def _stalled(evidence: Evidence, verdict: Verdict | None) -> Iterator[Diagnosis]:
    flagged = evidence.cells[evidence.cells.status == "flagged"]
    symptoms = [
        f"{count(len(cells), 'cell')} of {listed(cells.library.unique())} with {loss} loss failed "
        f"the fit check: {sentence(reason)}"
        for (loss, reason), cells in flagged.groupby(["loss", "reason"])
    ][:3]
    constant = verdict.baselines.get("constant") if verdict else None
    if verdict and constant and verdict.error.mean < 0.8 * constant.mean:
        stuck = [
            f"{one['library']} ({one.loss}, {one.place})"
            for one in evidence.main
            if one.usable
            and one["treatment"] == verdict.pick["treatment"]
            and one.mean("test_error") > _STALLED * constant.mean
        ]
        if stuck:
            symptoms.append(f"No more than 5% better than a constant: {listed(stuck, 3)}.")
    if symptoms:
        yield Diagnosis(
            "A loss stalled or diverged",
            " ".join(symptoms),
            "Steps were too large for the loss, too small to leave the start, or no split was "
            "allowed.",
            "Move eta towards 0.1, lower the leaf minimum, and give Huber a delta on the scale of "
            "the residuals.",
        )
