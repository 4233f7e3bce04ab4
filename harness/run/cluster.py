"""Run cells on a Dask cluster.

Each Dask worker hands its cells to the same watched processes as a local run uses, so a crash or
a hang still costs one cell. Imported only when a scheduler is given.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial
from typing import Any, cast

from distributed import Client, Future, KilledWorker, WorkerPlugin, as_completed, get_worker
from distributed.utils import silence_logging_cmgr

from harness.data.dataset import Dataset
from harness.errors import InputError
from harness.run.evaluate import Job, Record
from harness.run.jobs import Work, perform
from harness.run.provenance import library_version, source_hash
from harness.run.workers import Pool

CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 300


class Supplies(WorkerPlugin):
    """The datasets, sent once. The scheduler passes them on to workers that join or restart."""

    def __init__(self, datasets: Mapping[str, Dataset], limit: float) -> None:
        self.datasets, self.limit = dict(datasets), limit

    def setup(self, worker: Any) -> None:
        """Called by Dask on each worker."""
        self.pool = Pool(self.limit)

    def teardown(self, worker: Any) -> None:
        """Called by Dask when the run ends or a resumed run takes its place."""
        self.pool.close()


class Cluster:
    """A connection to a scheduler, for one run."""

    def __init__(
        self, address: str, name: str, datasets: Mapping[str, Dataset], limit: float
    ) -> None:
        self._address, self._name = address, f"boostbench-{name}"
        self._supplies: Supplies | None = Supplies(datasets, limit)
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {address}: {error}. Start one with "
                "`dask scheduler`, or leave out --scheduler to run on this machine."
            ) from error

    def map(self, work: Sequence[tuple[str, Work]]) -> Iterator[tuple[str, Work, list[Record]]]:
        """Yield each piece of work with its records, as it finishes."""
        try:
            self._supply()
            futures = {self._submit(*item, place): item for place, item in enumerate(work)}
            for future in as_completed(futures, loop=self._client.loop):
                dataset, item = futures.pop(future)
                try:
                    records = future.result()
                except KilledWorker:
                    records = _failures(item, "every Dask worker that took it died")
                yield dataset, item, records
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"The Dask cluster at {self._address} failed ({type(error).__name__}: {error}). "
                "Check that it has workers, and boostbench on them and on the scheduler. Then "
                "repeat the command, which keeps the finished cells."
            ) from error

    def close(self) -> None:
        """Free the cluster's copies of the data, end its processes and disconnect."""
        # The scheduler may be gone, and Dask would log a traceback for its failed reconnection.
        with silence_logging_cmgr(logging.CRITICAL), closing(self._client), suppress(Exception):
            if self._supplies is None and self._client.status == "running":
                self._client.unregister_worker_plugin(self._name)

    def _supply(self) -> None:
        if self._supplies is not None:
            self._client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
            supplies, self._supplies = self._supplies, None
            self._client.register_plugin(supplies, name=self._name)

    def _submit(self, dataset: str, work: Work, place: int) -> Future:
        arguments = (self._name, dataset, work, _versions(work))
        # A partial, so that Dask does not search the arguments for its own tasks.
        return self._client.submit(partial(_perform, *arguments), pure=False, priority=-place)


def _perform(name: str, dataset: str, work: Work, expected: dict[str, str]) -> list[Record]:
    supplies = cast(Supplies, get_worker().plugins[name])
    if (found := _versions(work)) != expected:
        raise InputError(
            f"A Dask worker has {found}, but this machine has {expected}. Install the same "
            "versions everywhere, and restart the workers."
        )
    return perform(supplies.pool, supplies.datasets[dataset], work)


def _versions(work: Work) -> dict[str, str]:
    libraries = [work.cells[0].library] if isinstance(work, Job) else []
    return {"harness": source_hash()} | {name: library_version(name) for name in libraries}


def _failures(work: Work, reason: str) -> list[Record]:
    return [{"status": "failed", "reason": reason}] * (
        len(work.cells) if isinstance(work, Job) else 1
    )
