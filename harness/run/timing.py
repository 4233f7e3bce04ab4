"""The timing pass: one fit at a time, warmed up, with the libraries taking turns."""

import ctypes
import gc
import math
import platform
import re
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.data.dataset import Dataset
from harness.errors import InputError
from harness.run.bench import Bench, FoldKey
from harness.run.cell import Cell, Plan, Timing
from harness.run.jobs import fold_key
from harness.run.workers import Pool, TaskError


@dataclass(frozen=True)
class Trial:
    """One repeat of a timing."""

    timing: Timing
    key: FoldKey
    memory: bool


def time_in_turns(
    pool: Pool,
    dataset: Dataset,
    timings: Sequence[Timing],
    plan: Plan,
    advance: Callable[[int], None],
) -> Iterator[tuple[Timing, dict[str, Any]]]:
    """Yield each timing's record once its repeats are done.

    Every timing runs once before any runs twice, and the order turns round each time, so that a
    slow spell of the machine falls on all libraries alike.
    """
    samples: dict[Timing, list[dict[str, Any]]] = {timing: [] for timing in timings}
    while samples:
        for timing, taken in list(samples.items()):
            key = fold_key(Cell(timing.dataset, timing.library, timing.spec, fold=0), plan)
            trial = Trial(timing, key, memory=timing.memory and not taken)
            try:
                taken.append(pool.call(run_trial, dataset, trial))
            except TaskError as error:
                del samples[timing]
                advance(timing.repeats - len(taken))
                yield timing, {"status": error.status, "reason": error.reason}
                continue
            advance(1)
            if len(taken) >= timing.repeats:
                yield timing, summarise(samples.pop(timing))
        samples = dict(reversed(samples.items()))


def summarise(samples: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Medians and the range of the repeats; the rest comes from the first."""
    fits = [sample["fit_seconds"] for sample in samples]
    predicts = [sample["predict_seconds"] for sample in samples]
    return samples[0] | {
        "status": "ok",
        "repeats": len(samples),
        "fit_seconds": statistics.median(fits),
        "fit_spread": max(fits) - min(fits),
        "predict_seconds": statistics.median(predicts),
        "predict_spread": max(predicts) - min(predicts),
    }


def run_trial(bench: Bench, trial: Trial) -> dict[str, Any]:
    """Time one fit from arrays, with nothing shared, and one predict of the test rows."""
    library, spec = trial.timing.library, trial.timing.spec
    adapter, fold = bench.adapter(library), bench.fold(trial.key)
    fidelity = adapter.translate(spec, fold.problem, fold.train).fidelity
    if fidelity.level == "unsupported":
        raise InputError(fidelity.reason)
    bench.warm_up(library, spec, fold)
    bench.binned.clear()
    bench.start_clock()
    peak_mb = watch_memory() if trial.memory else lambda: math.nan
    started = time.perf_counter()
    model = adapter.fit(spec, fold.problem, fold.train)
    fit_seconds, peak = time.perf_counter() - started, peak_mb()
    started = time.perf_counter()
    adapter.predict(model, fold.test.X)
    return {
        "predict_seconds": time.perf_counter() - started,
        "fit_seconds": fit_seconds,
        "peak_mb": peak,
        "rows": fold.train.X.shape[0],
        "columns": fold.train.X.shape[1],
        "predict_rows": len(fold.test.X),
        "warm_up_seconds": bench.warm_up_seconds[library],
        "python_objective": fidelity.python_objective,
    }


def watch_memory() -> Callable[[], float]:
    """Return a function that gives the peak of resident memory from now on, less today's, in MB.

    The kernel keeps the high-water mark, so no short peak is missed. This needs Linux and glibc,
    and gives NaN elsewhere.
    """
    if platform.libc_ver()[0] != "glibc":
        return lambda: math.nan
    gc.collect()
    # Freed pages that the allocator still holds would be reused unseen.
    ctypes.CDLL(None).malloc_trim(0)
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:  # some sandboxes do not let a process reset its mark
        return lambda: math.nan
    before = _high_water_mb()
    return lambda: max(_high_water_mb() - before, 0.0)


def _high_water_mb() -> float:
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024 / 1e6
