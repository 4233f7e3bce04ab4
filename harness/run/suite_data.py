"""Load the tables that a suite names, or the one that the user gives instead."""

from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from harness.data.dataset import Dataset, Roles, make_dataset
from harness.data.reading import ReadOptions, find_column, read_table
from harness.data.sources import load_builtin
from harness.data.table import Table
from harness.run.suite import Slices, Source


def read_for(data: Any, roles: Roles, options: ReadOptions) -> Table:
    """Read `data`, with the names in `roles` as a hint for finding its header."""
    return read_table(data, options, wanted=_named(roles))


def load_source(source: Source, folder: Path, seed: int) -> Dataset:
    """Load one [[data]] table. Its path, if it has one, starts from `folder`."""
    if source.builtin:
        dataset = load_builtin(source.builtin, rows=source.rows, seed=seed, **source.params)
    else:
        roles = Roles(**source.model_dump(include={field.name for field in fields(Roles)}))
        table = read_for(folder / str(source.path), roles, source.read)
        dataset = make_dataset(sample_rows(table, source.rows, seed), roles)
    return replace(dataset, name=source.label)


def sample_rows(table: Table, rows: int | None, seed: int) -> Table:
    """Keep at most `rows` rows, drawn at random and left in their order."""
    if rows is None or rows >= len(table.frame):
        return table
    sample = table.frame.sample(rows, random_state=seed).sort_index()
    return replace(table, frame=sample.reset_index(drop=True))


def smaller_copies(table: Table, roles: Roles, slices: Slices, seed: int) -> list[Dataset]:
    """Return the table with each share of its rows, and with each share of its columns."""
    tables = {
        f"{share:.0%} of the rows": sample_rows(table, round(share * len(table.frame)), seed)
        for share in slices.rows
    }
    special = {find_column(table, name) for name in [*_named(roles), *roles.drop, *roles.keep]}
    features = [name for name in table.frame if name not in special]
    for share in slices.columns:
        left_out = features[max(1, round(share * len(features))) :]
        frame = table.frame.drop(columns=left_out)
        tables[f"{share:.0%} of the columns"] = replace(table, frame=frame)
    return [
        make_dataset(replace(part, name=f"{table.name}, {label}"), roles)
        for label, part in tables.items()
    ]


def _named(roles: Roles) -> list[str]:
    return [name for name in (roles.target, roles.time, roles.group, roles.weight) if name]
