import inspect
import json
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

from harness.cli import options
from harness.data.dataset import Roles
from harness.data.reading import ReadOptions

COMPARE = "compare houses.csv --target price"


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "harness", "compare", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "--target" in done.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "scipy", "matplotlib"}


def test_every_role_and_reader_option_has_a_flag():
    expected = {field.name for field in (*fields(Roles), *fields(ReadOptions))}
    assert set(inspect.signature(options.table).parameters) == expected


def test_run_without_a_name_lists_the_suites(boostbench):
    outcome = boostbench("run")
    names = [line.split()[0] for line in outcome.out.splitlines()]
    assert (outcome.code, len(names)) == (0, 10)
    assert "early-stopping" in names


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("compare nowhere.csv --target price", "nowhere.csv"),
        ("compare houses.csv", "--target"),
        ("compare --target price", "table of your own"),
        ("compare houses.csv --target prise", "price"),
        ("compare few.csv --target price", "Too few rows"),
        (f"{COMPARE} --eta 0.1,fast", "'fast'"),
        (f"{COMPARE} --eta 0", "eta must be above 0"),
        (f"{COMPARE} --depth 99", "depth"),
        (f"{COMPARE} --folds 0", "folds"),
        (f"{COMPARE} --rounds many", "rounds should be a valid integer"),
        (f"{COMPARE} --seed -1", "seed"),
        (f"{COMPARE} --workers 0", "workers"),
        (f"{COMPARE} --libraries xgb", "xgboost"),
        (f"{COMPARE} --loss log_loss", "needs classes"),
        (f"{COMPARE} --drop area,rooms,town", "No feature is left"),
        (f"{COMPARE} --out houses.csv", "houses.csv"),
        (f"{COMPARE} --colour", "--colour"),
        ("run etaa", "Did you mean 'eta'"),
        ("run --data houses.csv --target price", "Name a suite"),
        ("run eta --target price", "table of your own"),
        ("run classification --data houses.csv --target price", "needs classes"),
        ("tune houses.csv --target price --budget -1", "budget"),
        ("report .", "no finished run"),
    ],
)
def test_bad_input_exits_2_with_one_message_and_leaves_nothing(
    boostbench, csv, houses, line, cause
):
    houses.head(5).to_csv("few.csv", index=False)
    outcome = boostbench(line)
    assert outcome.code == 2
    assert outcome.err.count("Error:") == 1
    assert cause in outcome.err
    assert not list(Path().glob("runs/*"))


def test_inspect_prints_only_json_and_obeys_the_readers_flags(boostbench, houses):
    marked = houses.assign(area=houses["area"].mask(houses.index < 7, -999))
    marked.to_csv("export.txt", sep=";", decimal=",", index=False)
    line = "inspect export.txt --target PRICE --json --na -999 --sep ; --categorical rooms"
    audit = json.loads(boostbench(line).out)
    assert audit["rows"] == 300
    assert audit["target"]["mean"] == pytest.approx(houses["price"].mean())
    assert audit["columns"][:2] == [
        {"name": "area", "kind": "numeric", "missing": 7},
        {"name": "rooms", "kind": "categorical", "missing": 0},
    ]


def test_task_overrides_the_inferred_one(boostbench, csv):
    for task in ("regression", "multiclass"):
        outcome = boostbench(f"inspect houses.csv --target rooms --json --task {task}")
        assert json.loads(outcome.out)["target"]["task"] == task


def test_names_stay_text_in_the_terminal(boostbench, houses):
    houses.rename(columns={"area": "[/red]:smile:", "rooms": "a\x1b[2Jb"}).to_parquet("t.parquet")
    shown = boostbench("inspect t.parquet --target price")
    refused = boostbench("inspect t.parquet --target", "a\x1b[2Jc")
    assert (shown.code, refused.code) == (0, 2)
    assert "[/red]:smile:" in shown.out
    assert "\x1b" not in shown.out + refused.err
