"""Whether any library is really better, and whether the comparison is like for like."""

from collections.abc import Sequence

import pandas as pd

from harness.analysis.candidates import Candidate
from harness.analysis.evidence import Evidence
from harness.analysis.parity import TOLERANCE, compared
from harness.analysis.ranks import rank_libraries
from harness.analysis.statistics import Interval
from harness.analysis.verdict import Verdict
from harness.analysis.wording import change, count, listed, number, percent
from harness.report.blocks import Bars, Gaps, Section, Table
from harness.report.tables import best_round, candidate_table, mean_of, setting


def libraries(evidence: Evidence, verdict: Verdict) -> Section | None:
    if not verdict.gaps:
        return None
    pick, name = verdict.pick, verdict.pick["library"]
    gaps = {name: Interval(0, 0, 0, verdict.error.folds), **verdict.gaps}
    gaps = dict(sorted(gaps.items(), key=lambda item: item[1].mean))
    table = candidate_table(
        "Each library at its best settings",
        [evidence.best[library] for library in gaps],
        {
            "Library": setting("library"),
            "Eta": setting("eta"),
            "Depth": setting("depth"),
            "Rounds": best_round,
            f"Test {evidence.metric}": mean_of("test_error"),
            **({"AUC": mean_of("test_auc")} if evidence.metric == "log loss" else {}),
            f"Against {name}": lambda one: "" if one is pick else change(gaps[one["library"]]),
            "Standing": lambda one: "chosen" if one is pick else gaps[one["library"]].standing,
        },
        best=pick,
    )
    return Section(
        "libraries",
        "Is any library really better, and is it like for like?",
        _answer(verdict),
        [
            " ".join(verdict.accuracy_reasons()),
            _like_for_like(evidence),
            *_unequal_search(evidence),
        ],
        [Gaps(f"Test {verdict.judged_by} against {name}", gaps)],
        [table, _fidelity_table(evidence)],
    )


def _answer(verdict: Verdict) -> str:
    name = verdict.pick["library"]
    if verdict.outcome == "winner":
        margin = min(gap.mean for gap in verdict.gaps.values())
        return f"Yes: {name}. The next best has {percent(margin)} more error."
    if verdict.outcome == "beaten":
        return f"On the test rows {listed(verdict.standing('better'))} beat {name}."
    if worse := verdict.standing("worse"):
        return f"None beats all the others, but {listed(worse)} fell behind."
    return "No, it is a tie." if verdict.outcome == "tie" else "Not measurably."


def _like_for_like(evidence: Evidence) -> str:
    best = evidence.best.values()
    if any(one["native"] for one in best):
        return (
            "This is not like for like: apart from eta, depth, rounds and loss, each library ran "
            "at its own defaults."
        )
    inexact = [one["library"] for one in best if one["fidelity"] != "exact"]
    if not inexact:
        return f"All got the same rows and could follow the same settings. {_parity(evidence)}"
    who = "each library" if len(inexact) == len(best) else listed(inexact)
    return (
        f"All got the same rows and matched settings. For {who} the match is only "
        f"approximate; see the fidelity table. {_parity(evidence)}"
    )


def _parity_gaps(evidence: Evidence) -> pd.Series:
    pairs = compared(evidence.run)
    return pairs[pairs.dataset == evidence.name].groupby("library").parity_gap.max()


def _parity(evidence: Evidence) -> str:
    gaps = _parity_gaps(evidence)
    if gaps.empty:
        return ""
    if gaps.max() <= TOLERANCE:
        return "At equal settings their predictions agree up to rounding."
    unit = "of the target's spread" if evidence.metric == "RMSE" else "in log odds"
    return f"At equal settings, single predictions differ by up to {number(gaps.max(), 2)} {unit}."


def _unequal_search(evidence: Evidence) -> list[str]:
    tried = {
        library: sum(one.usable and one["library"] == library for one in evidence.main)
        for library in evidence.libraries
    }
    fewer = [f"{library} had {n}" for library, n in tried.items() if n < max(tried.values())]
    most = count(max(tried.values()), "setting")
    return [f"The search was uneven: {listed(fewer)} of the {most}."] if fewer else []


def _fidelity_table(evidence: Evidence) -> Table:
    """What each library could not follow, and how far its predictions lie from the reference."""
    gaps = _parity_gaps(evidence)
    rows = []
    for library in evidence.libraries:
        own: Sequence[Candidate] = [one for one in evidence.main if one["library"] == library]
        reasons = dict.fromkeys(filter(None, (one["fidelity_reason"] for one in own)))
        levels = listed(dict.fromkeys(one["fidelity"] for one in own if one["fidelity"]))
        gap = number(gaps[library], 2) if library in gaps else ""
        rows.append([library, levels, gap, "; ".join(list(reasons)[:3])])
    header = ["Library", "Fidelity", "Largest prediction gap", "Why"]
    return Table("Fidelity and parity", header, rows, folded=True)


def ranks(datasets: Sequence[Evidence]) -> Section | None:
    table = rank_libraries(datasets)
    if table.empty:
        return None
    decided, pairings = table.wins.sum(), table.wins.sum() + table.draws.sum() // 2
    top = table.index[table.win_rate == table.win_rate.max()]
    answer = (
        f"{listed(top)} won most often, with a win rate of {percent(table.win_rate.max())}."
        if decided
        else "None: no library measurably beat another on any dataset."
    )
    rows = [
        [
            str(name),
            number(row["rank"], 2),
            percent(row.excess),
            f"{row.wins:.0f} / {row.draws:.0f} / {row.losses:.0f}",
            percent(row.win_rate),
        ]
        for name, row in table.iterrows()
    ]
    header = ["Library", "Mean rank", "Mean excess error", "Won / drawn / lost", "Win rate"]
    return Section(
        "ranks",
        "Which library does best across the datasets?",
        answer,
        [
            f"Of {count(pairings, 'pairing')} of two libraries on one dataset, {decided} had a "
            "measurable winner; the rest count as half a win each.",
            f"Ranks are by test error on the {count(table.ranked_on.iloc[0], 'dataset')} where "
            "every library has a result. A rank says nothing of how large or sure a gap is.",
        ],
        [Bars("Win rate", "% of pairings; 50 is all draws", table[["win_rate"]] * 100)],
        [Table("Ranks and win rates", header, rows)],
    )
