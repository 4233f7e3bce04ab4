"""Commits installed apart, in the user's cache folder and never in the working tree."""

import hashlib
import json
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock
from platformdirs import user_cache_path

from harness.errors import InputError
from harness.track.repository import is_known, output_of, repository_root, resolve

KEPT_INSTALLS = 20
KEPT_ENVIRONMENTS = 2


@dataclass(frozen=True)
class Install:
    """One commit's package, the benchmarks beside it, and the Python that has its dependencies."""

    python: Path
    benchmarks: Path
    variables: dict[str, str]


class _Config(NamedTuple):
    """What the gate takes from asv.conf.json."""

    pins: dict[str, str]
    variables: dict[str, str]
    benchmark_dir: str


def install_pair(base: str, head: str) -> tuple[Install, Install]:
    """Install two commits over one set of pinned dependencies. Where they differ, head's win."""
    new = _read_config(head)
    old = _read_config(base) if is_known(f"{base}:asv.conf.json") else new
    requirements = [f"{name}=={pin}" for name, pin in sorted((old.pins | new.pins).items())]
    cache = user_cache_path("boostbench", ensure_exists=True)
    with FileLock(cache / "lock"):
        environment = _environment(cache, requirements)
        return (
            _install(base, environment, old.benchmark_dir, new.variables),
            _install(head, environment, new.benchmark_dir, new.variables),
        )


def _read_config(commit: str) -> _Config:
    purpose = f"read asv.conf.json in {commit[:8]}, which says how to measure it"
    text = output_of(["git", "show", f"{commit}:asv.conf.json"], purpose)
    try:
        config = json.loads(text)
        matrix = config["matrix"]
        return _Config(dict(matrix["req"]), dict(matrix["env_nobuild"]), config["benchmark_dir"])
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"asv.conf.json in {commit[:8]} is damaged ({error!r}). It must be plain JSON with "
            "benchmark_dir, matrix.req and matrix.env_nobuild."
        ) from error


def _environment(cache: Path, requirements: list[str]) -> Path:
    def build(folder: Path) -> None:
        print("Installing the pinned dependencies, once.", file=sys.stderr)
        output_of([sys.executable, "-m", "venv", folder], "create a virtual environment")
        pip: list[str | Path] = [folder / "bin" / "python", "-I", "-m", "pip", "install"]
        output_of([*pip, *requirements], "install the dependencies pinned in asv.conf.json")

    key = hashlib.sha256(repr((sys.version, requirements)).encode()).hexdigest()[:16]
    return _cached(cache / "environments" / key, build, KEPT_ENVIRONMENTS)


def _install(commit: str, environment: Path, benchmarks: str, variables: dict[str, str]) -> Install:
    python = environment / "bin" / "python"

    def build(folder: Path) -> None:
        print(f"Installing {commit[:8]}.", file=sys.stderr)
        archive, source = folder / "source.zip", folder / "source"
        export: list[str | Path] = ["git", "archive", "--output", archive, commit]
        output_of(export, f"export {commit[:8]}", repository_root())
        shutil.unpack_archive(archive, source)
        archive.unlink()
        pip: list[str | Path] = [python, "-I", "-m", "pip", "install", "--no-deps"]
        options: list[str | Path] = ["--no-build-isolation", "--target", folder / "site"]
        output_of([*pip, *options, source], f"build {commit[:8]}")

    # The tree's hash covers every file, so compiled kernels never outlive the source they are from.
    folder = _cached(environment / "installs" / resolve(commit, "tree"), build, KEPT_INSTALLS)
    own = {"PYTHONPATH": str(folder / "site"), "NUMBA_CACHE_DIR": str(folder / "numba")}
    return Install(python, folder / "source" / benchmarks, variables | own)


def _cached(folder: Path, build: Callable[[Path], None], kept: int) -> Path:
    """Build `folder` unless a build of it has finished, and drop the least recently used others."""
    finished = folder / "finished"
    if not finished.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        try:
            build(folder)
        except BaseException:
            shutil.rmtree(folder)
            raise
    finished.touch()
    by_use = sorted(folder.parent.glob("*/finished"), key=lambda mark: mark.stat().st_mtime_ns)
    for mark in by_use[:-kept]:
        mark.unlink()
        shutil.rmtree(mark.parent)
    return folder
