"""Threads: plain Python ones that run kernels without the GIL and meet at a spinning barrier.

Numba's own thread pools are not used: one is unsafe after fork, the other under two callers.
No thread outlives the call that started it.
"""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

import numpy as np
from joblib import cpu_count

from ours.compiling import inlined, kernel
from ours.intrinsics import load_acquire, store_release, yield_core

Item = TypeVar("Item")

_COUNTER_STRIDE = 16  # Each member's counter has cache lines of its own.
_SPINS_BEFORE_YIELD = 4000


class Team(NamedTuple):
    """One member's view of the threads that run a kernel in step."""

    member: int
    size: int
    arrivals: np.ndarray


def form_team(size: int) -> list[Team]:
    arrivals = np.zeros(size * _COUNTER_STRIDE, np.int64)
    return [Team(member, size, arrivals) for member in range(size)]


@kernel
def wait_for_all(team: Team) -> None:
    """Return once every member has come this far."""
    arrived = team.arrivals[team.member * _COUNTER_STRIDE] + 1
    store_release(team.arrivals, team.member * _COUNTER_STRIDE, arrived)
    for other in range(team.size):
        spins = 0
        while load_acquire(team.arrivals, other * _COUNTER_STRIDE) < arrived:
            spins += 1
            if spins > _SPINS_BEFORE_YIELD:
                yield_core()


@inlined
def share_of(team: Team, count: int) -> tuple[int, int]:
    """This member's part of `range(count)`. The first member's is never empty."""
    start = (count * team.member + team.size - 1) // team.size
    return start, (count * (team.member + 1) + team.size - 1) // team.size


def count_threads(n_jobs: int | None, worthwhile: int) -> int:
    """Resolve `n_jobs` as scikit-learn does, up to the cores and to what the job can use."""
    if worthwhile <= 1 or n_jobs == 1:
        return 1
    cores = cpu_count()
    if n_jobs is None:
        # joblib sets this in its workers, so that a parallel search does not oversubscribe.
        limit = os.environ.get("OMP_NUM_THREADS", "")
        n_jobs = int(limit) if limit.isdigit() else cores
    elif n_jobs < 0:
        n_jobs += cores + 1
    return max(1, min(n_jobs, cores, worthwhile))


def run_each(task: Callable[[Item], object], items: Sequence[Item], threads: int) -> None:
    """Run independent tasks."""
    if threads == 1 or len(items) == 1:
        for item in items:
            task(item)
        return
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(task, items))


def run_in_step(task: Callable[[Team], object], team: Sequence[Team]) -> None:
    """Run `task` for all members at once, or for none: a lone member would wait for ever."""
    if len(team) == 1:
        task(team[0])
        return
    start = threading.Barrier(len(team))

    def join(member: Team) -> None:
        start.wait()
        task(member)

    with ThreadPoolExecutor(len(team)) as pool:
        pending = []
        try:
            pending += [pool.submit(join, member) for member in team]
        finally:
            if not pending:
                start.abort()
        for future in pending:
            future.result()
