"""Peak memory of a fit. asv's own `peakmem_` would count the imports and the input too."""

import ctypes
import gc
import platform
import re
from pathlib import Path

from .cases import LIBRARIES, STANDARD, Case
from .catalogue import Lacking, Outcome, benchmark, sample_module
from .product import fitter


def setup_cache() -> dict[str, list[Outcome]]:
    return sample_module(__name__)


def _peak_bytes() -> int:
    [kibibytes] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return 1024 * int(kibibytes)


@benchmark(
    "memory",
    "bytes",
    STANDARD.but(rows=1_000_000, rounds=2),
    quick=lambda case: case.library == "ours",
    library=LIBRARIES,
)
def track_fit_peak(case: Case) -> float:
    """The growth of resident memory while fitting a million rows."""
    if platform.libc_ver()[0] != "glibc":
        raise Lacking("resetting the peak needs Linux with glibc")
    fit = fitter(case)
    gc.collect()
    # Freed memory that the allocator still holds would hide the growth.
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _peak_bytes()
    fit()
    return _peak_bytes() - before
