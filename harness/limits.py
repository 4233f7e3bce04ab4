"""The largest jobs that boostbench accepts, and the check that one fits in memory."""

import sys
from collections.abc import Iterator
from pathlib import Path

from harness.errors import InputError

MAX_ROWS = 100_000_000
MAX_COLUMNS = 20_000
MAX_CLASSES = 200
MAX_DEPTH = 30
MAX_CELLS = 100_000
MAX_ROUNDS = 100_000

OWN_CGROUPS = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")
# By controller (none in version 2): the cap, the usage, and the counter of reclaimable cache.
CGROUP_FILES = {
    "": ("memory.max", "memory.current", "inactive_file"),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
}


def require_shape(rows: int, columns: int, what: str) -> None:
    """Refuse a table past the limits on rows or columns."""
    for count, limit, unit in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > limit:
            raise InputError(
                f"{what} has {count:,} {unit}, and the limit is {limit:,}. Keep fewer {unit}."
            )


def require_memory(n_bytes: float, what: str) -> None:
    """Refuse unless `n_bytes` more fit in memory. `what` opens the message: "Reading a.csv"."""
    free = available_memory()
    if n_bytes > free:
        raise InputError(
            f"{what} needs about {n_bytes / 1e6:,.0f} MB of memory, and {free / 1e6:,.0f} MB is "
            "free. Use fewer rows or columns, or a machine with more memory."
        )


def available_memory() -> int:
    """Return the bytes that this process may still take, under every cap that applies to it."""
    import psutil  # Kept out of the start of `boostbench --help`.

    room = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process()
        cap, _ = process.rlimit(psutil.RLIMIT_AS)
        if cap != psutil.RLIM_INFINITY:
            room.append(cap - process.memory_info().vms)
        room.extend(_cgroup_room())
    return max(0, min(room))


def _cgroup_room() -> Iterator[int]:
    """Yield the room left in this process's control group and in each one above it."""
    for line in OWN_CGROUPS.read_text().splitlines() if OWN_CGROUPS.exists() else ():
        _, controller, name = line.split(":", 2)
        if controller not in CGROUP_FILES:
            continue
        cap_file, usage_file, cache_counter = CGROUP_FILES[controller]
        group = Path(name.lstrip("/"))
        for level in (group, *group.parents):
            folder = CGROUP_ROOT / controller / level
            try:
                cap = int((folder / cap_file).read_text())
                usage = int((folder / usage_file).read_text())
                counters = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            except (OSError, ValueError):  # No such level in a container, or the cap is "max".
                continue
            yield cap - usage + int(counters.get(cache_counter, 0))
