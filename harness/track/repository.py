"""The git repository around the current folder. Nothing here writes to it."""

import subprocess
from pathlib import Path

from harness.errors import InputError


def output_of(command: list[str | Path], purpose: str, folder: Path | None = None) -> str:
    """Run a tool and return what it printed; a failure is the user's to fix."""
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise InputError(f"Could not {purpose}: {error}.") from error
    if done.returncode:
        cause = "\n".join((done.stderr or done.stdout).strip().splitlines()[-15:])
        raise InputError(f"Could not {purpose}. {cause}".strip())
    return done.stdout.strip()


def repository_root() -> Path:
    """Return the top of the checkout that holds the current folder."""
    purpose = "find a git repository here; run this command inside a clone of boostbench"
    return Path(output_of(["git", "rev-parse", "--show-toplevel"], purpose))


def resolve(name: str, kind: str = "commit") -> str:
    """Return the hash of the commit that `name` stands for, or that of its tree."""
    command = ["git", "rev-parse", "--verify", "--quiet", "--end-of-options", f"{name}^{{{kind}}}"]
    return output_of([*command], f"find {name!r} in a clone of boostbench; check `git log`")


def list_commits(*revisions: str) -> list[str]:
    """Return the commits of a range on the first-parent line, oldest first."""
    command = ["git", "rev-list", "--first-parent", "--reverse", "--end-of-options", *revisions]
    return output_of([*command, "--"], "list the commits; give a range such as v1..main").split()


def is_known(name: str) -> bool:
    """Tell whether this clone has a commit, or a file given as COMMIT:PATH."""
    return not subprocess.run(["git", "cat-file", "-e", name], capture_output=True).returncode
