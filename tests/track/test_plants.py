import runpy
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCRIPT = runpy.run_path(str(ROOT / "scripts" / "plant_regressions.py"))


@pytest.fixture
def package(tmp_path):
    return shutil.copytree(ROOT / "ours", tmp_path / "ours", ignore=lambda *_: ["__pycache__"])


@pytest.mark.parametrize("fault", SCRIPT["FAULTS"])
def test_each_fault_still_finds_its_anchor_and_edits_one_file(package, fault):
    plant, _ = SCRIPT["FAULTS"][fault]
    plant(package)
    [edited] = [
        path
        for path in package.glob("*.py")
        if path.read_text() != (ROOT / "ours" / path.name).read_text()
    ]
    compile(edited.read_text(), edited.name, "exec")


def test_a_lost_anchor_stops_the_script(package):
    with pytest.raises(SystemExit, match="0 functions called renamed"):
        SCRIPT["change_result"](package, "renamed", "{}")
