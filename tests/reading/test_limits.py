import gzip
import subprocess
import sys

import numpy as np
import pytest

from harness import limits
from harness.data.reading import read_table
from harness.errors import InputError

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="these caps are Linux's")

READ_UNDER_A_CAP = """
import resource, sys, psutil
from harness.data.reading import read_table
from harness.errors import InputError

print(len(read_table(sys.argv[1]).frame))
cap = psutil.Process().memory_info().vms + 300_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
print(len(read_table(sys.argv[1]).frame))
try:
    read_table(sys.argv[2])
except InputError as error:
    print(error)
"""


def test_too_many_columns(read):
    width = limits.MAX_COLUMNS + 1
    with pytest.raises(InputError, match=f"{width:,} columns"):
        read(("1," * (width - 1) + "1\n") * 2)
    with pytest.raises(InputError, match=f"{width:,} columns"):
        read_table(np.zeros((1, width)))


def test_too_many_rows(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 3)
    assert len(read("a,b\n" + "1,2\n" * 3).frame) == 3
    with pytest.raises(InputError, match="4 rows, and the limit is 3"):
        read("a,b\n" + "1,2\n" * 4)


@linux_only
def test_a_file_too_large_for_an_address_space_cap_is_refused(tmp_path):
    (small := tmp_path / "small.csv").write_text("a,b\n1,2\n3,4\n")
    (large := tmp_path / "large.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 250_000) * 400)
    command = [sys.executable, "-c", READ_UNDER_A_CAP, small, large]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert lines[:2] == ["2", "2"]
    assert lines[2].startswith("Reading large.csv.gz needs about")


@linux_only
@pytest.mark.parametrize(
    ("line", "folder", "files"),
    [
        ("0::/jobs/one", "jobs", ("memory.max", "memory.current", "inactive_file")),
        (
            "4:memory:/not/mounted",
            "memory",
            ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
        ),
    ],
)
def test_the_cap_of_an_enclosing_control_group_counts(tmp_path, monkeypatch, line, folder, files):
    (tmp_path / "own").write_text(f"2:cpu:/\n{line}\n")
    (tmp_path / folder / "one").mkdir(parents=True)
    (tmp_path / folder / "one" / files[0]).write_text("max\n")
    (tmp_path / folder / files[0]).write_text("9000000\n")
    (tmp_path / folder / files[1]).write_text("6000000\n")
    (tmp_path / folder / "memory.stat").write_text(f"anon 5\n{files[2]} 2000000\n")
    monkeypatch.setattr(limits, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(limits, "CGROUP_ROOT", tmp_path)
    limits.require_memory(5e6, "The run")
    with pytest.raises(InputError, match="The run needs about 6 MB of memory, and 5 MB is free"):
        limits.require_memory(6e6, "The run")
