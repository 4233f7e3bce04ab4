"""A finished run as its folder holds it: run.json and one CSV file per table."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from harness.errors import InputError
from harness.run.columns import COUNT, FLAG, NUMBER, SPEC, TABLES, TEXT
from harness.spec import Spec

FORMAT_VERSION = 1

# A spreadsheet runs text that starts like a formula, unless an apostrophe comes first.
_NEEDS_APOSTROPHE = r"^(?=\s*[=+\-@]|[\t\r\n'])"
_SCOPE = ["dataset", "treatment", "library"]
_SETTINGS = [*SPEC, "patience", "min_delta", "fixed_rounds"]


@dataclass(frozen=True)
class StoredRun:
    """Everything that a run measured. columns.py lists each table's columns.

    `meta` has format_version, plan, datasets, versions, commit, cpu, machine, cores, threads,
    workers and worker_seconds.
    `details` maps an explain cell's id to {"importance": {"feature": [...], "gain": [...],
    "splits": [...], "permutation": [...]}, "residuals_by_decile": [{"predicted", "actual",
    "mean_residual", "error", "rows"}], "residuals_by_time": [the same and "start", "end"],
    "round_seconds": [...]}. What a library or a table cannot give is left out.
    """

    meta: dict[str, Any]
    results: pd.DataFrame
    studies: pd.DataFrame
    curves: pd.DataFrame
    timings: pd.DataFrame
    baselines: pd.DataFrame
    details: dict[str, dict[str, Any]] = field(default_factory=dict)
    attachments: dict[str, Any] = field(default_factory=dict)


def save_run(run: StoredRun, folder: Path) -> None:
    """Write the tables, then run.json, whose presence marks the run as finished."""
    for name, columns in TABLES.items():
        table = getattr(run, name).copy()
        for column in _named(columns, TEXT):
            text = table[column].astype(object)
            table[column] = text.str.replace(_NEEDS_APOSTROPHE, "'", regex=True)
        replace_file(folder / f"{name}.csv", table.to_csv(index=False, lineterminator="\r\n"))
    document = {**run.meta, "attachments": run.attachments, "details": run.details}
    # Strict JSON has no NaN.
    document = json.loads(json.dumps(document), parse_constant=lambda _: None)
    replace_file(folder / "run.json", json.dumps(document, indent=1, sort_keys=True) + "\n")


def load_run(folder: str | Path) -> StoredRun:
    """Read a finished run."""
    folder = Path(folder)
    if not (folder / "run.json").is_file():
        raise InputError(
            f"{folder} holds no finished run: run.json is missing. Give the --out folder of a "
            "run, or repeat the interrupted command to finish it."
        )
    try:
        meta = json.loads((folder / "run.json").read_bytes())
        require_known_format(meta["format_version"], folder)
        if missing := {"plan", "datasets", "versions"} - set(meta):
            raise KeyError(*missing)
        details, attachments = meta.pop("details"), meta.pop("attachments")
        tables = {name: _read(folder / f"{name}.csv", TABLES[name]) for name in TABLES}
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"The run in {folder} is damaged ({type(error).__name__}: {error}). Repeat the "
            "command that made it to write its files again."
        ) from error
    return StoredRun(meta, details=details, attachments=attachments, **tables)


def require_known_format(version: int, folder: Path) -> None:
    """Refuse a run folder that a later boostbench wrote."""
    if version > FORMAT_VERSION:
        raise InputError(
            f"The run in {folder} has format {version}, which is newer than this boostbench "
            f"reads ({FORMAT_VERSION}). Upgrade boostbench."
        )


def best_settings(results: pd.DataFrame) -> pd.DataFrame:
    """Pick each library's settings on validation rows: a row per dataset, treatment and library.

    Only settings that are ok on all their folds compete. Within one loss the mean of that loss
    decides; between losses the mean error does, or MAE where the labels were spoilt. Each row has
    the spec fields, `folds`, the median `best_rounds` and the means of the errors and times.
    """
    spoilt = (results["corrupt"] > 0) | (results["noise"] != "")
    cells = results.assign(
        ok=results["status"] == "ok",
        within_loss=results["valid_loss"].fillna(results["valid_error"]),
        between_losses=results["valid_error"].mask(spoilt, results["valid_mae"]),
    )
    means = ["train_error", "valid_error", "test_error", "fit_seconds", "predict_seconds"]
    settings = cells.groupby(_SCOPE + _SETTINGS, dropna=False, as_index=False).agg(
        ok=("ok", "all"),
        folds=("fold", "nunique"),
        best_rounds=("best_rounds", "median"),
        **{name: (name, "mean") for name in [*means, "within_loss", "between_losses"]},
    )
    best = (
        settings[settings["ok"]]
        .sort_values("within_loss", kind="stable")
        .drop_duplicates([*_SCOPE, "loss", "quantile"])
        .sort_values("between_losses", kind="stable")
        .drop_duplicates(_SCOPE)
        .drop(columns=["ok", "within_loss", "between_losses"])
    )
    return best.assign(best_rounds=best["best_rounds"].round().astype(COUNT)).reset_index(drop=True)


def spec_of(row: Mapping[str, Any] | pd.Series) -> Spec:
    """Rebuild the spec in a row of results, timings or best settings."""
    plain = {TEXT: str, NUMBER: float, COUNT: int, FLAG: bool}
    return Spec(
        **{name: plain[kind](row[name]) for name, kind in SPEC.items() if pd.notna(row[name])}
    )


def _named(columns: Mapping[str, str], kind: str) -> list[str]:
    return [name for name in columns if columns[name] == kind]


def _read(path: Path, columns: Mapping[str, str]) -> pd.DataFrame:
    table = pd.read_csv(
        path,
        usecols=list(columns),
        dtype=dict(columns),
        keep_default_na=False,
        na_values={name: [""] for name in _named(columns, NUMBER)},
    )
    for column in _named(columns, TEXT):
        table[column] = table[column].str.removeprefix("'")
    return table


def replace_file(path: Path, text: str) -> None:
    """Write all of `text` or nothing, and leave a file that already holds it untouched."""
    content = text.encode(errors="backslashreplace")
    if path.is_file() and path.read_bytes() == content:
        return
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
