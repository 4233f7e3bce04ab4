import json
import platform
from pathlib import Path

import pytest

from harness.errors import InputError
from harness.track import history
from harness.track.history import named_commits, track


@pytest.fixture
def commits(git):
    for number in range(5):
        git("commit", "--quiet", "--allow-empty", "--message", str(number))
    return git("rev-list", "--reverse", "HEAD").split()


def test_ranges_and_single_commits_mix(commits):
    a, b, _, d, e = commits
    assert named_commits("HEAD~2..HEAD") == [d, e]
    assert named_commits("HEAD") == [e]
    assert named_commits(f"{a[:8]},{b}^!, HEAD~2.. {e}") == [a, b, d, e]


@pytest.mark.parametrize("text", ["nowhere", "nowhere..HEAD", "HEAD..HEAD~2", "--all"])
def test_a_range_without_commits_is_refused(commits, text):
    with pytest.raises(InputError):
        named_commits(text)


@pytest.fixture
def asked(commits, tmp_path, monkeypatch):
    """Record the commits that asv is asked to run; `asked.status` is how its run ends."""

    def fake_asv(root, command, *arguments, text=""):
        record.calls.append((command, text.split()))
        return record.status if command == "run" else 0

    record = type("Record", (), {"calls": [], "status": 0})
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(history, "_asv", fake_asv)
    Path("asv.conf.json").write_text('{"version": 1, "repo": ".", "results_dir": "results"}')
    return record


def store_result(machine, commit):
    from asv.results import Results

    Results({"machine": machine}, {}, commit, 0, "3", "env", {}).save("results")
    Path("results", machine, "machine.json").write_text(f'{{"machine": "{machine}", "version": 1}}')


def test_the_default_is_what_this_machine_has_not_measured(commits, asked):
    store_result("first", commits[2])
    store_result("first", "f" * 40)
    assert track(machine="first") == track(machine="second") == 0
    assert asked.calls == [
        ("run", commits[3:]),
        ("publish", []),
        ("run", commits[4:]),
        ("publish", []),
    ]


def test_a_failed_benchmark_is_published_and_reported(asked):
    asked.status = 2
    assert track() == 1
    assert asked.calls[-1] == ("publish", [])
    asked.status = 1
    with pytest.raises(InputError, match="asv could not finish"):
        track()


def test_the_host_name_is_not_stored(asked, tmp_path, monkeypatch):
    host = platform.uname()._replace(node="mine")
    monkeypatch.setattr(platform, "uname", lambda: host)
    track()
    [facts] = [
        f for f in json.loads((tmp_path / ".asv-machine.json").read_text()).values() if f != 1
    ]
    assert facts["machine"].endswith(f"-{facts['num_cpu']}cpu")
    assert "mine" not in json.dumps(facts)
    with pytest.raises(InputError, match="--machine"):
        track(machine="../elsewhere")
