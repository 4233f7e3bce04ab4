import json
import re
import sys
from pathlib import Path

import pytest

from harness.errors import InputError
from harness.track import installs, sampler
from harness.track.commits import compare_installs
from harness.track.gate import gate
from harness.track.verdicts import Rule, exit_code

RULES = {"quality": Rule(0.005), "time": Rule(0.1), "memory": Rule(0.1)}
ERRORS = ["play.error(1)", "play.error(3)"]


@pytest.fixture
def compare(tmp_path, write_toy):
    def run(head, base="", bench="", everything=False, **files):
        sides = write_toy(tmp_path / "base", base), write_toy(tmp_path / "head", head, **files)
        return compare_installs(*sides, RULES, re.compile(bench), 5.0, everything)

    return run


@pytest.mark.parametrize(
    ("edit", "failing", "note"),
    [
        ("def error(): print('{chatter'); return 2.009", [], ""),
        ("def error(): return 2.04", ERRORS, ""),
        ("def error(): return float('nan')", ERRORS, "the result is nan"),
        ("def error(): raise NotImplementedError('later')", ERRORS, "NotImplementedError: later"),
        ("def error(): import absent_package", ERRORS, "ModuleNotFoundError"),
        ("def error(): os._exit(7)", ERRORS, "status 7"),
        ("del error", ERRORS, "vanished"),
        ("def seconds(): return 1.3", ["play.seconds"], "9 pairs"),
        ("left = [1.0] * 3\ndef seconds(): return left.pop()", ["play.seconds"], "IndexError"),
    ],
)
def test_only_the_harmed_benchmarks_fail(compare, edit, failing, note):
    rows, _ = compare(edit)
    expected = dict.fromkeys([*ERRORS, "play.seconds"], "pass")
    assert {row.name: row.verdict for row in rows} == expected | dict.fromkeys(
        failing, "regression"
    )
    assert all(note in row.note for row in rows if row.name in failing)


def test_a_hang_fails(compare, monkeypatch):
    monkeypatch.setattr(sampler, "HANG_SECONDS", 5.0)
    [row], _ = compare("def error(): time.sleep(600)", bench=r"error\(1")
    assert (row.verdict, row.note) == ("regression", "failed: no answer within 5 s")


@pytest.mark.parametrize("benchmarks", ["", "not python"])
def test_deleting_or_breaking_the_benchmarks_fails(compare, benchmarks):
    rows, _ = compare("", benchmarks=benchmarks)
    assert exit_code(rows) == 1
    assert all("vanished" in row.note for row in rows)


@pytest.mark.parametrize(
    ("base", "head", "verdict"),
    [("del error", "", "new"), ("error = None", "", "new"), ("del error", "del error", "skipped")],
)
def test_what_base_cannot_measure_is_named(compare, base, head, verdict):
    rows, _ = compare(head, base, bench="error")
    assert [row.verdict for row in rows] == [verdict, verdict]


def test_slow_benchmarks_are_counted_or_run(compare):
    assert compare("", bench="slow") == ([], ["Not measured: 1 slow benchmarks, which --all adds."])
    [row], notes = compare("", bench="slow", everything=True)
    assert (row.name, row.verdict, notes) == ("play.slow_seconds", "pass", [])


# A build backend in the tree, so that installing the toy downloads nothing.
BACKEND = """
import zipfile
def build_wheel(folder, *_, **__):
    with zipfile.ZipFile(f"{folder}/toy-1-py3-none-any.whl", "w") as wheel:
        wheel.write("source/toy.py", "toy.py")
        wheel.writestr("toy-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: toy\\nVersion: 1")
        wheel.writestr("toy-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr("toy-1.dist-info/RECORD", "")
    return "toy-1-py3-none-any.whl"
"""


@pytest.fixture
def commit_toy(tmp_path, git, write_toy, monkeypatch):
    python = tmp_path / "cache" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    monkeypatch.setattr(installs, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    monkeypatch.setattr(installs, "_environment", lambda cache, _: cache)
    Path("backend.py").write_text(BACKEND)
    Path("pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    )
    config = {"benchmark_dir": "benchmarks", "matrix": {"req": {}, "env_nobuild": {}}}
    Path("asv.conf.json").write_text(json.dumps(config))

    def commit(edit):
        write_toy(Path.cwd(), edit)
        git("add", ".")
        git("commit", "--quiet", "--allow-empty", "--message", "Edit")

    return commit


def test_commits_are_installed_apart_and_the_working_tree_is_left_alone(commit_toy, capsys):
    def snapshot():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    commit_toy("")
    commit_toy("def error(): return 2.04")
    Path("source/toy.py").write_text("uncommitted and broken")
    before = snapshot()

    assert gate("HEAD~") == 1
    out, progress = capsys.readouterr()
    assert "| `play.error(1)` | 2.0000 | 2.0400 | +2.00% |  | +0.5% | **regression** |" in out
    assert progress.count("Installing") == 2

    assert gate("HEAD", "HEAD~") == 0
    assert gate("HEAD~", quality_tolerance=2.5) == 0
    assert gate("HEAD~", bench="seconds", budget=0) == 3
    with pytest.raises(InputError, match="Nothing was compared"):
        gate("HEAD~", bench="no such name")
    assert "Installing" not in capsys.readouterr().err
    assert snapshot() == before


def test_a_cache_keeps_only_finished_and_recent_builds(tmp_path):
    def fail(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    built = []
    with pytest.raises(KeyboardInterrupt):
        installs._cached(tmp_path / "a", fail, kept=2)
    for name in "abacb":
        installs._cached(tmp_path / name, lambda folder: built.append(folder.name), kept=2)
    assert built == ["a", "b", "c", "b"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b", "c"]


@pytest.mark.parametrize(
    ("base", "options", "message"),
    [
        ("no-such-commit", {}, "Could not find 'no-such-commit'"),
        ("--all", {}, "Could not find '--all'"),
        ("HEAD", {}, "asv.conf.json"),
        (".git", {}, "second run folder"),
        ("HEAD", {"bench": "("}, "--bench"),
        ("HEAD", {"time_tolerance": -1.0}, "--time-tolerance"),
        ("HEAD", {"quality_tolerance": float("nan")}, "--quality-tolerance"),
    ],
)
def test_bad_input_names_its_cause(git, base, options, message):
    git("commit", "--quiet", "--allow-empty", "--message", "Start")
    with pytest.raises(InputError, match=message):
        gate(base, **options)


@pytest.mark.parametrize("text", ["{", "[]", '{"matrix": {}}'])
def test_a_damaged_config_is_not_taken_for_a_regression(git, text):
    Path("asv.conf.json").write_text(text)
    git("add", ".")
    git("commit", "--quiet", "--message", "Start")
    with pytest.raises(InputError, match="is damaged"):
        gate("HEAD")
