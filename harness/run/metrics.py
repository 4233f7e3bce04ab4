"""Errors of raw scores, in the user's own units, computed the same way for every library."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import expit, softmax, xlogy

from harness.data.arrays import Problem, Rows
from harness.spec import Loss, Spec

Metric = Literal["rmse", "mae", "pinball", "deviance", "log_loss"]

# Under-prediction costs double, unless a quantile loss names its own ratio.
ASYMMETRIC_QUANTILE = 2 / 3
_SMALLEST_SHARE = 1e-12


def selection_metric(loss: Loss) -> Metric:
    """Name what chooses a loss's rounds. RMSE would hand a robust fit back to the outliers."""
    metrics: dict[Loss, Metric] = {
        "squared_error": "rmse",
        "absolute_error": "mae",
        "huber": "mae",
        "quantile": "pinball",
        "poisson": "deviance",
        "log_loss": "log_loss",
    }
    return metrics[loss]


@dataclass(frozen=True)
class Scorer:
    """Scores raw predictions for one set of rows. Every mean uses the rows' weights."""

    rows: Rows
    problem: Problem
    spec: Spec

    @property
    def error_metric(self) -> Metric:
        """The task's error, whatever loss was fitted."""
        return "rmse" if self.problem.task == "regression" else "log_loss"

    @property
    def loss_metric(self) -> Metric:
        """The metric that chooses rounds and settings."""
        return selection_metric(self.spec.loss) if self.error_metric == "rmse" else "log_loss"

    def error(self, raw: np.ndarray) -> float:
        """RMSE for regression, log loss for classification."""
        return self.score(raw, self.error_metric)

    def loss(self, raw: np.ndarray) -> float:
        """The value of `loss_metric`."""
        return self.score(raw, self.loss_metric)

    def score(self, raw: np.ndarray, metric: Metric) -> float:
        """Average one metric over the rows."""
        mean = self.mean(self.row_losses(raw, metric))
        return (mean**0.5 if metric == "rmse" else mean) * self.problem.scale.spread

    def mean(self, values: np.ndarray) -> float:
        """The weighted mean of one value per row."""
        weight = self.rows.weight
        return float(values.mean() if weight is None else (values * weight).sum() / weight.sum())

    def row_losses(self, raw: np.ndarray, metric: Metric) -> np.ndarray:
        """Each row's term of a metric, before the target's scale is restored."""
        y, raw = self.rows.y, np.asarray(raw, dtype=np.float64)
        if metric == "log_loss":
            return _log_losses(y, raw)
        if metric == "deviance":
            return 2 * (xlogy(y, y) - y * raw - y + np.exp(raw))
        residual = y - self.response(raw)
        if metric == "rmse":
            return residual * residual
        if metric == "mae":
            return np.abs(residual)
        quantile = self.spec.quantile if self.spec.loss == "quantile" else ASYMMETRIC_QUANTILE
        return residual * (quantile - (residual < 0))

    def response(self, raw: np.ndarray) -> np.ndarray:
        """Turn raw scores into the scaled target, or into probabilities."""
        if self.problem.task == "regression":
            return np.exp(raw) if self.spec.loss == "poisson" else raw
        return expit(raw) if raw.ndim == 1 else softmax(raw, axis=1)

    def best_constant(self) -> np.ndarray:
        """The raw score that minimises `loss_metric` on these rows."""
        y, weight = self.rows.y, self.rows.weight
        if self.loss_metric == "log_loss":
            counts = np.bincount(y.astype(np.intp), weight, minlength=self.problem.n_classes)
            logs = np.log(np.maximum(counts / counts.sum(), _SMALLEST_SHARE))
            return logs[1] - logs[0] if self.problem.task == "binary" else logs
        if self.loss_metric == "rmse":
            return np.asarray(self.mean(y))
        if self.loss_metric == "deviance":
            return np.log(np.maximum(self.mean(y), _SMALLEST_SHARE))
        level = self.spec.quantile if self.loss_metric == "pinball" else 0.5
        return np.asarray(np.quantile(y, level, weights=weight, method="inverted_cdf"))

    def subset(self, members: np.ndarray) -> "Scorer":
        """The scorer of some of the rows."""
        weight = None if self.rows.weight is None else self.rows.weight[members]
        return replace(self, rows=Rows(self.rows.X[members], self.rows.y[members], weight))

    def repeated(self, constant: np.ndarray) -> np.ndarray:
        """Predict `constant` for every row."""
        return np.broadcast_to(constant, (len(self.rows.y), *constant.shape))

    def ranking(self, raw: np.ndarray) -> tuple[float, float]:
        """AUC and KS; with several classes, the mean of each class against the rest."""
        from sklearn.metrics import auc, roc_curve  # slow to import, and regression needs neither

        scores = {1: raw} if raw.ndim == 1 else dict(enumerate(self.response(raw).T))
        measured = []
        for code, score in scores.items():
            member = self.rows.y == code
            if member.any() and not member.all():
                false, true, _ = roc_curve(member, score, sample_weight=self.rows.weight)
                measured.append((auc(false, true), np.abs(true - false).max()))
        area, gap = np.mean(measured, axis=0) if measured else (np.nan, np.nan)
        return float(area), float(gap)


def _log_losses(codes: np.ndarray, logits: np.ndarray) -> np.ndarray:
    if logits.ndim == 1:
        margin = np.where(codes == 1, -logits, logits)
        return np.maximum(margin, 0) + np.log1p(np.exp(-np.abs(margin)))
    shifted = logits - logits.max(axis=1, keepdims=True)
    own = shifted[np.arange(len(codes)), codes.astype(np.intp)]
    return np.log(np.exp(shifted).sum(axis=1)) - own
