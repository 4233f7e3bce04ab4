"""Test loss of `ours` against the matched peers' median, on every table of a catalog.

Usage: python -m scripts.accuracy TABLES_FOLDER > results/accuracy.csv
"""

import sys
from pathlib import Path

import numpy as np

from harness.adapters.registry import get_adapter
from harness.api.inputs import load_dataset
from harness.data.prepare import prepare_fold
from harness.run.metrics import Scorer
from harness.spec import Spec
from scripts.speed.tables import catalog

LIBRARIES = ("ours", "xgboost", "lightgbm", "sklearn-hist")
FOLDS = 5


def main(folder: Path) -> None:
    print("table", *LIBRARIES, "ours_over_median", sep=",")
    for name, entry in catalog(folder).items():
        dataset = load_dataset(
            folder / entry["file"], entry["target"], {"task": entry["task"]}, True
        )
        spec = Spec("squared_error" if dataset.task == "regression" else "log_loss")
        errors = np.zeros(len(LIBRARIES))
        for number in range(FOLDS):
            fold = prepare_fold(dataset, number, FOLDS, seed=0)
            scorer = Scorer(fold.test, fold.problem, spec)
            for position, adapter in enumerate(map(get_adapter, LIBRARIES)):
                model = adapter.fit(spec, fold.problem, fold.train)
                errors[position] += scorer.error(adapter.predict(model, fold.test.X)) / FOLDS
        ratio = errors[0] / np.median(errors[1:])
        print(name, *(f"{error:.6g}" for error in errors), f"{ratio:.4f}", sep=",", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
