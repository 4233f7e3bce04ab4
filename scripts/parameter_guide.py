"""Regenerate the figures of docs/parameters.md from the bundled suites, fitted with `ours`."""

import shutil
import tempfile
from pathlib import Path

import harness

FOLDER = Path(__file__).parents[1] / "docs" / "figures"

# For each suite: the guide's name for a figure, and the report's.
FIGURES = {
    "eta": {
        "eta-curves": "data1-rounds-1",
        "eta-rescaled": "data1-rounds-2",
        "eta-last-round": "data1-eta-1",
        "eta-best-round": "data1-eta-2",
    },
    "depth": {"depth-additive": "data1-overfitting-1", "depth-three-way": "data2-overfitting-1"},
    "eta-depth": {"eta-depth": "grid-1"},
    "early-stopping": {"stopping-rounds": "data1-stopping-1", "stopping-error": "data1-stopping-2"},
    "regularization": {
        "leaf-minimum": "data2-regularization-1",
        "subsample": "data1-regularization-3",
    },
    "losses": {"losses-corrupted": "losses-1"},
    "encoding": {"encoding": "data1-encoding-1"},
}


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    for suite, figures in FIGURES.items():
        with tempfile.TemporaryDirectory() as out:
            harness.run_suite(suite, libraries="ours", out=out, quiet=True)
            for name, source in figures.items():
                shutil.copy(Path(out, "figures", f"{source}.svg"), FOLDER / f"{name}.svg")


if __name__ == "__main__":
    main()
