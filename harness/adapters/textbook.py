"""The short NumPy booster that is there to be read."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from harness.adapters.base import Adapter, Reuse, pick_stages
from harness.adapters.job import Job
from harness.adapters.ours import OursAdapter
from harness.adapters.snippets import Recipe, call, construct, estimator_recipe
from ours import SimpleGBRegressor, losses

LOSS_CLASSES = {"huber": "Huber", "quantile": "Quantile"}


class TextbookAdapter(Adapter):
    name = "textbook"
    package = "boostbench"

    def version(self) -> str:
        return OursAdapter().version()

    def parameters(self, job: Job) -> dict[str, Any]:
        spec = job.spec
        params: dict[str, Any] = {
            "loss": spec.loss,
            "learning_rate": spec.eta,
            "max_depth": spec.depth,
            "n_estimators": spec.rounds,
        }
        if not spec.native:
            params["min_samples_leaf"] = job.min_rows
        return params | {"random_state": spec.seed}

    def refusal(self, job: Job) -> str | None:
        spec = job.spec
        lacks = {
            f"{spec.loss} loss": not job.hessian_is_weight,
            "weights": job.weighted,
            "rule for missing values": job.has_missing(),
            "categorical splits": bool(job.problem.categorical),
        }
        if not spec.native:
            lacks |= {
                "l2 penalty": spec.l2 > 0,
                "minimum gain": spec.min_gain > 0,
                "sampling": spec.subsample < 1 or spec.colsample < 1,
            }
        return next((f"has no {feature}" for feature, needed in lacks.items() if needed), None)

    def train(self, job: Job, reuse: Reuse) -> SimpleGBRegressor:
        params = self.parameters(job)
        if loss_class := LOSS_CLASSES.get(job.spec.loss):
            params["loss"] = getattr(losses, loss_class)(*_loss_arguments(job))
        return SimpleGBRegressor(**params).fit(job.rows.X, job.rows.y)

    def raw_scores(self, booster: Any, X: np.ndarray) -> np.ndarray:
        return booster.predict(X)

    def raw_stages(self, booster: Any, X: np.ndarray, stops: list[int]) -> Iterator[np.ndarray]:
        return pick_stages(booster.staged_predict(X), stops)

    def n_rounds(self, booster: Any) -> int:
        return len(booster.trees_)

    def leaf_counts(self, booster: Any) -> list[int]:
        return [tree.get_n_leaves() for tree in booster.trees_]

    def recipe(self, job: Job, y: str, weight: str | None) -> Recipe:
        imports: tuple[str, ...] = ("from ours import SimpleGBRegressor",)
        sources = {}
        if loss_class := LOSS_CLASSES.get(job.spec.loss):
            imports += (f"from ours.losses import {loss_class}",)
            sources["loss"] = call(loss_class, *map(repr, _loss_arguments(job)))
        model = construct("SimpleGBRegressor", self.parameters(job), **sources)
        return estimator_recipe(job, imports, model, y, weight)


def _loss_arguments(job: Job) -> tuple[float | None, ...]:
    spec = job.spec
    return (spec.huber_alpha, job.huber_delta) if spec.loss == "huber" else (spec.quantile,)
