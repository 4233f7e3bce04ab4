import json
import warnings

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.data.dataset import describe
from harness.data.prepare import prepare_fold
from harness.errors import InputError

KINDS = {
    "number": lambda codes: codes * 0.37,
    "tiny": lambda codes: codes * 1e-200,
    "huge": lambda codes: codes * 1e200,
    "text": lambda codes: codes.map("k{}".format),
    "flag": lambda codes: codes % 2 == 0,
    "date": lambda codes: pd.Timestamp("1960-05-01") + pd.to_timedelta(codes * 7, "h"),
}
column = st.tuples(
    st.sampled_from(list(KINDS)),
    st.sampled_from([2, 40, 1, 5, 5000]),
    st.sampled_from([0, 0.1, 0.95, 1]),
)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.sampled_from([90, 21, 2]),
    st.lists(column, min_size=1, max_size=4),
    st.sampled_from([("number", 5000, 0.1), ("tiny", 40, 0), ("huge", 40, 0), ("text", 5, 0)]),
    st.sampled_from([None, "time", "group", "weight"]),
    st.integers(1, 4),
)
def test_any_table_is_prepared_or_refused_in_words(dataset_of, rows, columns, target, role, folds):
    rng = np.random.default_rng(0)
    specs = {f"x{index}": spec for index, spec in enumerate(columns)} | {"y": target}
    frame = pd.DataFrame(
        {
            name: KINDS[kind](pd.Series(rng.integers(0, levels, rows))).mask(
                rng.random(rows) < gaps
            )
            for name, (kind, levels, gaps) in specs.items()
        }
    )
    with warnings.catch_warnings(action="error", category=RuntimeWarning):
        try:
            dataset = dataset_of(frame, **({role: "x0"} if role else {}))
            json.dumps(describe(dataset), allow_nan=False)
            fold = prepare_fold(dataset, folds - 1, folds, 0)
        except InputError:
            return
    for part in (fold.train, fold.valid, fold.test):
        assert part.X.shape == (len(part.y), len(fold.feature_names))
        assert len(part.y)
        assert np.isfinite(part.y).all()
        assert not np.isinf(part.X).any()
        assert (np.isnan(part.X).any(axis=0) <= np.isnan(fold.train.X).any(axis=0)).all()
    assert not np.isnan(fold.train.X).all(axis=0).any()
    if dataset.classes:
        assert len(set(fold.train.y)) == len(dataset.classes)
