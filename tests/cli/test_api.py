import html
import re
from dataclasses import replace

import pandas as pd
import pytest

import harness
from harness.analysis.cautions import cautions
from harness.analysis.evidence import Evidence
from harness.api.inputs import load_dataset, run_folder

ERRORS = ["library", "eta", "depth", "fold", "best_rounds", "test_rmse"]


@pytest.fixture(scope="module")
def run(houses, tmp_path_factory):
    """Thirty rows, every default library and every side study."""
    out = tmp_path_factory.mktemp("run")
    return harness.compare(
        houses.head(30), "price", eta=0.3, depth=[1, 3], rounds=30, folds=3, out=out, workers=1
    )


def test_thirty_rows_learn_in_every_library(run, houses):
    assert set(run.results["status"]) == {"ok"}
    assert len(run.best) == len(run.timings) == 5
    assert (run.best["test_error"] < 0.6 * houses["price"].head(30).std()).all()


def test_results_are_those_of_the_folder(run):
    stored = pd.read_csv(run.folder / "results.csv")
    pd.testing.assert_frame_equal(run.results[ERRORS], stored[ERRORS], check_dtype=False)
    assert len(stored) == 5 * 2 * 3


def test_side_studies_and_snippets_are_stored(run):
    assert {"reference", "loss", "sampling", "explain"} < set(run.stored.studies["study"])
    snippets = run.stored.attachments["snippets"]
    for _, best in run.best.iterrows():
        spec = snippets[best["dataset"]][best["library"]]["spec"]
        assert (spec["depth"], spec["rounds"]) == (best["depth"], best["best_rounds"])


def test_a_library_with_fewer_settings_is_named_beside_the_verdict(run):
    def said(results):
        evidence = Evidence(replace(run.stored, results=results), results["dataset"].iloc[0])
        return " ".join(cautions(evidence, None))

    assert "settings" not in said(run.results)
    assert "sklearn ran 1 of the 2" in said(run.results.query("library != 'sklearn' or depth == 3"))


def test_a_notebook_shows_the_whole_report_in_a_frame(run):
    (page,) = re.findall(r'srcdoc="([^"]*)"', run._repr_html_())
    assert html.unescape(page) == run.report.read_text(encoding="utf-8")


def test_a_target_given_apart_makes_the_same_dataset(houses):
    features, price = houses.drop(columns="price"), houses["price"]
    whole = load_dataset(houses, "price", {}, quiet=True)
    for data, target in ((features, price), (features, price.to_list()), (houses, price)):
        assert load_dataset(data, target, {}, quiet=True).fingerprint == whole.fingerprint
    assert list(features) == ["area", "rooms", "town"]
    audit = harness.inspect(features[["area", "rooms"]].to_numpy(), price.to_numpy())
    assert [column["name"] for column in audit["columns"]] == ["x0", "x1", "target"]


def test_a_target_that_may_not_line_up_is_refused(houses):
    features, price = houses.drop(columns="price"), houses["price"]
    with pytest.raises(harness.InputError, match="different indexes"):
        harness.inspect(features, price.sort_values())
    with pytest.raises(harness.InputError, match="one value a row"):
        harness.inspect(features, price.to_numpy()[1:])
    with pytest.raises(harness.InputError, match="another column"):
        harness.inspect(houses, price * 2)


def test_a_comma_separates_names_unless_it_is_part_of_one(houses):
    table = houses.assign(**{"area,rooms": houses["area"] ** 0.5 % 1})

    def left(drop):
        return list(load_dataset(table, "price", {"drop": drop}, quiet=True).features)

    assert left("area,rooms") == ["area", "rooms", "town"]
    assert left(["rooms,town"]) == ["area", "area,rooms"]


def test_a_misspelt_keyword_is_not_ignored(houses):
    with pytest.raises(harness.InputError, match="Did you mean 'weight'"):
        harness.compare(houses, "price", weights="rooms")


def test_default_folders_are_distinct_and_stay_under_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folders = set()
    for _ in range(3):
        with run_folder(None, "../a/b") as folder:
            (folder / "run.json").touch()
        folders.add(folder.resolve())
    assert len(folders) == 3
    assert {folder.parent for folder in folders} == {tmp_path / "runs"}
