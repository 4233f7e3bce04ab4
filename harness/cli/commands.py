"""Each command is one call of the Python API."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

import harness
from harness.cli.options import grid, method, output, table, taking

app = Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

_DATA = "CSV or other delimited text, Parquet, a workbook, or the name of a bundled table."


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("boostbench", version("boostbench"))
        raise Exit


@app.callback()
def boostbench(
    version: Annotated[
        bool, Option("--version", help="Show the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Fair comparisons of gradient boosters on your own table.

    Start with: boostbench compare table.csv --target price
    """


@app.command()
@taking(table, grid, method, output)
def compare(data: Annotated[str | None, Argument(help=_DATA)] = None, **options: Any) -> None:
    """Compare libraries across eta and depth, and write a report.

    With no DATA it runs on the bundled concrete table. With no grid, the plan is sized from the
    table's shape.
    """
    _exit_with(harness.compare(data, **options))


@app.command()
@taking(table, method, output)
def run(
    suite: Annotated[str | None, Argument(help="A bundled suite's name, or a TOML file.")] = None,
    data: Annotated[str | None, Option(help="Use this table instead of the suite's.")] = None,
    quick: Annotated[bool, Option("--quick", help="Fewer rows, folds and rounds.")] = False,
    column: Annotated[
        str | None, Option(help="The feature whose encoding varies.", metavar="COL")
    ] = None,
    **options: Any,
) -> None:
    """Run a suite, or with no name list them."""
    if suite is None and (data or quick):
        raise harness.InputError("Name a suite to run. `boostbench run` alone lists them.")
    if suite is None:
        for name, question in harness.list_suites().items():
            print(f"{name:16}{question}")
    else:
        _exit_with(harness.run_suite(suite, data, quick=quick, column=column, **options))


@app.command()
@taking(table)
def inspect(
    data: Annotated[str, Argument(help=_DATA)],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    **options: Any,
) -> None:
    """Show how a table is read, and audit it for leaks and identifiers."""
    audit = harness.inspect(data, quiet=as_json, **options)
    if as_json:
        print(json.dumps(audit, indent=2))


@app.command()
@taking(table, output)
def tune(
    data: Annotated[str, Argument(help=_DATA)],
    budget: Annotated[float, Option(help="Time to search for.", metavar="SECONDS")] = 60.0,
    library: Annotated[str, Option(help="The library to search with.")] = "ours",
    loss: Annotated[str | None, Option(help="By default, squared_error or log_loss.")] = None,
    threads: Annotated[int | None, Option(help="By default, all cores.")] = None,
    **options: Any,
) -> None:
    """Search for the best settings, and write best.json and the model."""
    harness.tune(data, budget=budget, library=library, loss=loss, threads=threads, **options)


@app.command()
def report(folder: Annotated[Path, Argument(help="A finished run.", metavar="DIR")]) -> None:
    """Rebuild a run's report without fitting."""
    harness.open_report(folder)


@app.command()
def track(
    commits: Annotated[
        str | None, Argument(help="A..B, or commits separated by commas.", metavar="[RANGE]")
    ] = None,
    machine: Annotated[str | None, Option(help="By default, named after the CPU.")] = None,
) -> None:
    """Measure this project's commits with asv, and build the site."""
    raise Exit(harness.track_history(commits, machine))


@app.command()
def gate(
    base: Annotated[str, Argument(help="A commit or a run folder.")],
    head: Annotated[str | None, Argument(help="Another of the same kind, or HEAD.")] = None,
    bench: Annotated[str, Option(help="Only benchmarks that match.", metavar="REGEX")] = "",
    quality_tolerance: Annotated[float, Option(help="For errors.", metavar="PERCENT")] = 0.5,
    time_tolerance: Annotated[float, Option(help="For time and memory.", metavar="PERCENT")] = 10.0,
    budget: Annotated[float, Option(help="Time to repeat timings for.", metavar="SECONDS")] = 120.0,
    everything: Annotated[bool, Option("--all", help="Include the slow timings.")] = False,
) -> None:
    """Check for regressions between two commits or two runs.

    Exits 0 for a pass, 1 for a regression, 2 if it could not run, 3 if inconclusive.
    """
    status = harness.gate(
        base,
        head,
        bench=bench,
        quality_tolerance=quality_tolerance,
        time_tolerance=time_tolerance,
        budget=budget,
        everything=everything,
    )
    raise Exit(status)


def _exit_with(run: "harness.Run") -> None:
    if run.failure:
        print(run.failure, file=sys.stderr)
        raise Exit(1)
