"""Interleaved timing."""

from collections.abc import Callable, Mapping
from statistics import median
from time import perf_counter, sleep
from typing import Any

MAX_LAPS = 7
_OUT_OF_REACH = 1.5
_SETTLE_SECONDS = 0.005  # An OpenMP pool spins for a moment after its library returns.


def race(
    calls: Mapping[str, Callable[[], Any]], budget: float, drops_slow: bool = True
) -> tuple[dict[str, float], dict[str, Any]]:
    """Each call's median seconds, and its result. The calls take turns until `budget` is spent.

    With `drops_slow`, a peer far behind the fastest peer after its first lap does not run again.
    """
    times: dict[str, list[float]] = {name: [] for name in calls}
    results, running, began = {}, list(calls), perf_counter()
    for _ in range(MAX_LAPS):
        for name in running:
            sleep(_SETTLE_SECONDS)
            started = perf_counter()
            results[name] = calls[name]()
            times[name].append(perf_counter() - started)
        if perf_counter() - began > budget:
            break
        fastest = min(min(times[name]) for name in running if name not in ("ours", "catboost"))
        reach = _OUT_OF_REACH * fastest if drops_slow else float("inf")
        running = [name for name in running[::-1] if name == "ours" or min(times[name]) < reach]
    return {name: median(seconds) for name, seconds in times.items()}, results
