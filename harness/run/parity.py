"""How far libraries' predictions differ on one spec and fold.

Each cell keeps its last round's raw scores on a fixed sample of rows, so the comparison needs no
refit and survives a resume. Scores are of the scaled target, so gaps are in units of its spread.
"""

import base64
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from harness.run.cell import Cell

PROBE_VALUES = 1000
_REFERENCE = "sklearn-hist"
_COLUMNS = {"train": "parity_gap", "test": "test_parity_gap"}


def take_probe(raw: Mapping[str, np.ndarray]) -> dict[str, str]:
    """Pack the scores of evenly spaced training and test rows as text."""
    probe = {}
    for part in _COLUMNS:
        step = -(-raw[part].size // PROBE_VALUES)
        probe[part] = base64.b64encode(raw[part][::step].astype("<f4").tobytes()).decode()
    return probe


def parity_columns(records: Mapping[Cell, Mapping[str, Any]]) -> dict[Cell, dict[str, Any]]:
    """Compare each cell with the most faithful library that fitted the same thing."""
    groups = defaultdict(list)
    for cell, record in records.items():
        if "probe" in record:
            groups[replace(cell, library="")].append(cell)

    def rank(cell: Cell) -> tuple[bool, bool, bool]:
        record = records[cell]
        return record["fidelity"] != "exact", record["status"] != "ok", cell.library != _REFERENCE

    columns = {}
    for cells in groups.values():
        reference = min(cells, key=rank)
        for cell in cells if len(cells) > 1 else ():
            own, other = records[cell]["probe"], records[reference]["probe"]
            gaps = {name: _gap(own[part], other[part]) for part, name in _COLUMNS.items()}
            columns[cell] = {**gaps, "parity_reference": reference.library}
    return columns


def _gap(*probes: str) -> float:
    first, second = (np.frombuffer(base64.b64decode(probe), "<f4") for probe in probes)
    if not (np.isfinite(first).all() and np.isfinite(second).all()):
        return np.inf
    return float(np.abs(first.astype(np.float64) - second).max())
