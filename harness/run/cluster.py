"""Run cells on a Dask cluster.

Each Dask worker hands its cells to the same watched processes as a local run uses, so a crash or
a hang still costs one cell. Imported only when a scheduler is given.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from typing import Any

from distributed import Client, KilledWorker, WorkerPlugin, as_completed, get_worker

from harness.data.dataset import Dataset
from harness.errors import InputError
from harness.run.evaluate import Job, Record
from harness.run.jobs import Work, perform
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

    def map(self, work: Sequence[tuple[str, Work]]) -> Iterator[tuple[Work, list[Record]]]:
        """Yield each piece of work with its records, as it finishes."""
        self._supply()
        futures = {
            self._client.submit(_perform, self._name, *item, pure=False, priority=-place): item[1]
            for place, item in enumerate(work)
        }
        for future in as_completed(futures, loop=self._client.loop):
            item = futures.pop(future)
            try:
                yield item, future.result()
            except KilledWorker:
                failure = {"status": "failed", "reason": "every Dask worker that took it died"}
                yield item, [failure] * (len(item.cells) if isinstance(item, Job) else 1)

    def close(self) -> None:
        """Free the cluster's copies of the data, end its processes and disconnect."""
        with closing(self._client), suppress(Exception):  # the scheduler may be gone
            if self._supplies is None and self._client.status == "running":
                self._client.unregister_worker_plugin(self._name)

    def _supply(self) -> None:
        if self._supplies is not None:
            self._client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
            self._client.register_plugin(self._supplies, name=self._name)
            self._supplies = None


def _perform(name: str, dataset: str, work: Work) -> list[Record]:
    supplies = get_worker().plugins[name]
    return perform(supplies.pool, supplies.datasets[dataset], work)
