"""What a model relies on and where it fails, as aggregates: no row of the user's is kept."""

from collections.abc import Callable
from typing import Any

import numpy as np

from harness.adapters.base import Adapter
from harness.data.arrays import Fold
from harness.run.curves import Point
from harness.run.metrics import Scorer

_PERMUTED_ROWS = 2000
_PERMUTED_FEATURES = 100
_BUCKETS = 10
_SMALLEST_BUCKET = 5


def explain(
    adapter: Adapter, model: Any, fold: Fold, scorers: dict[str, Scorer], point: Point
) -> dict[str, Any]:
    """Build one entry of `StoredRun.details`."""
    own = adapter.importances(model) or {}
    importance = {name: np.asarray(values, dtype=float).tolist() for name, values in own.items()}
    gain = importance.get("gain", np.ones(len(fold.feature_names)))
    importance["feature"] = list(fold.feature_names)
    importance["permutation"] = permutation_importance(
        lambda X: np.array(next(iter(adapter.staged(model, X, [point.rounds])))),
        scorers["valid"],
        np.argsort(-np.asarray(gain), kind="stable")[:_PERMUTED_FEATURES],
    )
    details: dict[str, Any] = {"importance": importance}
    details |= residuals(scorers["test"], point.raw["test"], fold.test_time)
    if (seconds := adapter.round_seconds(model)) is not None:
        details["round_seconds"] = np.asarray(seconds, dtype=float).round(7).tolist()
    return details


def permutation_importance(
    predict: Callable[[np.ndarray], np.ndarray], valid: Scorer, features: np.ndarray
) -> list[float | None]:
    """The rise in error when each of `features` is shuffled; None for the other columns."""
    rng = np.random.default_rng(valid.spec.seed)
    scorer = valid.subset(rng.permutation(len(valid.rows.y))[:_PERMUTED_ROWS])
    sample, X = scorer.rows, scorer.rows.X.copy()
    intact = scorer.error(predict(X))
    rises: list[float | None] = [None] * X.shape[1]
    for feature in features:
        # The sample is in random order, so its neighbour's value is a random other row's.
        X[:, feature] = np.roll(sample.X[:, feature], 1)
        rises[feature] = scorer.error(predict(X)) - intact
        X[:, feature] = sample.X[:, feature]
    return rises


def residuals(test: Scorer, raw: np.ndarray, times: np.ndarray | None) -> dict[str, Any]:
    """Bias and error by tenth of the predictions, and by tenth of the time.

    With several classes, "predicted" is the top class's probability and "actual" its hit rate.
    """
    predicted, actual = test.response(raw), test.rows.y
    if predicted.ndim == 2:
        predicted, actual = predicted.max(axis=1), predicted.argmax(axis=1) == actual
    scale = test.problem.scale

    def summary(members: np.ndarray) -> dict[str, Any]:
        bucket = test.subset(members)
        said, seen = bucket.mean(predicted[members]), bucket.mean(actual[members])
        return {
            "predicted": said * scale.spread + scale.centre,
            "actual": seen * scale.spread + scale.centre,
            "mean_residual": (seen - said) * scale.spread,
            "error": bucket.error(raw[members]),
            "rows": len(members),
        }

    tables = {"residuals_by_decile": [summary(members) for members in _buckets(predicted)]}
    if times is not None:
        tables["residuals_by_time"] = [
            summary(members)
            | {"start": _label(times[members[0]]), "end": _label(times[members[-1]])}
            for members in _buckets(times)
        ]
    return tables


def _buckets(values: np.ndarray) -> list[np.ndarray]:
    known = np.flatnonzero(~np.isnan(values))
    count = min(_BUCKETS, len(known) // _SMALLEST_BUCKET)
    return np.array_split(known[np.argsort(values[known], kind="stable")], count) if count else []


def _label(moment: np.generic) -> str:
    if isinstance(moment, np.datetime64):
        return str(np.datetime_as_string(moment, unit="auto"))
    return f"{moment:.12g}"
