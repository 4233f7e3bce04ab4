"""The command that searches for one best model."""

from pathlib import Path
from typing import Any

from harness.api.announce import plain_console, print_dataset, say
from harness.api.inputs import Data, Target, load_dataset, run_folder
from harness.report.tuning import print_tuning
from harness.run import tune as tuner
from harness.run.tuned import load_tuned

__all__ = ["load_tuned", "tune"]


def tune(
    data: Data,
    target: Target | None = None,
    *,
    budget: float = 60.0,
    library: str = "ours",
    loss: str | None = None,
    threads: int | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    quiet: bool = False,
    **table_options: Any,
) -> dict[str, Any]:
    """Search for the best settings within `budget` seconds. Returns the content of best.json."""
    dataset = load_dataset(data, target, table_options, quiet)
    console = plain_console(quiet)
    print_dataset(dataset, console)
    searching = console.status(f"Searching for about {budget:g} seconds")
    with run_folder(out, f"tune-{dataset.name}") as folder, searching:
        summary = tuner.tune(dataset, budget, folder, library, seed or 0, threads, loss)
    print_tuning(summary, console)
    say(f"Settings and model: {folder}", quiet)
    return summary
