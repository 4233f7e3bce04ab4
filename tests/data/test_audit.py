import numpy as np
import pandas as pd
import pytest

from harness.data.sources import BUILTIN, load_builtin
from harness.data.splits import make_splits

LEAKS = {
    "copy": lambda y, rng: y,
    "noisy": lambda y, rng: y + rng.normal(0, 0.15 * y.std(), len(y)),
    "monotone": lambda y, rng: -np.exp(y),
    "banded": lambda y, rng: "band " + pd.qcut(y, 10, labels=list("qwertyuiop")).astype(str),
    "partly missing": lambda y, rng: y.mask(rng.random(len(y)) < 0.3),
}
IDENTIFIERS = {
    "n": lambda rng: np.arange(400),
    "shuffled": lambda rng: rng.permutation(400) + 1000,
    "filtered": lambda rng: np.cumsum(rng.integers(1, 9, 400)),
    "CustomerID": lambda rng: rng.choice(10**8, 400, replace=False),
    "account_no": lambda rng: 10**9 + rng.choice(10**8, 400, replace=False),
    "snowflake": lambda rng: 2**62 + 1000 * np.arange(400) + rng.integers(0, 9, 400),
    "ref": lambda rng: [f"T-{code:x}" for code in rng.choice(10**8, 400, replace=False)],
}


@pytest.mark.parametrize("name", BUILTIN)
def test_builtin_data_is_clean(name, found):
    dataset = load_builtin(name, rows=2000)
    assert dataset.suspected_leaks == ()
    assert found(dataset, "identifier") == []


@pytest.mark.parametrize("rows", [100, 500])
def test_a_strong_honest_column_is_no_leak_in_small_samples(rows):
    assert not any(load_builtin("diamonds", rows, seed).suspected_leaks for seed in range(20))


@pytest.mark.parametrize("leak", LEAKS)
def test_planted_leak_is_found_and_kept(frame, dataset_of, rng, leak):
    dataset = dataset_of(frame.assign(late=LEAKS[leak](frame.y, rng)))
    assert dataset.suspected_leaks == ("late",)
    assert "late" in dataset.features


@pytest.mark.parametrize("leak", ["label", "score", "missing"])
def test_leak_of_a_rare_class(dataset_of, rng, leak):
    y = rng.random(3000) < 0.01
    late = {
        "label": np.where(y, "closed", rng.choice(["open", "new"], 3000)),
        "score": y + rng.random(3000),
        "missing": np.where(y, rng.random(3000), np.nan),
    }[leak]
    table = pd.DataFrame({"x": rng.random(3000), "late": late, "y": y})
    assert dataset_of(table).suspected_leaks == ("late",)


def test_parts_of_a_total_are_leaks(frame, dataset_of):
    frame["twin"] = frame.a * 2
    leaks = dataset_of(frame.assign(y=frame.b - frame.c)).suspected_leaks
    assert leaks == ("b", "c")


@pytest.mark.parametrize("rows", [20, 30, 100])
def test_noise_is_no_leak_in_small_wide_tables(dataset_of, rng, rows):
    table = pd.DataFrame(rng.random((rows, 100))).add_prefix("x")
    for y in (rng.normal(size=rows), rng.pareto(0.7, rows), np.arange(rows) < 2):
        assert dataset_of(table.assign(y=y)).suspected_leaks == ()


def test_copies_and_groups_do_not_make_columns_look_like_leaks(frame, dataset_of, rng):
    repeated = pd.concat([frame.assign(site=np.arange(400), c=rng.random(400))] * 40)
    assert dataset_of(repeated, drop=["site"]).suspected_leaks == ()
    visits = repeated.assign(a=rng.random(len(repeated)))
    assert dataset_of(visits, group="site").suspected_leaks == ()
    assert dataset_of(visits, drop=["site"]).suspected_leaks == ("c",)


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_identifier_is_left_out_unless_kept(frame, dataset_of, found, rng, name):
    frame = frame.sort_values("y").assign(**{name: IDENTIFIERS[name](rng)})
    dataset = dataset_of(pd.concat([frame, frame[:100]]))
    assert found(dataset, "identifier") == [name]
    assert list(dataset.features) == ["a", "b", "c"]
    assert name in dataset_of(frame, keep=[name]).features


def test_distinct_measurements_are_not_identifiers(frame, dataset_of, rng):
    frame["income"] = rng.choice(10**6, 400, replace=False)
    frame["paid"] = rng.choice(10**6, 400, replace=False)
    frame["sorted"] = np.sort(rng.random(400))
    frame["moment"] = 1_700_000_000 + np.arange(400)
    assert dataset_of(frame).n_features == 7


def test_repeating_key_suggests_a_grouped_split(frame, dataset_of, found):
    frame["patient_id"] = np.arange(400) // 4
    assert found(dataset_of(frame), "group") == ["patient_id"]
    assert found(dataset_of(frame, group="patient_id"), "group") == []


def test_free_text_and_constants_are_left_out(frame, dataset_of, found, rng):
    words = rng.choice(["late", "box", "very", "good", "came", "the", "torn"], (400, 6))
    frame = frame.assign(review=[" ".join(row) for row in words], one=1.0, same="k")
    frame["flagged"] = np.where(frame.c > 5, 1.0, np.nan)
    dataset = dataset_of(frame)
    assert found(dataset, "free_text") == ["review"]
    assert found(dataset, "constant") == ["one", "same"]
    assert list(dataset.features) == ["a", "b", "c", "flagged"]


def test_collinear_columns(frame, dataset_of, found, rng):
    frame["level"] = rng.integers(0, 4, 400)
    frame = frame.assign(cube=-(frame.b**3), word=np.array(list("zaxb"))[frame.level])
    frame["related"] = frame.c + rng.normal(0, 1, 400)
    assert found(dataset_of(frame), "collinear") == ["cube", "word"]


@pytest.mark.parametrize(
    "form",
    [
        lambda d: d,
        lambda d: d.as_unit("ms").astype("int64"),
        lambda d: d.strftime("%Y%m%d").astype(int),
    ],
)
def test_rows_in_time_order(frame, dataset_of, found, form):
    frame["when"] = form(pd.date_range("2021-01-01", periods=400))
    assert found(dataset_of(frame), "time_order") == ["when"]
    assert found(dataset_of(frame, time="when"), "time_order") == []
    shuffled = dataset_of(frame.sample(frac=1, random_state=0))
    assert (found(shuffled, "time_order"), found(shuffled, "timestamp")) == ([], ["when"])
    assert shuffled.date_columns == ("when",)


@pytest.mark.parametrize("classes", [False, True])
def test_copies_stay_on_one_side_despite_an_identifier(frame, dataset_of, found, classes):
    if classes:
        frame["y"] = frame.y > 5
    origin = np.concatenate([np.arange(400), np.arange(150), np.arange(50)])
    dataset = dataset_of(frame.iloc[origin].assign(id=np.arange(600)))
    assert found(dataset, "duplicate_rows") == [None]
    assert any("200 of 600" in finding.message for finding in dataset.findings)
    for split in make_splits(dataset, 4, 0):
        sides = [set(origin[rows]) for rows in (split.train, split.valid, split.test)]
        assert sum(map(len, sides)) == 400


@pytest.mark.parametrize("columns", [2, 5, 8, 12])
def test_chance_duplicates_are_not_copies(dataset_of, rng, columns):
    table = pd.DataFrame(rng.choice(3, (3000, columns), p=[0.6, 0.3, 0.1])).add_prefix("x")
    table["y"] = table.x0 + rng.normal(0, 1, 3000) > 1
    assert table.duplicated().any()
    assert dataset_of(table).copies is None
