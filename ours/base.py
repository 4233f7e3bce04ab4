"""What the regressor and the classifier share: fitting, raw scores, importances and saving."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from ours.binning import InfiniteValueError
from ours.boosting import Settings
from ours.columns import Schema, as_table, take_rows
from ours.forest import Forest
from ours.losses import Loss, Poisson, mean
from ours.parameters import check_parameters
from ours.persistence import write_model
from ours.stopping import EarlyStopping
from ours.targets import as_vector, as_weights, to_mean_one
from ours.training import Schedule, train_forest
from ours.workspace import Sample

_HELD_OUT_SHARE = 0.1
_USUAL_LEAF_ROWS = 20
_USUAL_MIN_HESSIAN = 1e-3


@dataclass(repr=False, eq=False, kw_only=True)
class Booster(BaseEstimator):
    """Subclasses add the loss and the meaning of a target."""

    n_estimators: int = 100
    learning_rate: float = 0.1
    max_depth: int = 6
    min_samples_leaf: int | None = None
    min_child_weight: float | None = None
    l2_regularization: float = 0.0
    min_split_gain: float = 0.0
    max_bins: int = 255
    subsample: float = 1.0
    colsample_bytree: float = 1.0
    categorical_features: Sequence[int | str] | None = None
    patience: int | None = None
    min_delta: float = 0.0
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None
    verbose: int = 0

    def _read_targets(self, y: np.ndarray) -> tuple[np.ndarray, Loss, dict[str, Any]]:
        """Float targets, the loss, and any fitted attributes that come from the targets."""
        raise NotImplementedError

    def _read_validation_targets(self, y_val: np.ndarray, fitted: dict[str, Any]) -> np.ndarray:
        raise NotImplementedError

    def _strata(self, y: np.ndarray) -> np.ndarray:
        """Groups that each give their share of the held-out rows."""
        return np.zeros(len(y), np.intp)

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, X_val: Any = None, y_val: Any = None
    ) -> Self:
        """Fit afresh. A fit that fails or is interrupted leaves the estimator as it was."""
        check_parameters(self)
        if (X_val is None) != (y_val is None):
            raise ValueError("Pass X_val and y_val together.")
        X = as_table(X)
        y, weights = as_vector(y, len(X), "y"), as_weights(sample_weight, len(X))
        if not weights.all():
            kept = np.flatnonzero(weights)
            X, y, weights = take_rows(X, kept), y[kept], weights[kept]
        y, loss, fitted = self._read_targets(y)
        seed = self._draw_seed()
        held_out = None
        if self.patience and X_val is None:
            kept, held_out = _hold_out(self._strata(y), seed)
            X_val, y_val, valid_weights = take_rows(X, held_out), y[held_out], weights
            X, y = take_rows(X, kept), y[kept]
            if len(weights):
                weights, valid_weights = weights[kept], weights[held_out]
        categorical = () if self.categorical_features is None else self.categorical_features
        schema, matrix = Schema.learn(X, y, categorical)
        train, valid = Sample(matrix, y, to_mean_one(weights)), Sample(matrix[:0], y[:0])
        if X_val is not None:
            X_val = schema.encode(X_val, type(self).__name__)
            if held_out is None:
                y_val = as_vector(y_val, len(X_val), "y_val")
                valid = Sample(X_val, self._read_validation_targets(y_val, fitted))
            else:
                valid = Sample(X_val, y_val, to_mean_one(valid_weights))
        stopping = EarlyStopping(self.patience, self.min_delta) if self.patience else None
        schedule = Schedule(
            self.n_estimators, int(self.max_bins), stopping, self.n_jobs, self.verbose
        )
        settings = self._settings(loss, train, seed)
        try:
            forest, history = train_forest(
                loss, settings, schedule, train, valid, schema.count_levels()
            )
        except InfiniteValueError as error:
            raise _name_column(error, schema) from None
        self._schema, self._forest, self._link, self.history_ = schema, forest, loss.link, history
        for name, value in fitted.items():
            setattr(self, name, value)
        return self

    def _draw_seed(self) -> int:
        if self.random_state is None or isinstance(self.random_state, np.random.RandomState):
            is_random = self.subsample < 1 or self.colsample_bytree < 1 or self.patience
            return int(check_random_state(self.random_state).randint(2**31)) if is_random else 0
        return int(self.random_state) % 2**63

    def _settings(self, loss: Loss, train: Sample, seed: int) -> Settings:
        n_rows, n_features = train.X.shape
        # A Poisson hessian is in the target's units, which must not matter.
        unit = mean(train.y, train.weights) if isinstance(loss, Poisson) else 1.0
        min_hessian = self.min_child_weight
        min_rows = self.min_samples_leaf or max(
            1, min(_USUAL_LEAF_ROWS, n_rows // _USUAL_LEAF_ROWS)
        )
        return Settings(
            learning_rate=float(self.learning_rate),
            max_depth=int(self.max_depth),
            min_rows=int(min(min_rows, n_rows)),
            min_hessian=float(_USUAL_MIN_HESSIAN * unit if min_hessian is None else min_hessian),
            l2=float(self.l2_regularization),
            min_gain=float(self.min_split_gain),
            hessian_unit=unit,
            subsample=float(self.subsample),
            n_sampled_features=max(1, int(self.colsample_bytree * n_features + 1e-9)),
            seed=seed,
            count_bits=n_rows.bit_length(),
        )

    def _fitted_forest(self) -> Forest:
        if not hasattr(self, "_forest"):
            check_is_fitted(self)
        return self._forest

    def predict_raw(self, X: Any) -> np.ndarray:
        """Scores before any link: (rows,), or (rows, classes) for more than two classes."""
        forest = self._fitted_forest()
        try:
            scores = forest.predict(self._schema.encode(X, type(self).__name__), self.n_jobs)
        except InfiniteValueError as error:
            raise _name_column(error, self._schema) from None
        return _by_row(scores)

    def staged_predict_raw(
        self, X: Any, rounds: Iterable[int] | None = None
    ) -> Iterator[np.ndarray]:
        """`predict_raw` after every round, or after each of the rising `rounds`."""
        forest = self._fitted_forest()
        rounds = range(1, forest.n_rounds + 1) if rounds is None else rounds
        matrix = self._schema.encode(X, type(self).__name__)
        try:
            yield from map(_by_row, forest.staged(matrix, rounds, self.n_jobs))
        except InfiniteValueError as error:
            raise _name_column(error, self._schema) from None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model for `ours.load`. An existing file is replaced whole or not at all."""
        self._fitted_forest()
        write_model(self, path)

    @property
    def n_estimators_(self) -> int:
        """The rounds kept."""
        return self._fitted_forest().n_rounds

    @property
    def n_leaves_(self) -> np.ndarray:
        """Each tree's leaves: (rounds, outputs)."""
        return self._fitted_forest().count_leaves()

    @property
    def n_features_in_(self) -> int:
        self._fitted_forest()
        return self._schema.n_features

    @property
    def feature_names_in_(self) -> np.ndarray:
        self._fitted_forest()
        if self._schema.names is None:
            raise AttributeError("This model was fitted on an array, which has no column names.")
        return np.array(self._schema.names, object)

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each feature's total gain."""
        return self._fitted_forest().sum_by_feature(self.n_features_in_, of_gain=True)

    @property
    def split_counts_(self) -> np.ndarray:
        return self._fitted_forest().sum_by_feature(self.n_features_in_, of_gain=False)

    @property
    def mean_gain_(self) -> np.ndarray:
        return self.feature_importances_ / np.maximum(self.split_counts_, 1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _by_row(scores: np.ndarray) -> np.ndarray:
    return scores[0] if len(scores) == 1 else scores.T


def _name_column(error: InfiniteValueError, schema: Schema) -> ValueError:
    name = schema.name(error.feature)
    return ValueError(f"Column {name!r} contains infinity. Replace it with NaN or a number.")


def _hold_out(strata: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows to train on and rows to stop on. Every stratum keeps a training row."""
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    held = np.zeros(len(strata), bool)
    for stratum in range(strata.max() + 1):
        rows = shuffled[strata[shuffled] == stratum]
        held[rows[: min(len(rows) - 1, max(1, round(len(rows) * _HELD_OUT_SHARE)))]] = True
    if not held.any():
        raise ValueError("There are too few rows to hold any out. Pass X_val, or drop patience.")
    return np.flatnonzero(~held), np.flatnonzero(held)
