"""Columns that give away the target."""

import numpy as np
import pandas as pd

from harness.data.columns import as_numbers, kind_of
from harness.data.table import Finding
from harness.spec import Task

LEAK_SHARE = 0.95
SAMPLING_MARGIN = 0.1  # over the root of the row count: a small sample passes the mark by luck
MIN_PAIRS = 20
EXACT_RESIDUAL = 1e-9
MAX_TERMS = 4
MAX_SUM_COLUMNS = 200
MAX_MISSING_IN_SUM = 0.1


def find_leaks(
    sample: pd.DataFrame, y: np.ndarray, task: Task, group: np.ndarray | None
) -> list[Finding]:
    """Name the suspects among the columns of `sample`, whose rows are distinct and shuffled."""
    findings = []
    for name, values in sample.items():
        share = explained_share(values, y, task, group)
        if share >= LEAK_SHARE + SAMPLING_MARGIN / np.sqrt(len(y)):
            message = (
                f"{name!r} alone explains {share:.1%} of the target. "
                "If it is not known when the prediction is made, leave it out with --drop."
            )
            findings.append(Finding("leak", str(name), message))
    if task == "regression":
        others = sample.drop(columns=[finding.column for finding in findings])
        terms = _exact_terms(others.select_dtypes("number"), y)
        message = (
            f"The target is an exact weighted sum of {' and '.join(map(repr, terms))}. "
            "If they are not known when the prediction is made, leave them out with --drop."
        )
        findings += [Finding("leak", name, message) for name in terms]
    return findings


def explained_share(
    values: pd.Series, y: np.ndarray, task: Task, group: np.ndarray | None = None
) -> float:
    """Estimate the share of the target's variation that this one column accounts for."""
    numeric = kind_of(values) == "numeric"
    # Levels are numbered as they appear, so that their spelling puts no two side by side.
    x = as_numbers(values) if numeric else pd.factorize(values)[0].astype(np.float64)
    present = values.notna().to_numpy()
    shares = [_neighbour_share(x, y, task, group)]
    if present.mean() >= 0.5 and present.sum() > MIN_PAIRS:
        x, y, group = x[present], y[present], None if group is None else group[present]
        if not present.all():
            shares.append(_neighbour_share(x, y, task, group))
        if numeric and task == "regression":
            shares.append(float(np.mean(_unit_variance(x) * _unit_variance(y)) ** 2))
    return max(shares)


def _neighbour_share(x: np.ndarray, y: np.ndarray, task: Task, group: np.ndarray | None) -> float:
    """Compare how much the target differs between neighbours in `x` and between random rows.

    No model is fitted, so nothing can overfit, and any shape of dependence counts.
    """
    order = np.argsort(x, kind="stable")
    apart = np.ones(len(x) - 1, dtype=bool) if group is None else np.diff(group[order]) != 0
    pairs = int(apart.sum())
    if pairs < MIN_PAIRS or np.ptp(y) == 0:
        return 0.0
    if task == "regression":
        _, level, counts = np.unique(y, return_inverse=True, return_counts=True)
        ranks = (np.cumsum(counts) - counts / 2)[level]
        return float(1 - np.mean(np.diff(ranks[order])[apart] ** 2) / (2 * ranks.var()))
    shares = np.bincount(y) / len(y)
    by_chance = pairs * (1 - np.sum(shares**2))
    # Even a perfect column changes class once for each class after the first.
    unavoidable = int(np.count_nonzero(shares)) - 1
    if by_chance - unavoidable < MIN_PAIRS / 2:
        return 0.0
    changes = int(np.count_nonzero(np.diff(y[order])[apart]))
    return float(1 - max(changes - unavoidable, 0) / (by_chance - unavoidable))


def _exact_terms(numeric: pd.DataFrame, y: np.ndarray) -> list[str]:
    """Return the few columns that add up to the target, as parts add up to a total."""
    numeric = numeric.loc[:, numeric.isna().mean() < MAX_MISSING_IN_SUM]
    rows = np.flatnonzero(numeric.notna().all(axis=1))[: 10 * MAX_SUM_COLUMNS]
    if not 2 <= numeric.shape[1] <= min(MAX_SUM_COLUMNS, len(rows) - MIN_PAIRS):
        return []
    X, target = _unit_variance(numeric.iloc[rows].to_numpy(np.float64)), _unit_variance(y[rows])

    def fits(columns: list[int]) -> bool:
        coefficients = np.linalg.lstsq(X[:, columns], target)[0]
        return bool(np.mean((X[:, columns] @ coefficients - target) ** 2) < EXACT_RESIDUAL)

    weights = np.abs(np.linalg.lstsq(X, target)[0])
    terms = [int(column) for column in np.argsort(weights)[-3 * MAX_TERMS :]]
    if not (target.any() and fits(terms)):
        return []
    for column in terms.copy():
        if fits(rest := [other for other in terms if other != column]):
            terms = rest
    return list(numeric.columns[sorted(terms)]) if len(terms) <= MAX_TERMS else []


def _unit_variance(values: np.ndarray) -> np.ndarray:
    """Standardise each column; a constant one becomes zeros."""
    span = np.ptp(values, axis=0)
    # Dividing by the range first keeps the squares from overflowing.
    values = (values - values[0]) / np.where(span > 0, span, 1)
    return (values - values.mean(axis=0)) / np.where(span > 0, values.std(axis=0), 1)
