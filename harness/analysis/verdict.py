"""Which library and settings to use. Validation rows and the clock choose; test rows only judge."""

from dataclasses import dataclass

from harness.analysis.candidates import Candidate, best_of
from harness.analysis.evidence import Evidence, chosen_by
from harness.analysis.statistics import (
    CLOSE,
    NEGLIGIBLE,
    Interval,
    Standing,
    mean_interval,
    pair_count,
    paired_gap,
)
from harness.analysis.wording import change, count, listed, number, percent, seconds
from harness.run.metrics import selection_metric

_OWN_TEST_COLUMN = {"mae": "test_mae", "pinball": "test_pinball"}


@dataclass(frozen=True)
class Verdict:
    """`gaps` holds each other library's test score against the pick's, in the metric `judged_by`.

    `fit_seconds` is set only when the clock settled a tie, and holds the tied libraries.
    """

    pick: Candidate
    error: Interval
    judged_by: str
    gaps: dict[str, Interval]
    fit_seconds: dict[str, float]
    baselines: dict[str, Interval]
    gain_over: dict[str, Interval]

    def standing(self, *kinds: Standing) -> list[str]:
        return [library for library, gap in self.gaps.items() if gap.standing in kinds]

    @property
    def has_winner(self) -> bool:
        return bool(self.gaps) and len(self.standing("worse")) == len(self.gaps)

    @property
    def headline(self) -> str:
        library = self.pick["library"]
        if not self.gaps:
            return f"Use {library} at {self.pick.place}."
        if self.has_winner:
            return f"Use {library}: it is the most accurate."
        if self.standing("better"):
            return f"Validation chose {library}, but the test rows disagree."
        if not self.standing("tie"):
            return f"No clear winner. Use {library}: it leads on validation."
        reason = "it is the cheapest" if self.fit_seconds else "it leads on validation"
        return f"A tie on accuracy. Use {library}: {reason}."

    def accuracy_reasons(self) -> list[str]:
        """How each other library stands against the pick."""
        library, said = self.pick["library"], []
        if tied := self.standing("tie"):
            widest = max(abs(self.gaps[name].mean) for name in tied)
            said.append(
                f"{listed(tied)} {'is' if len(tied) == 1 else 'are'} within "
                f"{percent(max(widest, NEGLIGIBLE))} of {library} in test {self.judged_by}, "
                f"too close to tell apart on {count(self.error.folds, 'fold')}."
            )
            hidden = max(max(-self.gaps[name].low, self.gaps[name].high) for name in tied)
            if CLOSE < hidden < 1:
                said.append(f"The noise could hide a gap of up to {percent(hidden)}.")
        phrases: dict[Standing, str] = {
            "better": "Measurably better on the test rows",
            "worse": "Measurably worse",
            "unclear": "Too noisy to call",
        }
        for standing, phrase in phrases.items():
            if names := self.standing(standing):
                gaps = (f"{name} at {change(self.gaps[name])}" for name in names)
                said.append(f"{phrase}: {listed(gaps)}.")
        return said

    def cost_reasons(self) -> list[str]:
        """How the clock settled a tie."""
        if not self.fit_seconds:
            return []
        first, second = sorted(self.fit_seconds, key=self.fit_seconds.__getitem__)[:2]
        return [
            f"Of the libraries tied on validation, {first} fits in "
            f"{seconds(self.fit_seconds[first])} and {second}, the next fastest, in "
            f"{seconds(self.fit_seconds[second])}."
        ]

    def baseline_reasons(self) -> list[str]:
        """Warn when boosting does not clearly beat a far simpler model."""
        names = {"constant": "predicting a constant", "ridge": "a ridge model"}
        return [
            f"Boosting does not clearly beat {names[model]} here: its test error is "
            f"{change(gap)} against that baseline's {number(self.baselines[model].mean)}."
            for model, gap in self.gain_over.items()
            if gap.standing != "better"
        ][:1]


def decide(evidence: Evidence) -> Verdict | None:
    """Pick the validation leader, or the cheapest library tied with it. None if no fit is good."""
    entrants = list(evidence.best.values())
    if not entrants:
        return None
    one_loss = len({one.loss for one in entrants}) == 1
    choosing = "valid_loss" if one_loss else "valid_error"
    comparisons = pair_count(len(entrants))
    leader = best_of(entrants, choosing)
    tied = [
        one
        for one in entrants
        if one is leader or one.gap(leader, choosing, comparisons).standing == "tie"
    ]
    fit_seconds = _clock(evidence, tied, leader)
    pick = evidence.best[min(fit_seconds, key=fit_seconds.__getitem__)] if fit_seconds else leader
    judging = _OWN_TEST_COLUMN.get(selection_metric(pick["loss"]) if one_loss else "", "test_error")
    baselines = {model: evidence.baseline(model, pick) for model in ("constant", "ridge")}
    baselines = {model: errors for model, errors in baselines.items() if len(errors)}
    errors = pick.folds["test_error"]
    return Verdict(
        pick=pick,
        error=pick.interval(),
        judged_by=evidence.metric if judging == "test_error" else chosen_by(pick),
        gaps={c["library"]: c.gap(pick, judging, comparisons) for c in entrants if c is not pick},
        fit_seconds=fit_seconds,
        baselines={model: mean_interval(b, pick.overlap) for model, b in baselines.items()},
        gain_over={model: paired_gap(errors, b, pick.overlap) for model, b in baselines.items()},
    )


def fit_seconds_at_best(evidence: Evidence, candidate: Candidate) -> float | None:
    """The timing pass's fit time, scaled to the best round if it timed another count."""
    timing = evidence.timing(candidate)
    return None if timing is None else timing.fit_seconds * candidate.rounds / timing.rounds


def _clock(evidence: Evidence, tied: list[Candidate], leader: Candidate) -> dict[str, float]:
    """Times of the tied libraries. Cells share a busy machine, so their times are never used."""
    times = {one["library"]: fit_seconds_at_best(evidence, one) for one in tied}
    timed = {library: time for library, time in times.items() if time is not None}
    return timed if len(timed) > 1 and leader["library"] in timed else {}
