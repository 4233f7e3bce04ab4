"""Ordinary inputs that some library gets wrong, through the shared preparation and each adapter."""

import re

import numpy as np
import pandas as pd
import pytest

from harness.adapters.registry import available, get_adapter
from harness.data.prepare import prepare_fold, prepare_split
from harness.data.splits import make_splits
from harness.errors import InputError
from harness.spec import Spec

HEALTHY = 0.25
ROW = np.arange(400)


def with_column(name, make):
    return lambda frame: frame.assign(**{name: make(frame)})


def renamed(*names):
    return lambda frame: frame.set_axis([*names, "y"], axis=1)


SAME_MODEL = {
    "y times 1e-8": with_column("y", lambda f: f.y * 1e-8),
    "y times 1e12": with_column("y", lambda f: f.y * 1e12),
    "y plus 1e9": with_column("y", lambda f: f.y + 1e9),
    "Unix times": with_column("a", lambda f: f.a + 1.7e9),
    "Unix times as int64": with_column("a", lambda f: (f.a * 16).astype(int) + 1_700_000_000_000),
    "X times 2**-27": with_column("a", lambda f: f.a * 2.0**-27),
    "X times 2**200": with_column("a", lambda f: f.a * 2.0**200),
    "all-NaN column": with_column("d", lambda f: np.nan),
    "nullable and Arrow": lambda f: f.astype({"a": "Float64", "b": "double[pyarrow]"}),
    "brackets in names": renamed("a[0]", "a<5", 'x:,"{}'),
    "names that collide": renamed("a b", "a_b", "重量"),
}
LEARNS = {
    "X times 1e-8": with_column("a", lambda f: f.a * 1e-8),
    "one huge value": with_column("a", lambda f: f.a.mask(ROW % 100 == 0, 1e300 * f.a.gt(5))),
    "datetime": with_column("a", lambda f: pd.Timestamp("2020") + pd.to_timedelta(f.a, "D")),
    "strings": with_column("a", lambda f: ("k" + f.a.round().astype(str)).astype("str")),
    "300 levels": with_column("c", lambda f: [f"k{row * 7 % 300}" for row in ROW]),
    "integer categories": with_column("a", lambda f: (f.a.round() * 7 % 11).astype("category")),
}
HAS_GAPS = {
    "NaN": with_column("a", lambda f: f.a.mask(f.a > 9)),
    "inf": with_column("a", lambda f: f.a.mask(f.a > 9, np.inf)),
    "one value and NaN": with_column("c", lambda f: np.where(ROW % 3, 1.0, np.nan)),
    "Int64 with NA": with_column("c", lambda f: f.c.round().astype("Int64").mask(ROW % 9 == 0)),
    "boolean with NA": with_column("c", lambda f: f.c.gt(5).astype("boolean").mask(ROW % 9 == 0)),
    "Arrow with NA": with_column("c", lambda f: f.c.astype("double[pyarrow]").mask(ROW % 9 == 0)),
}
REFUSED = {
    "inf in y": (with_column("y", lambda f: f.y.mask(ROW == 3, np.inf)), "'y' is infinite"),
    "one row": (lambda f: f[:1], "Too few rows"),
    "one class": (with_column("y", lambda f: 1), "only one class"),
    "duplicate names": (renamed("a", "a", "c"), "'a'"),
    "zero weights": (with_column("w", lambda f: 0.0), "'w' is zero"),
    "negative weight": (with_column("w", lambda f: f.a - 1), "'w' is negative"),
    "NaN weight": (with_column("w", lambda f: f.a.mask(ROW == 3)), "missing.*row 4"),
}


@pytest.fixture(params=available())
def adapter(request):
    return get_adapter(request.param)


@pytest.fixture
def fold_of(dataset_of):
    def fold_of(frame):
        return prepare_fold(dataset_of(frame, weight="w" if "w" in frame else None), 0, 5, 0)

    return fold_of


def spec(**changes):
    return Spec(**{"eta": 0.2, "depth": 3, "rounds": 40, "min_leaf": 2} | changes)


def predict(adapter, fold, **changes):
    fidelity = adapter.translate(spec(**changes), fold.problem, fold.train).fidelity
    if fidelity.level == "unsupported":
        has_gaps, weighted = np.isnan(fold.train.X).any(), fold.train.weight is not None
        assert fidelity.reason
        assert (adapter.name, True) in {
            ("textbook", has_gaps or weighted),
            ("sklearn-hist", changes.get("loss") == "huber"),
        }
        return None
    model = adapter.fit(spec(**changes), fold.problem, fold.train)
    return adapter.predict(model, fold.test.X)


def assert_learns(adapter, fold, limit=HEALTHY, **changes):
    if (predicted := predict(adapter, fold, **changes)) is not None:
        assert np.sqrt(np.mean((predicted - fold.test.y) ** 2)) < limit


def assert_same_arrays(fold, expected):
    for part in ("train", "valid", "test"):
        rows, other = getattr(fold, part), getattr(expected, part)
        np.testing.assert_array_equal(rows.X, other.X)
        np.testing.assert_allclose(rows.y, other.y, atol=1e-7)
        assert rows.weight == pytest.approx(other.weight)


@pytest.mark.parametrize("case", SAME_MODEL)
def test_units_offsets_types_and_names_never_reach_a_library(frame, fold_of, case):
    assert_same_arrays(fold_of(SAME_MODEL[case](frame)), fold_of(frame))


def test_every_library_learns(frame, fold_of, adapter, subtests):
    for case, change in (SAME_MODEL | LEARNS | HAS_GAPS).items():
        with subtests.test(case):
            assert_learns(adapter, fold_of(change(frame)))


@pytest.mark.parametrize("loss", ["huber", "absolute_error"])
def test_robust_losses_on_a_shifted_and_scaled_target(frame, fold_of, adapter, loss):
    assert_learns(adapter, fold_of(frame.assign(y=frame.y * 1000 + 1e6)), loss=loss)


def test_thirty_rows(frame, fold_of, adapter):
    assert_learns(adapter, fold_of(frame[:30]), limit=0.7)


def test_constant_target(frame, fold_of, dataset_of, found, adapter):
    frame["y"] = 7.3
    assert found(dataset_of(frame), "constant") == ["y"]
    fold = fold_of(frame)
    np.testing.assert_allclose(fold.problem.scale.restore(predict(adapter, fold)), 7.3)


def test_weights_that_sum_to_one(frame, fold_of, adapter):
    weighted = frame.assign(w=1.0 + ROW % 3)
    fold = fold_of(weighted.assign(w=weighted.w / weighted.w.sum()))
    assert_same_arrays(fold, fold_of(weighted))
    assert_learns(adapter, fold)


def test_unusable_rows_are_as_if_absent(frame, fold_of):
    weighted = frame.assign(w=ROW % 2 * (1 + ROW % 3))
    assert_same_arrays(fold_of(weighted), fold_of(weighted[weighted.w > 0]))
    gaps = frame.assign(y=frame.y.mask(ROW % 10 == 0))
    assert_same_arrays(fold_of(gaps), fold_of(gaps.dropna()))


def test_category_codes_do_not_matter(frame, fold_of):
    labels = np.array(list("pqr"))[ROW % 3]
    one, other = (frame.assign(c=pd.Categorical(labels, list(order))) for order in ("pqr", "rzpq"))
    assert_same_arrays(fold_of(one), fold_of(other))


def test_surprises_in_held_out_rows_are_counted(frame, dataset_of, adapter):
    frame["k"] = np.where(frame.a > 8, "high", "usual")
    split = make_splits(dataset_of(frame), 5, 0)[0]
    typical = frame.copy()
    typical.loc[split.test[:9], ["b", "k"]] = np.sort(frame.b[split.train])[127], "usual"
    frame.loc[split.test[:9], ["b", "k"]] = np.nan, "zebra"
    frame.loc[split.test, "late"] = frame.c

    fold = prepare_split(dataset_of(frame), split)
    assert fold.feature_names == ("a", "b", "c", "k")
    for note, words in zip(
        fold.notes,
        ["lack 'b'.* 9 in a fold", "'k' unseen in training.* 9 in a fold", "'late' is empty"],
        strict=True,
    ):
        assert re.search(words, note)
    expected = predict(adapter, prepare_split(dataset_of(typical), split))
    np.testing.assert_array_equal(predict(adapter, fold), expected)


def test_a_library_that_imputes_says_so(frame, fold_of):
    fold = fold_of(HAS_GAPS["NaN"](frame))
    fidelity = get_adapter("sklearn").translate(spec(), fold.problem, fold.train).fidelity
    assert fidelity.level == "approximate"
    assert "missing" in fidelity.reason


@pytest.mark.parametrize("placeholder", [0.0, -3.4e38, np.finfo(float).max])
def test_a_common_placeholder_does_not_merge_the_real_values(frame, fold_of, placeholder):
    times = np.where(ROW % 3, placeholder, 1.7e9 + ROW / 40)
    fold = fold_of(frame.assign(c=times))
    X = np.vstack([fold.train.X, fold.valid.X, fold.test.X])
    assert len(np.unique(X[:, 2])) == len(np.unique(times))
    assert np.isfinite(X).all()


def test_infinite_values_are_named(frame, dataset_of, found):
    assert found(dataset_of(HAS_GAPS["inf"](frame)), "infinite") == ["a"]


@pytest.mark.parametrize("case", REFUSED)
def test_refused_before_any_fit(frame, fold_of, case):
    change, message = REFUSED[case]
    with pytest.raises(InputError, match=message):
        fold_of(change(frame))
