"""Worker processes, watched so that a crash, a hang or a lack of memory costs one task only.

They are plain subprocesses: `multiprocessing` would run the user's main module again in each,
and refuses to start from a Dask worker.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, cast

from harness.data.dataset import Dataset
from harness.run.bench import Bench
from harness.run.child import forward, send

Task = Callable[[Bench, Any], Any]

WARM_UP_LIMIT_SECONDS = 1800
_SLOW_WARM_UP_SECONDS = 8
_PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from harness.run.child import serve; serve()"
# Adapters raise these to the spec's thread count for the length of a fit.
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


class TaskError(Exception):
    """A task gave no result. `status` is unsupported, failed, timeout or out_of_memory."""

    def __init__(self, status: str, reason: str) -> None:
        super().__init__(status, reason)
        self.status, self.reason = status, reason


class Worker:
    """One process. It holds one dataset at a time, which is sent only when it changes."""

    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the worker
        self._process = subprocess.Popen(
            [sys.executable, "-c", _PROGRAM, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | _ONE_THREAD,
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._answers: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._dataset: Dataset | None = None
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def alive(self) -> bool:
        """Whether the process can take another task."""
        return self._process.poll() is None

    def call(
        self, task: Task, dataset: Dataset, argument: Any, limit: float, on_slow: Callable[[], None]
    ) -> Any:
        """Return `task(bench, argument)`. `limit` starts when the task starts its clock."""
        news, self._dataset = None if dataset is self._dataset else dataset, None
        with suppress(BrokenPipeError):  # its death is the next answer
            send(self._requests, (task, news, argument))
        answer = self._receive(_SLOW_WARM_UP_SECONDS)
        if answer is None:
            on_slow()
            answer = self._require(WARM_UP_LIMIT_SECONDS, "warming up")
        while answer[0] == "started":
            answer = self._require(limit, "running")
        status, value = answer
        if status == "done":
            self._dataset = dataset
            return value
        if status == "out_of_memory":
            self.kill()  # to give back whatever it still holds
        raise TaskError(status, value)

    def kill(self) -> None:
        """End the process at once. Safe from any thread."""
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        """End the process and free its files."""
        self.kill()
        self._log.close()
        with suppress(BrokenPipeError):
            self._requests.close()

    def _listen(self) -> None:
        with cast(IO[bytes], self._process.stdout) as stream:
            forward(stream, self._answers)

    def _receive(self, seconds: float) -> tuple[str, Any] | None:
        try:
            answer = self._answers.get(timeout=min(seconds, threading.TIMEOUT_MAX))
        except queue.Empty:
            return None
        if answer is None:
            raise self._cause_of_death()
        return pickle.loads(answer)

    def _require(self, seconds: float, activity: str) -> tuple[str, Any]:
        if answer := self._receive(seconds):
            return answer
        self.kill()
        raise TaskError("timeout", f"still {activity} after the time limit of {seconds:g} s")

    def _cause_of_death(self) -> TaskError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout=5)
        self.kill()
        code = self._process.returncode
        if code < 0 and -code == signal.SIGKILL:
            reason = "the worker was killed (SIGKILL), as the system does when memory runs out"
            return TaskError("out_of_memory", reason)
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 300))
        last_words = " ".join(self._log.read().decode(errors="replace").split())
        cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
        reason = f"the worker crashed ({cause}) {last_words}".strip()
        return TaskError("out_of_memory" if "bad_alloc" in last_words else "failed", reason)


class Pool:
    """Lends each calling thread a worker, and starts one only when none is idle.

    On Linux a worker dies with the thread that started it, so call from threads that last.
    """

    def __init__(self, limit: float, on_slow: Callable[[], None] = lambda: None) -> None:
        self._limit, self._on_slow = limit, on_slow
        self._lock = threading.Lock()
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._closed = False

    def call(self, task: Task, dataset: Dataset, argument: Any) -> Any:
        """Run one task in a worker, or raise TaskError with the reason that it gave no result."""
        with self._borrow() as worker:
            return worker.call(task, dataset, argument, self._limit, self._on_slow)

    def close(self) -> None:
        """End every worker, busy or not."""
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.kill()
            while self._idle:
                self._idle.pop().close()

    @contextmanager
    def _borrow(self) -> Iterator[Worker]:
        with self._lock:
            if self._closed:
                raise RuntimeError("The run has ended.")
            while self._idle and not self._idle[-1].alive:
                self._idle.pop().close()
            # The most recent one, so that tasks run one at a time all meet the same warm process.
            worker = self._idle.pop() if self._idle else Worker()
            self._busy.add(worker)
        try:
            yield worker
        except KeyboardInterrupt:
            worker.kill()  # it is still at its task
            raise
        finally:
            with self._lock:
                self._busy.remove(worker)
                if self._closed:
                    worker.close()
                else:
                    self._idle.append(worker)
