"""What a run says about itself, and whether a folder holds that same run."""

from collections.abc import Mapping
from typing import Any

from joblib import cpu_count

from harness.data.dataset import Dataset, describe
from harness.data.splits import make_split, split_kind
from harness.errors import InputError
from harness.run import provenance
from harness.run.cell import Cell, Plan, Timing, digest
from harness.run.store import Store
from harness.run.stored import FORMAT_VERSION


def describe_run(plan: Plan, datasets: Mapping[str, Dataset], workers: int) -> dict[str, Any]:
    """Build the head of run.json. An unknown library or unsplittable data is refused here."""
    planned: list[Cell | Timing] = [*plan.cells, *plan.timings]
    for dataset in datasets.values():
        make_split(dataset, 0, plan.folds, plan.seed)
    return {
        "format_version": FORMAT_VERSION,
        "plan": plan.to_json(),
        "datasets": {name: _facts(dataset) for name, dataset in datasets.items()},
        "versions": provenance.versions(dict.fromkeys(item.library for item in planned)),
        "commit": provenance.commit(),
        "cpu": provenance.cpu(),
        "machine": provenance.machine(),
        "cores": cpu_count(),
        "threads": max((item.spec.threads for item in planned), default=1),
        "workers": workers,
    }


def claim_folder(store: Store, meta: dict[str, Any]) -> dict[str, Any]:
    """Refuse a folder that holds another run; otherwise return the description to store.

    An interrupted run may go on under new code, whose cells replace the stale ones. A finished
    run may not, since its results are the other half of any before-and-after comparison.
    """
    earlier = store.get("meta")
    if earlier is not None:
        if changed := _changes(earlier["plan"], meta["plan"]):
            raise _refusal(store, f"a run with a different plan (it differs in: {changed})")
        if changed := _changes(_fingerprints(earlier), _fingerprints(meta)):
            raise _refusal(store, f"a run on different data ({changed})")
        if (store.folder / "run.json").exists():
            if changed := _changes(earlier["versions"], meta["versions"]):
                raise _refusal(store, f"a finished run made with another version of {changed}")
            if earlier["machine"] != meta["machine"]:
                raise _refusal(store, "a finished run made on another machine")
            return earlier
    store.put({"meta": meta})
    return store.get("meta")


def _facts(dataset: Dataset) -> dict[str, Any]:
    return describe(dataset) | {
        "task": dataset.task,
        "classes": list(dataset.classes),
        "n_rows": dataset.n_rows,
        "n_features": dataset.n_features,
        "split": split_kind(dataset),
        "weighted": dataset.weight is not None,
        "noise_floor": dataset.noise_floor,
        "fingerprint": dataset.fingerprint,
        "suspected_leaks": list(dataset.suspected_leaks),
        "date_columns": list(dataset.date_columns),
    }


def _fingerprints(meta: Mapping[str, Any]) -> dict[str, str]:
    return {name: facts["fingerprint"] for name, facts in meta["datasets"].items()}


def _changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> str:
    names = {**before, **now}
    return ", ".join(name for name in names if digest(before.get(name)) != digest(now.get(name)))


def _refusal(store: Store, what: str) -> InputError:
    return InputError(
        f"{store.folder} holds {what}, and a run is never overwritten. Choose another --out."
    )
