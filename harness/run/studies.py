"""What follows once the best settings are known: side studies, timings and snippets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, NamedTuple

import pandas as pd

from harness.adapters.registry import get_adapter
from harness.data.dataset import Dataset
from harness.data.prepare import Treatment, prepare_fold
from harness.data.splits import split_kind
from harness.limits import MAX_ROUNDS
from harness.run import plan_cost
from harness.run.cell import Cell, Plan, Stopping, Timing
from harness.run.plan_cost import Shape, fit_seconds, total_seconds
from harness.run.stored import best_settings, spec_of
from harness.spec import Spec

STUDY_LIBRARY = "ours"
# Well under the 10% at which Huber loss, at its default alpha, stops resisting.
CORRUPT_SHARE = 0.05
SAMPLING_SHARE = 0.7
LEAF_FACTORS = (0.25, 4)
PATIENCE = 20
TRAIN_SHARES = (0.25, 0.5)
# Variants may want more rounds than the best settings did.
HEADROOM = 1.25


class Winner(NamedTuple):
    """One library's best settings on one dataset, with `spec.rounds` at its best round."""

    dataset: str
    library: str
    spec: Spec
    planned_rounds: int


def winners(results: pd.DataFrame) -> list[Winner]:
    """List each library's best settings on the untreated data, best first."""
    best = best_settings(results)
    return [
        Winner(
            row["dataset"],
            row["library"],
            replace(spec_of(row), rounds=max(1, int(row["best_rounds"]))),
            int(row["rounds"]),
        )
        for _, row in best[best["treatment"] == ""].iterrows()
    ]


def study_note(libraries: Sequence[str]) -> str:
    """Say which library the side studies use."""
    if STUDY_LIBRARY in libraries:
        return f"Side studies use {STUDY_LIBRARY} at its best settings."
    return (
        f"Without {STUDY_LIBRARY}, the only side studies are importances, residuals and the "
        "checks for leaks and time order. They use the best library."
    )


def side_studies(plan: Plan, dataset: Dataset, best: Sequence[Winner]) -> list[Cell]:
    """Vary one thing at a time around the best settings, on every fold."""
    if not best:
        return []
    winner = next((each for each in best if each.library == STUDY_LIBRARY), best[0])
    rounds = min(MAX_ROUNDS, winner.planned_rounds, round(HEADROOM * winner.spec.rounds) + PATIENCE)
    base = Cell(dataset.name, winner.library, replace(winner.spec, rounds=rounds), 0)
    explain = replace(base, study="explain", explain=True)
    variants = list(_honesty_checks(base, dataset))
    if winner.library == STUDY_LIBRARY:
        variants += [explain, *_rules_of_thumb(base, dataset)]
    if variants:
        variants.insert(0, replace(base, study="reference"))
    cells = [replace(cell, fold=fold) for cell in variants for fold in range(plan.folds)]
    # A peer explains its first fold only: more would be a large share of a short sweep.
    return cells if explain in cells else [*cells, explain]


def _honesty_checks(base: Cell, dataset: Dataset) -> Iterator[Cell]:
    if 0 < len(dataset.suspected_leaks) < dataset.n_features:
        yield replace(base, study="leak", treatment=Treatment(drop=tuple(dataset.suspected_leaks)))
    if split_kind(dataset) == "time":
        yield replace(base, study="other_split", treatment=Treatment(shuffled=True))
    elif dataset.date_columns:
        by_time = Treatment(time_split=dataset.date_columns[0])
        yield replace(base, study="other_split", treatment=by_time)


def _rules_of_thumb(base: Cell, dataset: Dataset) -> Iterator[Cell]:
    def varied(study: str, **changes: Any) -> Cell:
        return replace(base, study=study, spec=replace(base.spec, **changes))

    yield replace(base, study="stopping", stopping=Stopping(PATIENCE))
    for share in TRAIN_SHARES:
        yield replace(base, study="train_share", treatment=Treatment(train_share=share))
    if base.spec.loss in ("squared_error", "absolute_error", "huber"):
        for loss in ("squared_error", "absolute_error", "huber"):
            for corrupt in (0.0, CORRUPT_SHARE):
                yield replace(varied("loss", loss=loss), treatment=Treatment(corrupt=corrupt))
    if base.spec.native:
        return
    yield varied("sampling", subsample=SAMPLING_SHARE)
    if dataset.n_features > 1:
        yield varied("sampling", colsample=SAMPLING_SHARE)
    for factor in LEAF_FACTORS:
        yield varied("min_leaf", min_leaf=max(1, round(base.spec.min_leaf * factor)))


def winner_timings(
    plan: Plan, datasets: Mapping[str, Dataset], best: Sequence[Winner]
) -> list[Timing]:
    """Time each library at its best settings, as often as its share of the budget allows."""
    shapes = {name: Shape.of(dataset) for name, dataset in datasets.items()}
    share = plan_cost.TIMING_SHARE_OF_GRID * total_seconds(plan.cells, shapes)
    budget = min(plan_cost.TIMING_SECONDS, share)
    # A lone library has no tie for the clock to settle.
    timings, most_repeats = [], 5 if len(best) > 1 else 2
    for winner in best:
        cost = fit_seconds(winner.library, winner.spec, shapes[winner.dataset])
        affordable = int(budget / len(best) / cost)
        timings.append(Timing(*winner[:3], repeats=min(most_repeats, max(2, affordable))))
        if winner.library == STUDY_LIBRARY and plan.kind == "compare":
            timings += _eta_timings(plan, winner)
    return timings


def _eta_timings(plan: Plan, winner: Winner) -> list[Timing]:
    """Time the smallest and the largest eta at equal depth and rounds."""
    etas = sorted({cell.spec.eta for cell in plan.cells})
    specs = [replace(winner.spec, eta=eta) for eta in dict.fromkeys([etas[0], etas[-1]])]
    return [Timing(*winner[:2], spec, memory=False) for spec in specs if spec != winner.spec]


def snippets(
    plan: Plan, datasets: Mapping[str, Dataset], best: Sequence[Winner]
) -> dict[str, dict[str, Any]]:
    """Return code to paste for each library's best settings, by dataset and library."""
    found: dict[str, dict[str, Any]] = {}
    for name in dict.fromkeys(winner.dataset for winner in best):
        found[name] = {}
        for centre in (True, False):
            group = [w for w in best if w.dataset == name and (w.spec.loss != "poisson") == centre]
            if not group:
                continue
            fold = prepare_fold(datasets[name], 0, plan.folds, plan.seed, centre=centre)
            for _, library, spec, _ in group:
                code = get_adapter(library).snippet(spec, fold.problem, fold.train)
                found[name][library] = {"spec": asdict(spec), "code": code}
    return found
