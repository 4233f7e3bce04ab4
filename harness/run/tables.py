"""Lay a run's records out as its stored tables."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from harness.data.notes import merge_notes
from harness.run import columns
from harness.run.bench import FoldKey
from harness.run.cell import Cell, Timing
from harness.run.evaluate import Record
from harness.run.parity import parity_columns
from harness.run.stored import StoredRun


@dataclass
class Records:
    """What has been asked of a run so far, in the order asked, whichever finished first."""

    cells: dict[Cell, Record] = field(default_factory=dict)
    baselines: dict[tuple[str, FoldKey], Record] = field(default_factory=dict)
    timings: dict[Timing, Record] = field(default_factory=dict)
    attachments: dict[str, Any] = field(default_factory=dict)

    def notes(self, dataset: str) -> list[str]:
        """What preparing a dataset's folds did, each note once."""
        own = {key: record for (name, key), record in self.baselines.items() if name == dataset}
        # A side study on fewer rows would overstate the counts.
        fullest = max((key.treatment.train_share for key in own), default=1)
        folds = [
            record
            for key, record in own.items()
            if key.treatment.train_share == fullest or record["status"] != "ok"
        ]
        return merge_notes(note for fold in folds for note in fold.get("notes", ()))

    def worker_seconds(self) -> dict[str, float]:
        """The time that workers spent on cells, with each shared fit counted once."""
        fits = [record["seconds"] for record in self.cells.values() if "seconds" in record]
        return {stage: sum(fit[stage] for fit in fits) for stage in ("fitting", "scoring")}


def tabulate(records: Records, meta: dict[str, Any]) -> StoredRun:
    """Build the tables of a run."""
    parity = parity_columns(records.cells)
    results: list[Record] = []
    studies: list[Record] = []
    for cell, record in records.cells.items():
        row = _identity(cell) | record | parity.get(cell, {})
        (results if cell.study == "main" else studies).append(row)
    curves = [
        dict(zip(columns.CURVES, [cell.id, *point], strict=True))
        for cell, record in records.cells.items()
        for point in record.get("curve", ())
    ]
    timings = [
        {"dataset": timing.dataset, "library": timing.library} | asdict(timing.spec) | record
        for timing, record in records.timings.items()
    ]
    baselines = [
        {"dataset": dataset, "treatment": key.treatment.label, "fold": key.fold} | model
        for (dataset, key), record in records.baselines.items()
        for model in record.get("models", ())
    ]
    return StoredRun(
        meta,
        results=columns.as_table(results, columns.RESULTS),
        studies=columns.as_table(studies, columns.RESULTS),
        curves=columns.as_table(curves, columns.CURVES),
        timings=columns.as_table(timings, columns.TIMINGS),
        baselines=columns.as_table(baselines, columns.BASELINES),
        details={
            cell.id: record["details"]
            for cell, record in records.cells.items()
            if "details" in record
        },
        attachments=dict(records.attachments),
    )


def _identity(cell: Cell) -> dict[str, Any]:
    stopping: Mapping[str, Any] = vars(cell.stopping) if cell.stopping else {}
    return {
        **vars(cell),
        **vars(cell.spec),
        **vars(cell.treatment),
        **stopping,
        "cell": cell.id,
        "treatment": cell.treatment.label,
        "drop": ", ".join(cell.treatment.drop),
    }
