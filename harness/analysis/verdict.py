"""Which library and settings to use. Validation rows and the clock choose; test rows only judge."""

from collections.abc import Mapping, Sized
from dataclasses import dataclass
from typing import Literal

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
from harness.analysis.wording import change, count, listed, percent, seconds
from harness.run.metrics import selection_metric

_OWN_TEST_COLUMN = {"mae": "test_mae", "pinball": "test_pinball"}
_CLEAR_GAIN = 0.1


@dataclass(frozen=True)
class Verdict:
    """`score` is the pick's test score in the metric `judged_by`, and `gaps` are against it.

    `behind` holds the libraries that validation ruled out, each with its gap to the leader there.
    `fit_seconds` is set only when the clock settled a tie, and holds the tied libraries.
    """

    pick: Candidate
    error: Interval
    judged_by: str
    score: float
    gaps: dict[str, Interval]
    behind: dict[str, Interval]
    fit_seconds: dict[str, float]
    baselines: dict[str, Interval]
    gain_over: dict[str, Interval]

    def standing(self, *kinds: Standing) -> list[str]:
        return [library for library, gap in self.gaps.items() if gap.standing in kinds]

    def focus(self, series: Mapping[str, Sized]) -> str:
        """The library to speak of: the pick, unless another could run more of a series."""
        return max(series, key=lambda name: (len(series[name]), name == self.pick["library"]))

    @property
    def outcome(self) -> Literal["alone", "winner", "beaten", "tie", "unclear"]:
        """How the pick fared on the test rows."""
        if not self.gaps:
            return "alone"
        if len(self.standing("worse")) == len(self.gaps):
            return "winner"
        if self.standing("better"):
            return "beaten"
        maybe_better = any(self.gaps[name].mean < 0 for name in self.standing("unclear"))
        tied = set(self.standing("tie")) - set(self.behind)
        return "tie" if tied and not maybe_better else "unclear"

    @property
    def learned_nothing(self) -> bool:
        """Whether the pick is about as good as a constant, or worse."""
        gain = self.gain_over.get("constant")
        return gain is not None and gain.standing != "better" and gain.mean > -CLOSE

    @property
    def headline(self) -> str:
        if self.learned_nothing:
            return "Boosting does no better than a constant here."
        library = self.pick["library"]
        reason = "it is the cheapest" if self.fit_seconds else "it leads on validation"
        return {
            "alone": f"Use {library} at {self.pick.place}.",
            "winner": f"Use {library}: it is the most accurate.",
            "beaten": f"Validation chose {library}, but the test rows disagree.",
            "tie": f"A tie on accuracy. Use {library}: {reason}.",
            "unclear": f"No clear winner. Use {library}: {reason}.",
        }[self.outcome]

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
            lowest = min(tied, key=lambda name: self.gaps[name].mean)
            if self.gaps[lowest].mean < -NEGLIGIBLE:
                said.append(f"{lowest} scored lowest, at {change(self.gaps[lowest])}.")
            elif (hidden := max(-self.gaps[name].low for name in tied)) > CLOSE:
                said.append(f"The noise could hide a gain of up to {percent(hidden)}.")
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
        """How the clock settled a tie, or why it did not."""
        if not self.fit_seconds:
            close = [name for name in self.standing("tie") if name in self.behind]
            gaps = listed(f"{name} at {change(self.behind[name])}" for name in close)
            return (
                [f"Time did not decide, as there was no tie on validation: {gaps}."]
                if close
                else []
            )
        first, second = sorted(self.fit_seconds, key=self.fit_seconds.__getitem__)[:2]
        return [
            f"Of the libraries tied on validation, {first} fits in "
            f"{seconds(self.fit_seconds[first])} and {second}, the next fastest, in "
            f"{seconds(self.fit_seconds[second])}."
        ]

    def baseline_reasons(self) -> list[str]:
        """Warn when boosting does not clearly beat a far simpler model."""
        for model, name in (("constant", "a constant"), ("ridge", "a ridge model")):
            gap = self.gain_over.get(model)
            if gap and gap.standing != "better" and gap.mean > -_CLEAR_GAIN:
                verb = "loses to" if gap.standing == "worse" else "does not clearly beat"
                return [f"Boosting {verb} {name}: test {self.judged_by} differs by {change(gap)}."]
        return []


def decide(evidence: Evidence) -> Verdict | None:
    """Pick the validation leader, or the cheapest library tied with it. None if no fit is good."""
    entrants = list(evidence.best.values())
    if not entrants:
        return None
    one_loss = len({one.loss for one in entrants}) == 1
    choosing = "valid_loss" if one_loss else "valid_error"
    comparisons = pair_count(len(entrants))
    leader = best_of(entrants, choosing)
    lags = {one["library"]: one.gap(leader, choosing, comparisons) for one in entrants}
    tied = [one for one in entrants if lags[one["library"]].standing == "tie"]
    fit_seconds = _clock(evidence, tied, leader)
    pick = evidence.best[min(fit_seconds, key=fit_seconds.__getitem__)] if fit_seconds else leader
    judging = _OWN_TEST_COLUMN.get(selection_metric(pick["loss"]) if one_loss else "", "test_error")
    baselines = {model: evidence.baseline(model, pick) for model in ("constant", "ridge")}
    baselines = {model: folds for model, folds in baselines.items() if len(folds)}
    return Verdict(
        pick=pick,
        error=pick.interval(),
        judged_by=evidence.metric if judging == "test_error" else chosen_by(pick),
        score=pick.mean(judging),
        gaps={c["library"]: c.gap(pick, judging, comparisons) for c in entrants if c is not pick},
        behind={library: lag for library, lag in lags.items() if lag.standing != "tie"},
        fit_seconds=fit_seconds,
        baselines={
            model: mean_interval(b.test_error, pick.overlap) for model, b in baselines.items()
        },
        # A quantile fit gives up RMSE on purpose, and no baseline has a pinball loss.
        gain_over={
            model: paired_gap(pick.folds[judging], folds[judging], pick.overlap)
            for model, folds in baselines.items()
            if judging in folds
        },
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
