"""The program that a worker process runs: it takes pickled tasks from its parent, one at a time.

Only the standard library is imported up front, so that the ties to the parent hold at once.
"""

import ctypes
import os
import pickle
import queue
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

# A Dask worker outlives a client that was killed, so its idle children must leave unasked.
IDLE_SECONDS = 300
_PR_SET_PDEATHSIG = 1
_ALLOCATION_FAILURES = ("bad_alloc", "bad allocation", "allocation failed", "cannot allocate")


def send(stream: IO[bytes], message: Any) -> None:
    """Write one message, whole or not at all, for `forward` to read."""
    pickle.dump(pickle.dumps(message, protocol=5), stream, protocol=5)
    stream.flush()


def forward(stream: IO[bytes], messages: queue.SimpleQueue[bytes | None]) -> None:
    """Queue each message on `stream`, still pickled, and None when its writer has gone."""
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            messages.put(pickle.load(stream))
    messages.put(None)


def serve() -> None:
    """Answer each (task, dataset or None, argument) with ("done", result) or (status, cause)."""
    _tie_to_parent()
    # Libraries print, also from C, so the answers move to a descriptor of their own.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

    def listen() -> None:
        try:
            forward(os.fdopen(os.dup(0), "rb"), requests)
        finally:
            os._exit(1)

    threading.Thread(target=listen, daemon=True).start()

    from harness.errors import InputError
    from harness.run.bench import Bench

    bench = Bench(start_clock=lambda: send(answers, ("started", None)))
    with suppress(queue.Empty):
        while request := requests.get(timeout=IDLE_SECONDS):
            try:
                task, dataset, argument = pickle.loads(request)
                del request
                if dataset is not None:
                    bench.load(dataset)
                send(answers, ("done", task(bench, argument)))
            except InputError as error:
                send(answers, ("unsupported", str(error)))
            except Exception as error:
                send(answers, _failure(error))
    os._exit(0)


def _failure(error: Exception) -> tuple[str, str]:
    # XGBoost appends a native stack trace to its messages.
    message = " ".join(str(error).partition("Stack trace")[0].split())[:500]
    starved = isinstance(error, MemoryError) or any(
        sign in message.lower() for sign in _ALLOCATION_FAILURES
    )
    return "out_of_memory" if starved else "failed", f"{type(error).__name__}: {message}"


def _tie_to_parent() -> None:
    # Ctrl-C reaches the whole process group, and the parent decides what it means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":
        # A closed pipe ends us too, but not while native code hangs with the GIL held.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        # When memory runs out, the kernel should end a cell rather than the run.
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")
