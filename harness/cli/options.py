"""Flags that several commands share. Each has the name of its keyword in the Python API."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

Command = Callable[..., None]


def split_commas(values: list[str] | None) -> list[str] | None:
    """Read `--eta 0.1,0.3` and `--eta 0.1 --eta 0.3` alike."""
    return [part.strip() for value in values for part in value.split(",")] if values else None


def _list(description: str) -> Any:
    return Option(help=description, metavar="A,B", callback=split_commas)


def _column(description: str) -> Any:
    return Option(help=description, metavar="COL")


def _text(description: str) -> Any:
    return Option(help=description, metavar="TEXT")


def grid(
    eta: Annotated[list[str] | None, _list("Learning rates.")] = None,
    depth: Annotated[list[str] | None, _list("Tree depths.")] = None,
    loss: Annotated[
        list[str] | None,
        _list("Any of squared_error, absolute_error, huber, quantile, poisson, log_loss."),
    ] = None,
    rounds: Annotated[list[str] | None, _list("Most trees a fit. By default, by eta.")] = None,
    threads: Annotated[int | None, Option(help="Threads of each fit. [default: 1]")] = None,
) -> None:
    """What `compare` sweeps."""


def method(
    folds: Annotated[int | None, Option(help="Number of folds.")] = None,
    libraries: Annotated[
        list[str] | None,
        _list(
            "Any of ours, xgboost, lightgbm, sklearn-hist, sklearn (the default five), "
            "catboost, textbook."
        ),
    ] = None,
    native: Annotated[
        bool, Option("--native", help="Set only eta, depth, rounds and loss.")
    ] = False,
    workers: Annotated[int | None, Option(help="Fits at once. By default, fill the cores.")] = None,
    scheduler: Annotated[
        str | None, Option(help="Run the cells on this Dask scheduler.", metavar="ADDRESS")
    ] = None,
    cell_timeout: Annotated[
        float | None, Option(help="Give up on a cell after this long.", metavar="SECONDS")
    ] = None,
) -> None:
    """How a plan is run."""


def output(
    seed: Annotated[int | None, Option(help="Seed of splits and sampling. [default: 0]")] = None,
    out: Annotated[
        Path | None, Option(help="Run folder. By default, a new one in ./runs.", metavar="DIR")
    ] = None,
    quiet: Annotated[bool, Option("--quiet", help="Print nothing but errors.")] = False,
) -> None:
    """For every command that writes a run."""


def table(
    target: Annotated[str | None, _column("The column to predict.")] = None,
    task: Annotated[
        Literal["regression", "binary", "multiclass"] | None,
        Option(help="Override the inferred task."),
    ] = None,
    time: Annotated[str | None, _column("Split forward in time on this column.")] = None,
    group: Annotated[str | None, _column("Keep rows that share this value together.")] = None,
    weight: Annotated[str | None, _column("Row weights.")] = None,
    drop: Annotated[list[str] | None, _column("Leave columns out.")] = None,
    keep: Annotated[list[str] | None, _column("Use columns that the audit leaves out.")] = None,
    na: Annotated[list[str] | None, _text("A value that means missing, such as -999.")] = None,
    sep: Annotated[str | None, _text("The delimiter: a character, tab or space.")] = None,
    decimal: Annotated[str | None, _text("The decimal mark: . or ,")] = None,
    header: Annotated[int | None, Option(help="The row of names, from 1; 0 for none.")] = None,
    names: Annotated[list[str] | None, _list("Names for the columns.")] = None,
    date_order: Annotated[str | None, _text("dmy, mdy or ymd.")] = None,
    encoding: Annotated[str | None, _text("The text encoding, such as cp1252.")] = None,
    sheet: Annotated[str | None, _text("The sheet of a workbook.")] = None,
    categorical: Annotated[list[str] | None, _column("Read a column as categories.")] = None,
    numeric: Annotated[list[str] | None, _column("Read a column as numbers.")] = None,
) -> None:
    """What the columns are for, and how the file is read."""


def taking(*groups: Command) -> Callable[[Command], Command]:
    """Give a command the flags of `groups`, which arrive in its `**options`."""

    def extend(command: Command) -> Command:
        parameters = [
            parameter
            for function in (command, *groups)
            for parameter in inspect.signature(function).parameters.values()
            if parameter.kind is not parameter.VAR_KEYWORD
        ]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return extend
