"""Each library's fastest ordinary calls, with the parameters that its adapter translates.

The adapters' own `fit` takes neither frames nor validation rows, which are timed here.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import lightgbm as lgb
import numpy as np
import pandas as pd
import xgboost as xgb
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

import ours
from harness.adapters.registry import get_adapter
from harness.data.arrays import Problem, Rows
from harness.spec import Spec
from scripts.speed.tables import Table

Predict = Callable[[Any], np.ndarray]
VALIDATION_ROWS = 20_000


@dataclass(frozen=True)
class Fit:
    """One fit that every library makes."""

    table: Table
    spec: Spec
    weights: np.ndarray | None = None
    validates: bool = False

    @property
    def problem(self) -> Problem:
        n_classes = self.table.n_classes
        return Problem(
            ("regression", "binary", "multiclass")[np.clip(n_classes - 1, 0, 2)], n_classes
        )

    @property
    def validation(self) -> tuple[Any, np.ndarray]:
        return self.table.X_test[:VALIDATION_ROWS], self.table.y_test[:VALIDATION_ROWS]

    def parameters(self, library: str) -> dict[str, Any]:
        """Empty if the library cannot express the spec."""
        rows = Rows(np.zeros((len(self.table.y), 1)), self.table.y, self.weights)
        return get_adapter(library).translate(self.spec, self.problem, rows).params


def _ours(fit: Fit, params: dict[str, Any]) -> Predict:
    kind = ours.GBClassifier if fit.table.n_classes else ours.GBRegressor
    validation = fit.validation if fit.validates else ()
    return kind(**params).fit(fit.table.X, fit.table.y, fit.weights, *validation).predict_raw


def _xgboost(fit: Fit, params: dict[str, Any]) -> Predict:
    if fit.spec.loss == "huber":  # The built-in relative, as a callback would slow it down.
        params = params | {"objective": "reg:pseudohubererror", "huber_slope": fit.spec.huber_delta}
    matrix = partial(xgb.QuantileDMatrix, max_bin=fit.spec.bins, enable_categorical=True)
    with xgb.config_context(nthread=fit.spec.threads):
        data = matrix(fit.table.X, fit.table.y, weight=fit.weights)
        evals = [(matrix(*fit.validation, ref=data), "valid")] if fit.validates else []
        model = xgb.train(params, data, fit.spec.rounds, evals=evals, verbose_eval=False)
    return partial(model.inplace_predict, predict_type="margin", validate_features=False)


def _lightgbm(fit: Fit, params: dict[str, Any], **mode: Any) -> Predict:
    params = {name: value for name, value in params.items() if "force_" not in name} | mode
    if fit.spec.loss == "huber":
        params["alpha"] = fit.spec.huber_delta
    data = lgb.Dataset(fit.table.X, fit.table.y, weight=fit.weights)
    valid = [data.create_valid(*fit.validation)] if fit.validates else None
    model = lgb.train(params, data, fit.spec.rounds, valid, keep_training_booster=True)
    return partial(model.predict, raw_score=True, num_threads=fit.spec.threads)  # type: ignore[arg-type]


def _sklearn_hist(fit: Fit, params: dict[str, Any]) -> Predict:
    """Its threads come from the OpenMP limit, which the caller sets."""
    kind = HistGradientBoostingClassifier if fit.table.n_classes else HistGradientBoostingRegressor
    validation = {}
    if fit.validates:
        params = params | {"early_stopping": True, "n_iter_no_change": fit.spec.rounds}
        validation = dict(zip(("X_val", "y_val"), fit.validation, strict=True))
    model = kind(**params).fit(fit.table.X, fit.table.y, fit.weights, **validation)
    return lambda X: model._raw_predict(X).squeeze()


def _catboost(fit: Fit) -> Predict:
    """Its own symmetric trees, which are what makes its predictions fast."""
    from catboost import CatBoostRegressor

    X, spec = fit.table.X, fit.spec
    categories = list(X.select_dtypes("category")) if isinstance(X, pd.DataFrame) else []
    model = CatBoostRegressor(
        spec.rounds, spec.eta, spec.depth, verbose=False, allow_writing_files=False
    ).fit(X, fit.table.y, cat_features=categories)
    return partial(model.predict, thread_count=spec.threads)


def contenders(fit: Fit, extras: bool = False) -> dict[str, Callable[[], Predict]]:
    """Calls that fit a model. `extras` adds LightGBM's other modes, and CatBoost."""
    calls: dict[str, tuple[str, Callable[..., Predict]]] = {
        "ours": ("ours", _ours),
        "xgboost": ("xgboost", _xgboost),
        "lightgbm rows": ("lightgbm", partial(_lightgbm, force_row_wise=True)),
        "lightgbm columns": ("lightgbm", partial(_lightgbm, force_col_wise=True)),
    }
    if fit.spec.loss != "huber":
        calls["sklearn-hist"] = ("sklearn-hist", _sklearn_hist)
    if extras:
        calls["lightgbm chooses"] = ("lightgbm", _lightgbm)
        calls["lightgbm quantized"] = ("lightgbm", partial(_lightgbm, use_quantized_grad=True))
    found: dict[str, Callable[[], Predict]] = {
        name: partial(call, fit, params)
        for name, (library, call) in calls.items()
        if (params := fit.parameters(library))
    }
    return found | {"catboost": partial(_catboost, fit)} if extras else found
