import math
import platform

import numpy as np
import pytest

from harness.run.cell import Timing
from harness.run.timing import summarise, watch_memory

needs_glibc = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="measured on glibc only")


@needs_glibc
def test_timings_take_turns_in_one_process_and_report_the_fits_own_memory(lab):
    faults = ["heavy", "raise", "slow_warm_up"]
    timings = [Timing("table", "saboteur", lab.spec(fault), repeats=3) for fault in faults]
    timings.append(Timing("table", "saboteur", lab.spec(loss="log_loss")))
    table = lab.run(lab.out, timings=timings, workers=2).timings

    order = ["heavy", "raise", "slow_warm_up", "slow_warm_up", "heavy", "heavy", "slow_warm_up"]
    assert [fault for _, fault, _, _ in lab.fits()] == order
    assert len({pid for pid, *_ in lab.fits()}) == 1
    assert list(table["status"]) == ["ok", "failed", "ok", "unsupported"]
    assert table["peak_mb"][0] == pytest.approx(80, abs=8)
    assert table["peak_mb"][2] < 8
    assert table["repeats"][0] == 3
    assert table["machine"].nunique() == 1


@needs_glibc
def test_memory_that_the_allocator_kept_from_earlier_work_still_counts():
    def allocate():
        return [np.ones(5000) for _ in range(1000)]

    pinned = allocate()[-1]  # keeps the heap from shrinking by itself
    peak_mb = watch_memory()
    allocate()
    assert peak_mb() == pytest.approx(1000 * pinned.nbytes / 1e6, rel=0.25)


def test_repeats_are_summarised_by_median_and_range():
    samples = [
        {"fit_seconds": fit, "predict_seconds": fit / 10, "peak_mb": peak}
        for fit, peak in [(9.0, 5.0), (1.0, math.nan), (2.0, math.nan)]
    ]
    summary = summarise(samples)
    assert (summary["fit_seconds"], summary["fit_spread"], summary["peak_mb"]) == (2, 8, 5)
    assert (summary["predict_seconds"], summary["predict_spread"]) == pytest.approx((0.2, 0.8))
