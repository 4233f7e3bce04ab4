"""An adapter whose seed picks a fault, and a small run to try it in. Workers import this too."""

import ctypes
import os
import signal
import time
from pathlib import Path

import numpy as np

from harness.adapters.base import Adapter
from harness.data.sources import load_builtin
from harness.run.cell import Cell, Plan
from harness.run.execute import open_run
from harness.spec import Spec

FAULTS = [
    "none", "segfault", "exit", "raise", "hang", "allocate", "killed", "nan", "constant",
    "backwards", "hang_if_long", "wait", "heavy", "noisy", "slow_warm_up",
]  # fmt: skip


class Saboteur(Adapter):
    """Walks towards the least-squares line, and logs each fit in $SABOTEUR_FOLDER."""

    name = package = "saboteur"

    def version(self):
        return os.environ.get("SABOTEUR_VERSION", "1")

    def parameters(self, job):
        return {}

    def warm_up(self, spec, problem, like=None):
        if FAULTS[spec.seed] == "slow_warm_up":
            time.sleep(1.5)

    def train(self, job, shared):
        fault, folder = FAULTS[job.spec.seed], Path(os.environ["SABOTEUR_FOLDER"])
        with (folder / "fits").open("a") as log:
            log.write(f"{os.getpid()} {fault} {job.spec.eta} {job.spec.rounds}\n")
        self.sabotage(fault, job.spec, folder)
        design = np.c_[job.rows.X, np.ones(len(job.rows.y))]
        factor = {"nan": np.nan, "constant": 0.0, "backwards": -10.0}.get(fault, 1.0)
        return factor * np.linalg.lstsq(design, job.rows.y)[0], job.spec

    def sabotage(self, fault, spec, folder):
        if fault == "segfault":
            ctypes.string_at(0)
        elif fault == "exit":
            os.write(2, b"my last words\n")
            os._exit(7)
        elif fault == "raise":
            raise RuntimeError("no luck")
        elif fault == "hang" or (fault == "hang_if_long" and spec.rounds > 20):
            ctypes.PyDLL(None).sleep(600)
        elif fault == "allocate":
            np.empty(1 << 50)
        elif fault == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        elif fault == "wait" and not (folder / "go").exists():
            ctypes.PyDLL(None).sleep(600)  # holds the GIL, so no thread can notice the parent die
        elif fault == "heavy":
            np.ones(80_000_000 // 8)
        elif fault == "noisy":
            os.write(1, b"chatter on standard output\n" * 10_000)

    def raw_scores(self, booster, X):
        return next(self.raw_stages(booster, X, [booster[1].rounds]))

    def raw_stages(self, booster, X, stops):
        line, spec = booster
        return ((X @ line[:-1] + line[-1]) * (1 - (1 - spec.eta) ** stop) for stop in stops)

    def n_rounds(self, booster):
        return booster[1].rounds

    def leaf_counts(self, booster):
        return [2] * booster[1].rounds


def spec(fault="none", **fields):
    return Spec(**{"rounds": 20, "seed": FAULTS.index(fault), **fields})


def cell(fault="none", fold=0, **fields):
    return Cell("table", "saboteur", spec(fault, **fields), fold)


def plan(cells=(), timings=()):
    return Plan("trial", "compare", "Does it hold?", 2, 0, tuple(cells), tuple(timings))


def run(out, cells=(), timings=(), datasets=None, **options):
    datasets = datasets or {"table": load_builtin("friedman", rows=300)}
    options = {"workers": 1, "progress": False, **options}
    with open_run(out, plan(cells, timings), datasets, **options) as opened:
        opened.execute(cells)
        opened.time(timings)
        return opened.stored()


INTERRUPTIBLE = [cell(), cell(eta=0.2), cell("wait", eta=0.3), cell(fold=1)]
