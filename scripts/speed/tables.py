"""The tables that are timed. Every library gets the same objects."""

import json
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

TEST_ROWS = 50_000

# Name: rows, columns, form.
GENERATED = {
    "1k x 10": (1_000, 10, "float64"),
    "20k x 20": (20_000, 20, "frame"),
    "100k x 20": (100_000, 20, "float32"),
    "300k x 15": (300_000, 15, "float64"),
    "1M x 28": (1_000_000, 28, "float32"),
    "2M x 28": (2_000_000, 28, "float32"),
    "10M x 28": (10_000_000, 28, "float32"),
    "20k x 500": (20_000, 500, "float32"),
}


@dataclass(frozen=True)
class Table:
    """Training and test rows. A regression target is standardised; classes are codes."""

    X: Any
    y: np.ndarray
    X_test: Any
    y_test: np.ndarray
    n_classes: int = 0

    def with_target_for(self, loss: str, n_classes: int = 2) -> "Table":
        """Derive counts or classes from a regression target, if the loss needs them."""
        if loss == "poisson":
            draw = np.random.default_rng(0).poisson
            y, y_test = (draw(np.exp(np.minimum(y, 4) / 2)) * 1.0 for y in (self.y, self.y_test))
            return replace(self, y=y, y_test=y_test)
        if loss == "log_loss" and not self.n_classes:
            cuts = np.quantile(self.y, np.arange(1, n_classes) / n_classes)
            y, y_test = (np.digitize(y, cuts) for y in (self.y, self.y_test))
            return replace(self, y=y, y_test=y_test, n_classes=n_classes)
        return self


def catalog(folder: Path) -> dict[str, dict[str, Any]]:
    """The entries of `catalog.json`: name, file, task, target and categorical_columns."""
    entries = json.loads((folder / "catalog.json").read_text())
    entries = entries["tables"] if isinstance(entries, dict) else entries
    return {entry["name"]: entry for entry in entries}


@lru_cache(maxsize=1)
def load(name: str, folder: Path) -> Table:
    return _friedman(*GENERATED[name]) if name in GENERATED else _real(name, folder)


def _friedman(n_rows: int, n_columns: int, form: str) -> Table:
    rng = np.random.default_rng(0)
    X = rng.random((n_rows + TEST_ROWS, n_columns), np.float32 if form == "float32" else np.float64)
    a, b, c, d, e = X[:, :5].T
    y = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e + rng.normal(size=len(X))
    y, rows = (y - 14.4) / 5, pd.DataFrame(X).add_prefix("x") if form == "frame" else X
    return Table(rows[:n_rows], y[:n_rows], rows[n_rows:], y[n_rows:])


def _real(name: str, folder: Path) -> Table:
    """A frame with native categories, where all libraries can take them; else their codes."""
    entry = catalog(folder)[name]
    X = pd.read_parquet(folder / entry["file"]).sample(frac=1, random_state=0)
    target = X.pop(entry["target"])
    for column in X:
        if column in entry["categorical_columns"] or X[column].dtype.kind == "O":
            levels = X[column].astype("category")
            X[column] = levels if levels.nunique() <= 255 else levels.cat.codes
        elif X[column].dtype.kind == "M":
            X[column] = (X[column] - X[column].min()).dt.total_seconds()
    X.columns = [f"x{position}" for position in range(X.shape[1])]
    if entry["task"] == "regression":
        y, n_classes = ((target - target.mean()) / target.std()).to_numpy(float), 0
    else:
        y, n_classes = pd.factorize(target)[0], target.nunique()
    cut = len(y) - min(TEST_ROWS, len(y) // 5)
    return Table(X.iloc[:cut], y[:cut], X.iloc[cut:], y[cut:], n_classes)
