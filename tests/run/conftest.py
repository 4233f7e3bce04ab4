import importlib
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from harness.adapters import registry
from harness.run import provenance

HERE = Path(__file__).parent


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """Install the saboteur adapter as a plug-in, for this process and those it starts."""
    package = tmp_path / "site" / "saboteur-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: saboteur\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[boostbench.adapters]\nsaboteur = saboteur:Saboteur")
    paths = [str(path) for path in (package.parent, HERE, HERE.parents[1])]
    for path in paths:
        monkeypatch.syspath_prepend(path)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(paths))
    monkeypatch.setenv("SABOTEUR_FOLDER", str(tmp_path))
    (log := tmp_path / "fits").touch()
    started = []

    def start(*arguments, **options):
        started.append(subprocess.Popen([sys.executable, *arguments], cwd=tmp_path, **options))
        return started[-1]

    def fits():
        return [line.split() for line in log.read_text().splitlines()]

    forget_adapters()
    yield SimpleNamespace(
        **vars(importlib.import_module("saboteur")),
        out=tmp_path / "run",
        folder=tmp_path,
        fits=fits,
        start=start,
        wait_for=wait_for,
        ended=ended,
        stored_count=stored_count,
        forget_adapters=forget_adapters,
    )
    for process in started:
        process.kill()
        process.wait()
    forget_adapters()


def forget_adapters():
    for function in (registry._entry_points, registry.get_adapter, provenance.library_version):
        function.cache_clear()


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def ended(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def stored_count(folder):
    with closing(sqlite3.connect(folder / "cells.sqlite")) as journal:
        query = "SELECT count(*) FROM records WHERE value LIKE '%best_rounds%'"
        return journal.execute(query).fetchone()[0]
