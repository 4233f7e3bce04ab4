"""The commands that end in a report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.api.conduct import Pool, conduct, present
from harness.api.finished import Run
from harness.api.inputs import (
    Data,
    Target,
    is_bundled,
    load_bundled,
    load_dataset,
    load_table,
    require_no_table_options,
)
from harness.data.dataset import make_dataset
from harness.errors import InputError
from harness.run.plan import plan_compare
from harness.run.suite import FORMAT_VERSION, Suite, Sweep, builtin_suites, given, load_suite
from harness.run.suite_data import load_source, sample_rows, smaller_copies
from harness.run.suite_encoding import ready_to_encode
from harness.run.suite_plan import on_table, plan_suite, quick_size


def compare(
    data: Data | None = None,
    target: Target | None = None,
    *,
    eta: float | Sequence[float] | None = None,
    depth: int | Sequence[int] | None = None,
    loss: str | Sequence[str] | None = None,
    rounds: int | Sequence[int] | None = None,
    folds: int | None = None,
    libraries: str | Sequence[str] | None = None,
    native: bool = False,
    threads: int | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    cell_timeout: float | None = None,
    quiet: bool = False,
    **table_options: Any,
) -> Run:
    """Compare libraries across eta and depth on one table, and write the report.

    `data` is a path, a frame, an array or the name of a bundled table. `target` is a column's
    name or the values themselves. What the grid leaves open is sized from the table's shape.
    `table_options` are `time`, `group`, `weight`, `drop`, `keep`, `task` and the reader's options.
    """
    sweep = Sweep.from_options(eta=eta, depth=depth, loss=loss, rounds=rounds, threads=threads)
    request = Suite.from_options(
        version=FORMAT_VERSION,
        sweep=[sweep],
        folds=folds,
        libraries=libraries,
        native=native,
        seed=seed,
    )
    pool = Pool.from_options(workers=workers, scheduler=scheduler, cell_timeout=cell_timeout)
    dataset = load_dataset(data, target, table_options, quiet)
    plan = plan_compare(request, dataset)
    return conduct(plan, {dataset.name: dataset}, out, pool, quiet, side_studies=True)


def run_suite(
    suite: str | Path,
    data: Data | None = None,
    target: Target | None = None,
    *,
    quick: bool = False,
    column: str | None = None,
    folds: int | None = None,
    libraries: str | Sequence[str] | None = None,
    native: bool = False,
    seed: int | None = None,
    out: str | Path | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    cell_timeout: float | None = None,
    quiet: bool = False,
    **table_options: Any,
) -> Run:
    """Run a bundled suite or a suite file, on its own tables or on `data`, and write the report.

    `column` is the feature whose encoding varies; by default it is the month.
    """
    changes = given(folds=folds, libraries=libraries, native=native or None, seed=seed)
    loaded = Suite.from_options(**{**dict(load_suite(suite)), **changes})
    if quick:
        loaded = quick_size(loaded, folds)
    pool = Pool.from_options(workers=workers, scheduler=scheduler, cell_timeout=cell_timeout)
    if data is None:
        require_no_table_options(target, table_options)
        if not loaded.data:
            raise InputError(f"{suite} has no [[data]] table. Add one, or give --data.")
        tables = [load_source(source, Path(suite).parent, loaded.seed) for source in loaded.data]
    else:
        rows = loaded.quick.rows if quick else None
        if is_bundled(data):
            tables = [load_bundled(str(data), target, table_options, rows)]
        else:
            table, roles = load_table(data, target, table_options, quiet)
            table = sample_rows(table, rows, loaded.seed)
            tables = [make_dataset(table, roles)]
            tables += smaller_copies(table, roles, loaded.slices, loaded.seed)
        loaded = on_table(loaded, tables[0].name)
    datasets, encode = ready_to_encode(loaded, tables, column)
    plan = plan_suite(Path(suite).stem, loaded, datasets, quick, encode)
    return conduct(plan, datasets, out, pool, quiet)


def list_suites() -> dict[str, str]:
    """Return the question that each bundled suite answers, by its name."""
    return {name: load_suite(name).question for name in builtin_suites()}


def open_report(folder: str | Path, *, quiet: bool = False) -> Run:
    """Rebuild the report of a finished run from its stored results. Nothing is fitted."""
    return present(Path(folder), quiet, rebuild=True)
