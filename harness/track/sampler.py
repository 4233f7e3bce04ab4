"""The gate's end of a measuring process; the other end is suites/benchmarks/serve.py."""

import json
import os
import select
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from harness.errors import InputError
from harness.track.installs import Install

PROTOCOL = 1
HANG_SECONDS = 240.0

# {"value": number}, {"skip": reason} or {"error": reason}
Outcome = dict[str, Any]


class Sampler:
    """Measures one install with the benchmarks in a folder. A crash or a hang costs one sample."""

    def __init__(self, install: Install, benchmarks: Path) -> None:
        self._install, self._benchmarks = install, benchmarks
        self._process: subprocess.Popen[bytes] | None = None
        self._catalogue: dict[str, dict[str, Any]] = {}

    def __enter__(self) -> "Sampler":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def catalogue(self) -> dict[str, dict[str, Any]]:
        """Return each benchmark's kind, unit and quick flag, or raise ChildProcessError."""
        if self._process is None:
            self._start()
        return self._catalogue

    def sample(self, name: str) -> Outcome:
        """Measure once."""
        try:
            self.catalogue()
            return self._answer(json.dumps(name) + "\n")
        except ChildProcessError as error:
            return {"error": str(error)}

    def stop(self) -> None:
        """End the process and its children. The next sample starts a new one."""
        process, self._process = self._process, None
        if process is None:
            return
        with self._log, suppress(BrokenPipeError), process:
            if process.poll() is None:
                for child in psutil.Process(process.pid).children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        child.kill()
            process.kill()

    def _start(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (stop closes it)
        self._process = subprocess.Popen(
            [self._install.python, "-m", f"{self._benchmarks.name}.serve"],
            cwd=self._benchmarks.parent,
            env=os.environ | self._install.variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
        )
        greeting = self._answer("")
        if greeting["protocol"] != PROTOCOL:
            self.stop()
            raise InputError("That commit's benchmarks need another boostbench. Install that one.")
        self._catalogue = greeting["benchmarks"]

    def _answer(self, request: str) -> dict[str, Any]:
        process = self._process
        assert process and process.stdin and process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(request.encode())
            process.stdin.flush()
        if not select.select([process.stdout], [], [], HANG_SECONDS)[0]:
            cause = f"no answer within {HANG_SECONDS:g} s"
        elif line := process.stdout.readline():
            return json.loads(line)
        else:
            cause = f"the process ended with status {process.wait()}"
        self._log.seek(0)
        printed = self._log.read().decode(errors="replace").strip().splitlines()
        self.stop()
        raise ChildProcessError("; it last printed: ".join([cause, *printed[-1:]]))
