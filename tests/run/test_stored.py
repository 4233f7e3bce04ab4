"""The files of a run folder, and the rule that picks settings from them."""

import csv
import json
from dataclasses import asdict, fields

import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from harness.data.prepare import Treatment
from harness.errors import InputError
from harness.run.bench import FoldKey
from harness.run.cell import Cell
from harness.run.columns import RESULTS, SPEC, TABLES, as_table
from harness.run.stored import FORMAT_VERSION, best_settings, load_run, save_run, spec_of
from harness.run.tables import Records, tabulate
from harness.spec import Spec

META = {"format_version": FORMAT_VERSION, "plan": {}, "datasets": {}, "versions": {}}


def run_of(name="table", error=1.0):
    cell = Cell(name, "xgboost", Spec(), 0)
    record = {"status": "ok", "reason": name, "test_rmse": error, "curve": [[1, error, 2.0, 3.0]]}
    return tabulate(Records({cell: record}, attachments={"note": name}), META)


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.text("=+-@'\" \t\r\n,;1aé价", min_size=1), st.floats())
@example("=1+1", -0.1)
@example("NA", 1 / 3)
@example("'=x", 1e-300)
@example("007", 0.0)
def test_text_stays_text_in_a_spreadsheet_and_comes_back_unchanged(tmp_path_factory, name, error):
    folder, run = tmp_path_factory.mktemp("run"), run_of(name, error)
    save_run(run, folder)
    with (folder / "results.csv").open(newline="", encoding="utf-8") as file:
        (row,) = csv.DictReader(file)
    assert not row["dataset"].lstrip().startswith(tuple("=+-@"))
    loaded = load_run(folder)
    for table in TABLES:
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(run, table), check_exact=True)
    assert (loaded.meta, loaded.attachments) == (META, {"note": name})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("run.json", json.dumps({"format_version": FORMAT_VERSION + 1}), "Upgrade boostbench"),
        ("run.json", '{"format_ver', "is damaged"),
        ("run.json", "[]", "is damaged"),
        ("results.csv", "dataset,library\n", "is damaged"),
        ("curves.csv", "", "is damaged"),
    ],
)
def test_a_newer_or_damaged_folder_is_explained(tmp_path, name, content, message):
    save_run(run_of(), tmp_path)
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        load_run(tmp_path)


def test_every_field_of_a_spec_and_a_treatment_has_a_column():
    assert set(SPEC) == {field.name for field in fields(Spec)}
    assert {field.name for field in fields(Treatment)} <= set(RESULTS)


def test_a_cell_keeps_its_id_however_its_numbers_are_typed():
    whole, real, other = (Cell("table", "ours", Spec(eta=eta), 0).id for eta in (1, 1.0, 0.5))
    assert whole == real != other


def results(*settings):
    rows = [
        {"dataset": "t", "library": "x", "fold": fold, "status": "ok", "best_rounds": 10 + 2 * fold}
        | asdict(spec)
        | {name: values[fold] for name, values in columns.items()}
        for spec, columns in settings
        for fold in range(2)
    ]
    return as_table(rows, RESULTS)


def test_best_settings_go_by_mean_validation_error_over_whole_sets_of_folds():
    table = results(
        (Spec(depth=1), {"valid_error": [1, 9], "test_error": [0, 0]}),
        (Spec(depth=2), {"valid_error": [4, 4], "test_error": [7, 9]}),
        (Spec(depth=3), {"valid_error": [1, None], "status": ["ok", "failed"]}),
        (Spec(depth=4), {"valid_error": [1, 1], "status": ["ok", "flagged"]}),
    )
    ((_, best),) = best_settings(table).iterrows()
    assert (spec_of(best), best["test_error"], best["best_rounds"]) == (Spec(depth=2), 8, 11)
    assert best_settings(table[table["depth"] > 2]).empty


def test_best_settings_of_a_quantile_fit_go_by_its_own_loss():
    table = results(
        (Spec("quantile", depth=1), {"valid_error": [1, 1], "valid_loss": [3, 3]}),
        (Spec("quantile", depth=2), {"valid_error": [2, 2], "valid_loss": [2, 2]}),
    )
    assert list(best_settings(table)["depth"]) == [2]


@pytest.mark.parametrize("shares", [(0.25, 1.0), (0.25, 0.5)])
def test_notes_come_from_the_folds_with_the_most_training_rows(shares):
    baselines = {
        ("table", FoldKey(0, 2, 0, Treatment(train_share=share))): {"status": "ok", "notes": [note]}
        for share, note in zip(shares, ["fewer", "most"], strict=True)
    }
    assert Records(baselines=baselines).notes("table") == ["most"]
