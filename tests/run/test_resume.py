"""When a folder's cells are reused, refitted or refused."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from harness.data.sources import load_builtin
from harness.errors import InputError
from harness.run import provenance
from harness.run.cell import Timing


def snapshot(folder):
    files = [path for path in folder.iterdir() if path.name != ".lock"]
    return {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def test_a_finished_run_is_left_as_it_is_whatever_is_asked_of_its_folder(lab, monkeypatch):
    cells, timings = [lab.cell(), lab.cell("nan")], [Timing("table", "saboteur", lab.spec())]
    first = lab.run(lab.out, cells, timings)
    files, fits = snapshot(lab.out), lab.fits()

    assert lab.run(lab.out, cells, timings, workers=2).results.equals(first.results)
    with pytest.raises(InputError, match=r"different plan \(it differs in: cells\)"):
        lab.run(lab.out, [lab.cell(eta=0.5)], timings)
    with pytest.raises(InputError, match="different data"):
        lab.run(lab.out, cells, timings, {"table": load_builtin("friedman", rows=300, seed=1)})
    monkeypatch.setenv("SABOTEUR_VERSION", "2")
    lab.forget_adapters()
    with pytest.raises(InputError, match="another version of saboteur"):
        lab.run(lab.out, cells, timings)
    assert (snapshot(lab.out), lab.fits()) == (files, fits)

    (lab.out / "cells.sqlite").unlink()
    with pytest.raises(InputError, match="never overwritten"):
        lab.run(lab.out, cells, timings)


def test_failures_are_retried_and_stale_cells_are_not_reused(lab, monkeypatch):
    cells = [lab.cell(), lab.cell("raise")]
    lab.run(lab.out, cells)
    lab.run(lab.out, cells)
    assert [fault for _, fault, _, _ in lab.fits()] == ["none", "raise", "raise"]

    (lab.out / "run.json").unlink()  # as if interrupted
    monkeypatch.setenv("SABOTEUR_VERSION", "2")
    lab.forget_adapters()
    assert lab.run(lab.out, cells).meta["versions"]["saboteur"] == "2"
    assert [fault for _, fault, _, _ in lab.fits()[3:]] == ["none", "raise"]

    (lab.out / "run.json").unlink()
    monkeypatch.setattr(provenance, "source_hash", lambda: "edited")
    lab.run(lab.out, cells)
    assert [fault for _, fault, _, _ in lab.fits()[5:]] == ["none", "raise"]


def test_an_edit_to_the_code_that_fits_or_scores_changes_the_source_hash(tmp_path, monkeypatch):
    copy = shutil.copytree(provenance._PACKAGE, tmp_path / "harness")
    monkeypatch.setattr(provenance, "_PACKAGE", copy)
    seen = {provenance.source_hash.__wrapped__()}
    for name in ["run/metrics.py", "data/splits.py", "adapters/base.py", "spec.py", "errors.py"]:
        with (copy / name).open("a") as file:
            file.write("\nEDITED = True\n")
        seen.add(provenance.source_hash.__wrapped__())
    assert len(seen) == 5


def test_a_damaged_or_newer_journal_is_explained(lab):
    lab.out.mkdir()
    with closing(sqlite3.connect(lab.out / "cells.sqlite")) as journal:
        journal.execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="newer than this boostbench"):
        lab.run(lab.out, [lab.cell()])
    (lab.out / "cells.sqlite").write_bytes(b"not a database" * 100)
    with pytest.raises(InputError, match="is damaged"):
        lab.run(lab.out, [lab.cell()])
