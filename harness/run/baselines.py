"""The two models that a booster has to beat: a constant and a ridge regression."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from harness.data.arrays import Fold
from harness.run.bench import Bench, FoldKey
from harness.run.metrics import Scorer
from harness.spec import Spec

# A linear model has converged long before its design matrix holds this many values.
_LARGEST_DESIGN = 4_000_000
_MOST_LEVELS = 30
_PENALTIES = np.logspace(-2, 5, 8)


def measure_baselines(bench: Bench, key: FoldKey) -> dict[str, Any]:
    """Return the baselines' errors on one fold, and what its preparation did."""
    fold = bench.fold(key)
    bench.start_clock()
    categories = bench.dataset.features.select_dtypes("category").columns
    # Columns of many levels already follow the target's means, which suits a line.
    levelled = np.array(
        [
            name in categories and len(np.unique(column)) <= _MOST_LEVELS
            for name, column in zip(fold.feature_names, fold.train.X.T, strict=True)
        ]
    )
    models = baseline_errors(fold, levelled)
    return {"status": "ok", "models": models, "notes": list(bench.scored.notes)}


def baseline_errors(fold: Fold, levelled: np.ndarray) -> list[dict[str, Any]]:
    """Fit both baselines on the training rows. `levelled` marks the columns to one-hot encode."""
    train, valid, test = (
        Scorer(rows, fold.problem, Spec()) for rows in (fold.train, fold.valid, fold.test)
    )
    constant, ridge = train.best_constant(), _fit_ridge(train, valid, levelled)
    predictions = {
        "constant": (valid.repeated(constant), test.repeated(constant)),
        "ridge": (ridge(fold.valid.X), ridge(fold.test.X)),
    }
    regression = fold.problem.task == "regression"
    return [
        {
            "model": model,
            "valid_error": valid.error(on_valid),
            "test_error": test.error(on_test),
            "test_mae": test.score(on_test, "mae") if regression else np.nan,
        }
        for model, (on_valid, on_test) in predictions.items()
    ]


def _fit_ridge(
    train: Scorer, valid: Scorer, levelled: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    # Imported here because only workers need them, and they are slow to import.
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression, Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

    width = len(levelled) + _MOST_LEVELS * levelled.sum()
    count = max(_LARGEST_DESIGN // width, 5 * width)
    sample = train.subset(np.random.default_rng(0).permutation(len(train.rows.y))[:count]).rows
    # Clipped to the training range, so that one wild value cannot make a straw man of the line.
    numbers = make_pipeline(
        SimpleImputer(keep_empty_features=True), MinMaxScaler(clip=True), StandardScaler()
    )
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    encoder = make_column_transformer((numbers, ~levelled), (levels, levelled))
    design = encoder.fit_transform(sample.X).astype(np.float64)
    if train.problem.task == "regression":
        # One output per penalty. The validation rows choose, as they do for the boosters.
        targets = np.tile(sample.y[:, None], len(_PENALTIES))
        lines = Ridge(_PENALTIES).fit(design, targets, sample.weight)
        errors = [valid.error(raw) for raw in lines.predict(encoder.transform(valid.rows.X)).T]
        return lambda X: lines.predict(encoder.transform(X))[:, np.argmin(errors)]
    with warnings.catch_warnings(action="ignore"):
        logistic = LogisticRegression(max_iter=200).fit(design, sample.y, sample.weight)

    def logits(X: np.ndarray) -> np.ndarray:
        shares = np.zeros((len(X), train.problem.n_classes))
        shares[:, logistic.classes_.astype(int)] = logistic.predict_proba(encoder.transform(X))
        logs = np.log(np.maximum(shares, 1e-12))
        return logs[:, 1] - logs[:, 0] if train.problem.task == "binary" else logs

    return logits
