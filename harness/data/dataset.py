"""A table with its roles settled and its audit done."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from harness.data.audit import audit
from harness.data.columns import Kind, kind_of, normalise
from harness.data.copies import hash_rows
from harness.data.reading import find_column
from harness.data.table import Finding, Table
from harness.data.target import read_target
from harness.errors import InputError
from harness.spec import Task


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns. The audit leaves out no column named in `keep`."""

    target: str
    time: str | None = None
    group: str | None = None
    weight: str | None = None
    drop: Sequence[str] = ()
    task: Task | None = None
    keep: Sequence[str] = ()


@dataclass(frozen=True)
class Column:
    """One column of the source table, with its missing cells among the usable rows."""

    name: str
    kind: Kind
    missing: int


@dataclass(frozen=True, eq=False)
class Dataset:
    """The usable rows of a table.

    `y` holds the target in the user's units, or indices into `classes`. Rows that share a code in
    `group` or in `copies` stay on one side of a split. `noise_floor` is the RMSE or log loss of the
    true model, which only a generator knows.
    """

    name: str
    task: Task
    target_name: str
    features: pd.DataFrame
    y: np.ndarray
    classes: tuple[str, ...]
    weight: np.ndarray | None
    time: np.ndarray | None
    group: np.ndarray | None
    copies: np.ndarray | None
    columns: tuple[Column, ...]
    findings: tuple[Finding, ...]
    date_columns: tuple[str, ...]
    fingerprint: str
    noise_floor: float | None = None

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def n_features(self) -> int:
        return self.features.shape[1]

    @property
    def units(self) -> np.ndarray:
        """A code for each row, shared by the rows that a shuffle must keep together."""
        together = self.copies if self.group is None else self.group
        return np.arange(self.n_rows) if together is None else together

    @property
    def suspected_leaks(self) -> tuple[str, ...]:
        return tuple(f.column for f in self.findings if f.kind == "leak" and f.column is not None)


def make_dataset(table: Table, roles: Roles) -> Dataset:
    """Drop the unusable rows, settle the task and audit the features."""
    roles = _resolve(table, roles)
    frame, row_findings = _usable_rows(table.frame, roles)
    target = read_target(frame[roles.target], roles.task)
    weight = None if roles.weight is None else frame[roles.weight].to_numpy(np.float64)
    group = None
    if roles.group is not None:
        group = pd.factorize(frame[roles.group], use_na_sentinel=False)[0]

    not_features = {roles.target, roles.weight, roles.group, *roles.drop}
    candidates, value_findings = normalise(frame[[c for c in frame if c not in not_features]])
    audited = audit(candidates, target, roles.time, group, roles.keep)
    time = None if roles.time is None else normalise(frame[[roles.time]])[0][roles.time].to_numpy()

    identity = hashlib.sha256(repr((list(audited.features), target.task, target.classes)).encode())
    identity.update(audited.row_hashes.tobytes())
    for role in (weight, time, group):
        identity.update(b"-" if role is None else hash_rows([pd.Series(role)], len(role)).tobytes())

    return Dataset(
        name=table.name,
        task=target.task,
        target_name=roles.target,
        features=audited.features,
        y=target.y,
        classes=target.classes,
        weight=weight,
        time=time,
        group=group,
        copies=audited.copies,
        columns=tuple(
            Column(str(name), kind_of(values), int(values.isna().sum()))
            for name, values in frame.items()
        ),
        findings=(
            *table.findings,
            *row_findings,
            *target.findings,
            *value_findings,
            *audited.findings,
        ),
        date_columns=audited.date_columns,
        fingerprint=identity.hexdigest()[:16],
    )


def describe(dataset: Dataset) -> dict[str, Any]:
    """Return what `inspect --json` prints. A binary target's mean is its positive share."""
    mean = None if dataset.task == "multiclass" else float(dataset.y.mean())
    return {
        "rows": dataset.n_rows,
        "target": {"name": dataset.target_name, "task": dataset.task, "mean": mean},
        "columns": [asdict(column) for column in dataset.columns],
        "findings": [asdict(finding) for finding in dataset.findings],
    }


def _resolve(table: Table, roles: Roles) -> Roles:
    """Spell each name as the table does, and refuse roles that contradict each other."""
    single = {"target": roles.target, "time": roles.time, "group": roles.group}
    single["weight"] = roles.weight
    named: dict[str, Any] = {
        role: find_column(table, name) for role, name in single.items() if name is not None
    }
    drop = tuple(find_column(table, name) for name in roles.drop)
    keep = tuple(find_column(table, name) for name in roles.keep)

    if "time" in named and "group" in named:
        raise InputError(
            "--time and --group ask for different splits. Use --time to score on later rows, "
            "or --group to score on unseen groups."
        )
    if named["target"] in drop:
        raise InputError(
            f"The target {named['target']!r} cannot be dropped. Remove it from --drop."
        )
    role_of: dict[str, str] = {}
    for role, name in named.items():
        if role_of.setdefault(name, role) != role:
            raise InputError(
                f"{name!r} is given as both --{role_of[name]} and --{role}. Name a column for each."
            )
    return replace(roles, **named, drop=drop, keep=keep)


def _usable_rows(frame: pd.DataFrame, roles: Roles) -> tuple[pd.DataFrame, list[Finding]]:
    usable = np.ones(len(frame), dtype=bool)
    findings = []

    def drop_rows(unusable: pd.Series, kind: str, reason: str) -> None:
        if count := int((usable & unusable.to_numpy()).sum()):
            message = f"Dropped {count:,} of {len(frame):,} rows: {unusable.name!r} {reason}."
            findings.append(Finding(kind, str(unusable.name), message))
            usable[unusable.to_numpy()] = False

    drop_rows(frame[roles.target].isna(), "missing_target", "is missing")
    if roles.time is not None:
        if kind_of(frame[roles.time]) == "categorical":
            raise InputError(
                f"The time column {roles.time!r} holds text, which has no order in time. "
                "Give --time a column of dates or numbers."
            )
        times = frame[roles.time]
        drop_rows(times.isna() | times.isin([np.inf, -np.inf]), "missing_time", "is missing")
    if roles.weight is not None:
        _check_weights(frame[roles.weight][usable])
        drop_rows(frame[roles.weight] == 0, "zero_weight", "is zero")
    if not usable.any():
        causes = " ".join(finding.message for finding in findings) or "The table has no rows."
        raise InputError(f"No usable rows are left. {causes} Check the file and the column names.")
    return (frame if usable.all() else frame[usable]).reset_index(drop=True), findings


def _check_weights(weights: pd.Series) -> None:
    if kind_of(weights) != "numeric":
        raise InputError(f"The weight column {weights.name!r} is not numeric. Name one that is.")
    values = weights.to_numpy(np.float64)
    for fault, rows in (("missing or infinite", ~np.isfinite(values)), ("negative", values < 0)):
        if rows.any():
            raise InputError(
                f"The weight column {weights.name!r} is {fault} in {rows.sum():,} of its rows, "
                f"first in data row {weights.index[rows.argmax()] + 1}. "
                "Give each row a weight of 0 or more."
            )
