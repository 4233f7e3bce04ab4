"""Which loss to fit, on labels as given, corrupted or noisy, and under an asymmetric cost."""

import pandas as pd

from harness.analysis.candidates import LOSS, Candidate, best_of, means
from harness.analysis.evidence import Evidence
from harness.analysis.verdict import Verdict
from harness.analysis.wording import change, listed, number, percent
from harness.report.blocks import Bars, Chart, Gaps, Lines, Section
from harness.report.tables import UNFINISHED, Column, best_round, by_library, mean_of

_FACTORS = [*LOSS, "corrupt", "noise"]
_AS_GIVEN = "as given"
_PROMISING = 0.05
_SCORES = {"RMSE": ("valid_error", "test_error"), "MAE": ("valid_mae", "test_mae")}


def _labels(one: Candidate) -> str:
    spoilt = [f"{one['corrupt']:.0%} corrupted"] * (one["corrupt"] > 0)
    spoilt += [f"{one['noise'].replace('_', '-')} noise"] * bool(one["noise"])
    return ", ".join(spoilt) or _AS_GIVEN


_COLUMNS: dict[str, Column] = {
    "Labels": _labels,
    "Loss": lambda one: one.loss,
    "Rounds": best_round,
    "Test RMSE": mean_of("test_error"),
    "Test MAE": mean_of("test_mae"),
}


def losses(evidence: Evidence, verdict: Verdict) -> Section | None:
    series = {
        library: sorted(fits, key=lambda one: (one["noise"], one["corrupt"]))
        for library, fits in evidence.sweeps(_FACTORS).items()
    }
    own = series[verdict.focus(series)] if series else []
    conditions: dict[str, list[Candidate]] = {}
    for one in own:
        if one["loss"] != "quantile":
            conditions.setdefault(_labels(one), []).append(one)
    conditions = {name: fits for name, fits in conditions.items() if len(fits) > 1}
    if not conditions:
        return None
    library = own[0]["library"]
    first = next(iter(conditions))
    corrupted = [name for name, fits in conditions.items() if fits[0]["corrupt"]]
    answer = " ".join(_advice(n, conditions[n]) for n in dict.fromkeys([first, *corrupted[-1:]]))
    shown = [name for name in conditions if name not in corrupted[:-1]]
    tables = by_library(series, library, _COLUMNS)
    return Section(
        "losses",
        "Squared, MAE or Huber?",
        answer,
        [_against_squared(name, conditions[name]) for name in shown],
        _charts(conditions),
        [table.fold() for table in tables],
        note=f"Fitted with {library} at {own[0].place}. Only training and validation labels are "
        f"spoilt; test labels stay as given. {UNFINISHED}",
    )


def _usual(fits: list[Candidate]) -> Candidate:
    return next((one for one in fits if one["loss"] == "squared_error"), fits[0])


def _with(labels: str) -> str:
    return f"With {labels}" if "noise" in labels else f"With labels {labels}"


def _advice(labels: str, fits: list[Candidate]) -> str:
    """Keep squared loss, unless the validation rows' choice beats it on the test rows too."""
    usual = _usual(fits)
    # On spoilt validation labels, RMSE would reward the loss that chases them.
    clean = labels == _AS_GIVEN
    rivals = {
        s: best_of(fits, valid if clean else "valid_mae") for s, (valid, _) in _SCORES.items()
    }
    gaps = {s: rivals[s].gap(usual, test, len(_SCORES)) for s, (_, test) in _SCORES.items()}
    wins = [score for score, gap in gaps.items() if gap.standing == "better"]
    likely = min(gaps, key=lambda score: gaps[score].mean)
    if len(wins) == len(_SCORES):
        advice = rivals[likely].loss
    elif wins:
        advice = f"{rivals[wins[0]].loss} if judged on {wins[0]}, else {usual.loss}"
    elif gaps[likely].mean < -_PROMISING:
        advice = f"perhaps {rivals[likely].loss}, but the folds are noisy"
    else:
        advice = f"{usual.loss} will do"
    return f"{_with(labels)}: {advice}."


def _against_squared(labels: str, fits: list[Candidate]) -> str:
    """Compare the best other loss, chosen on validation, with squared loss."""
    usual = _usual(fits)
    rival = best_of((one for one in fits if one is not usual), "valid_mae")
    changes = (
        f"test {score} by {change(rival.gap(usual, test, len(_SCORES)))}"
        for score, (_, test) in _SCORES.items()
    )
    return f"{_with(labels)}, {rival.loss} instead of {usual.loss} changes {listed(changes)}."


def _charts(conditions: dict[str, list[Candidate]]) -> list[Chart]:
    plain = {name: fits for name, fits in conditions.items() if not fits[0]["noise"]}
    charts: list[Chart] = []
    as_bars = conditions
    if len(plain) > 2:
        as_bars = {name: fits for name, fits in conditions.items() if name not in plain}
        fits = [one for each in plain.values() for one in each]
        names = dict.fromkeys(one.loss for one in fits)
        for score, (_, test) in _SCORES.items():
            lines = {n: means((c for c in fits if c.loss == n), "corrupt", test) for n in names}
            lines = {name: line.set_axis(line.index * 100) for name, line in lines.items()}
            title = f"Test {score} as labels go wrong"
            charts.append(Lines(title, "% of labels corrupted", f"test {score}", lines))
    for score, (_, test) in _SCORES.items() if as_bars else ():
        table = {name: {one.loss: one.mean(test) for one in fits} for name, fits in as_bars.items()}
        charts.append(Bars(f"Test {score} by loss", f"test {score}", pd.DataFrame(table)))
    return charts


def asymmetric_cost(evidence: Evidence, verdict: Verdict) -> Section | None:
    """Other losses are scored at the 2/3 quantile, so only a fit for that quantile compares."""
    series = evidence.sweeps(_FACTORS)
    own = series[verdict.focus(series)] if series else []
    clean = [one for one in own if _labels(one) == _AS_GIVEN]
    others = [one for one in clean if one["loss"] != "quantile"]
    aimed = [c for c in clean if c["loss"] == "quantile" and abs(c["quantile"] - 2 / 3) < 1e-3]
    if not (aimed and others):
        return None
    gaps = {one.loss: one.gap(aimed[0], "test_pinball", len(others)) for one in others}
    nearest = min(gaps, key=lambda name: gaps[name].mean)
    if all(gap.standing == "worse" for gap in gaps.values()):
        answer = (
            f"Fit that cost: every other loss pays at least {percent(gaps[nearest].mean)} more."
        )
    else:
        answer = f"Fitting that cost did not measurably beat {nearest} here."
    return Section(
        "asymmetric",
        "What if predicting too low costs double?",
        answer,
        [
            f"The 2/3 quantile minimises that cost. Fitting it with {aimed[0]['library']} gives a "
            f"pinball loss of {number(aimed[0].mean('test_pinball'))} on the test rows; {nearest}, "
            f"the nearest other loss, is at {change(gaps[nearest])}."
        ],
        [Gaps("Asymmetric cost against the quantile fit", gaps)],
    )
