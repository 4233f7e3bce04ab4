"""`boostbench track`: measure commits with asv and build its site."""

import importlib.util
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from harness.errors import InputError
from harness.track.repository import is_known, list_commits, repository_root, resolve


def track(commits: str | None = None, machine: str | None = None) -> int:
    """Measure what `machine` has not yet measured of `commits`, then publish the site.

    `commits` holds ranges and single commits, separated by commas. Without it, the commits after
    the latest measured one are taken, or only HEAD on a new machine. Returns 1 if a benchmark
    failed, and 0 otherwise.
    """
    if importlib.util.find_spec("asv") is None:
        raise InputError("`track` needs asv. Install it with: pip install '.[track]'")
    from asv.config import Config
    from asv.util import UserError

    root = repository_root()
    if not (root / "asv.conf.json").is_file():
        raise InputError(f"{root} has no asv.conf.json. Run this inside a clone of boostbench.")
    try:
        config = Config.load(root / "asv.conf.json")
    except UserError as error:
        raise InputError(f"asv.conf.json is damaged: {error}") from error
    named = named_commits(commits) if commits else []
    machine = _register(machine)
    chosen = named or _since_last_measured(root / config.results_dir / machine)

    # asv retries only what failed or has a new version, and keeps the other stored values.
    arguments = ["--machine", machine, "--skip-existing-successful", "--show-stderr"]
    status = _asv(root, "run", "HASHFILE:-", *arguments, text="\n".join(chosen))
    # asv exits 2 when a benchmark failed, which the history keeps, and 1 when it could not run.
    if status not in (0, 2) or _asv(root, "publish"):
        raise InputError("asv could not finish. Its message above names the cause.")
    print(f"The site is in {root / config.html_dir}. View it with: asv preview")
    return 1 if status else 0


def named_commits(text: str) -> list[str]:
    """Return the hashes of the ranges and single commits in `text`, each once."""
    hashes = []
    for part in text.replace(",", " ").split():
        hashes += list_commits(part) if ".." in part or part.endswith("^!") else [resolve(part)]
    if not hashes:
        raise InputError(f"{text!r} holds no commit. In a range A..B, A is the older one.")
    return list(dict.fromkeys(hashes))


def _since_last_measured(folder: Path) -> list[str]:
    from asv.results import iter_results

    measured = {result.commit_hash for result in iter_results(folder)} if folder.is_dir() else set()
    # A rebase can lose a commit that was measured.
    excluded = [f"^{commit}" for commit in measured if is_known(commit)]
    return (list_commits("HEAD", *excluded) if excluded else []) or [resolve("HEAD")]


def _register(name: str | None) -> str:
    """Describe this machine to asv, by its processor and never by its host name."""
    from asv.machine import Machine, MachineCollection

    # Without the kernel's release, whose every upgrade would start a new line on the site.
    facts = Machine.get_defaults() | {"os": platform.system()}
    if name is None:
        words = re.findall(r"[a-z0-9]+", (facts["cpu"] or facts["arch"]).lower())
        name = "-".join([*words, f"{os.cpu_count()}cpu"])
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise InputError(f"--machine {name!r} must be letters, digits, dots and hyphens only.")
    MachineCollection.save(name, facts | {"machine": name})
    return name


def _asv(root: Path, *arguments: str, text: str = "") -> int:
    command = [sys.executable, "-m", "asv", *arguments]
    return subprocess.run(command, cwd=root, input=text, text=True).returncode
