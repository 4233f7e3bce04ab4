"""A toy product with toy benchmarks, measured through the real catalogue and measuring process."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness.track.installs import Install

BENCHMARKS = Path(__file__).parents[2] / "suites" / "benchmarks"

TOY = """
import os, random, time
def error(): return 2.0
def seconds(): return 1.0
"""
# Times are whatever the toy says they are, so that no test depends on a clock.
TOY_BENCHMARKS = """
from .catalogue import benchmark, sample_module
from .product import require

def setup_cache():
    return sample_module(__name__)

@benchmark("quality", "RMSE", depth=[1, 3])
def track_error(case):
    "Error."
    return require("toy", "error")() / case.spec["depth"]

@benchmark("time", "seconds", samples=3)
def track_seconds(case):
    "Time."
    return require("toy", "seconds")()

@benchmark("time", "seconds", quick=lambda case: False)
def track_slow_seconds(case):
    "A time that the gate leaves out by default."
    return 1.0
"""


@pytest.fixture
def write_toy():
    def write(folder, edit="", benchmarks=TOY_BENCHMARKS):
        """Write the toy, with `edit` appended to its source."""
        (folder / "benchmarks").mkdir(parents=True, exist_ok=True)
        for name in ["__init__", "cases", "catalogue", "product", "serve"]:
            shutil.copy(BENCHMARKS / f"{name}.py", folder / "benchmarks")
        (folder / "benchmarks" / "play.py").write_text(benchmarks)
        (folder / "source").mkdir(exist_ok=True)
        (folder / "source" / "toy.py").write_text(TOY + edit + "\n")
        variables = {"PYTHONPATH": str(folder / "source")}
        return Install(Path(sys.executable), folder / "benchmarks", variables)

    return write


@pytest.fixture
def git(tmp_path, monkeypatch):
    """Run git in a new repository, which is also the current folder."""
    (tmp_path / "repo").mkdir()
    monkeypatch.chdir(tmp_path / "repo")

    def run(*arguments):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *identity, *arguments], text=True).strip()

    run("init", "--quiet")
    return run
