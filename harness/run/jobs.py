"""From cells to the fewest fits that serve them, and from a fit's fate to each cell's record."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from harness.data.dataset import Dataset
from harness.run import provenance
from harness.run.baselines import measure_baselines
from harness.run.bench import FoldKey
from harness.run.cell import Cell, Plan
from harness.run.evaluate import Job, Record, evaluate
from harness.run.workers import Pool, TaskError

Work = Job | FoldKey


def fold_key(cell: Cell, plan: Plan) -> FoldKey:
    """Say which prepared fold a cell needs. Poisson needs its counts as they are."""
    return FoldKey(cell.fold, plan.folds, plan.seed, cell.treatment, cell.spec.loss != "poisson")


def schedule(
    cells: Iterable[Cell], baselines: Iterable[tuple[str, FoldKey]], plan: Plan
) -> list[tuple[str, Work]]:
    """Order the work fold by fold, so that workers reuse the prepared and binned data.

    Within a fold the dearest fits go first, so that no worker is left alone with one at the end.
    """
    fits: dict[tuple[str, FoldKey], dict[tuple, list[Cell]]] = defaultdict(dict)
    for cell in cells:
        model = (cell.library, replace(cell.spec, rounds=1))
        fits[cell.dataset, fold_key(cell, plan)].setdefault(model, []).append(cell)
    wanted = dict.fromkeys(baselines)
    work: list[tuple[str, Work]] = []
    for dataset, key in sorted(dict.fromkeys([*fits, *wanted]), key=lambda place: place[0]):
        jobs = [Job(key, tuple(group)) for group in fits[dataset, key].values()]
        jobs.sort(key=lambda job: -job.spec.depth * job.spec.rounds)
        work += [(dataset, job) for job in jobs]
        if (dataset, key) in wanted:
            work.append((dataset, key))
    return work


def perform(pool: Pool, dataset: Dataset, work: Work) -> list[Record]:
    """Return a record for each cell of a job, or one for a fold's baselines, come what may."""
    try:
        if isinstance(work, FoldKey):
            return [pool.call(measure_baselines, dataset, work)]
        return pool.call(evaluate, dataset, work)
    except TaskError as error:
        failure: Record = {
            "status": error.status,
            "reason": error.reason,
            "machine": provenance.machine(),
        }
    if isinstance(work, FoldKey):
        return [failure | {"notes": [f"A fold has no baselines: {failure['reason']}"]}]
    if failure["status"] == "unsupported":
        failure |= {"fidelity": "unsupported", "fidelity_reason": failure["reason"]}
    # Cells that only borrowed the longest fit get their own chance.
    shorter = tuple(cell for cell in work.cells if cell.spec.rounds < work.spec.rounds)
    records = perform(pool, dataset, replace(work, cells=shorter)) if shorter else []
    rescued = dict(zip(shorter, records, strict=True))
    return [rescued.get(cell, failure) for cell in work.cells]
