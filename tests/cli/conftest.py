import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from harness.cli import main


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def boostbench(monkeypatch, capsys, tmp_path):
    """Run the command in an empty folder. An error that it does not handle fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(line, *more):
        monkeypatch.setattr(sys, "argv", ["boostbench", *line.split(), *map(str, more)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def houses():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "area": rng.uniform(30, 200, 300).round(1),
            "rooms": rng.integers(1, 6, 300),
            "town": rng.choice(["north", "south", "east"], 300),
        }
    )
    price = 2000 * frame["area"] + 50_000 * (frame["town"] == "north") + rng.normal(0, 2e4, 300)
    return frame.assign(price=price.round())


@pytest.fixture
def csv(houses, tmp_path):
    houses.to_csv(tmp_path / "houses.csv", index=False)
    return tmp_path / "houses.csv"
