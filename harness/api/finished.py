"""A finished run, as a user holds it."""

import html
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from harness.analysis.parity import disagreements
from harness.run.stored import StoredRun, best_settings


@dataclass(frozen=True, eq=False)
class Run:
    """The measurements in `folder`. As the value of a notebook cell, it shows its report."""

    folder: Path
    stored: StoredRun = field(repr=False)

    @property
    def results(self) -> pd.DataFrame:
        """One row a cell, as in results.csv."""
        return self.stored.results

    @property
    def best(self) -> pd.DataFrame:
        """Each library's best settings, chosen on validation rows."""
        return best_settings(self.results)

    @property
    def timings(self) -> pd.DataFrame:
        """The separate timing pass, as in timings.csv."""
        return self.stored.timings

    @property
    def report(self) -> Path:
        """The path of the page."""
        return self.folder / "report.html"

    @property
    def failure(self) -> str:
        """Why the command exits 1, or "" if it exits 0."""
        statuses = {*self.results["status"], *self.timings["status"]}
        if not statuses & {"ok", "flagged"}:
            return f"No fit succeeded. The tables in {self.folder} give the reason for each."
        if self.stored.meta["plan"]["kind"] == "parity" and len(disagreements(self.stored)):
            return "Libraries that are marked exact disagree. The report lists them."
        return ""

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook, and travels with a shared notebook.
        page = html.escape(self.report.read_text(encoding="utf-8"))
        style = "width:100%;height:80vh;border:0"
        return f'<iframe title="boostbench report" style="{style}" srcdoc="{page}"></iframe>'
