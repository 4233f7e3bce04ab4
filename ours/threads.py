"""Threads: plain Python ones that run kernels without the GIL and meet at a spinning barrier.

Numba's own thread pools are not used: one is unsafe after fork, the other under two callers.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import NamedTuple, TypeVar

import joblib
import numpy as np

from ours.compiling import inlined, kernel
from ours.intrinsics import load_acquire, store_release, yield_core

Item = TypeVar("Item")
cpu_count = cache(
    joblib.cpu_count
)  # It reads container limits, which takes longer than a small fit.

_COUNTER_STRIDE = 16  # Each member's counter has cache lines of its own.
_CALLED_OFF = 1  # A place beside the first member's counter.
_SPINS_BEFORE_YIELD = 4000


@cache
def _pool() -> ThreadPoolExecutor:
    """Sleeping threads wake far sooner than new ones start. One is added whenever none is idle."""
    return ThreadPoolExecutor(sys.maxsize, "ours")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # A child has none of the threads.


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


@kernel
def set_off(team: Team) -> bool:
    """Start a kernel with the team. False if Ctrl-C kept the first member from ever coming."""
    arrived = team.arrivals[team.member * _COUNTER_STRIDE]
    while team.member and load_acquire(team.arrivals, 0) == arrived:
        if load_acquire(team.arrivals, _CALLED_OFF):
            return False
        yield_core()
    wait_for_all(team)
    return True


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
    waiting = deque(items)

    def work(member: Team) -> None:
        try:
            while True:
                try:
                    item = waiting.popleft()
                except IndexError:
                    return
                task(item)
        finally:
            waiting.clear()  # After an error or Ctrl-C, the others stop too.

    run_together(work, form_team(min(threads, len(items))))


def run_together(task: Callable[[Team], object], team: Sequence[Team]) -> None:
    """Run `task` for every member, the first on this thread, which already has a core."""
    if len(team) == 1:
        task(team[0])
        return
    others = []
    try:
        for member in team[1:]:
            others.append(_pool().submit(task, member))
        task(team[0])
    except BaseException:
        team[0].arrivals[_CALLED_OFF] = 1
        raise
    finally:
        wait(others)
    for other in others:
        other.result()
