"""Sections for suites that move one lever at a time."""

from collections.abc import Mapping, Sequence

import pandas as pd

from harness.analysis.candidates import STOPPING, Candidate, best_of, means, sweep
from harness.analysis.evidence import Evidence
from harness.analysis.grid import Grid
from harness.analysis.rules import least_stopped, stopping_name
from harness.analysis.statistics import pair_count
from harness.analysis.timing import time_series
from harness.analysis.verdict import Verdict
from harness.analysis.wording import change, count, listed, number, percent, quoted
from harness.report.blocks import Chart, Gaps, Lines, Section
from harness.report.tables import (
    Column,
    best_round,
    by_library,
    candidate_table,
    error_columns,
    mean_of,
    setting,
    time_column,
)

REGULARISERS = {
    "min_leaf": "leaf minimum",
    "l2": "l2",
    "subsample": "subsample",
    "colsample": "colsample",
    "min_hessian": "hessian minimum",
    "min_gain": "gain minimum",
    "bins": "bins",
}
_ENCODINGS = {"cyclic": "sine and cosine", "target": "target encoding"}
Series = Mapping[str, Sequence[Candidate]]


def _lines(series: Series, factor: str, column: str) -> dict[str, pd.Series]:
    return {library: means(own, factor, column) for library, own in series.items()}


def _time_chart(evidence: Evidence, factor: str) -> list[Chart]:
    timed = time_series(evidence.timings, factor)
    lines = {library: rows.set_index(factor).fit_seconds for library, rows in timed.items()}
    chart = Lines("Fit time at equal rounds", factor, "seconds", lines, factor == "eta", True)
    return [chart] if lines else []


def eta(evidence: Evidence, verdict: Verdict) -> Section | None:
    if not (series := evidence.sweeps(["eta"])):
        return None
    own = series[focus := verdict.focus(series)]
    fixed, stopped = best_of(own, "final_valid_error"), best_of(own)
    worst = max(own, key=lambda one: one.gap_between("final_test_error", "test_error").mean)
    budgets = {one["rounds"] for one in own}
    end = f"{min(budgets):,} rounds" if len(budgets) == 1 else "the last round"
    then = "also" if stopped is fixed else f"eta {stopped['eta']:g}"
    label = f"test {evidence.metric}"
    columns: dict[str, Column] = {
        "Eta": setting("eta"),
        "Last round: train": mean_of("final_train_error"),
        "Last round: validation": mean_of("final_valid_error"),
        "Last round: overfit ratio": lambda one: number(one.overfit_ratio("final_"), 3),
        "Last round: test": mean_of("final_test_error"),
        "Best round": best_round,
        "Best round: test": mean_of("test_error"),
        **time_column(evidence),
    }
    return Section(
        "eta",
        "What does eta buy?",
        f"Eta {fixed['eta']:g} is best at {end}, and {then} when each stops at its best round.",
        [
            f"With {focus} at depth {own[0]['depth']}, {label} at {end} runs from "
            f"{_range(own, 'final_test_error')}; at the best round, from "
            f"{_range(own, 'test_error')}.",
            f"Not stopping costs eta {worst['eta']:g} most: "
            f"{change(worst.gap_between('final_test_error', 'test_error'))}.",
        ],
        [
            Lines(f"At {end}", "eta", label, _lines(series, "eta", "final_test_error"), True),
            Lines("At the best round", "eta", label, _lines(series, "eta", "test_error"), True),
            *_time_chart(evidence, "eta"),
        ],
        by_library(series, focus, columns),
    )


def _range(candidates: Sequence[Candidate], column: str) -> str:
    values = [one.mean(column) for one in candidates]
    return f"{number(min(values))} to {number(max(values))}"


def depth(evidence: Evidence, verdict: Verdict) -> Section | None:
    if not (series := evidence.sweeps(["depth"])):
        return None
    own = series[focus := verdict.focus(series)]
    best, deepest = best_of(own), own[-1]
    ties = [one["depth"] for one in Grid(best, list(own)).ties]
    columns = {"Depth": setting("depth"), "Leaves": mean_of("leaves", 2), "Rounds": best_round}
    label, leaves = f"test {evidence.metric}", _lines(series, "depth", "leaves")
    return Section(
        "depth",
        "How deep should the trees be?",
        f"Depth {best['depth']}{f', tied with {listed(ties)}' if ties else ''}.",
        [
            f"With {focus} at eta {best['eta']:g}, {label} runs from {_range(own, 'test_error')}.",
            f"At depth {deepest['depth']} a tree has {deepest.mean('leaves'):,.0f} leaves of the "
            f"{2 ** deepest['depth']:,} that the depth allows.",
        ],
        [
            Lines("Error by depth", "depth", label, _lines(series, "depth", "test_error")),
            Lines("Leaves really grown", "depth", "leaves a tree", leaves, log_y=True),
            *_time_chart(evidence, "depth"),
        ],
        by_library(series, focus, columns | error_columns(evidence) | time_column(evidence)),
    )


def early_stopping(evidence: Evidence, verdict: Verdict) -> Section | None:
    if not (series := evidence.sweeps(STOPPING)):
        return None
    own = series[focus := verdict.focus(series)]
    full = least_stopped(list(own))
    stopped = [one for one in own if one is not full]

    def saved(one: Candidate) -> float:
        return 1 - one.mean("stopped_rounds") / full.mean("stopped_rounds")

    cheap = [one for one in stopped if one.gap(full, "valid_error").mean < 0.01]
    choice = max(cheap, key=saved) if cheap else best_of(stopped)
    by_delta: dict[str, list[Candidate]] = {}
    for one in stopped:
        by_delta.setdefault(f"delta {one['min_delta']:g}", []).append(one)
    charts = [
        Lines(title, "patience", label, _lines(by_delta, "patience", column), True, ordered=True)
        for title, label, column in (
            ("Rounds paid for", "rounds", "stopped_rounds"),
            ("Error", f"test {evidence.metric}", "test_error"),
        )
    ]
    columns: dict[str, Column] = {
        "Rule": stopping_name,
        "Rounds run": mean_of("stopped_rounds", 1),
        "Rounds saved": lambda one: percent(saved(one)),
        "Rounds kept": best_round,
        f"Test {evidence.metric}": mean_of("test_error"),
    }
    rule = "saves the most rounds among rules within 1% of" if cheap else "comes nearest to"
    return Section(
        "stopping",
        "What does early stopping save, and what does it cost?",
        f"{stopping_name(choice).capitalize()} saves {percent(saved(choice))} of the rounds for "
        f"{percent(choice.gap(full).mean, signed=True)} test error.",
        [
            f"With {focus}, it {rule} the validation error of {stopping_name(full)}, which looks "
            f"back for the best of {full.mean('stopped_rounds'):,.0f} rounds. It changes test "
            f"error by {change(choice.gap(full))}.",
            f"Keeping all those rounds instead changes test error by "
            f"{change(full.gap_between('final_test_error', 'test_error'))}.",
        ],
        charts,
        by_library(series, focus, columns),
        note="Delta is the share of the best validation loss that a round must gain to count.",
    )


def regularization(evidence: Evidence, verdict: Verdict) -> Section | None:
    varied = {f: evidence.sweeps([f]) for f in REGULARISERS if sweep(evidence.main, [f])}
    if not varied:
        return None
    charts, tables, sentences, gains = [], [], [], {}
    for factor, series in varied.items():
        name, own = REGULARISERS[factor], series[focus := verdict.focus(series)]
        loose = own[-1] if factor in ("subsample", "colsample", "bins") else own[0]
        best = best_of(one for one in own if one is not loose)
        gains[f"{name} {best[factor]:g}"] = gap = best.gap(loose, comparisons=len(varied))
        sentences.append(
            f"With {focus}, {name} {best[factor]:g} instead of {loose[factor]:g} changes test "
            f"error by {change(gap)}, and the overfit ratio from "
            f"{number(loose.overfit_ratio(), 3)} to {number(best.overfit_ratio(), 3)}."
        )
        errors = _lines(series, factor, "test_error")
        levels = {n: line.rename(lambda level: f"{level:g}") for n, line in errors.items()}
        charts.append(Lines(name.capitalize(), name, f"test {evidence.metric}", levels))
        columns = {"Library": setting("library"), "Value": setting(factor), "Rounds": best_round}
        fits = [one for each in series.values() for one in each]
        title = name.capitalize()
        tables.append(candidate_table(title, fits, columns | error_columns(evidence), None, True))
    helped = [name for name, gap in gains.items() if gap.standing == "better"]
    answer = f"{listed(helped).capitalize()} measurably cut the error."
    if not helped:
        nearest = min(gains, key=lambda name: gains[name].mean)
        answer = f"None measurably cut the error; {nearest} came nearest."
    return Section("regularization", "Which regularisers help?", answer, sentences, charts, tables)


def _encoding_name(one: Candidate) -> str:
    return _ENCODINGS.get(one["encoding"], one["encoding"])


def encoding(evidence: Evidence, verdict: Verdict) -> Section | None:
    if not (series := evidence.sweeps(["encoding"])):
        return None
    focus = verdict.focus(series)
    fits = [one for one in evidence.main if one.usable and one["encoding"]]
    charts, sentences, clear = [], [], []
    for level in sorted({one["depth"] for one in fits}):
        alike = (one for one in fits if one["library"] == focus and one["depth"] == level)
        if not (own := sweep(alike, ["encoding"])):
            continue
        best = best_of(own)
        leader = _encoding_name(best)
        gaps = {_encoding_name(c): c.gap(best, comparisons=pair_count(len(own))) for c in own}
        worse = [other for other, gap in gaps.items() if gap.standing == "worse"]
        clear += [f"{leader} beats {listed(worse)} at depth {level}"] * bool(worse)
        sentences.append(
            f"At depth {level}, {leader} leads on validation with {focus}; test "
            f"{evidence.metric} runs from {_range(own, 'test_error')}."
        )
        charts.append(Gaps(f"Depth {level}: test error against {leader}", gaps))
    columns = {"Encoding": _encoding_name, "Depth": setting("depth"), "Rounds": best_round}
    everything = {library: [c for c in fits if c["library"] == library] for library in series}
    none = f"None of the {count(len(series[focus]), 'encoding')} is measurably better"
    return Section(
        "encoding",
        f"How should {quoted(fits[0]['encode_column'])} be encoded?",
        f"{(listed(clear) or none).capitalize()}.",
        sentences,
        charts,
        by_library(everything, focus, columns | error_columns(evidence)),
    )


def class_ranking(evidence: Evidence, verdict: Verdict) -> Section | None:
    pick = verdict.pick
    if pd.isna(pick.mean("test_auc")):
        return None
    grid = Grid.around(pick, evidence)
    auc = pick.interval("test_auc")
    charts = [
        Lines(
            f"{score} of {pick['library']}",
            "depth",
            f"test {score}",
            {f"eta {eta:g}": line.dropna() for eta, line in grid.table(column).items()},
            ordered=True,
        )
        for score, column in (("AUC", "test_auc"), ("KS", "test_ks"))
    ]
    columns = {name.capitalize(): setting(name) for name in ("eta", "depth")}
    columns |= {"Log loss": mean_of("test_error"), "AUC": mean_of("test_auc")}
    columns["KS"] = mean_of("test_ks", 3)
    return Section(
        "ranking",
        "How well does it separate the classes?",
        f"AUC {number(auc.mean, 3)} and KS {number(pick.mean('test_ks'), 3)} at {pick.place}.",
        [
            f"Over {count(len(grid.usable), 'setting')}, test AUC runs from "
            f"{_range(grid.usable, 'test_auc')} and log loss from "
            f"{_range(grid.usable, 'test_error')}. AUC and KS judge only the order of the "
            "predictions; log loss also judges the probabilities."
        ],
        charts,
        [candidate_table(f"Test scores of {pick['library']}", grid.usable, columns, pick, True)],
    )
