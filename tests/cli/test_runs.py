import json
from pathlib import Path

import pandas as pd

from harness.run.stored import load_run

SMALL = "--libraries lightgbm --eta 0.3 --depth 2,3 --rounds 30 --folds 2 --workers 1"


def snapshot(folder):
    kept = [*folder.glob("*.csv"), folder / "run.json", folder / "report.html"]
    return {file.name: (file.read_bytes(), file.stat().st_mtime_ns) for file in kept}


def test_a_run_gets_a_new_folder_and_is_never_overwritten(boostbench, csv):
    line = f"compare houses.csv --target price {SMALL}"
    first = boostbench(line)
    assert first.code == 0
    assert first.out.index("Plan: 4 cells") < first.out.index("Report: runs/houses-")
    (folder,) = Path("runs").iterdir()
    before = snapshot(folder)

    assert boostbench(line, "--out", folder).code == 0
    other = boostbench(line, "--seed", 1, "--out", folder)
    assert other.code == 2
    assert snapshot(folder) == before

    (folder / "report.html").unlink()
    assert boostbench("report", folder).code == 0
    assert (folder / "report.html").read_bytes() == before["report.html"][0]


def test_a_users_suite_finds_its_table_beside_it(boostbench, houses):
    Path("study").mkdir()
    houses.to_csv("study/houses.csv", index=False, sep="|")
    Path("study/mine.toml").write_text(
        """
        version = 1
        folds = 2
        libraries = "lightgbm"
        [[data]]
        path = "houses.csv"
        target = "price"
        drop = "rooms"
        read = { sep = "|" }
        [[sweep]]
        l2 = [0, 1000]
        rounds = 20
        """
    )
    assert boostbench("run study/mine.toml --out out --workers 1").code == 0
    errors = pd.read_csv("out/results.csv").groupby("l2")["train_rmse"].mean()
    assert errors[0] < errors[1000] / 2
    assert json.loads(Path("out/run.json").read_text())["datasets"]["houses"]["n_features"] == 2


def test_parity_exits_1_when_an_exact_pair_disagrees(boostbench, csv, monkeypatch):
    line = "run parity --quick --data houses.csv --target price --drop area --workers 1"
    line += " --libraries lightgbm,sklearn-hist --folds 1 --out out"
    assert boostbench(line).code == 0
    results = pd.read_csv("out/results.csv", keep_default_na=False)
    assert (results["fidelity"] == "exact").any()

    def with_a_gap(folder):
        stored = load_run(folder)
        stored.results["parity_gap"] += 0.5
        return stored

    monkeypatch.setattr("harness.api.conduct.load_run", with_a_gap)
    outcome = boostbench(line)
    assert outcome.code == 1
    assert "disagree" in outcome.err


def test_a_run_in_which_nothing_fits_exits_1(boostbench, houses):
    houses.to_csv("t.csv", index=False)
    outcome = boostbench(
        "compare t.csv --target price --libraries sklearn --loss poisson --folds 1"
    )
    assert outcome.code == 1
    assert "No fit succeeded" in outcome.err
