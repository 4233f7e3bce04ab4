"""Take a plan through to its report."""

from collections.abc import Mapping
from pathlib import Path

from pydantic import Field

from harness.api.announce import plain_console, print_plan, say
from harness.api.finished import Run
from harness.api.inputs import run_folder
from harness.data.dataset import Dataset
from harness.data.splits import make_splits
from harness.report.page import write_report
from harness.report.terminal import print_summary
from harness.run import execute, studies
from harness.run.cell import Plan
from harness.run.stored import load_run
from harness.run.suite import Section

# These recommend settings, so each library's best is timed to settle ties.
_KINDS_WITH_A_WINNER = ("compare", "eta-depth", "classification")


class Pool(Section):
    """Where the cells run. None of it changes a result."""

    workers: int | None = Field(None, ge=1, le=1024)
    scheduler: str | None = None
    cell_timeout: float | None = Field(None, gt=0, le=1e6)


def conduct(
    plan: Plan,
    datasets: Mapping[str, Dataset],
    out: str | Path | None,
    pool: Pool,
    quiet: bool,
    side_studies: bool = False,
) -> Run:
    """Print the plan, run it and what follows from its results, and write the report."""
    for dataset in datasets.values():
        make_splits(dataset, plan.folds, plan.seed)  # refuses a table that cannot be split
    options = pool.model_dump(exclude_none=True)
    with run_folder(out, next(iter(datasets)) if side_studies else plan.name) as folder:
        print_plan(plan, datasets, folder, plain_console(quiet))
        try:
            with execute.open_run(folder, plan, datasets, progress=not quiet, **options) as run:
                _measure(run, side_studies)
        except KeyboardInterrupt:
            say(f"Interrupted. To resume, repeat the command with --out {folder}", quiet)
            raise
    return present(folder, quiet, rebuild=False)


def _measure(run: execute.Run, side_studies: bool) -> None:
    plan, datasets = run.plan, run.datasets
    run.execute(plan.cells)
    best = studies.winners(run.stored().results)
    if side_studies:
        (dataset,) = datasets.values()
        run.execute(studies.side_studies(plan, dataset, best))
    if plan.timings:
        run.time(plan.timings)
    elif plan.kind in _KINDS_WITH_A_WINNER:
        run.time(studies.winner_timings(plan, datasets, best))
    run.attach("snippets", studies.snippets(plan, datasets, best))


def present(folder: Path, quiet: bool, rebuild: bool) -> Run:
    """Print the summary of a finished run, and write its report unless that is up to date."""
    run = Run(folder, load_run(folder))
    measured = max(file.stat().st_mtime for file in [folder / "run.json", *folder.glob("*.csv")])
    if rebuild or not run.report.is_file() or run.report.stat().st_mtime < measured:
        write_report(run.stored, folder)
    print_summary(run.stored, plain_console(quiet))
    say(f"Report: {run.report}", quiet)
    return run
