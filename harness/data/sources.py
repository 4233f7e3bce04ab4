"""The bundled tables and the generators, by name."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd

from harness.data import generators
from harness.data.dataset import Dataset, Roles, make_dataset
from harness.data.table import Table
from harness.errors import InputError
from harness.limits import MAX_COLUMNS, MAX_ROWS, require_memory

# Name: target, description.
TABLES = {
    "concrete": ("strength", "Compressive strength of 1,030 concrete mixes."),
    "diamonds": ("price", "Prices of 53,940 diamonds."),
    "diabetes": ("progression", "Progression of diabetes in 442 patients."),
}
GENERATORS: dict[str, Callable[..., generators.Generated]] = {
    "friedman": generators.friedman,
    "daily_sales": generators.daily_sales,
    "interaction": generators.interaction,
    "seasonal": generators.seasonal,
    "low_cardinality": generators.low_cardinality,
    "counts": generators.counts,
    "binary": generators.binary,
    "multiclass": generators.multiclass,
}
BUILTIN = {name: description for name, (_, description) in TABLES.items()} | {
    name: str(generator.__doc__) for name, generator in GENERATORS.items()
}

GENERATED_TARGET = "y"
TYPICAL_COLUMNS = 12
BYTES_PER_CELL = 24


def load_builtin(name: str, rows: int | None = None, seed: int = 0, **params: Any) -> Dataset:
    """Return a generated table of `rows` rows, or at most that many from a bundled one."""
    if name not in BUILTIN:
        raise InputError(f"There is no built-in data {name!r}. Choose from {', '.join(BUILTIN)}.")
    if rows is not None and not 1 <= rows <= MAX_ROWS:
        raise InputError(f"rows must be from 1 to {MAX_ROWS:,}, not {rows:,}.")
    if seed < 0:
        raise InputError(f"--seed must be 0 or more, not {seed}.")
    _check_parameters(name, params)
    rng = np.random.default_rng(seed)
    if name in TABLES:
        with files("suites").joinpath(f"data/{name}.parquet").open("rb") as file:
            frame = pd.read_parquet(file)
        if rows is not None and rows < len(frame):
            frame = frame.iloc[np.sort(rng.choice(len(frame), rows, replace=False))]
        return make_dataset(Table(name, frame), Roles(TABLES[name][0]))

    if (columns := params.get("columns", TYPICAL_COLUMNS)) > MAX_COLUMNS:
        raise InputError(f"columns must be at most {MAX_COLUMNS:,}, not {columns:,}.")
    if rows is not None:
        require_memory(rows * columns * BYTES_PER_CELL, f"Generating {name}")
        params["rows"] = rows
    made = GENERATORS[name](rng, **params)
    table = Table(name, made.features.assign(**{GENERATED_TARGET: made.y}))
    dataset = make_dataset(table, Roles(GENERATED_TARGET, time=made.time, task=made.task))
    return replace(dataset, noise_floor=made.noise_floor)


def _check_parameters(name: str, params: dict[str, Any]) -> None:
    signature = inspect.signature(GENERATORS[name]).parameters if name in GENERATORS else {}
    types = {key: value.annotation for key, value in signature.items() if key != "rng"}
    for key, value in params.items():
        if key not in types:
            known = ", ".join({"rows": int} | types)
            raise InputError(f"{name} has no parameter {key!r}. It takes {known}.")
        if not isinstance(value, types[key]):
            raise InputError(f"{key} of {name} must be {types[key].__name__}, not {value!r}.")
