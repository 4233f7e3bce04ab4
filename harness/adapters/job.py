"""One fit to be made, and the facts about it that several translations need."""

import math
from dataclasses import dataclass, replace

import numpy as np

from harness.data.arrays import Problem, Rows, TargetScale
from harness.spec import Spec


@dataclass(frozen=True)
class Job:
    """A spec and its training rows. Derived parameters are in the units of `rows.y`."""

    spec: Spec
    problem: Problem
    rows: Rows

    @property
    def multiclass(self) -> bool:
        return self.problem.task == "multiclass"

    @property
    def weighted(self) -> bool:
        return self.rows.weight is not None

    @property
    def hessian_is_weight(self) -> bool:
        """Whether the loss gives each row a hessian of 1 before weighting."""
        return self.spec.loss not in ("log_loss", "poisson")

    @property
    def hessian_counts_rows(self) -> bool:
        """Whether a leaf's hessian is its row count, so that either limit can express the other."""
        return self.hessian_is_weight and not self.weighted

    @property
    def min_rows(self) -> int:
        """The fewest rows that a leaf may hold, under both `min_leaf` and `min_hessian`."""
        if self.hessian_counts_rows:
            return max(self.spec.min_leaf, math.ceil(self.spec.min_hessian))
        return self.spec.min_leaf

    @property
    def min_gain(self) -> float:
        """Gain is a squared gradient, and only these two losses have gradients in target units."""
        if self.spec.loss in ("squared_error", "huber"):
            return self.spec.min_gain / self.problem.scale.spread**2
        return self.spec.min_gain

    @property
    def huber_delta(self) -> float | None:
        delta = self.spec.huber_delta
        return None if delta is None else delta / self.problem.scale.spread

    def mean(self) -> float:
        return float(np.average(self.rows.y, weights=self.rows.weight))

    def class_shares(self) -> np.ndarray:
        totals = np.bincount(self.rows.y.astype(int), self.rows.weight, self.problem.n_classes)
        return totals / totals.sum()

    def median(self) -> float:
        """The weighted median of the target."""
        return float(np.quantile(self.rows.y, 0.5, weights=self.rows.weight, method="inverted_cdf"))

    def needs_bin_edges(self) -> bool:
        """Whether some column has too many distinct values to give each its own bin."""
        X, bins = self.rows.X, self.spec.bins
        # The first rows settle it for almost any continuous column, without sorting the table.
        return any(
            len(np.unique(column)) >= bins for part in (X[: 8 * bins], X) for column in part.T
        )

    def gradients_repeat(self) -> bool:
        """Whether many rows share a gradient, through the loss or through a coarse target."""
        sample = self.rows.y[:1000]
        return self.spec.loss != "squared_error" or len(np.unique(sample)) < len(sample) / 2

    def has_missing(self) -> bool:
        return bool(np.isnan(self.rows.X.min()))

    def in_user_units(self) -> "Job":
        """The same job on the unscaled target."""
        scale = self.problem.scale
        if scale == TargetScale():
            return self
        rows = replace(self.rows, y=scale.restore(self.rows.y))
        return Job(self.spec, replace(self.problem, scale=TargetScale()), rows)
