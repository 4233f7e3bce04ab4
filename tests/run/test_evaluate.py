"""What a worker measures, checked in this process against direct fits."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import mean_absolute_error, root_mean_squared_error

from harness.data.dataset import Roles, make_dataset
from harness.data.prepare import Treatment, prepare_fold
from harness.data.sources import load_builtin
from harness.data.table import Table
from harness.run.baselines import measure_baselines
from harness.run.bench import Bench, FoldKey
from harness.run.cell import Cell, Plan, Stopping
from harness.run.evaluate import evaluate
from harness.run.jobs import schedule
from harness.run.parity import parity_columns
from harness.run.rounds import checkpoints
from harness.spec import Spec

PLAN = Plan("trial", "compare", "", folds=3, seed=0)
CELL = Cell("table", "sklearn-hist", Spec(eta=0.5, depth=3, rounds=60, min_leaf=5), fold=1)


def bench_for(dataset):
    bench = Bench(start_clock=lambda: None)
    bench.load(dataset)
    return bench


def measure(dataset, *cells):
    bench, records = bench_for(dataset), {}
    for _, job in schedule(cells, [], PLAN):
        records |= zip(job.cells, evaluate(bench, job), strict=True)
    return [records[cell] for cell in cells]


def dataset_of(**columns):
    return make_dataset(Table("table", pd.DataFrame(columns)), Roles("y"))


@pytest.fixture(scope="module")
def friedman():
    return load_builtin("friedman", rows=400)


def test_rounds_are_chosen_on_validation_rows_and_scored_in_the_users_units(friedman):
    fold = prepare_fold(friedman, 1, 3, 0)
    peer = HistGradientBoostingRegressor(
        learning_rate=0.5, max_depth=3, max_iter=60, min_samples_leaf=5
    ).fit(fold.train.X, fold.train.y)

    def errors(rows, metric=root_mean_squared_error):
        stages, restore = peer.staged_predict(rows.X), fold.problem.scale.restore
        return [np.nan] + [metric(restore(rows.y), restore(raw)) for raw in stages]

    train, valid, test = errors(fold.train), errors(fold.valid), errors(fold.test)
    best = min(checkpoints(60), key=valid.__getitem__)
    stop = next(n for n in range(1, 61) if n - np.nanargmin(valid[: n + 1]) == 2)
    rules = [{}, {"fixed_rounds": True}, {"stopping": Stopping(2)}]
    records = measure(friedman, *(replace(CELL, **rule) for rule in rules))

    assert stop < 60
    assert [record["stopped_rounds"] for record in records] == [60, 60, stop]
    assert records[2]["fit_seconds"] == pytest.approx(records[0]["fit_seconds"] * stop / 60)
    for record, rounds in zip(records, [best, 60, stop - 2], strict=True):
        assert (record["status"], record["best_rounds"]) == ("ok", rounds)
        assert record["test_rmse"] == pytest.approx(test[rounds])
        assert record["test_mae"] == pytest.approx(errors(fold.test, mean_absolute_error)[rounds])
        assert record["overfit_ratio"] == pytest.approx(valid[rounds] / train[rounds])
        assert record["final_valid_error"] == pytest.approx(valid[60])
        for count, *measured in record["curve"]:
            assert measured == pytest.approx([train[count], valid[count], test[count]])


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_sharing_a_fit_and_binned_data_changes_no_error(friedman, library):
    short = replace(CELL, library=library, spec=replace(CELL.spec, rounds=25, subsample=0.8))
    long = replace(short, spec=replace(short.spec, rounds=90))
    deep = replace(short, spec=replace(long.spec, depth=5, min_leaf=30))
    assert len(schedule([short, long, deep], [], PLAN)) == 2
    (alone,), (shared, *_) = measure(friedman, short), measure(friedman, short, long, deep)
    for name in ["best_rounds", "leaves", "test_rmse", "curve", "probe"]:
        assert shared[name] == alone[name]


def test_a_robust_loss_does_not_choose_its_round_by_the_outliers(friedman):
    spec = replace(CELL.spec, loss="absolute_error", eta=0.1)
    (record,) = measure(friedman, replace(CELL, spec=spec, treatment=Treatment(corrupt=0.2)))
    by_rmse = min(record["curve"], key=lambda point: point[2])
    assert record["valid_loss"] == record["valid_mae"]
    assert record["best_rounds"] != by_rmse[0]


def test_overfitting_is_a_result_but_a_fit_without_a_split_is_flagged():
    rng = np.random.default_rng(0)
    noise = dataset_of(x=rng.normal(size=600), y=rng.normal(size=600))
    overfit = replace(CELL, spec=Spec(eta=0.1, depth=6, rounds=300, min_leaf=1), fixed_rounds=True)
    stump = replace(CELL, spec=Spec(rounds=5, min_leaf=1000))
    records = measure(noise, overfit, stump)
    assert records[0]["valid_rmse"] > 1.15
    assert [record["status"] for record in records] == ["ok", "flagged"]


def test_parity_tells_the_same_model_from_another():
    dataset = load_builtin("low_cardinality", rows=500)
    cells = [replace(CELL, library=name) for name in ["xgboost", "lightgbm", "sklearn-hist"]]
    cells = [replace(cell, spec=Spec(depth=2, rounds=10)) for cell in cells]
    records = dict(zip(cells, measure(dataset, *cells), strict=True))
    (records[cells[1]],) = measure(dataset, replace(cells[1], spec=Spec(depth=1, rounds=10)))
    same, other, _ = (parity_columns(records)[cell] for cell in cells)
    assert same["parity_reference"] == "sklearn-hist"
    assert same["parity_gap"] < 1e-5 < 0.01 < other["parity_gap"]


def test_details_find_the_feature_that_matters_and_the_time_that_drifts():
    rng = np.random.default_rng(0)
    x, days = rng.normal(size=(2, 900)), pd.date_range("2020-01-01", periods=900)
    y = 100 + 10 * x[1] + rng.normal(size=900) * np.where(days.year == 2022, 5, 0.5)
    dataset = dataset_of(idle=x[0], cause=x[1], day=days, y=y)
    (record,) = measure(dataset, replace(CELL, library="lightgbm", explain=True))
    details = json.loads(json.dumps(record["details"]))

    importance = pd.DataFrame(details["importance"]).set_index("feature")
    assert importance[["gain", "permutation"]].idxmax().tolist() == ["cause", "cause"]
    deciles, times = (pd.DataFrame(details[f"residuals_by_{by}"]) for by in ["decile", "time"])
    assert deciles["predicted"].is_monotonic_increasing
    assert deciles["actual"].mean() == pytest.approx(100, abs=2)
    assert np.sqrt((deciles["error"] ** 2).mean()) == pytest.approx(record["test_rmse"])
    assert times["end"].iloc[-1].startswith("2022")
    assert times["error"].iloc[-1] > 2 * times["error"].iloc[0]


def test_the_ridge_baseline_recovers_a_line_with_categories():
    rng = np.random.default_rng(0)
    x, level, many = rng.normal(size=3000), rng.integers(4, size=3000), rng.integers(300, size=3000)
    y = 50 + 3 * x + np.array([0, 1, 2, 20])[level] + rng.normal(size=3000)
    dataset = dataset_of(x=x, level=pd.Categorical(level), many=pd.Categorical(many), y=y)
    constant, ridge = measure_baselines(bench_for(dataset), FoldKey(0, 3, 0))["models"]
    assert constant["test_error"] == pytest.approx(y.std(), rel=0.05)
    assert ridge["test_error"] == pytest.approx(1, rel=0.07)


@pytest.mark.parametrize("name", ["binary", "multiclass"])
def test_classifiers_and_their_baselines_are_scored_by_log_loss(name):
    dataset = load_builtin(name, rows=900)
    (record,) = measure(dataset, replace(CELL, spec=Spec("log_loss", rounds=20), explain=True))
    constant, ridge = measure_baselines(bench_for(dataset), FoldKey(1, 3, 0))["models"]
    shares = np.bincount(dataset.y) / dataset.n_rows
    assert constant["test_error"] == pytest.approx(-shares @ np.log(shares), rel=0.02)
    assert max(record["test_log_loss"], ridge["test_error"]) < constant["test_error"]
    assert 0.6 < record["test_auc"] < 1
    assert "test_rmse" not in record
