"""The scikit-learn estimators. docs/booster.md describes every parameter."""

import os
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import ClassifierMixin, RegressorMixin

from ours.base import Booster
from ours.losses import LogLoss, Loss
from ours.parameters import regression_loss
from ours.persistence import read_model
from ours.targets import as_numbers, find_classes


@dataclass(repr=False, eq=False)
class GBRegressor(RegressorMixin, Booster):
    """Gradient-boosted histogram trees for a numeric target.

    `loss` is "squared_error", "absolute_error", "huber", "quantile", "poisson", or an object
    with `value(y, raw)` and `gradient(y, raw)`.
    """

    loss: Any = "squared_error"
    _: KW_ONLY
    huber_alpha: float = 0.9
    huber_delta: float | None = None
    quantile: float = 0.5

    def _read_targets(self, y: np.ndarray) -> tuple[np.ndarray, Loss, dict[str, Any]]:
        loss = regression_loss(self.loss, self.huber_alpha, self.huber_delta, self.quantile)
        return as_numbers(y, "y"), loss, {}

    def _read_validation_targets(self, y_val: np.ndarray, fitted: dict[str, Any]) -> np.ndarray:
        return as_numbers(y_val, "y_val")

    def _respond(self, raw: np.ndarray) -> np.ndarray:
        return np.exp(raw) if self._link == "log" else raw

    def predict(self, X: Any) -> np.ndarray:
        return self._respond(self.predict_raw(X))

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        """The prediction after each round."""
        return map(self._respond, self.staged_predict_raw(X))


@dataclass(repr=False, eq=False)
class GBClassifier(ClassifierMixin, Booster):
    """Gradient-boosted histogram trees for two or more classes, under log loss."""

    loss: str = "log_loss"

    def _read_targets(self, y: np.ndarray) -> tuple[np.ndarray, Loss, dict[str, Any]]:
        if self.loss != "log_loss":
            raise ValueError(f"loss must be 'log_loss'; got {self.loss!r}.")
        classes, codes = find_classes(y, "y")
        if len(classes) < 2:
            raise ValueError(
                f"y has only one class, {classes.tolist()[0]!r}; it needs two or more."
            )
        return codes, LogLoss(len(classes)), {"classes_": classes}

    def _read_validation_targets(self, y_val: np.ndarray, fitted: dict[str, Any]) -> np.ndarray:
        known = {label: float(code) for code, label in enumerate(fitted["classes_"].tolist())}
        classes, codes = find_classes(y_val, "y_val")
        if unseen := [label for label in classes.tolist() if label not in known]:
            raise ValueError(f"y_val has classes that y lacks: {unseen}.")
        return np.array([known[label] for label in classes.tolist()])[codes.astype(np.intp)]

    def _strata(self, y: np.ndarray) -> np.ndarray:
        return y.astype(np.intp)

    def _labels(self, raw: np.ndarray) -> np.ndarray:
        return self.classes_[(raw > 0).astype(np.intp) if raw.ndim == 1 else raw.argmax(axis=1)]

    def decision_function(self, X: Any) -> np.ndarray:
        """The second class's logit, or a score for each of more than two classes."""
        return self.predict_raw(X)

    def predict_proba(self, X: Any) -> np.ndarray:
        return _probabilities(self.predict_raw(X))

    def predict(self, X: Any) -> np.ndarray:
        return self._labels(self.predict_raw(X))

    def staged_predict_proba(self, X: Any) -> Iterator[np.ndarray]:
        return map(_probabilities, self.staged_predict_raw(X))

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        return map(self._labels, self.staged_predict_raw(X))


def _probabilities(raw: np.ndarray) -> np.ndarray:
    return np.column_stack([expit(-raw), expit(raw)]) if raw.ndim == 1 else softmax(raw, axis=1)


def load(path: str | os.PathLike[str]) -> GBRegressor | GBClassifier:
    """Read a model that `save` wrote. No code in the file is ever run."""
    return read_model(path, (GBRegressor, GBClassifier))
