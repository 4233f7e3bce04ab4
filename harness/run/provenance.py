"""What produced a measurement: the code, the libraries and the machine."""

import hashlib
import json
import platform
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

from harness.adapters.registry import get_adapter

_PACKAGE = Path(__file__).parents[1]


@cache
def source_hash() -> str:
    """Fingerprint the harness code that prepares, fits and scores a cell."""
    files = [_PACKAGE / "spec.py"]
    for stage in ("data", "adapters", "run"):
        files += sorted((_PACKAGE / stage).rglob("*.py"))
    code = b"".join(path.read_bytes().replace(b"\r\n", b"\n") for path in files)
    return hashlib.sha256(code).hexdigest()[:12]


@cache
def library_version(library: str) -> str:
    """The version that this process uses, even if the library is upgraded under it."""
    return get_adapter(library).version()


def versions(libraries: Iterable[str]) -> dict[str, str]:
    """Name the version of everything that a result depends on."""
    shared = {name: metadata.version(name) for name in ("boostbench", "numpy", "scikit-learn")}
    own = {"python": platform.python_version(), "harness": source_hash()}
    return shared | own | {library: library_version(library) for library in libraries}


def commit() -> str | None:
    """The commit that boostbench was installed from or runs in, if it has one."""
    if (_PACKAGE.parent / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
            return subprocess.check_output(
                command, cwd=_PACKAGE, text=True, stderr=subprocess.DEVNULL
            ).strip()
    origin = json.loads(metadata.distribution("boostbench").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id")


@cache
def cpu() -> str:
    """The processor's model name."""
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def machine() -> str:
    """Tell machines apart without putting a host name in files that get forwarded."""
    return f"{cpu()} #{hashlib.sha256(platform.node().encode()).hexdigest()[:6]}"


def code_versions(library: str) -> tuple[str, str]:
    """The versions of the harness and of a library. A cell is reused only while both hold."""
    return source_hash(), library_version(library)
