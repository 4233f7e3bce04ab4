import math
from dataclasses import asdict

import pytest

from harness.errors import InputError
from harness.run.columns import TABLES, as_table
from harness.run.stored import FORMAT_VERSION, StoredRun, save_run
from harness.spec import Spec
from harness.track.gate import gate


@pytest.fixture
def run(tmp_path):
    """Store a run of two libraries; `cell` and `timing` change what XGBoost did."""

    def store(name, cell=None, timing=None, folds=(0, 1), dataset="table", **meta):
        common = {"dataset": dataset, "status": "ok", **asdict(Spec())}
        scores = {"test_rmse": 10.0, "test_auc": 0.8}
        costs = {"fit_seconds": 1.0, "fit_spread": 0.02, "repeats": 5, "peak_mb": 100.0}
        costs |= {"predict_seconds": 0.1, "predict_spread": 0.002}
        rows = {
            "results": [
                *(common | scores | {"library": "ours", "fold": fold} for fold in (0, 1)),
                *(
                    common | scores | {"library": "xgboost", "fold": f} | (cell or {})
                    for f in folds
                ),
            ],
            "timings": [common | costs | {"library": "xgboost"} | (timing or {})],
        }
        facts = {
            "format_version": FORMAT_VERSION,
            "plan": {"folds": 2, "seed": 0},
            "datasets": {dataset: {"fingerprint": "abc"}},
            "versions": {"xgboost": "3.1"},
            "cpu": "one",
        }
        tables = {table: as_table(rows.get(table, []), TABLES[table]) for table in TABLES}
        (tmp_path / name).mkdir()
        save_run(StoredRun(facts | meta, **tables), tmp_path / name)
        return str(tmp_path / name)

    return store


@pytest.mark.parametrize(
    ("head", "code", "shown"),
    [
        ({"versions": {"xgboost": "3.2"}}, 0, "xgboost 3.1 to 3.2"),
        ({"cell": {"test_rmse": 10.04, "test_auc": 0.9}}, 0, "+0.40%"),
        ({"cell": {"test_rmse": 10.2}}, 1, "`test_rmse(xgboost)` | 10.000 | 10.200 | +2.00%"),
        ({"cell": {"test_auc": 0.78}}, 1, "-2.50% |  | -0.5% | **regression**"),
        ({"cell": {"test_rmse": math.nan}}, 1, "the result is nan"),
        ({"cell": {"status": "failed", "reason": "segfault"}}, 1, "failed: segfault"),
        ({"cell": {"status": "flagged", "reason": "no split"}}, 1, "flagged: no split"),
        ({"folds": (0,)}, 1, "vanished"),
        ({"timing": {"fit_seconds": 1.05}}, 0, "+5.00%"),
        ({"timing": {"fit_seconds": 1.3}}, 1, "+30.00% | +28% to +32%"),
        ({"timing": {"predict_seconds": 0.13}}, 1, "+30.00% | +28% to +32%"),
        ({"timing": {"fit_seconds": math.nan}}, 1, "the result is nan"),
        ({"timing": {"fit_seconds": 1.05, "fit_spread": 0.5}}, 3, "spread too widely"),
        ({"timing": {"fit_seconds": 1.01, "repeats": 1}}, 3, "no interval"),
        ({"timing": {"fit_seconds": 1.3}, "cpu": "another"}, 3, "different processors"),
        ({"timing": {"depth": 3}}, 3, "head timed other settings"),
        ({"timing": {"status": "timeout"}}, 1, "timeout"),
        ({"timing": {"peak_mb": 120.0}}, 1, "120 MB"),
    ],
)
def test_two_runs(run, capsys, head, code, shown):
    assert gate(run("base"), run("head", **head)) == code
    assert shown in capsys.readouterr().out


def test_a_run_passes_against_itself_however_noisy(run):
    folder = run("base", timing={"fit_spread": 0.9})
    assert gate(folder, folder) == 0


def test_a_crash_in_both_runs_still_fails_but_an_unsupported_cell_does_not(run):
    crashed, unsupported = run("a", {"status": "failed"}), run("b", {"status": "unsupported"})
    assert (gate(crashed, crashed), gate(unsupported, unsupported)) == (1, 0)


def test_a_few_megabytes_are_noise_whatever_their_share(run):
    assert gate(run("base", timing={"peak_mb": 0.4}), run("head", timing={"peak_mb": 3.0})) == 0


def test_bench_picks_the_metrics(run):
    base, head = run("base"), run("head", timing={"fit_seconds": 2.0})
    assert (gate(base, head, bench="test_"), gate(base, head, bench="seconds")) == (0, 1)


@pytest.mark.parametrize(
    ("meta", "message"),
    [
        ({"datasets": {"table": {"fingerprint": "other"}}}, "differ in their data"),
        ({"plan": {"folds": 2, "seed": 1}}, "differ in their seed"),
        ({"format_version": FORMAT_VERSION + 1}, "newer"),
    ],
)
def test_runs_that_cannot_be_compared_are_refused(run, meta, message):
    with pytest.raises(InputError, match=message):
        gate(run("base"), run("head", **meta))


def test_a_failure_reason_stays_text(run, capsys):
    reason = "<img src=x> | [a](b)\n@team \x1b[2J"
    gate(run("base"), run("head", {"status": "failed", "reason": reason}))
    assert r"failed: \<img src=x\> \| \[a\](b) \@team  \[2J |" in capsys.readouterr().out
