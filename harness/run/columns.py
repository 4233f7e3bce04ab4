"""The columns of each stored table, with their types."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

# Counts that a failed cell lacks are floats, so that missing is NaN in every numeric column.
TEXT, NUMBER, COUNT, FLAG = "str", "float64", "int64", "bool"


def _typed(kind: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), kind)


SPEC = {
    "loss": TEXT,
    "eta": NUMBER,
    **_typed(COUNT, "depth rounds min_leaf bins seed threads"),
    **_typed(
        NUMBER, "l2 min_hessian min_gain subsample colsample huber_alpha huber_delta quantile"
    ),
    "native": FLAG,
}

RESULTS = {
    **_typed(TEXT, "dataset library loss"),
    "eta": NUMBER,
    **_typed(COUNT, "depth fold"),
    **_typed(TEXT, "status fidelity"),
    # Errors are at best_rounds; leaves is the mean per tree up to there.
    **_typed(NUMBER, "best_rounds leaves train_rmse valid_rmse test_rmse test_mae overfit_ratio"),
    # fit_seconds pays for stopped_rounds, which is `rounds` unless a stopping rule fired.
    **_typed(NUMBER, "fit_seconds predict_seconds stopped_rounds"),
    **_typed(NUMBER, "train_error valid_error test_error"),
    **_typed(NUMBER, "final_train_error final_valid_error final_test_error"),
    # valid_loss is what chose the round: see metrics.selection_metric.
    **_typed(NUMBER, "valid_loss valid_mae test_pinball test_log_loss test_auc test_ks"),
    **_typed(NUMBER, "n_train n_test"),
    # parity_gap is on training rows; on new rows a threshold in a gap may differ as well.
    **_typed(NUMBER, "parity_gap test_parity_gap"),
    **_typed(TEXT, "parity_reference reason fidelity_reason"),
    **_typed(FLAG, "python_objective fixed_rounds"),
    **SPEC,
    **_typed(NUMBER, "patience min_delta"),
    **_typed(TEXT, "study treatment"),
    **_typed(NUMBER, "corrupt train_share"),
    **_typed(TEXT, "noise drop time_split encoding encode_column"),
    "shuffled": FLAG,
    **_typed(TEXT, "machine cell"),
}

CURVES = {"cell": TEXT, "rounds": COUNT, **_typed(NUMBER, "train valid test")}

TIMINGS = {
    **_typed(TEXT, "dataset library status reason"),
    **SPEC,
    # fit_seconds is the median of the repeats, fit_spread their range, both in seconds.
    **_typed(NUMBER, "rows columns repeats fit_seconds fit_spread predict_rows predict_seconds"),
    **_typed(NUMBER, "predict_spread peak_mb warm_up_seconds"),
    "python_objective": FLAG,
    "machine": TEXT,
}

BASELINES = {
    **_typed(TEXT, "dataset treatment"),
    "fold": COUNT,
    "model": TEXT,
    **_typed(NUMBER, "valid_error test_error test_mae"),
}

TABLES = {
    "results": RESULTS,
    "studies": RESULTS,
    "curves": CURVES,
    "timings": TIMINGS,
    "baselines": BASELINES,
}


def as_table(rows: Iterable[Mapping[str, Any]], columns: Mapping[str, str]) -> pd.DataFrame:
    """Build a table with exactly `columns`. What a row lacks becomes "", False or NaN."""
    frame = pd.DataFrame(list(rows), columns=list(columns), dtype=object)
    blanks = {TEXT: "", FLAG: False}
    for name, kind in columns.items():
        if kind in blanks:
            frame[name] = frame[name].where(frame[name].notna(), blanks[kind])
    return frame.astype(columns)
