"""A real Dask scheduler and two workers, on loopback only."""

import json
import socket
import subprocess
import sys

import pandas as pd
import psutil
import pytest

from harness.errors import InputError
from harness.run.stored import load_run

pytest.importorskip("distributed")

DASK = ["-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
QUIET = {"stderr": subprocess.DEVNULL}
ERRORS = ["cell", "status", "best_rounds", "train_rmse", "valid_rmse", "test_rmse"]


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux signals")
def test_a_cluster_that_loses_a_worker_gives_the_errors_of_a_local_run(lab, monkeypatch):
    contact = lab.folder / "scheduler.json"
    lab.start(*DASK, "scheduler", *LOOPBACK, "--port", "0", "--scheduler-file", contact, **QUIET)
    lab.wait_for(lambda: contact.exists() and contact.read_text().endswith("}"))
    address = json.loads(contact.read_text())["address"]
    assert address.startswith("tcp://127.0.0.1:")
    options = ["--nthreads", "1", "--no-nanny", "--local-directory", lab.folder]
    workers = [lab.start(*DASK, "worker", address, *LOOPBACK, *options, **QUIET) for _ in range(2)]

    cells = "[*s.INTERRUPTIBLE, s.cell('segfault')]"
    client = lab.start("-c", f"import saboteur as s; s.run('run', {cells}, scheduler={address!r})")
    (stuck,) = lab.wait_for(lambda: [pid for pid, fault, *_ in lab.fits() if fault == "wait"])
    (victim,) = [worker for worker in workers if worker.pid == psutil.Process(int(stuck)).ppid()]
    assert {link.laddr.ip for link in psutil.Process(victim.pid).net_connections()} == {"127.0.0.1"}
    (lab.folder / "go").touch()
    victim.kill()

    assert client.wait(180) == 0
    lab.wait_for(lambda: all(lab.ended(pid) for pid, *_ in lab.fits()))
    remote = load_run(lab.out).results
    local = lab.run(lab.folder / "local", lab.INTERRUPTIBLE).results
    assert list(remote["status"]) == ["ok"] * 4 + ["failed"]
    assert "Segmentation fault" in remote["reason"][4]
    pd.testing.assert_frame_equal(remote[ERRORS][:4], local[ERRORS], check_exact=True)

    monkeypatch.setenv("SABOTEUR_VERSION", "2")
    lab.forget_adapters()
    with pytest.raises(InputError, match="Install the same versions everywhere"):
        lab.run(lab.folder / "upgraded", [lab.cell()], scheduler=address)


def test_a_scheduler_that_is_not_there_is_explained(lab, monkeypatch):
    monkeypatch.setattr("harness.run.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # held but not listening, so the port is no one else's
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
            lab.run(lab.out, [lab.cell()], scheduler=address)
    assert not lab.out.exists()
