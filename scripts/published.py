"""Hold the harness against published test RMSE. Exits 1 if a check fails.

    python scripts/published.py TABLES [--column A|B] [--budget 60] [--only concrete,energy]

TABLES is a folder of NAME.parquet files, with a catalog.json that lists each `name` and `target`.

A: XGBoost at its defaults, from docs/experiments.rst of CDonnerer/xgboost-distribution. The harness
   follows that protocol in native mode and must land within one standard deviation.
B: XGBoost tuned by 500 random trials, from results/results.csv of OpenML-CTR23
   (slds-lmu/paper_2023_regression_suite). `tune` must come within 5%, as a geometric mean.
"""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory

from harness.data.dataset import Dataset, Roles, make_dataset
from harness.data.reading import read_table
from harness.run.cell import Cell, Plan, Stopping
from harness.run.execute import open_run
from harness.run.tune import tune
from harness.spec import Spec

DEFAULTS = {
    "concrete": (4.38, 0.70),
    "energy": (0.40, 0.06),
    "power_plant": (3.31, 0.22),
    "protein": (4.09, 0.07),
}
TUNED = {
    "concrete": 3.717,
    "energy": 0.2805,
    "protein": 3.326,
    "abalone": 2.119,
    "airfoil": 1.17,
    "california_housing": 44_649,
    "diamonds": 521.7,
    "kin8nm": 0.1093,
}
FOLDS = 10
TOLERANCE = 1.05


def native_rmse(dataset: Dataset) -> float:
    spec = Spec(eta=0.3, depth=3, rounds=500, native=True)
    cells = tuple(
        Cell(dataset.name, "xgboost", spec, fold, stopping=Stopping(patience=10))
        for fold in range(FOLDS)
    )
    plan = Plan("published", "compare", "Does XGBoost score as published?", FOLDS, 0, cells)
    with TemporaryDirectory() as folder:
        with open_run(Path(folder), plan, {dataset.name: dataset}) as run:
            run.execute(cells)
            results = run.stored().results
        return results.test_rmse.where(results.status == "ok").mean(skipna=False)


def check_defaults(load: Callable[[str], Dataset], names: list[str]) -> bool:
    passed = True
    for name in names:
        (published, deviation), rmse = DEFAULTS[name], native_rmse(load(name))
        passed &= abs(rmse - published) <= deviation
        print(f"A {name:20} {rmse:10.4g}  published {published} ± {deviation}", flush=True)
    print(f"A: {'all' if passed else 'NOT all'} within one standard deviation")
    return passed


def check_tuned(
    load: Callable[[str], Dataset], names: list[str], budget: float, library: str
) -> bool:
    ratios = []
    for name in names:
        with TemporaryDirectory() as folder:
            summary = tune(load(name), budget, folder, library)
        ratios.append(summary["test_rmse"] / TUNED[name])
        print(
            f"B {name:20} {summary['test_rmse']:10.5g}  published {TUNED[name]:<8} "
            f"ratio {ratios[-1]:.3f}  {summary['seconds']:.0f} s",
            flush=True,
        )
    print(f"B: geometric mean {geometric_mean(ratios):.3f}, limit {TOLERANCE}")
    return geometric_mean(ratios) <= TOLERANCE


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("tables", type=Path)
    parser.add_argument("--column", choices=["A", "B"], help="by default, both")
    parser.add_argument("--budget", type=float, default=60)
    parser.add_argument("--library", default="ours", help="the library that tune searches with")
    parser.add_argument("--only", default=",".join(DEFAULTS | TUNED), help="table names")
    options = parser.parse_args()
    catalog = json.loads((options.tables / "catalog.json").read_text())
    targets = {entry["name"]: entry["target"] for entry in catalog}

    def load(name: str) -> Dataset:
        table = read_table(options.tables / f"{name}.parquet")
        return make_dataset(table, Roles(targets[name], task="regression"))

    wanted, checks = options.only.split(","), []
    if options.column != "B" and (names := [name for name in DEFAULTS if name in wanted]):
        checks.append(check_defaults(load, names))
    if options.column != "A" and (names := [name for name in TUNED if name in wanted]):
        checks.append(check_tuned(load, names, options.budget, options.library))
    if not checks:
        parser.error("--only names no table that has a published figure")
    return 0 if all(checks) else 1


if __name__ == "__main__":
    sys.exit(main())
