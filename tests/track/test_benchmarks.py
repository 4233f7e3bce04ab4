import json
import math
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from asv.results import iter_results

from suites.benchmarks import cases
from suites.benchmarks.catalogue import all_benchmarks

ROOT = Path(__file__).parents[2]
CONFIG = json.loads((ROOT / "asv.conf.json").read_text())


@pytest.fixture
def asv_run(tmp_path, git):
    """Run asv once in this environment. Returns its process and each benchmark's values."""
    git("commit", "--quiet", "--allow-empty", "--message", "Start")

    def run(benchmarks, **variables):
        config = CONFIG | {"benchmark_dir": str(benchmarks)}
        Path("asv.conf.json").write_text(json.dumps(config))
        (tmp_path / ".asv-machine.json").write_text('{"test": {"machine": "test"}, "version": 1}')
        options = ["--python=same", "--quick", "--show-stderr", "--set-commit-hash=HEAD"]
        done = subprocess.run(
            [sys.executable, "-m", "asv", "run", "--machine=test", *options],
            env=os.environ | {"HOME": str(tmp_path), "BOOSTBENCH_SMOKE": "1", **variables},
            capture_output=True,
            text=True,
        )
        [stored] = iter_results(config["results_dir"])
        params = {name: stored.get_result_params(name) for name in stored.get_all_result_keys()}
        return done, {name: stored.get_result_value(name, params[name]) for name in params}

    return run


def test_asv_discovers_every_benchmark_and_runs_it_once(asv_run, tmp_path):
    done, values = asv_run(ROOT / "suites" / "benchmarks", NUMBA_CACHE_DIR=str(tmp_path / "numba"))
    assert done.returncode == 0, done.stdout + done.stderr
    assert sum(map(len, values.values())) == len(all_benchmarks())
    if sys.platform != "linux":
        del values["memory.track_fit_peak"]
    assert [name for name, each in values.items() if any(map(math.isnan, each))] == []
    assert all(0.2 < rmse < 1 for rmse in values["quality.track_test_rmse"])


@pytest.mark.parametrize(
    ("edit", "status", "stored"),
    [
        ("del error", 0, "[nan, nan]"),
        ("def error(): return float('nan')", 2, "[None, None]"),
        ("def error(): raise NotImplementedError", 2, "[None, None]"),
    ],
)
def test_asv_skips_only_what_a_commit_lacks(asv_run, write_toy, tmp_path, edit, status, stored):
    toy = write_toy(tmp_path / "toy", edit)
    done, values = asv_run(toy.benchmarks, ASV_PYTHONPATH=toy.variables["PYTHONPATH"])
    assert (done.returncode, str(values["play.track_error"])) == (status, stored)
    assert values["play.track_seconds"] == [1.0]


def test_a_version_follows_the_data_and_the_spec(monkeypatch):
    variants = [{}, {"rows": 5}, {"eta": 0.2}, {"library": "xgboost"}]
    versions = [cases.fingerprint([cases.STANDARD.but(**changes)]) for changes in variants]
    assert len(set(versions)) == len(variants)
    assert cases.fingerprint([cases.STANDARD]) == versions[0]

    X, y, weight = cases.arrays(cases.Table(rows=200))
    monkeypatch.setattr(cases, "arrays", lambda table: (X, y + 0.01, weight))
    assert cases.fingerprint([cases.STANDARD]) != versions[0]


def test_asv_pins_every_dependency_as_the_constraints_do():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needed = {
        re.split(r"[^\w-]", requirement)[0].lower() for requirement in project["dependencies"]
    }
    pins = CONFIG["matrix"]["req"]
    assert needed <= set(pins)
    lines = (ROOT / "constraints.txt").read_text().lower().split()
    constraints = dict(line.split("==") for line in lines)
    shared = set(pins) & set(constraints)
    assert {name: pins[name] for name in shared} == {name: constraints[name] for name in shared}


def test_the_site_holds_quality_to_the_tighter_threshold():
    for name, benchmark in all_benchmarks().items():
        thresholds = CONFIG["regressions_thresholds"]
        [threshold] = [value for pattern, value in thresholds.items() if re.match(pattern, name)]
        assert threshold == (0.005 if benchmark.kind == "quality" else 0.1)
