"""What the terminal shows before anything is fitted: the data, its audit and the plan."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table

from harness.analysis.wording import printable
from harness.data.dataset import Dataset
from harness.data.splits import split_kind
from harness.run.cell import Cell, Plan, Timing
from harness.run.plan_cost import Shape, total_seconds

MAX_FINDINGS = 12


def plain_console(quiet: bool = False) -> Console:
    """Return a console that reads no markup into names from the user's table."""
    return Console(quiet=quiet, markup=False, emoji=False, highlight=False)


def say(line: str, quiet: bool) -> None:
    """Print one line unbroken, so that a path in it can be copied."""
    plain_console(quiet).print(printable(line), soft_wrap=True)


def print_dataset(dataset: Dataset, console: Console) -> None:
    """Say what the table is taken to be, and what the audit found."""
    console.print(
        printable(
            f"{dataset.name}: {dataset.n_rows:,} rows, {dataset.n_features:,} features, target "
            f"{dataset.target_name} ({dataset.task}), {split_kind(dataset)} split"
        ),
        style="bold",
    )
    messages = list(dict.fromkeys(finding.message for finding in dataset.findings))
    _print_items(messages[:MAX_FINDINGS], console)
    if (more := len(messages) - MAX_FINDINGS) > 0:
        _print_items([f"{more} more findings: `boostbench inspect` lists them all."], console)


def print_plan(plan: Plan, datasets: Mapping[str, Dataset], out: Path, console: Console) -> None:
    """Show what is about to run, and roughly how much work it is."""
    for dataset in datasets.values():
        print_dataset(dataset, console)
    work: list[Cell | Timing] = [*plan.cells, *plan.timings]
    seconds = total_seconds(work, {name: Shape.of(each) for name, each in datasets.items()})
    size = (
        f"{max(2, seconds):.0f} CPU seconds"
        if seconds < 200
        else f"{seconds / 60:,.0f} CPU minutes"
    )
    counts = {"cells": len(plan.cells), "timings": len(plan.timings)}
    parts = " and ".join(f"{count:,} {noun}" for noun, count in counts.items() if count)
    console.print(f"\nPlan: {parts}, roughly {size}", style="bold")
    rows = {
        "libraries": ", ".join(dict.fromkeys(item.library for item in work)),
        **{
            key: _values(getattr(w.spec, key) for w in work)
            for key in ("loss", "eta", "depth", "rounds")
        },
        "folds": str(plan.folds),
        "mode": "native" if work[0].spec.native else "matched",
        "folder": str(out),
    }
    grid = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
    grid.add_column()
    grid.add_column(overflow="fold")
    for key, value in rows.items():
        grid.add_row(key, printable(value))
    console.print(grid)
    _print_items(plan.notes, console)
    console.print()


def print_audit(audit: Mapping[str, Any]) -> None:
    """Show the result of `inspect`."""
    console = plain_console()
    target = audit["target"]
    mean = "" if target["mean"] is None else f", mean {target['mean']:.6g}"
    heading = f"{audit['rows']:,} usable rows; target {target['name']} ({target['task']}{mean})"
    console.print(printable(heading), style="bold")
    table = Table("column", "kind", "missing", box=None)
    for column in audit["columns"]:
        table.add_row(printable(column["name"]), column["kind"], f"{column['missing']:,}")
    console.print(table)
    console.print("Findings" if audit["findings"] else "No findings.", style="bold")
    _print_items([f"{each['kind']}: {each['message']}" for each in audit["findings"]], console)


def _values(values: Iterable[Any]) -> str:
    distinct = sorted(set(values))
    return (
        ", ".join(map(str, distinct)) if len(distinct) <= 8 else f"{distinct[0]} to {distinct[-1]}"
    )


def _print_items(items: Iterable[str], console: Console) -> None:
    for item in dict.fromkeys(items):
        console.print(f"  - {printable(item)}", soft_wrap=True)
