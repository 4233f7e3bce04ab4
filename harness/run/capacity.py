"""How many workers this machine has the cores and the memory for."""

from collections.abc import Mapping

from joblib import cpu_count

from harness.data.dataset import Dataset
from harness.errors import InputError
from harness.limits import available_memory, require_memory
from harness.run.cell import Plan

_IMPORTS_BYTES = 300e6
# The prepared fold, its copy for scoring, and a library's own copy with its bins.
_COPIES_OF_FEATURES = 3.5
# Targets, gradients, hessians, raw scores, and the scores kept for the best and last rounds.
_ARRAYS_PER_OUTPUT = 12


def count_workers(plan: Plan, datasets: Mapping[str, Dataset], wanted: int | None) -> int:
    """Return `wanted`, or one worker per `threads` cores, but no more than fit in memory."""
    if wanted is not None and wanted < 1:
        raise InputError(f"The number of workers must be at least 1, not {wanted}.")
    largest = max(datasets.values(), key=worker_bytes)
    each = worker_bytes(largest)
    require_memory(each, f"Fitting {largest.n_rows:,} rows by {largest.n_features:,} columns")
    threads = max((cell.spec.threads for cell in plan.cells), default=1)
    return max(1, min(wanted or cpu_count() // threads, int(available_memory() // each)))


def worker_bytes(dataset: Dataset) -> float:
    """Estimate the peak memory of one worker on `dataset`."""
    outputs = len(dataset.classes) if dataset.task == "multiclass" else 1
    per_row = _COPIES_OF_FEATURES * dataset.n_features + _ARRAYS_PER_OUTPUT * outputs
    return _IMPORTS_BYTES + dataset.features.memory_usage().sum() + 8 * per_row * dataset.n_rows
