"""Eta, depth, rounds and overfitting."""

import pandas as pd

from harness.analysis.candidates import Candidate, means
from harness.analysis.evidence import Evidence, chosen_by
from harness.analysis.grid import Grid
from harness.analysis.rules import halving_factor
from harness.analysis.statistics import CLOSE
from harness.analysis.verdict import Verdict
from harness.analysis.wording import change, count, listed, number, percent
from harness.report.blocks import Heatmap, Lines, Section
from harness.report.tables import (
    UNFINISHED,
    best_round,
    candidate_table,
    error_columns,
    mean_of,
    setting,
)


def eta_and_depth(evidence: Evidence, verdict: Verdict) -> Section | None:
    pick = verdict.pick
    grids = {library: Grid.around(best, evidence) for library, best in evidence.best.items()}
    grids = {pick["library"]: grids[pick["library"]]} | grids
    grids = {name: grid for name, grid in grids.items() if chosen_by(grid.best) == chosen_by(pick)}
    grid = grids[pick["library"]]
    if all(len(each.members) == 1 for each in grids.values()):
        return None
    everything = [one for each in grids.values() for one in each.usable]
    errors = [one.mean("valid_loss") for one in everything]
    # Cells 1% apart should look alike, and one wild cell should not flatten the rest.
    best = min(errors)
    worst = max(min(max(errors), 2 * best), 1.1 * best, 1e-300)
    etas = sorted({eta for each in grids.values() for eta in each.levels("eta")})
    depths = sorted({depth for each in grids.values() for depth in each.levels("depth")})
    heatmaps = [
        Heatmap(
            library,
            each.table("valid_loss").reindex(depths, columns=etas),
            best,
            worst,
            outlined=_places([each.best, *each.ties]),
            starred=(each.best["eta"], each.best["depth"]),
            unfinished=_places([one for one in each.usable if one.unfinished]),
            unusable=_places([one for one in each.members if not one.usable]),
        )
        for library, each in grids.items()
    ]
    columns = {
        **{name.capitalize(): setting(name) for name in ("library", "eta", "depth")},
        "Rounds": best_round,
        **error_columns(evidence),
    }
    ties = f", tied with {count(len(grid.ties), 'other setting')}" if grid.ties else ""
    return Section(
        "grid",
        "Which eta and depth?",
        f"Eta {pick['eta']:g} and depth {pick['depth']}{ties}.",
        _grid_sentences(grid),
        heatmaps,
        [candidate_table("Every setting", everything, columns, pick, folded=True)],
        grid.room_to_improve(),
        f"Validation {chosen_by(pick)} at the best round, on one colour scale: darker is better. "
        f"★ the library's best. Outlined: tied with it. {UNFINISHED}",
    )


def _places(candidates: list[Candidate]) -> set[tuple[float, float]]:
    return {(one["eta"], one["depth"]) for one in candidates}


def _grid_sentences(grid: Grid) -> list[str]:
    best = grid.best
    said = [
        f"That is where {best['library']} has its lowest validation {chosen_by(best)}, "
        f"{number(best.mean('valid_loss'))}."
    ]
    if grid.ties:
        places = listed((f"eta {one['eta']:g} at depth {one['depth']}" for one in grid.ties), 4)
        said.append(f"Tied with it: {places}.")
    if unclear := grid.standing("unclear"):
        said.append(
            f"Noise also leaves {count(len(unclear), 'worse-looking setting')} in the running."
        )
    costs = {
        factor: max(one.gap(best, "valid_loss").mean for one in grid.along(factor))
        for factor in ("depth", "eta")
        if len(grid.along(factor)) > 1
    }
    if costs:
        each = (f"the worst {factor} tried costs {percent(cost)}" for factor, cost in costs.items())
        said.append(f"From there, {listed(each)}.")
    return said


def rounds(evidence: Evidence, verdict: Verdict) -> Section | None:
    pick, grid = verdict.pick, Grid.around(verdict.pick, evidence)
    etas = {f"eta {one['eta']:g}": one for one in grid.along("eta")}
    curves = {name: evidence.curve(one).valid for name, one in etas.items()}
    curves = {name: curve[curve.index > 0] for name, curve in curves.items() if len(curve) > 1}
    if not curves or pick["fixed_rounds"]:
        return None
    top, label = _ceiling(list(curves.values())), f"validation {evidence.metric}"
    charts = [
        Lines(
            title,
            x_label,
            label,
            {name: curve.set_axis(curve.index * scale[name]) for name, curve in curves.items()},
            log_x=True,
            marks={name: etas[name].rounds * scale[name] for name in curves},
            top=top,
            ordered=True,
        )
        for title, x_label, scale in (
            ("Learning curves", "rounds", dict.fromkeys(etas, 1)),
            ("The same curves, rescaled", "eta x rounds", {n: c["eta"] for n, c in etas.items()}),
        )[: 1 + (len(curves) > 1)]
    ]
    needs = (f"{c.rounds:,}{' or more' * c.unfinished} at {name}" for name, c in etas.items())
    per_fold = pick.folds["best_rounds"]
    spread = " to ".join(dict.fromkeys(f"{n:,.0f}" for n in (per_fold.min(), per_fold.max())))
    sentences = [
        f"At depth {pick['depth']} and eta {pick['eta']:g}, the best round of {pick['library']} "
        f"was {spread} over the folds."
    ]
    if factor := halving_factor(grid):
        sentences.append(
            f"Halving eta multiplied the best round by {factor.mean:.1f}. Where the rescaled "
            "curves coincide, eta only sets the pace; where they part, it changes the result."
        )
    columns = {
        "Eta": setting("eta"),
        "Best round": best_round,
        "Eta x rounds": lambda one: number(one["eta"] * one.rounds, 3),
        "Rounds run": mean_of("stopped_rounds", 1),
        **error_columns(evidence),
    }
    return Section(
        "rounds",
        "How many rounds does each eta need?",
        f"{listed(needs)}.",
        sentences,
        charts,
        [candidate_table(f"At depth {pick['depth']}", list(etas.values()), columns, pick)],
        note=f"Means over the folds. Dots mark the median best round. {UNFINISHED}",
    )


def _ceiling(curves: list[pd.Series]) -> float:
    """Crop the steep start of the curves, which would squash the part that matters."""
    lowest = min(curve.min() for curve in curves)
    ends = max(curve.iloc[-1] for curve in curves)
    return min(max(1.6 * lowest, 1.1 * ends), 4 * lowest)


def overfitting(evidence: Evidence, verdict: Verdict) -> Section:
    pick = verdict.pick
    depths = Grid.around(pick, evidence).along("depth")
    deeper = [one for one in depths if one["depth"] > pick["depth"]]
    gaps = {one["depth"]: one.gap(pick, comparisons=len(deeper)) for one in deeper}
    costly = [depth for depth, gap in gaps.items() if gap.standing == "worse"]
    late = pick.gap_between("final_test_error", "test_error")
    if costly:
        answer = (
            f"At depth {costly[0]}, where test error is {percent(gaps[costly[0]].mean)} higher."
        )
    elif late.standing == "worse":
        answer = f"After about {count(pick.rounds, 'round')}."
    elif likely := [depth for depth, gap in gaps.items() if gap.mean > CLOSE]:
        answer = f"Perhaps at depth {likely[0]}, but the folds are noisy."
    else:
        answer = f"Nowhere measurable up to depth {depths[-1]['depth']}, if you stop in time."
    sentences = [
        f"At the recommended settings the training {evidence.metric} is "
        f"{number(pick.mean('train_error'))} and the validation {evidence.metric} "
        f"{number(pick.mean('valid_error'))}, an overfit ratio of "
        f"{number(pick.overfit_ratio(), 3)}. That is harmless until validation error rises.",
    ]
    if not (pick.unfinished or pick["fixed_rounds"]):
        last = pick.mean("stopped_rounds")
        sentences.append(f"Running on to round {last:,.0f} changes test error by {change(late)}.")
    if deeper:
        sentences.append(
            f"Depth {deeper[-1]['depth']} changes test error by {change(gaps[max(gaps)])}."
        )
    charts = []
    if len(depths) > 1:
        errors = {
            "training": means(depths, "depth", "train_error"),
            "validation": means(depths, "depth", "valid_error"),
        }
        charts.append(Lines(f"By depth, at eta {pick['eta']:g}", "depth", evidence.metric, errors))
    curve = evidence.curve(pick).query("rounds > 0")
    if len(curve) > 1:
        errors = {"training": curve.train, "validation": curve.valid}
        marks, top = {"validation": float(pick.rounds)}, _ceiling([curve.valid])
        title = f"By round, at {pick.place}"
        charts.append(Lines(title, "rounds", evidence.metric, errors, marks=marks, top=top))
    columns = {"Depth": setting("depth"), "Leaves": mean_of("leaves", 2), "Rounds": best_round}
    title = f"The numbers for {pick['library']} at eta {pick['eta']:g}"
    table = candidate_table(title, depths, columns | error_columns(evidence), pick, len(depths) > 6)
    question = "Where does overfitting start to cost me?"
    return Section("overfitting", question, answer, sentences, charts, [table])
