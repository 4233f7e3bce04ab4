"""Real crashes, hangs, kills and full disks, in real worker processes."""

import os
import signal
import subprocess
import sys

import pandas as pd
import psutil
import pytest

from harness.errors import InputError
from harness.run.stored import load_run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux signals and limits")

ERRORS = ["cell", "status", "best_rounds", "train_rmse", "valid_rmse", "test_rmse"]
INTERRUPTIBLE_RUN = "import saboteur as s; s.run('run', s.INTERRUPTIBLE)"


def test_a_fault_costs_its_own_cell_and_is_recorded_with_its_cause(lab):
    expected = {
        "segfault": ("failed", "Segmentation fault"),
        "exit": ("failed", "exit code 7) my last words"),
        "raise": ("failed", "RuntimeError: no luck"),
        "allocate": ("out_of_memory", "Unable to allocate"),
        "killed": ("out_of_memory", "SIGKILL"),
        "nan": ("flagged", "not finite"),
        "constant": ("flagged", "no tree has a split"),
        "backwards": ("flagged", "worse than a constant"),
        "noisy": ("ok", ""),
        "none": ("ok", ""),
    }
    before = psutil.Process().children()
    lab.run(lab.out, [lab.cell(fault) for fault in expected], workers=2)
    results = load_run(lab.out).results
    for row, (status, cause) in zip(results.itertuples(), expected.values(), strict=True):
        assert row.status == status
        assert cause in row.reason
    assert psutil.Process().children() == before


def test_the_time_limit_spares_warming_up_and_cells_that_only_shared_the_fit(lab):
    cells = [
        lab.cell("hang_if_long", rounds=50),
        lab.cell("hang_if_long"),
        lab.cell("slow_warm_up"),
    ]
    results = lab.run(lab.out, cells, cell_timeout=1).results
    assert list(results["status"]) == ["timeout", "ok", "ok"]
    assert "time limit of 1 s" in results["reason"][0]
    assert lab.ended(lab.fits()[0][0])


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL], ids=["ctrl-c", "kill-9"])
def test_an_interrupted_run_leaves_no_orphan_and_resumes_to_the_same_errors(lab, blow):
    process = lab.start(
        "-c",
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler);"
        + INTERRUPTIBLE_RUN,
        start_new_session=True,
        stderr=subprocess.DEVNULL,
    )
    lab.wait_for(lambda: len(lab.fits()) == 3)
    lab.wait_for(lambda: lab.stored_count(lab.out) == 2)
    with pytest.raises(InputError, match="Another process is running"):
        lab.run(lab.out, lab.INTERRUPTIBLE)

    # A terminal sends Ctrl-C to the whole group; kill -9 hits the parent alone.
    (os.killpg if blow == signal.SIGINT else os.kill)(process.pid, blow)
    assert process.wait(60) != 0
    lab.wait_for(lambda: lab.ended(lab.fits()[-1][0]))
    with pytest.raises(InputError, match="repeat the interrupted command"):
        load_run(lab.out)

    (lab.folder / "go").touch()
    resumed = lab.run(lab.out, lab.INTERRUPTIBLE).results
    assert [eta for _, _, eta, _ in lab.fits()[3:]] == ["0.3", "0.1"]
    unbroken = lab.run(lab.folder / "unbroken", lab.INTERRUPTIBLE).results
    assert set(unbroken["status"]) == {"ok"}
    pd.testing.assert_frame_equal(resumed[ERRORS], unbroken[ERRORS], check_exact=True)


def test_a_full_disk_is_explained_and_keeps_the_finished_cells(lab):
    cells = "[s.cell(eta=step / 100) for step in range(1, 31)]"
    script = (
        "import resource, saboteur as s\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (80_000, 80_000))\n"
        f"s.run('run', {cells})"
    )
    process = lab.start("-B", "-c", script, stderr=subprocess.PIPE, text=True)
    assert "InputError: Cannot write to run" in process.communicate()[1]
    kept, fitted = lab.stored_count(lab.out), len(lab.fits())
    assert 0 < kept < 30

    results = lab.run(lab.out, [lab.cell(eta=step / 100) for step in range(1, 31)]).results
    assert set(results["status"]) == {"ok"}
    assert len(lab.fits()) - fitted == 30 - kept


def test_a_folder_that_cannot_be_made_is_refused_before_any_fit(lab):
    (lab.folder / "file").touch()
    with pytest.raises(InputError, match=r"Cannot write to .*Not a directory"):
        lab.run(lab.folder / "file" / "run", [lab.cell()])
    assert not lab.fits()


@pytest.mark.skipif(hasattr(os, "geteuid") and os.geteuid() == 0, reason="root writes anywhere")
def test_a_read_only_folder_is_refused(lab):
    lab.out.mkdir(mode=0o555)
    with pytest.raises(InputError, match="Permission denied"):
        lab.run(lab.out, [lab.cell()])


def test_a_run_that_cannot_fit_under_a_memory_cap_is_refused_before_it_starts(lab):
    script = (
        "import resource, psutil, saboteur as s\n"
        "table = s.load_builtin('friedman', rows=100_000)\n"
        "cap = psutil.Process().memory_info().vms + 100_000_000\n"
        "resource.setrlimit(resource.RLIMIT_AS, (cap, cap))\n"
        "s.run('run', [s.cell()], datasets={'table': table})"
    )
    last_line = lab.start("-c", script, stderr=subprocess.PIPE).communicate()[1].splitlines()[-1]
    assert b"InputError" in last_line
    assert b"memory" in last_line
    assert not lab.out.exists()


@pytest.mark.parametrize("source", ["script", "stdin"])
def test_workers_never_run_the_users_main_module(lab, source):
    code = "import saboteur as s\nprint('main')\nprint(*s.run('run', [s.cell()]).results['status'])"
    (lab.folder / "script.py").write_text(code)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    process = lab.start("script.py" if source == "script" else "-", **pipes)
    assert process.communicate(code)[0].split() == ["main", "ok"]
