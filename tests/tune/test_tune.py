import io
import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from rich.console import Console

from harness.adapters.base import Adapter
from harness.data.dataset import Roles, make_dataset
from harness.data.reading import read_table
from harness.errors import InputError
from harness.report.tuning import print_tuning
from harness.run.tune import tune
from harness.run.tune_folds import count_folds, nested_fold
from harness.run.tune_search import most_typical
from harness.run.tuned import load_tuned
from harness.spec import Spec

NOISE = 30.0


@pytest.fixture(autouse=True, scope="module")
def clock():
    """Time passes only in fits, by the round, so a search is the same on any machine."""
    now, fit = [0.0], Adapter.fit

    def fit_and_tick(self, spec, *arguments):
        now[0] += spec.rounds * (0.02 if self.name.startswith("sklearn") else 0.001)
        return fit(self, spec, *arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Adapter, "fit", fit_and_tick)
        for module in ("tune", "tune_search", "tune_peers"):
            fake = SimpleNamespace(perf_counter=lambda: now[0])
            patch.setattr(f"harness.run.{module}.time", fake)
        yield


def sales(rows=1200, seed=0):
    """An additive target, so shallow trees are the planted truth."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({name: rng.integers(500, 520, rows) for name in ("a", "b", "c")})
    frame["shop"] = rng.choice(["north", "south", "west"], rows)
    signal = 40 * np.sin(frame.a) + 30 * np.cos(frame.b) + 80 * (frame.shop == "south")
    return frame.assign(sales=1000 + signal + NOISE * rng.normal(size=rows))


def dataset_of(frame, **roles):
    return make_dataset(read_table(frame), Roles("sales", **roles))


def rmse(predictions, frame):
    return np.sqrt(np.mean((predictions - frame.sales) ** 2))


@pytest.fixture(scope="module")
def tuned(clock, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    return tune(dataset_of(sales()), 60, folder, threads=1), folder


def test_the_search_finds_shallow_trees_and_the_noise_floor(tuned):
    summary, _ = tuned
    assert summary["spec"]["depth"] <= 2
    assert summary["test_rmse"] == pytest.approx(NOISE, rel=0.15)
    assert summary["test_rmse"] < summary["steps"][0]["test_error"] < summary["constant_error"]
    assert summary["seconds"] <= 60


def test_each_lever_moves_only_its_own_settings(tuned):
    steps = tuned[0]["steps"]
    levers = [{"eta"}, {"depth", "min_leaf"}, {"subsample", "colsample"}]
    for before, after, own in zip(steps, steps[1:], levers, strict=False):
        moved = {name for name, value in after["spec"].items() if value != before["spec"][name]}
        assert moved <= own | {"rounds"}
    losses = [step["valid_loss"] for step in steps[:-1]]
    assert losses[0] > losses[2] >= losses[3]


def test_the_winner_is_confirmed_in_every_peer(tuned):
    peers = tuned[0]["peers"]
    assert [peer["library"] for peer in peers] == ["xgboost", "lightgbm", "sklearn-hist", "sklearn"]
    for peer in peers:
        assert peer["test_error"] == pytest.approx(peer["searcher_test_error"], rel=0.1)


def test_the_saved_model_earns_the_reported_error_on_new_rows(tuned):
    summary, folder = tuned
    assert json.loads((folder / "best.json").read_text()) == summary
    new = sales(3000, seed=1)
    predictions = load_tuned(folder).predict(new[["shop", "c", "b", "a"]])
    assert rmse(predictions, new) == pytest.approx(summary["test_rmse"], rel=0.15)


def test_one_new_row_is_read_as_the_training_rows_were(tmp_path):
    frame = sales().assign(open=lambda f: f.a > 505, day=pd.date_range("2020", periods=1200))
    frame["shop"] = frame.shop.map({"north": "1", "south": "2", "west": "big"})
    tune(dataset_of(frame), 1, tmp_path, threads=1)
    model, row = load_tuned(tmp_path), frame.index[frame.shop == "2"][0]
    frame.loc[[row]].to_csv(tmp_path / "new.csv", index=False)
    expected = model.predict(frame)[[row]]
    np.testing.assert_allclose(model.predict(frame.loc[[row]]), expected)
    np.testing.assert_allclose(model.predict(tmp_path / "new.csv"), expected)
    assert len(model.predict(frame.reindex([0, -1, 1]))) == 3
    with pytest.raises(InputError, match="shop"):
        model.predict(frame.drop(columns="shop"))


def test_a_row_that_the_reader_leaves_out_is_named(tuned, tmp_path):
    lines = sales(20).to_csv(index=False).splitlines()
    (tmp_path / "new.csv").write_text("\n".join([*lines[:9], lines[0], *lines[9:]]))
    with pytest.warns(UserWarning, match="row 10"):
        assert len(load_tuned(tuned[1]).predict(tmp_path / "new.csv")) == 20


def test_the_summary_is_printed_and_names_stay_text(tuned):
    output = io.StringIO()
    print_tuning(tuned[0] | {"suspected_leaks": ["[red]x"]}, Console(file=output, width=160))
    for text in ("depth and leaf minimum", "lightgbm", "[red]x", f"{tuned[0]['test_rmse']:.2f}"):
        assert text in output.getvalue()


def test_test_rows_choose_nothing(tmp_path):
    dataset = dataset_of(sales().assign(row=np.arange(1200) * 0.37 % 1))
    test = nested_fold(dataset, 0, 1, 0, centre=False).refit.test
    spoiled = replace(dataset, y=np.where(np.isin(dataset.y, test.y), -dataset.y, dataset.y))
    clean, dirty = (
        tune(data, 20, tmp_path / name, threads=1)
        for name, data in (("a", dataset), ("b", spoiled))
    )
    assert len(clean["fold_errors"]) == 1 and clean["trials"] > 5
    assert dirty["spec"] == clean["spec"]
    assert dirty["test_rmse"] > 10 * clean["test_rmse"]


def test_the_library_alone_can_use_the_model_of_a_numeric_table(tmp_path):
    summary = tune(dataset_of(sales(), drop=["shop"]), 3, tmp_path, library="xgboost", threads=1)
    new = sales(seed=1)[summary["model"]["plain_columns"]]
    direct = xgb.Booster(model_file=tmp_path / "model.ubj").inplace_predict(new.to_numpy())
    np.testing.assert_allclose(direct, load_tuned(tmp_path).predict(new))
    assert rmse(direct, sales(seed=1)) < 0.9 * sales().sales.std()


@pytest.mark.parametrize("library", ["ours", "xgboost", "lightgbm", "catboost"])
def test_awkward_offsets_survive_saving(tmp_path, library):
    def shifted(seed):
        frame = sales(seed=seed)
        return frame.assign(a=frame.a + 1.7e9, sales=frame.sales + 1e11)

    summary = tune(dataset_of(shifted(0)), 1, tmp_path, library=library, threads=1)
    assert summary["model"]["plain_columns"] is None
    assert rmse(load_tuned(tmp_path).predict(shifted(1)), shifted(1)) < 1.3 * NOISE


@pytest.mark.parametrize("labels", [["high", "low"], ["high", "low", "mid"]])
def test_classification(tmp_path, labels):
    frame = sales()
    frame["sales"] = pd.qcut(frame.sales, len(labels), labels=labels).astype(str)
    summary = tune(dataset_of(frame), 2, tmp_path, threads=1)
    assert summary["test_rmse"] is None and summary["test_log_loss"] < summary["constant_error"]
    shares = load_tuned(tmp_path).predict(frame)
    chosen = shares.argmax(axis=1) if len(labels) > 2 else (shares > 0.5).astype(int)
    assert (np.array(summary["classes"])[chosen] == frame.sales).mean() > 0.6


def test_poisson_predicts_counts_and_a_peer_without_it_says_so(tmp_path):
    frame = sales().assign(sales=lambda f: np.random.default_rng(0).poisson(f.a - 495))
    summary = tune(dataset_of(frame), 2, tmp_path, loss="poisson", threads=1)
    assert load_tuned(tmp_path).predict(frame).mean() == pytest.approx(frame.sales.mean(), rel=0.05)
    assert summary["peers"][-1]["status"] == "unsupported"


def test_folds_run_on_several_threads(tmp_path, monkeypatch):
    monkeypatch.setattr("harness.run.tune_peers.DEFAULT_LIBRARIES", ())
    monkeypatch.setattr("harness.run.tune.DEFAULT_LIBRARIES", ())
    summary = tune(dataset_of(sales(300)), 22, tmp_path, threads=2)
    assert len(summary["fold_errors"]) > 1 and summary["test_rmse"] < summary["constant_error"]


@pytest.mark.parametrize("role", [{}, {"group": "when"}, {"time": "when"}], ids=str)
@pytest.mark.parametrize(("rows", "units"), [(30, 5), (400, 9), (400, 200)])
def test_nested_folds_keep_their_rows_apart(role, rows, units):
    frame = sales(rows).assign(when=np.arange(rows) * units // rows, sales=np.arange(rows) + 0.5)
    dataset = dataset_of(frame, **role)
    outer, inner = count_folds(dataset, affordable=100)
    tested = []
    for index in range(outer):
        nested = nested_fold(dataset, index, inner, 0, centre=False)
        tested += nested.refit.test.y.tolist()
        for fold in nested.inner:
            parts = [part.y.astype(int) for part in (fold.train, fold.valid, fold.test)]
            assert set(nested.refit.train.y.astype(int)) >= {*parts[0], *parts[1]}
            train, valid, test = (set(frame.when[part] if role else part) for part in parts)
            assert train and valid and test and not (train & valid or (train | valid) & test)
            assert "time" not in role or (max(train) < min(valid) and max(valid) < min(test))
    assert len(set(tested)) == len(tested)
    assert "time" in role or len(tested) == rows


def test_a_small_budget_takes_fewer_folds():
    dataset = dataset_of(sales())
    assert count_folds(dataset, affordable=0.2) == (1, 1)
    assert np.prod(count_folds(dataset, affordable=12)) <= 12
    assert count_folds(dataset_of(sales(50_000)), affordable=100) == (2, 1)


def test_the_most_typical_winner_is_the_middle_one():
    assert (
        most_typical([Spec(depth=1), Spec(depth=12), Spec(depth=4), Spec(depth=3, eta=0.01)]) == 2
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 0}, "--budget"),
        ({"budget": float("nan")}, "--budget"),
        ({"library": "sklearn-hist"}, "pickle"),
        ({"library": "xgbost"}, "Unknown library"),
        ({"loss": "log_loss"}, "not a loss for a regression"),
        ({"loss": "mse"}, "Unknown loss"),
        ({"threads": 0}, "threads"),
        ({"dataset": dataset_of(sales(25))}, "Too little data"),
        (
            {"dataset": dataset_of(sales().eval("sales = sales - 1000")), "loss": "poisson"},
            "0 or more",
        ),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        tune(**{"dataset": dataset_of(sales()), "budget": 1, "out": tmp_path / "out"} | options)
    assert not (tmp_path / "out").exists()


def test_a_result_is_never_overwritten(tuned):
    with pytest.raises(InputError, match="never overwritten"):
        tune(dataset_of(sales()), 1, tuned[1])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("best.json", '{"format_version": 99}', "newer"),
        ("best.json", "{", "damaged"),
        ("features.json", "[1]", "damaged"),
        ("model.npz", "text", "damaged"),
    ],
)
def test_a_newer_or_damaged_folder_is_explained(tuned, tmp_path, name, content, message):
    for path in tuned[1].iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        load_tuned(tmp_path)
