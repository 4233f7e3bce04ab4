"""What the model relies on, where it fails, and whether more rows would help."""

import pandas as pd

from harness.analysis.candidates import means
from harness.analysis.cautions import split_errors
from harness.analysis.evidence import Evidence
from harness.analysis.explanations import (
    explained,
    importances,
    residuals_by_decile,
    residuals_by_time,
)
from harness.analysis.grid import Grid
from harness.analysis.statistics import NEGLIGIBLE, Interval
from harness.analysis.verdict import Verdict
from harness.analysis.wording import change, count, listed, number, percent, quoted
from harness.report.blocks import Bars, Chart, Lines, Section, Table
from harness.report.tables import best_round, candidate_table, error_columns, mean_of

_MEASURES = {"gain": "gain", "splits": "split count", "permutation": "permutation"}
_USUAL_ETA, _USUAL_DEPTH = 0.1, 6


def features(evidence: Evidence, verdict: Verdict) -> Section | None:
    shares, fit = importances(evidence).rename(columns=_MEASURES), explained(evidence)
    if shares.empty or fit is None:
        return None
    main = shares.columns[0]
    top = shares[main].head(3).loc[lambda share: share >= 0.05 * share.max()]
    leads: dict[str, list[str]] = {}
    for measure, share in shares.items():
        leads.setdefault(share.idxmax(), []).append(f"{measure} ({percent(share.max())})")
    sentences = [f"{quoted(name)} leads by {listed(ways)}." for name, ways in leads.items()]
    if "permutation" in shares and len(idle := shares.index[shares.permutation < 0.001]):
        sentences.append(
            f"Shuffling hardly changes the error for {listed(map(quoted, idle), 4)}. Columns that "
            "say the same thing cover for each other, so drop only one at a time."
        )
    rows = [[str(name), *map(percent, row)] for name, row in shares.head(50).iterrows()]
    header = ["Feature", *map(str.capitalize, shares.columns)]
    return Section(
        "features",
        "Which features matter?",
        "None that can be trusted: the model does no better than a constant."
        if verdict.learned_nothing
        else f"{listed(map(quoted, top.index))}: {percent(top.sum())} of the total, by {main}.",
        sentences,
        [Bars("The most important features", "% of each measure", shares.head(10) * 100)],
        [Table(f"The numbers for {count(len(rows), 'feature')}", header, rows, folded=True)],
        note=f"From {fit['library']} at {fit.place}. Gain is the loss that a feature's splits "
        "removed in training. Split count favours columns with many values. Permutation is the "
        "rise in validation error when the column is shuffled.",
    )


def failures(evidence: Evidence, _: Verdict) -> Section | None:
    deciles, fit = residuals_by_decile(evidence), explained(evidence)
    if len(deciles) < 2 or fit is None:
        return None
    metric, worst = evidence.metric, deciles.loc[deciles.error.idxmax()]
    biased = deciles.loc[deciles.mean_residual.abs().idxmax()]
    what = "predictions" if evidence.info["task"] == "regression" else "predicted probabilities"
    answer = (
        f"Most on {what} near {number(worst.predicted, 3)}: {metric} is {number(worst.error, 3)} "
        f"there and {number(deciles.error.min(), 3)} at best."
    )
    sentences = [
        f"With the test rows sorted by prediction into {len(deciles)} equal groups, the largest "
        f"bias is in group {biased.name}: it predicts {number(biased.predicted)} on average where "
        f"the truth averages {number(biased.actual)}."
    ]
    axis = "group of predictions, low to high"
    residuals = {metric: deciles.error, "mean residual": deciles.mean_residual}
    charts: list[Chart] = [
        Lines("By predicted decile", axis, "on test rows", residuals, from_zero=True)
    ]
    periods = residuals_by_time(evidence)
    if len(periods) > 1:
        residuals = {metric: periods.error, "mean residual": periods.mean_residual}
        charts.append(
            Lines("Over time", "start of period", "on test rows", residuals, from_zero=True)
        )
        sentences.append(
            f"Over time, {metric} ranges from {number(periods.error.min(), 3)} to "
            f"{number(periods.error.max(), 3)}, worst in the period from {periods.error.idxmax()}."
        )
    if errors := split_errors(evidence):
        sentences.append(
            f"Test {metric} is {number(errors['random'])} under a random split and "
            f"{number(errors['time'])} under a split forward in time."
        )
        by_split = pd.Series(errors).sort_index().add_suffix(" split").to_frame()
        charts.append(Bars("The random split beside the time split", f"test {metric}", by_split))
    measures = ["predicted", "actual", "mean_residual", "error"]
    rows = [[str(group), *map(number, row)] for group, row in deciles[measures].iterrows()]
    header = ["Group", "Mean prediction", "Mean truth", "Mean residual", metric]
    return Section(
        "failures",
        "Where does it fail?",
        answer,
        sentences,
        charts,
        [Table("By predicted decile", header, rows, folded=True)],
        note=f"From {fit['library']} at {fit.place}. A residual is the truth minus the prediction.",
    )


def more_data(evidence: Evidence, _: Verdict) -> Section | None:
    series = evidence.sweep(["train_share"])
    if not series:
        return None
    fewer, full = series[-2:]
    # The last step is the best guide to the next; the whole range is the surer test.
    growth, overall = full.gap(fewer), full.gap(series[0])
    helps = overall.standing == "better" and growth.mean < -NEGLIGIBLE
    factor = full["train_share"] / fewer["train_share"]
    times = "doubling the rows" if factor == 2 else f"{factor:.2g} times the rows"
    sentences = [
        f"Going from {fewer.mean('n_train'):,.0f} to {full.mean('n_train'):,.0f} training rows "
        f"changed test {evidence.metric} by {change(growth)}."
    ]
    answer = f"Unclear: {times} did not measurably cut the error."
    if helps:
        answer = f"More data helps: {times} cut the error by {percent(-growth.mean)}."
    if len(series) > 2:
        sentences.append(f"From {series[0].mean('n_train'):,.0f} rows it was {change(overall)}.")
    grid = Grid.around(evidence.best[full["library"]], evidence)
    if len(grid.usable) > 1:
        usual = min(
            grid.usable, key=lambda c: (abs(c["depth"] - _USUAL_DEPTH), abs(c["eta"] - _USUAL_ETA))
        )
        tuning = grid.best.gap(usual)
        sentences.append(
            f"Tuning gained nothing over {usual.place}, the cell nearest the usual defaults."
            if usual is grid.best
            else f"Tuning changed it by {change(tuning)} against {usual.place}, the cell nearest "
            "the usual defaults."
        )
        gains = f"{times} gained {_gain(growth)}, tuning {_gain(tuning)}."
        if helps and growth.mean < tuning.mean:
            answer = f"Probably yes: {gains}"
        elif tuning.standing == "better" and tuning.mean < growth.mean:
            answer = f"Probably not: {gains}"
    if floor := evidence.info["noise_floor"]:
        sentences.append(f"No model can do better than the generator's noise, {number(floor)}.")
    errors = means(series, "train_share", "test_error")
    line = {full["library"]: errors.set_axis([round(one.mean("n_train")) for one in series])}
    columns = {"Training rows": mean_of("n_train", 1), "Rounds": best_round}
    return Section(
        "more-data",
        "Would more data help more than tuning?",
        answer,
        sentences,
        [Lines("Error against training rows", "training rows", f"test {evidence.metric}", line)],
        [
            candidate_table(
                "By training rows", series, columns | error_columns(evidence), None, True
            )
        ],
        note=f"From {full['library']} at {full.place}.",
    )


def _gain(gap: Interval) -> str:
    return percent(-gap.mean) if gap.mean < -NEGLIGIBLE else "nothing"
