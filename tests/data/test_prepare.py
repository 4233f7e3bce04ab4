import json
from dataclasses import asdict, replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kurtosis, skew

from harness.data.arrays import Rule
from harness.data.encoding import encode
from harness.data.notes import counted, merge_notes
from harness.data.prepare import Treatment, prepare_fold, prepare_split
from harness.data.reading import read_table
from harness.data.sources import load_builtin
from harness.data.splits import Split, make_splits
from harness.errors import InputError


@pytest.fixture
def mixed(frame, rng):
    frame["few"] = rng.choice(["p", "q", "r", None], 400)
    frame["many"] = [f"k{code}" for code in rng.integers(0, 50, 400)]
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 400), "D")
    frame.loc[::7, "c"] = np.nan
    return frame


def labels(fold, part):
    return fold.problem.scale.restore(getattr(fold, part).y)


def test_held_out_rows_teach_nothing(mixed, dataset_of):
    dataset = dataset_of(mixed)
    split = make_splits(dataset, 4, 0)[0]
    held_out = np.concatenate([split.valid, split.test])
    mixed.loc[held_out, ["a", "y"]] *= -1000
    mixed.loc[held_out, ["few", "many"]] = "aaa"
    before, after = prepare_split(dataset, split), prepare_split(dataset_of(mixed), split)
    assert (before.rules, before.problem) == (after.rules, after.problem)
    np.testing.assert_array_equal(before.train.X, after.train.X)
    np.testing.assert_array_equal(before.train.y, after.train.y)


def test_arrays_line_up_with_the_rows(frame, dataset_of):
    dataset = dataset_of(frame)
    fold, split = prepare_fold(dataset, 1, 4, 5), make_splits(dataset, 4, 5)[1]
    for part in ("train", "valid", "test"):
        X, source = getattr(fold, part).X, frame.iloc[getattr(split, part)]
        assert X.flags.c_contiguous
        np.testing.assert_allclose(labels(fold, part), source.y)
        np.testing.assert_array_equal(
            X[:, 1] * fold.rules[1].scale + fold.rules[1].origin, source.b
        )
    np.testing.assert_array_equal(
        prepare_fold(dataset, 1, 4, 5, centre=False).test.y, frame.y[split.test]
    )


def test_stored_rules_encode_new_rows_by_name(mixed, dataset_of):
    dataset = dataset_of(mixed)
    fold, split = prepare_fold(dataset, 0, 4, 0), make_splits(dataset, 4, 0)[0]
    stored = json.dumps([asdict(rule) for rule in fold.rules], allow_nan=False)
    rules = [Rule(**fields) for fields in json.loads(stored)]
    new = mixed.iloc[split.test, ::-1]
    np.testing.assert_array_equal(encode(read_table(new), rules), fold.test.X)
    with pytest.raises(InputError, match="lacks 'a', 'few'"):
        encode(read_table(new.rename(columns={"a": "A2", "few": "F"})), rules)
    with pytest.raises(InputError, match="was numeric"):
        encode(read_table(new.assign(a=new.few)), rules)


def test_refit_on_every_row(mixed, dataset_of):
    none = np.arange(0)
    fold = prepare_split(
        dataset_of(mixed.assign(w=2.0), weight="w"), Split(np.arange(400), none, none)
    )
    assert (len(fold.train.X), len(fold.test.X)) == (400, 0)


def test_dates_become_calendar_features(mixed, dataset_of):
    dataset = dataset_of(mixed[["day", "y"]])
    fold, split = prepare_fold(dataset, 0, 4, 0), make_splits(dataset, 4, 0)[0]
    assert fold.feature_names == ("day", "day (month)", "day (day)", "day (weekday)")
    weekday = fold.test.X[:, 3] * fold.rules[3].scale + fold.rules[3].origin
    assert weekday.tolist() == [day.weekday() for day in mixed.day[split.test]]
    np.testing.assert_array_equal(fold.test_time, mixed.day[split.test])


@pytest.mark.parametrize("task", ["regression", "multiclass"])
def test_levels_are_ordered_by_their_effect(dataset_of, rng, task):
    effect = rng.integers(0, 4, 2000)
    y = effect + rng.normal(0, 1, 2000)
    table = pd.DataFrame({"k": np.array(list("cadb"))[effect], "y": y})
    if task == "multiclass":
        table["y"] = np.array(list("xzy"))[np.digitize(y, [1, 2])]
    levels = prepare_fold(dataset_of(table), 0, 4, 0).rules[0].levels
    assert "".join(sorted(levels, key=levels.get)) in ("cadb", "bdac")


@pytest.mark.parametrize("copies", [1, 3])
def test_many_levels_keep_their_signal_and_add_none(dataset_of, rng, copies):
    real, noise = rng.integers(0, 400, (2, 6000))
    y = rng.normal(size=400)[real] + rng.normal(size=6000)
    table = pd.DataFrame({"real": real, "noise": noise}).map("k{}".format).assign(y=y)
    fold = prepare_fold(dataset_of(pd.concat([table] * copies)), 0, 5, 0)
    assert np.corrcoef(fold.test.X[:, 0], fold.test.y)[0, 1] > 0.6
    assert abs(np.corrcoef(fold.train.X[:, 1], fold.train.y)[0, 1]) < 0.07


def test_month_encodings():
    dataset = load_builtin("seasonal")
    month = dataset.features.month[make_splits(dataset, 4, 0)[0].test].to_numpy()

    def encoded(encoding):
        fold = prepare_fold(dataset, 0, 4, 0, Treatment(encoding=encoding, encode_column="month"))
        columns = zip(fold.test.X.T[4:], fold.rules[4:], strict=True)
        return fold, [values * rule.scale + rule.origin for values, rule in columns]

    np.testing.assert_array_equal(encoded("integer")[1], [month])
    angle = 2 * np.pi * month / 12
    np.testing.assert_allclose(encoded("cyclic")[1], [np.sin(angle), np.cos(angle)], atol=1e-6)
    fold, (codes,) = encoded("category")
    assert fold.problem.categorical == (4,)
    np.testing.assert_array_equal(codes, month - 1)
    fold, (means,) = encoded("target")
    assert np.corrcoef(means, pd.Series(fold.test.y).groupby(month).transform("mean"))[0, 1] > 0.98
    assert len(np.unique(fold.train.X[:, 4])) > 12


def test_native_categories_are_pooled_to_what_every_library_takes(dataset_of, rng):
    table = pd.DataFrame({"k": rng.integers(0, 400, 8000)}).map("k{}".format)
    treatment = Treatment(encoding="category", encode_column="k")
    fold = prepare_fold(dataset_of(table.assign(y=rng.random(8000))), 0, 5, 0, treatment)
    assert np.unique(fold.train.X).tolist() == list(range(255))


@pytest.mark.parametrize("name", ["friedman", "multiclass"])
def test_corruption_is_nested_and_spares_the_test_rows(name):
    dataset = load_builtin(name, rows=1000)
    clean, some, more = (prepare_fold(dataset, 0, 5, 0, Treatment(s)) for s in (0, 0.1, 0.2))

    def changed(fold):
        parts = ("train", "valid")
        return np.concatenate([~np.isclose(labels(fold, p), labels(clean, p)) for p in parts])

    assert changed(some).mean() == pytest.approx(0.1, abs=0.005)
    assert changed(more).mean() == pytest.approx(0.2, abs=0.005)
    assert changed(more)[changed(some)].all()
    np.testing.assert_allclose(labels(more, "test"), labels(clean, "test"))


def test_noise_has_its_shape_and_spares_the_test_rows():
    dataset = load_builtin("friedman")
    clean, heavy, skewed = (
        prepare_fold(dataset, 0, 5, 0, Treatment(noise=noise))
        for noise in (None, "heavy_tailed", "skewed")
    )
    assert kurtosis(labels(heavy, "train") - labels(clean, "train")) > 10
    added = labels(skewed, "train") - labels(clean, "train")
    assert skew(added) > 2
    assert abs(added.mean()) < 0.1 * added.std()
    np.testing.assert_allclose(labels(heavy, "test"), labels(clean, "test"))


def test_train_share_is_nested_and_keeps_the_latest_rows():
    def trained_on(dataset, share):
        return prepare_fold(dataset, 0, 5, 0, Treatment(train_share=share), centre=False).train.y

    friedman, sales = load_builtin("friedman", rows=1000), load_builtin("daily_sales")
    quarter, half, whole = (set(trained_on(friedman, share)) for share in (0.25, 0.5, 1))
    assert quarter < half < whole
    assert (len(quarter), len(half)) == (160, 320)
    np.testing.assert_array_equal(trained_on(sales, 0.5), trained_on(sales, 1)[146:])


def test_the_other_split_and_dropped_columns():
    timed = load_builtin("daily_sales")
    untimed = replace(timed, time=None)
    for dataset, treatment, like in (
        (timed, Treatment(shuffled=True), untimed),
        (untimed, Treatment(time_split="date"), timed),
    ):
        np.testing.assert_array_equal(
            prepare_fold(dataset, 1, 3, 0, treatment).test.y, prepare_fold(like, 1, 3, 0).test.y
        )
    names = prepare_fold(timed, 0, 3, 0, Treatment(drop=("rain",))).feature_names
    assert set(prepare_fold(timed, 0, 3, 0).feature_names) - set(names) == {"rain"}


def test_treatment_survives_json():
    treatment = Treatment(corrupt=0.1, drop=("a",))
    assert {Treatment(**json.loads(json.dumps(asdict(treatment))))} == {treatment}
    assert (Treatment().label, treatment.label) == ("", "10% corrupt; without a")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"corrupt": 1}, "below 1"),
        ({"train_share": 0}, "above 0"),
        ({"noise": "pink"}, "Choose from"),
        ({"encoding": "cyclic"}, "needs encode_column"),
        ({"drop": ["absent"]}, "no feature 'absent'"),
        ({"time_split": "few"}, "holds text"),
        ({"encoding": "cyclic", "encode_column": "few"}, "needs numbers"),
    ],
)
def test_bad_treatments_are_refused(mixed, dataset_of, fields, message):
    with pytest.raises(InputError, match=message):
        prepare_fold(dataset_of(mixed), 0, 3, 0, Treatment(**fields))


def test_the_folds_notes_merge_to_the_largest_count():
    notes = [counted("a1", 9), "plain", counted("a1", 1000), counted("a2", 3), counted("a1", 85)]
    assert merge_notes([*notes, "plain"]) == [counted("a1", 1000), "plain", counted("a2", 3)]
