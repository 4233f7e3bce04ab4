import json
import pickle

import numpy as np
import pandas as pd
import pytest

from harness.data.dataset import describe
from harness.data.prepare import prepare_fold
from harness.errors import InputError
from harness.limits import MAX_CLASSES


def test_csv_parquet_and_frame_give_the_same_arrays(frame, dataset_of, rng, tmp_path):
    frame["grade"] = pd.Categorical(
        rng.choice(["low", "mid", "high"], 400), ["low", "mid", "high", "unused"], ordered=True
    )
    frame["count"] = pd.array(rng.integers(0, 9, 400), "Int16")
    frame["flag"] = rng.random(400) < 0.5
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 400), "D")
    frame.loc[::9, ["count", "grade", "day"]] = None
    frame.loc[::50, "y"] = None
    frame.index = rng.permutation(400)
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_parquet(tmp_path / "t.parquet", index=False)

    first, *others = map(dataset_of, (frame, tmp_path / "t.csv", tmp_path / "t.parquet"))
    expected = prepare_fold(first, 0, 3, 0)
    for other in others:
        assert describe(other) == describe(first)
        assert other.fingerprint == first.fingerprint
        fold = prepare_fold(other, 0, 3, 0)
        np.testing.assert_array_equal(fold.train.X, expected.train.X)
        np.testing.assert_array_equal(fold.test.y, expected.test.y)


def test_describe_counts_usable_rows(dataset_of):
    table = pd.DataFrame(
        {"x": [1.5, None, 3, 4], "k": ["a", "b", "a", None], "y": [1.0, 2, None, 6]}
    )
    described = json.loads(json.dumps(describe(dataset_of(table, "Y")), allow_nan=False))
    assert described["rows"] == 3
    assert described["target"] == {"name": "y", "task": "regression", "mean": 3.0}
    assert described["columns"] == [
        {"name": "x", "kind": "numeric", "missing": 1},
        {"name": "k", "kind": "categorical", "missing": 1},
        {"name": "y", "kind": "numeric", "missing": 0},
    ]
    assert "Dropped 1 of 4 rows" in described["findings"][0]["message"]


@pytest.mark.parametrize(
    ("labels", "task", "expected", "classes"),
    [
        ([0, 1], None, "binary", ("0", "1")),
        ([10, 2], None, "binary", ("2", "10")),
        ([0, 1], "regression", "regression", ()),
        (["yes", "no"], None, "binary", ("no", "yes")),
        (["fire", "not fire"], None, "binary", ("not fire", "fire")),
        (["north", "east"], None, "binary", ("east", "north")),
        (["c", "a", "b"], None, "multiclass", ("a", "b", "c")),
        ([3, 4, 5], None, "regression", ()),
        ([3, 4, 5], "multiclass", "multiclass", ("3", "4", "5")),
    ],
)
def test_task_and_classes(frame, dataset_of, labels, task, expected, classes):
    frame["y"] = np.resize(labels, 400)
    dataset = dataset_of(frame, task=task)
    assert (dataset.task, dataset.classes) == (expected, classes)
    if classes:
        assert np.array(classes)[dataset.y].tolist() == frame.y.astype(str).tolist()


@pytest.mark.parametrize(
    ("column", "roles", "message"),
    [
        (["a", "b"], {"task": "regression"}, "holds text"),
        (["a", "b", "c"], {"task": "binary"}, "--task multiclass"),
        ([1.5, 2, 3], {"task": "ranking"}, "Unknown task"),
        (pd.date_range("2020", periods=9), {}, "holds dates"),
        ([1.5, 2, 3], {"weight": "y"}, "both --target and --weight"),
        ([1.5, 2, 3], {"drop": ["y"]}, "cannot be dropped"),
        ([1.5, 2, 3], {"time": "a", "group": "b"}, "different splits"),
    ],
)
def test_contradictions_are_refused(frame, dataset_of, column, roles, message):
    with pytest.raises(InputError, match=message):
        dataset_of(frame.assign(y=np.resize(column, 400)), **roles)


def test_class_limit(dataset_of, rng):
    def table(classes):
        labels = [f"k{index % classes}" for index in range(3 * classes)]
        return pd.DataFrame({"x": rng.random(len(labels)), "y": labels})

    assert len(dataset_of(table(MAX_CLASSES)).classes) == MAX_CLASSES
    with pytest.raises(InputError, match="the limit is"):
        dataset_of(table(MAX_CLASSES + 1))


def test_role_columns_are_not_features(frame, dataset_of):
    frame["w"], frame["site"] = frame.c + 1, np.arange(400) % 9
    dataset = dataset_of(frame, weight="w", group="site", drop=["c"])
    assert list(dataset.features) == ["a", "b"]


def test_rows_without_a_time_are_dropped_and_text_times_refused(frame, dataset_of, found):
    frame["t"] = np.where(np.arange(400) < 7, np.nan, np.arange(400))
    dataset = dataset_of(frame, time="t")
    assert (dataset.n_rows, found(dataset, "missing_time")) == (393, ["t"])
    with pytest.raises(InputError, match="no order in time"):
        dataset_of(frame.assign(t=np.resize(["early", "late"], 400)), time="t")


def test_fingerprint_follows_values_order_and_roles(frame, dataset_of):
    edited = frame.copy()
    edited.loc[399, "c"] += 1e-9
    datasets = [
        dataset_of(frame),
        dataset_of(edited),
        dataset_of(frame[::-1]),
        dataset_of(frame.assign(a=frame.b, b=frame.a)),
        dataset_of(frame, time="c"),
        dataset_of(frame, group="c"),
        dataset_of(frame, weight="c"),
        dataset_of(frame, drop=["c"]),
    ]
    assert len({dataset.fingerprint for dataset in datasets}) == len(datasets)
    assert describe(pickle.loads(pickle.dumps(datasets[0]))) == describe(datasets[0])
