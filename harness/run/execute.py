"""A run: reuse what its folder holds, measure the rest, and store each result as it arrives."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from harness.data.dataset import Dataset
from harness.errors import InputError
from harness.run import provenance
from harness.run.bench import FoldKey
from harness.run.capacity import count_workers
from harness.run.cell import Cell, Plan, Timing, digest
from harness.run.evaluate import Job, Record
from harness.run.jobs import Work, perform, schedule
from harness.run.manifest import claim_folder, describe_run
from harness.run.progress import Display
from harness.run.store import Store, open_store, storage_errors
from harness.run.stored import StoredRun, save_run
from harness.run.tables import Records, tabulate
from harness.run.timing import time_in_turns
from harness.run.workers import Pool

CELL_TIMEOUT_SECONDS = 3600.0
_SETTLED = ("ok", "flagged", "unsupported")

Spread = Callable[[Sequence[tuple[str, Work]]], Iterator[tuple[str, Work, list[Record]]]]


class Run:
    """An open run folder. `execute` and `time` may be called again with follow-up work."""

    def __init__(
        self,
        plan: Plan,
        datasets: Mapping[str, Dataset],
        store: Store,
        meta: dict[str, Any],
        pool: Pool,
        spread: Spread,
        display: Display,
    ) -> None:
        self.plan, self.datasets = plan, datasets
        self._store, self._meta, self._pool = store, meta, pool
        self._spread, self._display = spread, display
        self._records = Records()

    def execute(self, cells: Iterable[Cell]) -> None:
        """Measure `cells` in parallel, and the baselines of their folds."""
        cells = [cell for cell in dict.fromkeys(cells) if cell not in self._records.cells]
        places = dict.fromkeys(
            (cell.dataset, FoldKey(cell.fold, self.plan.folds, self.plan.seed, cell.treatment))
            for cell in cells
        )
        keys = {cell: _cell_key(cell) for cell in cells}
        missing = [cell for cell in cells if not self._settled(keys[cell])]
        baselines = [place for place in places if not self._settled(_baseline_key(*place))]
        work = schedule(missing, baselines, self.plan)
        with self._display.bar("Fitting cells", len(cells), len(cells) - len(missing)) as advance:
            for dataset, item, records in self._spread(work) if work else ():
                if isinstance(item, Job):
                    names = [keys[cell] for cell in item.cells]
                    advance(len(names))
                else:
                    names = [_baseline_key(dataset, item)]
                self._store.put(dict(zip(names, records, strict=True)))
        self._records.cells |= {cell: self._store.get(keys[cell]) for cell in cells}
        self._records.baselines |= {at: self._store.get(_baseline_key(*at)) for at in places}

    def time(self, timings: Iterable[Timing]) -> None:
        """Measure `timings` one at a time, always on this machine, so that they compare."""
        keys = {item: _timing_key(item) for item in timings if item not in self._records.timings}
        missing = [timing for timing, key in keys.items() if not self._settled(key)]
        total, left = (sum(timing.repeats for timing in group) for group in (keys, missing))
        with self._display.bar("Timing fits", total, total - left) as advance:
            for name, dataset in self.datasets.items():
                turns = [timing for timing in missing if timing.dataset == name]
                for timing, record in time_in_turns(self._pool, dataset, turns, self.plan, advance):
                    self._store.put({keys[timing]: record | {"machine": provenance.machine()}})
        self._records.timings |= {timing: self._store.get(key) for timing, key in keys.items()}

    def attach(self, key: str, value: Any) -> None:
        """Keep a JSON-able value with the run."""
        self._records.attachments[key] = value

    def stored(self) -> StoredRun:
        """Everything measured so far."""
        asked: list[Cell | Timing] = [*self._records.cells, *self._records.timings]
        used = provenance.versions(dict.fromkeys(item.library for item in asked))
        datasets = {
            name: facts | {"notes": self._records.notes(name)}
            for name, facts in self._meta["datasets"].items()
        }
        meta = self._meta | {"datasets": datasets, "versions": used | self._meta["versions"]}
        return tabulate(self._records, meta | {"worker_seconds": self._records.worker_seconds()})

    def _settled(self, key: str) -> bool:
        record = self._store.get(key)
        return record is not None and record["status"] in _SETTLED


@contextmanager
def open_run(
    out: str | Path,
    plan: Plan,
    datasets: Mapping[str, Dataset],
    workers: int | None = None,
    scheduler: str | None = None,
    cell_timeout: float = CELL_TIMEOUT_SECONDS,
    progress: bool = True,
) -> Iterator[Run]:
    """Start or resume the run in `out`. Leaving the block without an error writes its files.

    `workers` defaults to what the cores and the memory allow. With `scheduler`, the address of a
    Dask scheduler, cells run on its workers instead. `cell_timeout` excludes compiling.
    """
    folder, display = Path(out), Display(progress)
    workers = count_workers(plan, datasets, workers)
    meta = describe_run(plan, datasets, workers)
    with ExitStack() as stack:
        threads = ThreadPoolExecutor(workers)
        stack.callback(threads.shutdown, cancel_futures=True)
        pool = Pool(cell_timeout, display.explain_wait)
        stack.callback(pool.close)

        def spread(work: Sequence[tuple[str, Work]]) -> Iterator[tuple[str, Work, list[Record]]]:
            futures = {
                threads.submit(perform, pool, datasets[name], item): (name, item)
                for name, item in work
            }
            for future in as_completed(futures):
                yield *futures.pop(future), future.result()

        cluster = None
        if scheduler is not None:
            cluster = _connect(scheduler, folder, datasets, cell_timeout)
            stack.callback(cluster.close)
        store = stack.enter_context(open_store(folder))
        meta = claim_folder(store, meta)
        run = Run(plan, datasets, store, meta, pool, cluster.map if cluster else spread, display)
        yield run
        stored = run.stored()
        with storage_errors(folder):
            save_run(stored, folder)


def _connect(address: str, folder: Path, datasets: Mapping[str, Dataset], limit: float) -> Any:
    if find_spec("distributed") is None:
        raise InputError("--scheduler needs Dask. In a clone, run: pip install '.[dask]'")
    from harness.run.cluster import Cluster

    return Cluster(address, digest([provenance.machine(), str(folder.resolve())]), datasets, limit)


def _cell_key(cell: Cell) -> str:
    return digest([cell.id, provenance.code_versions(cell.library)])


def _baseline_key(dataset: str, key: FoldKey) -> str:
    return digest([dataset, asdict(key), provenance.versions(())])


def _timing_key(timing: Timing) -> str:
    return digest([asdict(timing), provenance.code_versions(timing.library), provenance.machine()])
