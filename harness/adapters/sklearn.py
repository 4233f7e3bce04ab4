"""scikit-learn's classic GradientBoosting, which tries every threshold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.impute import SimpleImputer

from harness.adapters.base import (
    COLUMNS_PER_SPLIT,
    OWN_QUANTILES,
    Adapter,
    Model,
    Reuse,
    pick_stages,
)
from harness.adapters.job import Job
from harness.adapters.snippets import Recipe, construct, estimator_recipe

IMPUTER = {"strategy": "median", "keep_empty_features": True}


@dataclass(frozen=True)
class Fitted:
    """The estimator rejects missing values, so a table that has some comes with an imputer."""

    estimator: Any
    imputer: SimpleImputer | None

    def filled(self, X: np.ndarray) -> np.ndarray:
        return X if self.imputer is None else self.imputer.transform(X)

    def trees(self) -> list[Any]:
        return [regressor.tree_ for regressor in self.estimator.estimators_.ravel()]


class SklearnAdapter(Adapter):
    name = "sklearn"
    package = "scikit-learn"

    def parameters(self, job: Job) -> dict[str, Any]:
        spec = job.spec
        params: dict[str, Any] = {"loss": spec.loss}
        if spec.loss in ("quantile", "huber"):
            params["alpha"] = spec.quantile if spec.loss == "quantile" else spec.huber_alpha
        params |= {"learning_rate": spec.eta, "max_depth": spec.depth, "n_estimators": spec.rounds}
        if not spec.native:
            params |= _matched(job)
        return params | {"random_state": spec.seed}

    def refusal(self, job: Job) -> str | None:
        spec = job.spec
        if spec.loss == "poisson":
            return "has no Poisson loss"
        if spec.loss == "huber" and spec.huber_delta is not None:
            return "sets Huber's delta only as a quantile of the residuals"
        if job.problem.categorical:
            return "has no categorical splits"
        if spec.l2 > 0 and not spec.native:
            return "has no l2 penalty"
        return None

    def caveats(self, job: Job) -> Iterator[str]:
        spec = job.spec
        if job.has_missing():
            yield "rejects missing values, so they are filled with the training median"
        if spec.loss == "log_loss":
            yield "chooses splits without hessians, so its limits on them and on gain differ too"
        if spec.loss in ("absolute_error", "quantile"):
            yield OWN_QUANTILES
        if spec.loss == "huber":
            yield "Huber leaves take one step from the median, not the minimiser"
        if spec.colsample < 1:
            yield COLUMNS_PER_SPLIT

    def train(self, job: Job, reuse: Reuse) -> Fitted:
        rows = job.rows
        imputer = SimpleImputer(**IMPUTER).fit(rows.X) if job.has_missing() else None
        fitted = Fitted(_estimator_class(job)(**self.parameters(job)), imputer)
        fitted.estimator.fit(fitted.filled(rows.X), rows.y, sample_weight=rows.weight)
        return fitted

    def raw_scores(self, booster: Fitted, X: np.ndarray) -> np.ndarray:
        estimator = booster.estimator
        return getattr(estimator, "decision_function", estimator.predict)(booster.filled(X))

    def raw_stages(self, booster: Fitted, X: np.ndarray, stops: list[int]) -> Iterator[np.ndarray]:
        estimator = booster.estimator
        staged = getattr(estimator, "staged_decision_function", estimator.staged_predict)
        for raw in pick_stages(staged(booster.filled(X)), stops):
            yield raw.ravel() if estimator.n_trees_per_iteration_ == 1 else raw

    def n_rounds(self, booster: Fitted) -> int:
        return booster.estimator.n_estimators_

    def leaf_counts(self, booster: Fitted) -> list[int]:
        return [tree.n_leaves for tree in booster.trees()]

    def importances(self, model: Model) -> dict[str, np.ndarray]:
        estimator = model.booster.estimator
        columns = np.concatenate([tree.feature for tree in model.booster.trees()])
        splits = np.bincount(columns[columns >= 0], minlength=estimator.n_features_in_)
        return {"gain": estimator.feature_importances_, "splits": splits}

    def recipe(self, job: Job, y: str, weight: str | None) -> Recipe:
        estimator = _estimator_class(job).__name__
        imports = (f"from sklearn.ensemble import {estimator}",)
        model = construct(estimator, self.parameters(job))
        recipe = estimator_recipe(job, imports, model, y, weight)
        if not job.has_missing():
            return recipe
        fill = (
            f"imputer = {construct('SimpleImputer', IMPUTER)}.fit(X_train)\n"
            "X_train, X_test = imputer.transform(X_train), imputer.transform(X_test)\n"
        )
        imports_imputer = (*imports, "from sklearn.impute import SimpleImputer")
        return replace(recipe, imports=imports_imputer, fit=fill + recipe.fit)


def _matched(job: Job) -> dict[str, Any]:
    spec, classes = job.spec, job.problem.n_classes
    # Weights have mean 1, so this is also the total weight that a tree sees.
    rows_per_tree = len(job.rows.y) * spec.subsample
    params: dict[str, Any] = {"min_samples_leaf": job.min_rows, "subsample": spec.subsample}
    if job.multiclass:
        # Its leaves are shrunk by the inverse of this.
        params["learning_rate"] = spec.eta * classes / (classes - 1)
    if not job.hessian_counts_rows:
        params["min_weight_fraction_leaf"] = min(0.5, spec.min_hessian / rows_per_tree)
    if spec.min_gain > 0:
        params["min_impurity_decrease"] = job.min_gain / rows_per_tree
    if spec.colsample < 1:
        params["max_features"] = spec.colsample
    return params


def _estimator_class(job: Job) -> type:
    regression = job.problem.task == "regression"
    return GradientBoostingRegressor if regression else GradientBoostingClassifier
