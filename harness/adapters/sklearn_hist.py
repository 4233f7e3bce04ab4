"""scikit-learn's HistGradientBoosting."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from sklearn._loss.loss import HuberLoss
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from threadpoolctl import ThreadpoolController

from harness.adapters.base import COLUMNS_PER_SPLIT, OWN_QUANTILES, Adapter, Reuse, pick_stages
from harness.adapters.job import Job
from harness.adapters.snippets import Recipe, construct, estimator_recipe

MAX_BINS = 255
FIXED_MIN_HESSIAN = 1e-3


class Huber(HuberLoss):
    """Huber with a hessian of 1, and `delta` fixed or else the `alpha` quantile of residuals."""

    def __init__(self, alpha: float, delta: float | None) -> None:
        super().__init__(quantile=alpha, delta=delta or 0.0)
        self.fixed_delta = delta

    def gradient_hessian(
        self, y_true: Any, raw_prediction: Any, sample_weight: Any, **out: Any
    ) -> None:
        excess = raw_prediction.ravel() - y_true
        self.closs.delta = limit = self.fixed_delta or np.quantile(
            np.abs(excess), self.quantile, weights=sample_weight, method="inverted_cdf"
        )
        weight = 1.0 if sample_weight is None else sample_weight
        out["gradient_out"][:] = weight * np.clip(excess, -limit, limit)
        out["hessian_out"][:] = weight


@dataclass(frozen=True)
class Fitted:
    """The estimator has no thread parameter: OpenMP is limited around each call."""

    estimator: Any
    threads: int

    def limit_threads(self) -> Any:
        return _thread_pools().limit(limits=self.threads, user_api="openmp")

    def nodes(self) -> Iterator[np.ndarray]:
        return (tree.nodes for trees in self.estimator._predictors for tree in trees)


class SklearnHistAdapter(Adapter):
    name = "sklearn-hist"
    package = "scikit-learn"

    def parameters(self, job: Job) -> dict[str, Any]:
        spec = job.spec
        params: dict[str, Any] = {"loss": spec.loss}
        if spec.loss == "quantile":
            params["quantile"] = spec.quantile
        params |= {"learning_rate": spec.eta, "max_depth": spec.depth, "max_iter": spec.rounds}
        if not spec.native:
            params |= {
                "max_leaf_nodes": None,
                "l2_regularization": spec.l2,
                "min_samples_leaf": job.min_rows,
                "max_bins": spec.bins,
                "max_features": float(spec.colsample),
                "early_stopping": False,
            }
        if job.problem.categorical:
            params["categorical_features"] = list(job.problem.categorical)
        return params | {"random_state": spec.seed}

    def refusal(self, job: Job) -> str | None:
        spec = job.spec
        bins = MAX_BINS if spec.native else spec.bins
        if any(np.nanmax(job.rows.X[:, i]) >= bins for i in job.problem.categorical):
            return f"takes at most {bins} levels in a categorical column"
        if spec.native:
            return "has no public Huber loss" if spec.loss == "huber" else None
        if spec.subsample < 1:
            return "cannot subsample rows"
        if spec.min_gain > 0:
            return "has no minimum gain"
        if spec.bins > MAX_BINS:
            return f"takes at most {MAX_BINS} bins"
        if spec.min_hessian != FIXED_MIN_HESSIAN and not job.hessian_counts_rows:
            return f"fixes the minimum hessian at {FIXED_MIN_HESSIAN}"
        return None

    def caveats(self, job: Job) -> Iterator[str]:
        if job.spec.colsample < 1:
            yield COLUMNS_PER_SPLIT
        if job.spec.loss in ("absolute_error", "quantile"):
            yield OWN_QUANTILES
        if job.spec.loss == "huber":
            yield "Huber is a private loss subclass, and its leaves take one step from the median"

    def uses_python_objective(self, job: Job) -> bool:
        return job.spec.loss == "huber"

    def train(self, job: Job, reuse: Reuse) -> Fitted:
        params = self.parameters(job)
        if job.spec.loss == "huber":
            params["loss"] = Huber(job.spec.huber_alpha, job.huber_delta)
        fitted = Fitted(_estimator_class(job)(**params), job.spec.threads)
        with fitted.limit_threads():
            fitted.estimator.fit(job.rows.X, job.rows.y, sample_weight=job.rows.weight)
        return fitted

    def raw_scores(self, booster: Fitted, X: np.ndarray) -> np.ndarray:
        estimator = booster.estimator
        with booster.limit_threads():
            if hasattr(estimator, "decision_function"):
                return estimator.decision_function(X)
            return _link(estimator, estimator.predict(X))

    def raw_stages(self, booster: Fitted, X: np.ndarray, stops: list[int]) -> Iterator[np.ndarray]:
        estimator = booster.estimator
        staged = getattr(estimator, "staged_decision_function", estimator.staged_predict)
        stages = pick_stages(staged(X), stops)
        for _ in stops:
            with booster.limit_threads():
                scores = next(stages)
            yield _link(estimator, scores)

    def n_rounds(self, booster: Fitted) -> int:
        return booster.estimator.n_iter_

    def leaf_counts(self, booster: Fitted) -> list[int]:
        return [int(nodes["is_leaf"].sum()) for nodes in booster.nodes()]

    def recipe(self, job: Job, y: str, weight: str | None) -> Recipe:
        estimator = _estimator_class(job).__name__
        imports: tuple[str, ...] = (f"from sklearn.ensemble import {estimator}",)
        sources = {}
        if job.spec.loss == "huber":
            sources["loss"] = f"Huber({job.spec.huber_alpha!r}, {job.huber_delta!r})"
            imports = (
                "from typing import Any\n",
                "import numpy as np",
                "from sklearn._loss.loss import HuberLoss",
                *imports,
                f"\n\n{inspect.getsource(Huber)}",
            )
        model = construct(estimator, self.parameters(job), **sources)
        return estimator_recipe(job, imports, model, y, weight)


@cache
def _thread_pools() -> ThreadpoolController:
    """Scanning for thread pools takes milliseconds, which must not count as fit time."""
    return ThreadpoolController()


def _estimator_class(job: Job) -> type:
    regression = job.problem.task == "regression"
    return HistGradientBoostingRegressor if regression else HistGradientBoostingClassifier


def _link(estimator: Any, predictions: np.ndarray) -> np.ndarray:
    return np.log(predictions) if estimator.loss == "poisson" else predictions
