"""Rules of thumb about boosting, each tried on this dataset."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from harness.analysis.candidates import LOSS, STOPPING, Candidate, best_of, means
from harness.analysis.evidence import Evidence
from harness.analysis.grid import Grid
from harness.analysis.statistics import CLOSE, Interval, mean_interval, paired_gap
from harness.analysis.timing import time_series
from harness.analysis.verdict import Verdict
from harness.analysis.wording import change, count, listed, number, percent, seconds

Outcome = Literal["holds", "does not hold", "unclear"]
_WORTH_HAVING = 0.01
_NOTICEABLY_SLOWER = 0.15


@dataclass(frozen=True)
class Trial:
    """The outcome of a rule, and its figure: `gaps` against a reference, or else a `line`."""

    outcome: Outcome
    finding: str
    title: str
    gaps: dict[str, Interval] = field(default_factory=dict)
    line: pd.Series | None = None


def try_rules(evidence: Evidence, verdict: Verdict) -> dict[str, Trial | None]:
    """Each claim with its trial; None where the run did not vary what the claim is about."""
    grid = Grid.around(verdict.pick, evidence)
    trials = {claim: rule(evidence, grid) for claim, rule in _RULES.items()}
    if verdict.learned_nothing:
        # Every setting then scores like a constant, which would make every change look free.
        return {c: trial and replace(trial, outcome="unclear") for c, trial in trials.items()}
    return trials


def _helps(*gaps: Interval) -> Outcome:
    """Whether every change lowers the measure. One that cannot lower it by 1% refutes that."""
    if all(gap.standing == "better" for gap in gaps):
        return "holds"
    return "does not hold" if any(gap.low > -_WORTH_HAVING for gap in gaps) else "unclear"


def _is_free(*gaps: Interval) -> Outcome:
    """Whether no change raises the error. A wide interval proves nothing either way."""
    if any(gap.standing == "worse" for gap in gaps):
        return "does not hold"
    return "holds" if all(gap.high < CLOSE for gap in gaps) else "unclear"


def _small_eta_generalises(evidence: Evidence, grid: Grid) -> Trial | None:
    etas = grid.along("eta")
    if len(etas) < 2:
        return None
    large = etas[-1]
    small = next((one for one in etas[:-1] if not one.unfinished), etas[0])
    gap = small.gap(large)
    outcome = _helps(gap)
    finding = (
        f"At depth {small['depth']}, eta {small['eta']:g} changes test {evidence.metric} by "
        f"{change(gap)} against eta {large['eta']:g}."
    )
    if small.unfinished and outcome != "holds":
        outcome, finding = "unclear", f"{finding} The smaller eta ran out of rounds."
    gaps = {f"eta {one['eta']:g}": one.gap(large) for one in etas[:-1]}
    return Trial(outcome, finding, f"Test {evidence.metric} against eta {large['eta']:g}", gaps)


def halving_factor(grid: Grid) -> Interval | None:
    """By how much halving eta multiplies the best round, over the curves that finished."""
    slopes = []
    for depth in grid.levels("depth"):
        done = [c for c in grid.usable if c["depth"] == depth and not c.unfinished]
        if len(done) > 1 and not grid.best["fixed_rounds"]:
            rounds = pd.concat([one.folds["best_rounds"] for one in done], axis=1).dropna()
            steps = np.log2([one["eta"] for one in done])
            slope = np.polyfit(steps, np.log2(rounds.clip(lower=1).T), 1)[0]
            slopes.append(pd.Series(-slope, rounds.index))
    if not slopes:
        return None
    power = mean_interval(pd.concat(slopes, axis=1).mean(axis=1), grid.best.overlap)
    return Interval(2**power.mean, 2**power.low, 2**power.high, power.folds)


def _halving_doubles(_: Evidence, grid: Grid) -> Trial | None:
    etas = grid.along("eta")
    if len(etas) < 2 or grid.best["fixed_rounds"]:
        return None
    line = pd.Series({one["eta"]: one.rounds for one in etas}, name="best round").rename_axis("eta")
    title = f"Best round at depth {grid.best['depth']}"
    factor = halving_factor(grid)
    if factor is None:
        return Trial("unclear", "Too few curves finished to compare.", title, line=line)
    outcome: Outcome = "unclear"
    if factor.high < 1.8 or factor.low > 2.2:
        outcome = "does not hold"
    elif factor.low > 1.4 and factor.high < 2.9:
        outcome = "holds"
    finding = (
        f"Halving eta multiplies the best round by {factor.mean:.1f} "
        f"({factor.low:.1f} to {factor.high:.1f}), over the curves that finished."
    )
    return Trial(outcome, finding, title, line=line)


def _small_eta_is_slower(evidence: Evidence, grid: Grid) -> Trial | None:
    series = time_series(evidence.timings, "eta")
    if not series:
        return None
    rows = series.get(grid.best["library"], next(iter(series.values())))
    small, large = rows.iloc[0], rows.iloc[-1]
    excess = small.fit_seconds / large.fit_seconds - 1
    noise = (small.fit_spread + large.fit_spread) / large.fit_seconds
    noise = noise if min(small.repeats, large.repeats) > 1 else math.inf
    outcome: Outcome = "unclear"
    if excess - noise > _NOTICEABLY_SLOWER / 3:
        outcome = "holds"
    elif excess + noise < _NOTICEABLY_SLOWER:
        outcome = "does not hold"
    finding = (
        f"For {count(small.rounds, 'round')} {small.library} takes "
        f"{seconds(small.fit_seconds)} at eta {small.eta:g} and "
        f"{seconds(large.fit_seconds)} at eta {large.eta:g}"
        + (
            f"; noise between repeats is {percent(noise)}."
            if math.isfinite(noise)
            else ", timed once."
        )
    )
    line = rows.set_index("eta").fit_seconds.rename("seconds")
    return Trial(outcome, finding, f"Fit time of {count(small.rounds, 'round')}", line=line)


def _shallow_is_best(evidence: Evidence, grid: Grid) -> Trial | None:
    by_depth = [
        best_of(one for one in grid.usable if one["depth"] == depth)
        for depth in sorted({one["depth"] for one in grid.usable})
    ]
    if by_depth[0]["depth"] > 3 or by_depth[-1]["depth"] <= 3:
        return None
    shallow = best_of(one for one in by_depth if one["depth"] <= 3)
    deep = best_of(one for one in by_depth if one["depth"] > 3)
    gap = shallow.gap(deep)
    finding = (
        f"Depth {shallow['depth']}, the best shallow one, changes test {evidence.metric} by "
        f"{change(gap)} against depth {deep['depth']}, the best deeper one."
    )
    if _is_free(gap) == "holds" and gap.mean > 0:
        finding += " Nothing deeper is measurably better."
    elif shallow.unfinished and gap.mean > 0:
        finding += f" It was still improving after {shallow['rounds']:,} rounds."
    line = means(by_depth, "depth", "test_error").rename(f"test {evidence.metric}")
    title = "Each depth at its best eta"
    return Trial(_is_free(gap), finding, title, line=line.rename_axis("depth"))


def _sampling_is_free(evidence: Evidence, _: Grid) -> Trial | None:
    pairs = {}
    for factor, what in (("subsample", "rows"), ("colsample", "columns")):
        series = evidence.sweep([factor])
        if series and series[-1][factor] == 1:
            sampled = best_of(series[:-1])
            pairs[f"{sampled[factor]:.0%} of {what}"] = (sampled, series[-1])
    if not pairs:
        return None
    gaps = {name: one.gap(full, comparisons=len(pairs)) for name, (one, full) in pairs.items()}
    finding = f"Sampling changes test {evidence.metric} by {_each(gaps)}."
    title = f"Test {evidence.metric} against no sampling"
    return Trial(_is_free(*gaps.values()), finding, title, gaps)


def _robust_losses_resist(evidence: Evidence, _: Grid) -> Trial | None:
    series = evidence.sweep([*LOSS, "corrupt"])
    share = max((one["corrupt"] for one in series), default=0)
    by_loss: dict[str, list[Candidate]] = {}
    for one in series:
        if one["corrupt"] == share > 0:
            by_loss.setdefault(one["loss"], []).append(one)
    robust = [best_of(by_loss[loss]) for loss in ("absolute_error", "huber") if loss in by_loss]
    if not robust or "squared_error" not in by_loss:
        return None
    squared = by_loss["squared_error"][0]
    gaps = {one.loss: one.gap(squared, comparisons=len(robust)) for one in robust}
    finding = (
        f"With {share:.0%} of the labels corrupted, RMSE on clean test rows changes against "
        f"squared loss by {_each(gaps)}."
    )
    return Trial(_helps(*gaps.values()), finding, "Test RMSE against squared loss", gaps)


def stopping_name(one: Candidate) -> str:
    if one["patience"] is None:
        return "no stopping"
    delta = f", delta {one['min_delta']:g}" if one["min_delta"] else ""
    return f"patience {one['patience']:g}{delta}"


def least_stopped(series: list[Candidate]) -> Candidate:
    """The candidate that saw most of its curve: the one without a rule, if there is one."""
    return max(series, key=lambda one: (one["patience"] is None, one.mean("stopped_rounds")))


def _stopping_is_free(evidence: Evidence, _: Grid) -> Trial | None:
    series = evidence.sweep(STOPPING)
    if not series:
        return None
    full = least_stopped(series)
    stopped = [one for one in series if one is not full]
    usual = min(stopped, key=lambda one: (one["min_delta"], abs(math.log(one["patience"] / 20))))
    saved = 1 - usual.mean("stopped_rounds") / full.mean("stopped_rounds")
    gap = usual.gap(full)
    finding = (
        f"Stopping at {stopping_name(usual)} saves {percent(saved)} of the rounds and changes test "
        f"{evidence.metric} by {change(gap)} against the best round with {stopping_name(full)}."
    )
    alike = [one for one in stopped if one["min_delta"] == usual["min_delta"]]
    gaps = {stopping_name(one): one.gap(full) for one in alike}
    title = f"Test {evidence.metric} against {stopping_name(full)}"
    return Trial(_is_free(gap) if saved > 0 else "unclear", finding, title, gaps)


def _large_leaves_curb(evidence: Evidence, _: Grid) -> Trial | None:
    series = evidence.sweep(["min_leaf"])
    if not series:
        return None
    small, large = series[0], series[-1]
    # At the last round, since the best round differs from one leaf minimum to the next.
    ratios = [c.folds.final_valid_error / c.folds.final_train_error for c in (large, small)]
    gap = paired_gap(ratios[0], ratios[1], large.overlap)
    line = pd.Series(
        {c["min_leaf"]: c.overfit_ratio("final_") for c in series}, name="overfit ratio"
    )
    finding = (
        f"Going from {small['min_leaf']} to {large['min_leaf']} rows a leaf moves the overfit "
        f"ratio from {number(line.iloc[0], 3)} to {number(line.iloc[-1], 3)}, and changes test "
        f"{evidence.metric} by {change(large.gap(small))}."
    )
    title = "Overfit ratio at the last round"
    return Trial(_helps(gap), finding, title, line=line.rename_axis("leaf minimum, rows"))


def _each(gaps: dict[str, Interval]) -> str:
    return listed(f"{change(gap)} with {name}" for name, gap in gaps.items())


_RULES: dict[str, Callable[[Evidence, Grid], Trial | None]] = {
    "A smaller eta generalises better": _small_eta_generalises,
    "Halving eta doubles the rounds": _halving_doubles,
    "At fixed rounds a smaller eta takes longer": _small_eta_is_slower,
    "Depth 1 to 3 is best": _shallow_is_best,
    "Row and column sampling are free regularisation": _sampling_is_free,
    "MAE and Huber resist outliers": _robust_losses_resist,
    "Early stopping costs no accuracy": _stopping_is_free,
    "A larger leaf minimum curbs overfitting": _large_leaves_curb,
}
