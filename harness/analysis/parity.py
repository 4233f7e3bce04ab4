"""Whether libraries that claim the same model really predict the same."""

import pandas as pd

from harness.run.stored import StoredRun

# XGBoost keeps scores in single precision, which leaves about 1e-6 of the target's spread.
TOLERANCE = 1e-4


def compared(stored: StoredRun) -> pd.DataFrame:
    """Cells whose predictions were held against another library's, with `exact` for the pair."""
    cells = stored.results[stored.results.parity_gap.notna()]
    cells = cells[cells.library != cells.parity_reference]
    return cells.assign(exact=cells.fidelity == "exact")


def disagreements(stored: StoredRun) -> pd.DataFrame:
    """Cells marked exact whose predictions differ from the reference library's."""
    cells = compared(stored)
    columns = ["dataset", "library", "parity_reference", "loss", "eta", "depth", "fold"]
    return cells.loc[cells.exact & (cells.parity_gap > TOLERANCE), [*columns, "parity_gap"]]
