"""Importances, residuals and round times, combined over the folds of the explained fit."""

import numpy as np
import pandas as pd

from harness.analysis.candidates import Candidate
from harness.analysis.evidence import Evidence

_PERIODS = 12
_SLOW_FACTOR = 10
# Shorter pauses are the operating system's, not the booster's.
_SLOW_SECONDS = 0.02


def explained(evidence: Evidence) -> Candidate | None:
    fits = (one for one in [*evidence.studies, *evidence.main] if one.usable)
    return next((one for one in fits if one.cells[0] in evidence.run.details), None)


def importances(evidence: Evidence) -> pd.DataFrame:
    """Each feature's share of each importance measure, the most important first."""
    fit = explained(evidence)
    folds = evidence.details(fit, "importance") if fit else []
    if not folds:
        return pd.DataFrame()
    table = pd.concat(pd.DataFrame(fold).set_index("feature").astype(float) for fold in folds)
    totals = table.groupby(level=0).mean().clip(lower=0)
    totals = totals[[m for m in ("gain", "splits", "permutation") if m in totals]]
    totals = totals.loc[:, totals.sum() > 0]
    shares = totals / totals.sum()
    # Split counts mostly reflect how many values a column has, so they do not set the order.
    weight = shares.drop(columns="splits", errors="ignore").sum(axis=1)
    return shares.loc[weight.sort_values(ascending=False, kind="stable").index]


def residuals_by_decile(evidence: Evidence) -> pd.DataFrame:
    """Test residuals by rank of the prediction, averaged over folds and indexed from 1."""
    fit = explained(evidence)
    folds = evidence.details(fit, "residuals_by_decile") if fit else []
    if not folds:
        return pd.DataFrame()
    table = pd.concat(pd.DataFrame(fold, dtype=float) for fold in folds).groupby(level=0).mean()
    return table.set_axis(table.index + 1)


def residuals_by_time(evidence: Evidence) -> pd.DataFrame:
    """Test residuals of all folds, pooled into periods and indexed by the start of each."""
    fits = [one for one in [*evidence.studies, *evidence.main] if one.usable]
    folds = next(filter(None, (evidence.details(fit, "residuals_by_time") for fit in fits)), [])
    if not folds:
        return pd.DataFrame()
    buckets = pd.concat(map(pd.DataFrame, folds), ignore_index=True)
    # A start is a number or an ISO date, and the dates sort as text.
    buckets["at"] = pd.to_numeric(buckets.start, errors="coerce")
    buckets = buckets.sort_values(["at", "start"], ignore_index=True)
    power = 2 if evidence.metric == "RMSE" else 1
    periods = {
        period.start.iloc[0][:16]: {
            "error": np.average(period.error**power, weights=period.rows) ** (1 / power),
            "mean_residual": np.average(period.mean_residual, weights=period.rows),
        }
        for _, period in buckets.groupby(buckets.index * _PERIODS // len(buckets))
    }
    return pd.DataFrame(periods).T


def round_seconds(evidence: Evidence) -> pd.Series:
    """Each round's time, as the least over folds: a real slow round is slow on all of them."""
    fit = explained(evidence)
    folds = evidence.details(fit, "round_seconds") if fit else []
    table = pd.DataFrame(folds, dtype=float)
    return table.min().set_axis(np.arange(1, table.shape[1] + 1))


def slow_rounds(times: pd.Series) -> pd.Series:
    return times[(times > _SLOW_FACTOR * times.median()) & (times > _SLOW_SECONDS)]
