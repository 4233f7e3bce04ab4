"""Gradient boosting as the textbook has it. Read this first; docs/textbook.md walks through it."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ours.losses import ErrorLoss
from ours.parameters import check_parameters, regression_loss
from ours.stopping import EarlyStopping
from ours.user_loss import Custom


@dataclass(repr=False, eq=False)
class SimpleGBRegressor(RegressorMixin, BaseEstimator):
    """Adds small trees, each fitted to the negative gradient of the loss so far."""

    n_estimators: int = 100
    learning_rate: float = 0.1
    max_depth: int = 1
    loss: Any = "squared_error"
    min_samples_leaf: int = 1
    patience: int | None = None
    random_state: int | None = 0

    def fit(self, X: Any, y: Any, X_val: Any = None, y_val: Any = None) -> Self:
        from sklearn.tree import DecisionTreeRegressor  # Slow to import, and only needed here.

        check_parameters(self)
        X, y = validate_data(self, X, y, y_numeric=True)
        y, loss = y.astype(float), regression_loss(self.loss)
        if not isinstance(loss, ErrorLoss | Custom):
            raise ValueError(f"The textbook booster has no {self.loss} loss; use GBRegressor.")
        self.start_, self.trees_ = loss.best_constant(y), []
        raw = np.full(len(y), self.start_)
        stopping = EarlyStopping(self.patience) if self.patience else None
        if stopping:
            if X_val is None or y_val is None:
                raise ValueError("patience needs X_val and y_val.")
            X_val, y_val = validate_data(self, X_val, y_val, y_numeric=True, reset=False)
            raw_val, yardstick = np.full(len(y_val), self.start_), loss.renewed(y - raw)

        for _ in range(self.n_estimators):
            this_round = loss.renewed(y - raw)
            # 1. The tree's shape: group rows that the loss pulls the same way.
            tree = DecisionTreeRegressor(
                max_depth=self.max_depth,
                min_samples_leaf=self.min_samples_leaf,
                random_state=self.random_state,
            ).fit(X, -this_round.gradient(y, raw))
            # 2. The line search: give each leaf the step that minimises the real loss.
            leaves = tree.apply(X)
            for leaf in np.unique(leaves):
                rows = leaves == leaf
                tree.tree_.value[leaf] = this_round.best_step(y[rows], raw[rows])
            # 3. Shrinkage: take only part of that step.
            raw += self.learning_rate * tree.predict(X)
            self.trees_.append(tree)
            if stopping:
                raw_val += self.learning_rate * tree.predict(X_val)
                stopping.observe([yardstick.value(y_val, raw_val).mean()])
                if not stopping.rounds_left:
                    break
        if stopping:
            del self.trees_[stopping.best_round :]
        return self

    def staged_predict(self, X: Any) -> Iterator[np.ndarray]:
        check_is_fitted(self)
        X = validate_data(self, X, reset=False)
        raw = np.full(len(X), self.start_)
        for tree in self.trees_:
            raw = raw + self.learning_rate * tree.predict(X)
            yield raw

    def predict(self, X: Any) -> np.ndarray:
        return deque(self.staged_predict(X), maxlen=1)[0]
