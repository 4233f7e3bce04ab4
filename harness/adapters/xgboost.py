"""XGBoost's histogram method, through its native API."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xgboost as xgb

from harness.adapters import huber
from harness.adapters.base import OWN_QUANTILES, Adapter, Model, Reuse
from harness.adapters.job import Job
from harness.adapters.snippets import Recipe, call, construct

VERSION = tuple(int(part) for part in xgb.__version__.split(".")[:2])
SMOOTHS_ROBUST_LOSSES = (3, 4)
BOUNDS_NEWTON_STEPS = (3, 5)
OBJECTIVES = {
    "squared_error": "reg:squarederror",
    "absolute_error": "reg:absoluteerror",
    "quantile": "reg:quantileerror",
    "huber": "reg:pseudohubererror",
    "poisson": "count:poisson",
    "log_loss": "binary:logistic",
}


class XGBoostAdapter(Adapter):
    name = "xgboost"
    package = "xgboost"
    model_file = "model.ubj"

    def version(self) -> str:
        # The module also comes from the distribution xgboost-cpu.
        return xgb.__version__

    def parameters(self, job: Job) -> dict[str, Any]:
        spec = job.spec
        params: dict[str, Any] = {"objective": OBJECTIVES[spec.loss]}
        if job.multiclass:
            params |= {"objective": "multi:softprob", "num_class": job.problem.n_classes}
        if spec.loss == "quantile":
            params["quantile_alpha"] = spec.quantile
        if spec.loss == "huber" and spec.native and job.huber_delta:
            params["huber_slope"] = job.huber_delta
        params |= {"eta": spec.eta, "max_depth": spec.depth}
        if not spec.native:
            params |= _matched(job)
        return params | {"seed": spec.seed, "nthread": spec.threads}

    def caveats(self, job: Job) -> Iterator[str]:
        loss = job.spec.loss
        if job.spec.min_leaf > 1 and not job.hessian_counts_rows:
            yield "has no row minimum, so min_leaf becomes the hessian of that many average rows"
        if (job.multiclass or loss == "poisson") and VERSION >= BOUNDS_NEWTON_STEPS:
            yield "replaces the hessian with a curvature that bounds each step"
        if loss == "huber":
            yield huber.CAVEAT
        if loss in ("absolute_error", "quantile"):
            if VERSION >= SMOOTHS_ROBUST_LOSSES:
                yield f"fits a smooth approximation of {loss}, with no leaf search"
            else:
                yield OWN_QUANTILES

    def uses_python_objective(self, job: Job) -> bool:
        return job.spec.loss == "huber" and not job.spec.native

    def train(self, job: Job, reuse: Reuse) -> xgb.Booster:
        rows, options = job.rows, _data_options(job)
        objective = huber.objective_for(job) if self.uses_python_objective(job) else None
        # Some steps obey only the global setting, and would wake a thread for every core.
        with xgb.config_context(nthread=job.spec.threads):
            data = reuse(lambda: xgb.QuantileDMatrix(rows.X, rows.y, weight=rows.weight, **options))
            return xgb.train(self.parameters(job), data, job.spec.rounds, obj=objective)

    def raw_scores(self, booster: xgb.Booster, X: np.ndarray) -> np.ndarray:
        return booster.inplace_predict(X, predict_type="margin")

    def raw_stages(
        self, booster: xgb.Booster, X: np.ndarray, stops: list[int]
    ) -> Iterator[np.ndarray]:
        # The booster caches its scores for a DMatrix, so each call walks only the new trees.
        data = xgb.DMatrix(
            X, feature_types=booster.feature_types, enable_categorical=True, nthread=1
        )
        for stop in stops:
            yield booster.predict(
                data, output_margin=True, iteration_range=(0, stop), validate_features=False
            )

    def n_rounds(self, booster: xgb.Booster) -> int:
        return booster.num_boosted_rounds()

    def leaf_counts(self, booster: xgb.Booster) -> np.ndarray:
        nodes = re.findall(rb'"num_nodes":"(\d+)"', bytes(booster.save_raw("json")))
        return (np.array(nodes, dtype=int) + 1) // 2

    def importances(self, model: Model) -> dict[str, np.ndarray]:
        def by_column(kind: str) -> np.ndarray:
            scores = model.booster.get_score(importance_type=kind)
            return np.array([scores.get(f"f{i}", 0) for i in range(model.booster.num_features())])

        return {"gain": by_column("total_gain"), "splits": by_column("weight")}

    def write(self, booster: xgb.Booster, path: Path) -> None:
        booster.save_model(path)

    def read(self, path: Path) -> xgb.Booster:
        return xgb.Booster(model_file=path)

    def recipe(self, job: Job, y: str, weight: str | None) -> Recipe:
        callback = self.uses_python_objective(job)
        imports, preamble = huber.objective_source(job) if callback else ((), "")
        options = {name: repr(value) for name, value in _data_options(job).items()}
        data = call("xgb.QuantileDMatrix", "X_train", y, weight=weight, **options)
        train = call(
            "xgb.train",
            "params",
            "data",
            num_boost_round=str(job.spec.rounds),
            obj="objective" if callback else None,
        )
        params = construct("dict", self.parameters(job))
        fit = f"{preamble}params = {params}\ndata = {data}\nmodel = {train}"
        return Recipe((*imports, "import xgboost as xgb"), fit, "model.inplace_predict(X_test)")


def _matched(job: Job) -> dict[str, Any]:
    spec = job.spec
    # XGBoost doubles the softmax hessian; the curvature of 3.5 has the same mean.
    factor = 2 if job.multiclass else 1
    params: dict[str, Any] = {
        "eta": spec.eta * factor,
        "reg_lambda": spec.l2 * factor,
        "min_child_weight": _min_hessian(job) * factor,
        "gamma": job.min_gain / factor,
        "max_bin": spec.bins,
        "subsample": spec.subsample,
        "colsample_bytree": spec.colsample,
    }
    if spec.loss == "poisson":
        params["max_delta_step"] = 0
    if spec.loss == "huber":
        # The callback replaces the objective, which now only has to leave raw scores as they are.
        params |= {"objective": "reg:squarederror", "base_score": job.median()}
    return params


def _min_hessian(job: Job) -> float:
    """The hessian limit that stands in for both `min_hessian` and `min_leaf`."""
    spec = job.spec
    if job.hessian_counts_rows:
        return job.min_rows
    if spec.min_leaf == 1:
        return spec.min_hessian
    if spec.loss == "log_loss":
        shares = job.class_shares()
        first_hessian = np.mean(shares * (1 - shares))
    else:
        first_hessian = job.mean() if spec.loss == "poisson" else 1
    return max(spec.min_hessian, float(spec.min_leaf * first_hessian))


def _data_options(job: Job) -> dict[str, Any]:
    options: dict[str, Any] = {"nthread": job.spec.threads}
    if not job.spec.native:
        options["max_bin"] = job.spec.bins
    if categorical := job.problem.categorical:
        kinds = ["c" if i in categorical else "q" for i in range(job.rows.X.shape[1])]
        options |= {"feature_types": kinds, "enable_categorical": True}
    return options
