"""Checks on targets and weights."""

from typing import Any

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from ours.losses import NO_WEIGHTS


def as_vector(y: Any, n_rows: int, name: str) -> np.ndarray:
    if y is None:
        raise ValueError(f"fit requires {name} to be passed, but the target {name} is None.")
    vector = np.asarray(y)
    if vector.ndim != 1 or vector.dtype.kind == "c":
        vector = column_or_1d(vector, warn=True)
    if len(vector) != n_rows:
        raise ValueError(f"{name} has {len(vector)} values for {n_rows} rows.")
    return vector


def as_numbers(values: np.ndarray, name: str) -> np.ndarray:
    try:
        numbers = np.ascontiguousarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers, with none missing: {error}") from error
    if not np.isfinite(numbers).all():
        bad = np.flatnonzero(~np.isfinite(numbers))
        raise ValueError(
            f"{name} contains NaN or infinity in {len(bad)} rows, first in row {bad[0]}. "
            "Drop or mend those rows."
        )
    return numbers


def as_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    if sample_weight is None:
        return NO_WEIGHTS
    if np.ndim(np.asarray(sample_weight)) != 1:
        raise ValueError("sample_weight must hold one number for each row.")
    weights = as_numbers(as_vector(sample_weight, n_rows, "sample_weight"), "sample_weight")
    if weights.min() < 0:
        raise ValueError(f"sample_weight is negative in row {weights.argmin()}.")
    if not weights.any():
        raise ValueError("sample_weight is zero in every row; some weight must be positive.")
    return weights


def to_mean_one(weights: np.ndarray) -> np.ndarray:
    """Rescale positive weights, so that their scale cannot matter. Equal ones are dropped."""
    if not len(weights) or weights.min() == weights.max():
        return NO_WEIGHTS
    relative = weights / weights.max()
    return relative / relative.mean()


def find_classes(labels: np.ndarray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The sorted classes, and each row's position among them."""
    import pandas as pd

    # Hashing finds a few classes in many rows far faster than sorting does.
    codes, found = pd.factorize(labels)
    if codes.min() < 0:
        raise ValueError(f"{name} contains NaN or a missing label, first in row {codes.argmin()}.")
    try:
        order = np.argsort(found)
    except TypeError as error:
        raise ValueError(f"{name} mixes labels of different types: {error}") from error
    if found.dtype.kind == "f":
        check_classification_targets(as_numbers(found, name).repeat(3))
    return found[order].astype(labels.dtype), np.argsort(order).astype(np.float64)[codes]
