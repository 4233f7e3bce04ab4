"""What is measured on: seeded tables, and the models to fit to them.

The tables are made here and not by the product, so that every commit gets the same rows.
"""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Any

import numpy as np

# Shows that every benchmark runs, in the least time: small tables and a single sample.
SMOKE = "BOOSTBENCH_SMOKE" in os.environ
PEERS = ["xgboost", "lightgbm", "sklearn-hist"]
LIBRARIES = ["ours", *PEERS]
GRID: dict[str, Any] = {"library": LIBRARIES, "eta": [0.1, 0.3], "depth": [1, 3, 6]}
CLASSES = {"binary": 2, "multiclass": 3}


@dataclass(frozen=True)
class Table:
    """Friedman's first function with noise. `target` is real, counts, binary or multiclass."""

    rows: int = 10_000
    columns: int = 10
    dtype: str = "float64"
    target: str = "real"
    # Every other column has 8 values, and a tenth of all values are missing.
    mixed: bool = False
    outliers: float = 0.0
    weighted: bool = False
    seed: int = 0


@dataclass(frozen=True)
class Case:
    """One library fitting one table. `spec` holds keyword arguments of `harness.spec.Spec`."""

    library: str = "ours"
    table: Table = Table()
    spec: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def but(self, **changes: Any) -> "Case":
        """Change the library, fields of the table or fields of the spec."""
        library = changes.pop("library", self.library)
        shape = {f.name: changes.pop(f.name) for f in fields(Table) if f.name in changes}
        return Case(library, replace(self.table, **shape), {**self.spec, **changes})


# Spelled out, so that a changed default of Spec does not change what is measured.
STANDARD = Case().but(
    loss="squared_error", eta=0.1, depth=6, rounds=20, l2=0.0, min_leaf=20, bins=255, threads=1
)
OBJECTIVES: dict[str, dict[str, Any]] = {
    "absolute": {"loss": "absolute_error"},
    "huber": {"loss": "huber", "huber_alpha": 0.9},
    "quantile": {"loss": "quantile", "quantile": 0.8},
    "poisson": {"loss": "poisson", "target": "counts"},
    "binary": {"loss": "log_loss", "target": "binary"},
    "multiclass": {"loss": "log_loss", "target": "multiclass"},
    "weights": {"weighted": True},
    "sampling": {"subsample": 0.5, "colsample": 0.5},
}


@cache
def arrays(table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return features, a target with a spread near 1 or class codes, and weights of mean 1."""
    rows = min(table.rows, 1_000) if SMOKE else table.rows
    random = np.random.default_rng(table.seed)
    X = random.random((rows, table.columns))
    if table.mixed:
        X[:, ::2] = np.floor(X[:, ::2] * 8) / 8
    a, b, c, d, e = X.T[:5]
    signal = (10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e - 14.4) / 5
    y = signal + random.normal(0, 0.2, rows)
    if table.target == "counts":
        y = random.poisson(np.exp(signal / 2)).astype(np.float64)
    elif table.target in CLASSES:
        n_classes = CLASSES[table.target]
        y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes))
    if table.outliers:
        y = y + (random.random(rows) < table.outliers) * random.uniform(10, 30, rows)
    if table.mixed:
        X[random.random(X.shape) < 0.1] = np.nan
    weight = random.uniform(0.5, 1.5, rows) if table.weighted else None
    return X.astype(table.dtype, copy=False), y, None if weight is None else weight / weight.mean()


def held_out(table: Table) -> Table:
    """Return new, clean rows from the source of `table`."""
    return replace(table, seed=table.seed + 1, outliers=0.0)


def fingerprint(cases: list[Case]) -> str:
    """Hash the specs, the tables' recipes and a sample of what each recipe makes."""
    digest = hashlib.sha256(repr((SMOKE, cases)).encode())
    for case in cases:
        for array in arrays(replace(case.table, rows=200)):
            if array is not None:
                # Rounded, because processors differ in the last bit of a sine.
                digest.update(array.round(5).tobytes())
    return digest.hexdigest()[:16]
