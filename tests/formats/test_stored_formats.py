"""What each released format stored must keep opening. Never regenerate these files."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd

import harness
import ours

FIRST = Path(__file__).with_name("1")


def test_a_model():
    """It holds one stump fitted to y = 0, 0, 4, 4 at x = 0, 1, 2, 3 with a learning rate of 1."""
    assert ours.load(FIRST / "stump.model").predict([[1.4], [1.6]]).tolist() == [0, 4]


def test_a_run_folder_gives_its_results_and_a_report(tmp_path):
    run = harness.open_report(shutil.copytree(FIRST / "run", tmp_path / "run"), quiet=True)
    written = pd.read_csv(FIRST / "run" / "results.csv")
    assert set(written) <= set(run.results)
    np.testing.assert_allclose(run.results["test_rmse"], written["test_rmse"])
    assert "best predict price" in run.report.read_text(encoding="utf-8")


def test_a_tuned_model_predicts_what_it_did():
    rows = pd.read_csv(FIRST / "predictions.csv", parse_dates=["day"])
    expected = rows.pop("predicted")
    np.testing.assert_allclose(harness.load_tuned(FIRST / "tune").predict(rows), expected)


def test_a_suite_file_runs_its_whole_grid(tmp_path):
    results = harness.run_suite(FIRST / "suite.toml", out=tmp_path / "run", quiet=True).results
    assert (results["status"] == "ok").all()
    assert results.groupby(["library", "depth", "l2"]).size().tolist() == [2] * 8
