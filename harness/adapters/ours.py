"""The in-house booster."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import ours
from harness.adapters.base import Adapter, Model, Reuse
from harness.adapters.job import Job
from harness.adapters.snippets import Recipe, construct, estimator_recipe

MAX_BINS = 255


class OursAdapter(Adapter):
    name = "ours"
    package = "boostbench"
    model_file = "model.npz"

    def version(self) -> str:
        return f"{super().version()}+{ours.source_hash()[:12]}"

    def parameters(self, job: Job) -> dict[str, Any]:
        spec = job.spec
        params: dict[str, Any] = {"loss": spec.loss}
        if spec.loss == "quantile":
            params["quantile"] = spec.quantile
        if spec.loss == "huber":
            delta = job.huber_delta
            params |= {"huber_delta": delta} if delta else {"huber_alpha": spec.huber_alpha}
        params |= {"learning_rate": spec.eta, "max_depth": spec.depth, "n_estimators": spec.rounds}
        if not spec.native:
            params |= {
                "l2_regularization": spec.l2,
                "min_samples_leaf": spec.min_leaf,
                "min_child_weight": spec.min_hessian,
                "min_split_gain": job.min_gain,
                "max_bins": spec.bins,
                "subsample": spec.subsample,
                "colsample_bytree": spec.colsample,
            }
        if job.problem.categorical:
            params["categorical_features"] = list(job.problem.categorical)
        return params | {"random_state": spec.seed, "n_jobs": spec.threads}

    def refusal(self, job: Job) -> str | None:
        if job.spec.bins > MAX_BINS and not job.spec.native:
            return f"takes at most {MAX_BINS} bins"
        return None

    def train(self, job: Job, reuse: Reuse) -> Any:
        estimator = _estimator_class(job)(**self.parameters(job))
        return estimator.fit(job.rows.X, job.rows.y, sample_weight=job.rows.weight)

    def raw_scores(self, booster: Any, X: np.ndarray) -> np.ndarray:
        return booster.predict_raw(X)

    def raw_stages(self, booster: Any, X: np.ndarray, stops: list[int]) -> Iterator[np.ndarray]:
        return booster.staged_predict_raw(X, stops)

    def n_rounds(self, booster: Any) -> int:
        return booster.n_estimators_

    def leaf_counts(self, booster: Any) -> np.ndarray:
        return booster.n_leaves_.ravel()

    def importances(self, model: Model) -> dict[str, np.ndarray]:
        return {"gain": model.booster.feature_importances_, "splits": model.booster.split_counts_}

    def round_seconds(self, model: Model) -> np.ndarray:
        return model.booster.history_["seconds"]

    def write(self, booster: Any, path: Path) -> None:
        booster.save(path)

    def read(self, path: Path) -> Any:
        return ours.load(path)

    def recipe(self, job: Job, y: str, weight: str | None) -> Recipe:
        estimator = _estimator_class(job).__name__
        model = construct(estimator, self.parameters(job))
        return estimator_recipe(job, (f"from ours import {estimator}",), model, y, weight)


def _estimator_class(job: Job) -> type:
    return ours.GBRegressor if job.problem.task == "regression" else ours.GBClassifier
