"""Errors on new rows. They are deterministic, so one sample decides."""

import numpy as np

from .cases import GRID, LIBRARIES, OBJECTIVES, STANDARD, Case, Table, arrays, held_out
from .catalogue import Outcome, benchmark, sample_module
from .product import predictor

TRAINED = STANDARD.but(rounds=50)


def setup_cache() -> dict[str, list[Outcome]]:
    return sample_module(__name__)


def _residuals(case: Case, table: Table) -> np.ndarray:
    X, y, _ = arrays(table)
    return y - predictor(case)(X)


def _rmse(case: Case, table: Table) -> float:
    return float(np.sqrt(np.mean(_residuals(case, table) ** 2)))


@benchmark("quality", "RMSE", TRAINED, **GRID)
def track_test_rmse(case: Case) -> float:
    """RMSE on new rows."""
    return _rmse(case, held_out(case.table))


@benchmark("quality", "ratio", TRAINED, **GRID)
def track_overfit_ratio(case: Case) -> float:
    """RMSE on new rows over RMSE on training rows."""
    return _rmse(case, held_out(case.table)) / _rmse(case, case.table)


@benchmark(
    "quality",
    "MAE",
    TRAINED.but(outliers=0.05, eta=0.3, depth=3),
    library=LIBRARIES,
    loss=["squared_error", "absolute_error", "huber"],
)
def track_mae_under_outliers(case: Case) -> float:
    """MAE on clean new rows, after training with 5% of the labels raised by 10 to 30 spreads."""
    return float(np.mean(np.abs(_residuals(case, held_out(case.table)))))


@benchmark("quality", "loss", TRAINED, objective=OBJECTIVES)
def track_test_loss(case: Case) -> float:
    """The loss of `ours` on new rows: log loss, Poisson deviance, pinball loss or else RMSE."""
    from sklearn import metrics

    table = held_out(case.table)
    X, y, _ = arrays(table)
    raw = predictor(case)(X)
    match case.spec["loss"]:
        case "log_loss":
            logits = raw if raw.ndim == 2 else np.column_stack([np.zeros_like(raw), raw])
            return float(
                np.mean(np.logaddexp.reduce(logits, axis=1) - logits[np.arange(len(y)), y])
            )
        case "poisson":
            return metrics.mean_poisson_deviance(y, np.exp(raw))
        case "quantile":
            return metrics.mean_pinball_loss(y, raw, alpha=case.spec["quantile"])
    return _rmse(case, table)
