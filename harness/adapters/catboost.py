"""CatBoost, grown depth-wise so that it can match the others."""

import inspect
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from catboost import CatBoost, Pool

from harness.adapters.base import OWN_QUANTILES, Adapter, Reuse, sum_stages
from harness.adapters.job import Job
from harness.adapters.snippets import Recipe, call, construct

MAX_DEPTH = 16
PREDICTION_TYPES = {"poisson": "Exponent", "log_loss": "Probability"}


def with_levels(X: np.ndarray, categorical: Sequence[int]) -> Any:
    """CatBoost takes levels only as integers or text, so a missing level becomes -1."""
    if not categorical:
        return X
    return (
        pd.DataFrame(X)
        .fillna(dict.fromkeys(categorical, -1))
        .astype(dict.fromkeys(categorical, int))
    )


@dataclass(frozen=True)
class Fitted:
    trees: CatBoost
    categorical: tuple[int, ...]
    threads: int


class CatBoostAdapter(Adapter):
    name = "catboost"
    package = "catboost"
    model_file = "model.cbm"

    def parameters(self, job: Job) -> dict[str, Any]:
        spec = job.spec
        params: dict[str, Any] = {
            "loss_function": _loss_function(job),
            "learning_rate": spec.eta,
            "depth": spec.depth,
            "iterations": spec.rounds,
        }
        if not spec.native:
            params |= _matched(job)
        return params | {
            "random_seed": spec.seed,
            "thread_count": spec.threads,
            "allow_const_label": True,
            "allow_writing_files": False,
            "logging_level": "Silent",
        }

    def refusal(self, job: Job) -> str | None:
        spec = job.spec
        if spec.depth > MAX_DEPTH:
            return f"grows trees of depth at most {MAX_DEPTH}"
        if spec.native:
            no_delta = spec.loss == "huber" and spec.huber_delta is None
            return "has no default for Huber's delta" if no_delta else None
        if spec.min_gain > 0:
            return "has no minimum gain"
        if spec.min_hessian > 1e-3 and not job.hessian_counts_rows:
            return "has no minimum hessian"
        return None

    def caveats(self, job: Job) -> Iterator[str]:
        spec = job.spec
        if job.min_rows > 1:
            yield "cannot bound a leaf, so it only leaves nodes under twice min_leaf unsplit"
        if job.has_missing():
            yield "treats a missing value as the lowest"
        if not job.hessian_is_weight:
            yield "chooses splits without hessians"
        if spec.loss in ("absolute_error", "quantile"):
            yield OWN_QUANTILES
        if spec.loss == "huber":
            yield "Huber leaves take one gradient step, which is slow when delta is small"
        if spec.loss == "huber" and spec.huber_delta is None:
            yield "Huber's delta is set once, from the first round's residuals"
        if spec.colsample < 1:
            yield "samples columns for each level, not each tree"

    def train(self, job: Job, reuse: Reuse) -> Fitted:
        rows, categorical, start = job.rows, job.problem.categorical, _start(job)
        pool = Pool(
            with_levels(rows.X, categorical),
            rows.y,
            weight=rows.weight,
            cat_features=list(categorical),
            baseline=None if start is None else np.tile(start, (len(rows.y), 1)),
            thread_count=job.spec.threads,
        )
        trees = CatBoost(self.parameters(job)).fit(pool)
        if start is not None:
            trees.set_scale_and_bias(1, start)
        return Fitted(trees, categorical, job.spec.threads)

    def raw_scores(self, booster: Fitted, X: np.ndarray) -> np.ndarray:
        return next(self.raw_stages(booster, X, [self.n_rounds(booster)]))

    def raw_stages(self, booster: Fitted, X: np.ndarray, stops: list[int]) -> Iterator[np.ndarray]:
        levels, threads = list(booster.categorical), booster.threads
        pool = Pool(with_levels(X, levels), cat_features=levels, thread_count=threads)
        return sum_stages(
            lambda begin, end: booster.trees.predict(pool, "RawFormulaVal", begin, end, threads),
            stops,
        )

    def n_rounds(self, booster: Fitted) -> int:
        return booster.trees.tree_count_

    def leaf_counts(self, booster: Fitted) -> np.ndarray:
        return booster.trees.get_tree_leaf_counts()

    def write(self, booster: Fitted, path: Path) -> None:
        booster.trees.save_model(str(path))

    def read(self, path: Path) -> Fitted:
        trees = CatBoost().load_model(str(path))
        return Fitted(trees, tuple(trees.get_cat_feature_indices()), threads=-1)

    def recipe(self, job: Job, y: str, weight: str | None) -> Recipe:
        imports = ["import numpy as np", "from catboost import CatBoost, Pool"]
        start, levels = _start(job), list(job.problem.categorical)
        X_train, X_test = "X_train", "X_test"
        if levels:
            imports[:0] = ["from collections.abc import Sequence", "from typing import Any\n"]
            imports += ["import pandas as pd", f"\n\n{inspect.getsource(with_levels)}"]
            X_train, X_test = (f"with_levels({X}, {levels})" for X in (X_train, X_test))
        pool = call(
            "Pool",
            X_train,
            y,
            weight=weight,
            cat_features=repr(levels) if levels else None,
            baseline=None if start is None else f"np.tile({start!r}, (len({y}), 1))",
        )
        params = construct("dict", self.parameters(job))
        fit = f"params = {params}\nmodel = CatBoost(params).fit({pool})"
        if start is not None:
            fit += f"\nmodel.set_scale_and_bias(1, {start!r})"
        predict = (
            f"model.predict({X_test}, {PREDICTION_TYPES.get(job.spec.loss, 'RawFormulaVal')!r})"
        )
        return Recipe(tuple(imports), fit, predict + "[:, 1]" * (job.problem.task == "binary"))


def _loss_function(job: Job) -> str:
    spec = job.spec
    if spec.loss == "huber":
        residuals = np.abs(job.rows.y - job.median())
        first_delta = np.quantile(residuals, spec.huber_alpha) or residuals.mean()
        return f"Huber:delta={float(job.huber_delta or first_delta)!r}"
    return {
        "squared_error": "RMSE",
        "absolute_error": "MAE",
        "quantile": f"Quantile:alpha={spec.quantile!r}",
        "poisson": "Poisson",
        "log_loss": "MultiClass" if job.multiclass else "Logloss",
    }[spec.loss]


def _matched(job: Job) -> dict[str, Any]:
    spec = job.spec
    # Newton steps diverge on Huber, whose hessian is 0 outside delta.
    leaf_method = {"absolute_error": "Exact", "quantile": "Exact", "huber": "Gradient"}
    params: dict[str, Any] = {
        "grow_policy": "Depthwise",
        "score_function": "L2",
        "random_strength": 0,
        "boosting_type": "Plain",
        "leaf_estimation_method": leaf_method.get(spec.loss, "Newton"),
        "leaf_estimation_iterations": 1,
        "l2_leaf_reg": spec.l2,
        "min_data_in_leaf": 1 if job.min_rows == 1 else 2 * job.min_rows,
        "border_count": spec.bins - 1,
        "rsm": spec.colsample,
        "bootstrap_type": "No",
    }
    if spec.subsample < 1:
        params |= {"bootstrap_type": "Bernoulli", "subsample": spec.subsample}
    if not _needs_start(job):
        params["boost_from_average"] = True
    return params


def _needs_start(job: Job) -> bool:
    """CatBoost has no `boost_from_average` for these, and would start them at 0."""
    return not job.spec.native and (job.multiclass or job.spec.loss in ("huber", "poisson"))


def _start(job: Job) -> list[float] | None:
    if not _needs_start(job):
        return None
    if job.multiclass:
        return np.log(job.class_shares()).tolist()
    return [job.median() if job.spec.loss == "huber" else float(np.log(job.mean()))]
