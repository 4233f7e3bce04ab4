from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.data.sources import load_builtin
from harness.data.splits import make_splits, split_kind
from harness.errors import InputError

BASE = load_builtin("friedman", rows=120)
quick = settings(derandomize=True, max_examples=60, deadline=None)
codes = st.lists(st.integers(0, 30), min_size=120, max_size=120).map(
    lambda values: np.unique(values, return_inverse=True)[1]
)


def parts(split):
    return split.train, split.valid, split.test


@quick
@given(st.integers(2, 12), st.integers(0, 99))
def test_each_row_has_one_side_and_is_tested_once(folds, seed):
    splits = make_splits(BASE, folds, seed)
    for split in splits:
        assert sorted(np.concatenate(parts(split))) == list(range(120))
        assert len(split.train) > len(split.valid) > 0
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(120))


def test_shuffle_follows_the_seed():
    first, again, other = (make_splits(BASE, 1, seed)[0] for seed in (0, 0, 1))
    assert first.test.tolist() == again.test.tolist() != other.test.tolist()
    assert [len(rows) for rows in parts(first)] == [77, 19, 24]
    assert len(np.unique(np.diff(first.test))) > 3


def test_classes_keep_their_shares_and_a_lone_row_always_trains():
    y = np.repeat([0, 1, 2], [99, 20, 1])
    dataset = replace(BASE, task="multiclass", classes=("a", "b", "c"), y=y)
    assert split_kind(dataset) == "stratified"
    for split in make_splits(dataset, 5, 0):
        assert (y[split.test] == 1).sum() == 4
        assert (y[split.valid] == 1).sum() in (3, 4)
        assert 119 in split.train


@quick
@given(codes, st.integers(1, 5))
def test_groups_stay_together(group, folds):
    dataset = replace(BASE, group=group)
    try:
        splits = make_splits(dataset, folds, 0)
    except InputError:
        assert group.max() + 1 < max(folds, 4)
        return
    for split in splits:
        sides = [set(group[rows]) for rows in parts(split)]
        assert all(sides)
        assert sum(map(len, sides)) == group.max() + 1


@quick
@given(codes, st.integers(1, 6))
def test_time_runs_forward_and_keeps_a_timestamp_together(time, folds):
    dataset = replace(BASE, time=time.astype("datetime64[D]"))
    if time.max() + 1 < folds + 2:
        with pytest.raises(InputError, match="distinct times"):
            make_splits(dataset, folds, 0)
        return
    splits = make_splits(dataset, folds, 0)
    for split in splits:
        train, valid, test = (time[rows] for rows in parts(split))
        assert train.max() < valid.min() <= valid.max() < test.min()
        assert len(train) + len(valid) + len(test) == (time <= test.max()).sum()
    tested = np.concatenate([split.test for split in splits])
    assert len(set(tested)) == len(tested)
    assert time[tested].max() == time.max()


def test_time_blocks_are_even():
    splits = make_splits(replace(BASE, time=np.arange(120.0)), 5, 0)
    assert [len(split.train) for split in splits] == [48, 60, 72, 84, 96]
    assert {len(rows) for split in splits for rows in parts(split)[1:]} == {12}


@pytest.mark.parametrize(
    ("changes", "folds", "message"),
    [
        ({}, 0, "at least 1"),
        ({}, 121, "Use fewer folds"),
        ({"features": BASE.features[[]]}, 3, "No feature"),
        ({"group": np.arange(120) % 2}, 3, "at least 3 groups"),
        (
            {"time": np.arange(120), "y": np.arange(120) // 100, "classes": ("old", "new")},
            3,
            "'new'.*earliest rows",
        ),
    ],
)
def test_impossible_splits_are_refused(changes, folds, message):
    with pytest.raises(InputError, match=message):
        make_splits(replace(BASE, **changes), folds, 0)
