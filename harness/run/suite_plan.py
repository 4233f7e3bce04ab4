"""The plan of a suite: at its full or quick size, on its own tables or on the user's."""

from collections.abc import Mapping
from typing import Any

from harness.data.dataset import Dataset
from harness.run import plan_cost
from harness.run.cell import Plan
from harness.run.plan import thin_slow_library
from harness.run.plan_cost import Shape
from harness.run.plan_sweep import expand
from harness.run.suite import Suite, Sweep
from harness.spec import Spec


def quick_size(suite: Suite, folds: int | None = None) -> Suite:
    """Shrink `suite` as its [quick] table says, but for `folds` if the user gave them."""
    quick = suite.quick
    data = [
        source.model_copy(update={"rows": min(source.rows or quick.rows, quick.rows)})
        for source in suite.data
        if source.label in (quick.datasets or [source.label])
    ]
    sweeps = [_shortened(sweep, quick.rounds_share) for sweep in suite.sweep]
    folds = folds or min(suite.folds, quick.folds)
    return suite.model_copy(update={"data": data, "sweep": sweeps, "folds": folds})


def _shortened(sweep: Sweep, share: float) -> Sweep:
    if sweep.horizon and not sweep.rounds:
        shorter: dict[str, Any] = {"horizon": sweep.horizon * share}
    else:
        shorter = {"rounds": [max(1, round(n * share)) for n in sweep.rounds or [Spec.rounds]]}
    return sweep.model_copy(update={**shorter, "repeats": min(sweep.repeats, 2)})


def on_table(suite: Suite, name: str) -> Suite:
    """Aim the sweeps that name particular bundled tables at the user's table instead."""
    sweeps = [
        sweep.model_copy(update={"datasets": [name]}) if sweep.datasets else sweep
        for sweep in suite.sweep
    ]
    return suite.model_copy(update={"data": [], "sweep": sweeps})


def plan_suite(
    name: str,
    suite: Suite,
    datasets: Mapping[str, Dataset],
    quick: bool = False,
    encode: Mapping[str, str] = {},
) -> Plan:
    """List every cell of `suite`. `encode` names, by dataset, the column whose encoding varies."""
    work = expand(suite, datasets, encode)
    if not suite.data and not suite.libraries:
        shapes = {key: Shape.of(dataset) for key, dataset in datasets.items()}
        budget = (
            plan_cost.SLOW_LIBRARY_QUICK_SECONDS if quick else plan_cost.SLOW_LIBRARY_SUITE_SECONDS
        )
        work = thin_slow_library(work, shapes, budget, "name it in --libraries")
    notes = work.notes
    if quick:
        notes += (
            f"Quick size: at most {suite.quick.rows:,} rows a table, {suite.folds} folds and "
            f"{suite.quick.rounds_share:.0%} of the rounds. Draw conclusions from the full size.",
        )
    return Plan(
        name, suite.kind, suite.question, suite.folds, suite.seed, work.cells, work.timings, notes
    )
