"""LightGBM, through its native API."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightgbm as lgb
import numpy as np

from harness.adapters import huber
from harness.adapters.base import OWN_QUANTILES, Adapter, Model, Reuse, sum_stages
from harness.adapters.job import Job
from harness.adapters.snippets import Recipe, call, construct

MAX_LEAVES = 131_072
COLUMN_WISE_FROM = 20
OBJECTIVES = {
    "squared_error": "l2",
    "absolute_error": "l1",
    "quantile": "quantile",
    "huber": "huber",
    "poisson": "poisson",
    "log_loss": "binary",
}


@dataclass(frozen=True)
class Fitted:
    """LightGBM's model keeps neither a start value that it was given nor a thread count."""

    trees: lgb.Booster
    start: float
    threads: int


class LightGBMAdapter(Adapter):
    name = "lightgbm"
    package = "lightgbm"
    model_file = "model.txt"

    def parameters(self, job: Job) -> dict[str, Any]:
        spec = job.spec
        params: dict[str, Any] = {"objective": OBJECTIVES[spec.loss]}
        if job.multiclass:
            params |= {"objective": "multiclass", "num_class": job.problem.n_classes}
        if spec.loss == "quantile":
            params["alpha"] = spec.quantile
        if spec.loss == "huber" and job.huber_delta:
            params["alpha"] = job.huber_delta
        params |= {"learning_rate": spec.eta, "max_depth": spec.depth}
        if not spec.native:
            params |= _matched(job)
        return params | {"seed": spec.seed, "num_threads": spec.threads, "verbosity": -1}

    def caveats(self, job: Job) -> Iterator[str]:
        spec = job.spec
        if not job.hessian_counts_rows:
            yield "estimates a leaf's row count from its hessians"
        if spec.l2 > 0 or spec.min_gain > 0:
            yield "with l2 or min_gain, drops a column for a whole subtree once it fails to split"
        if _most_leaves(job) > MAX_LEAVES:
            yield f"grows at most {MAX_LEAVES:,} leaves"
        if spec.loss == "huber":
            yield huber.CAVEAT
        if spec.loss in ("absolute_error", "quantile"):
            yield OWN_QUANTILES

    def uses_python_objective(self, job: Job) -> bool:
        return _starts_at_median(job) and not _own_huber_keeps_pace(job)

    def train(self, job: Job, reuse: Reuse) -> Fitted:
        rows, params, start, init_score = job.rows, self.parameters(job), 0.0, None
        if self.uses_python_objective(job):
            params["objective"] = huber.objective_for(job)
        if _starts_at_median(job):
            start = job.median()
            init_score = np.full(len(rows.y), start)
        data = reuse(
            lambda: lgb.Dataset(
                rows.X,
                rows.y,
                weight=rows.weight,
                init_score=init_score,
                categorical_feature=list(job.problem.categorical) or "auto",
                params=self.parameters(job),
            ).construct()
        )
        # Without keep_training_booster, the model is printed to text and parsed back.
        trees = lgb.train(params, data, job.spec.rounds, keep_training_booster=True)
        return Fitted(trees, start, job.spec.threads)

    def raw_scores(self, booster: Fitted, X: np.ndarray) -> np.ndarray:
        return next(self.raw_stages(booster, X, [self.n_rounds(booster)]))

    def raw_stages(self, booster: Fitted, X: np.ndarray, stops: list[int]) -> Iterator[np.ndarray]:
        def score_rounds(begin: int, end: int) -> np.ndarray:
            scores: Any = booster.trees.predict(
                X, begin, end - begin, raw_score=True, num_threads=booster.threads
            )
            return scores + booster.start if begin == 0 else scores

        return sum_stages(score_rounds, stops)

    def n_rounds(self, booster: Fitted) -> int:
        return booster.trees.current_iteration()

    def leaf_counts(self, booster: Fitted) -> list[int]:
        return [int(n) for n in re.findall(r"\nnum_leaves=(\d+)", booster.trees.model_to_string())]

    def importances(self, model: Model) -> dict[str, np.ndarray]:
        importance = model.booster.trees.feature_importance
        return {"gain": importance("gain"), "splits": importance("split")}

    def write(self, booster: Fitted, path: Path) -> None:
        copy = lgb.Booster(model_str=booster.trees.model_to_string())
        if booster.start:
            # The file has no field for a start value, so the first tree carries it.
            for leaf in range(self.leaf_counts(booster)[0]):
                copy.set_leaf_output(0, leaf, copy.get_leaf_output(0, leaf) + booster.start)
        copy.save_model(path)

    def read(self, path: Path) -> Fitted:
        return Fitted(lgb.Booster(model_file=path), start=0.0, threads=0)

    def recipe(self, job: Job, y: str, weight: str | None) -> Recipe:
        imports: tuple[str, ...] = ()
        preamble, predict, sources, init_score = "", "model.predict(X_test)", {}, None
        if self.uses_python_objective(job):
            imports, preamble = huber.objective_source(job)
            sources = {"objective": "objective"}
        if _starts_at_median(job):
            preamble += f"start = {job.median()!r}\n"
            init_score, predict = f"[start] * len({y})", f"{predict} + start"
        categorical = repr(list(job.problem.categorical)) if job.problem.categorical else None
        data = call(
            "lgb.Dataset",
            "X_train",
            y,
            weight=weight,
            init_score=init_score,
            categorical_feature=categorical,
        )
        fit = (
            f"{preamble}params = {construct('dict', self.parameters(job), **sources)}\n"
            f"data = {data}\nmodel = lgb.train(params, data, num_boost_round={job.spec.rounds})"
        )
        return Recipe((*imports, "import lightgbm as lgb"), fit, predict)


def _matched(job: Job) -> dict[str, Any]:
    spec, classes = job.spec, job.problem.n_classes
    # LightGBM inflates the softmax hessian by this factor.
    factor = classes / (classes - 1) if job.multiclass else 1
    params: dict[str, Any] = {
        "learning_rate": spec.eta * factor,
        "num_leaves": min(_most_leaves(job), MAX_LEAVES),
        "lambda_l2": spec.l2 * factor,
        # An estimated row count can round to 0, so a limit of 1 would reject real splits.
        "min_data_in_leaf": spec.min_leaf if spec.min_leaf > 1 or job.hessian_counts_rows else 0,
        "min_sum_hessian_in_leaf": spec.min_hessian * factor,
        "min_gain_to_split": job.min_gain / factor,
        "max_bin": spec.bins,
        "min_data_in_bin": 1,
        "feature_pre_filter": False,
        "feature_fraction": spec.colsample,
        # Naming the layout spares the trial of both that LightGBM would otherwise run.
        "force_col_wise" if job.rows.X.shape[1] >= COLUMN_WISE_FROM else "force_row_wise": True,
    }
    if spec.subsample < 1:
        params |= {"bagging_fraction": spec.subsample, "bagging_freq": 1}
    if spec.loss == "poisson":
        params["poisson_max_delta_step"] = 1e-12
    return params


def _starts_at_median(job: Job) -> bool:
    """LightGBM would start Huber at the mean, which outliers move."""
    return job.spec.loss == "huber" and not job.spec.native


def _own_huber_keeps_pace(job: Job) -> bool:
    """The built-in is faster than a callback, but moves at most eta times a fixed delta a round."""
    if job.huber_delta is None:
        return False
    sample = job.rows.y[:: len(job.rows.y) // 10_000 + 1]
    return bool(job.huber_delta >= np.median(np.abs(sample - np.median(sample))))


def _most_leaves(job: Job) -> int:
    """LightGBM allocates a histogram for each leaf allowed, so allow no more than can exist."""
    rows_per_leaf = job.min_rows if job.hessian_counts_rows else 1
    return max(2, min(2**job.spec.depth, len(job.rows.y) // rows_per_leaf))
