"""A stored run made from a formula, so that each test can plant the truth it expects."""

import itertools
from dataclasses import asdict

import numpy as np
import pytest

from harness.run.columns import BASELINES, CURVES, RESULTS, TIMINGS, as_table
from harness.run.stored import FORMAT_VERSION, StoredRun
from harness.spec import Spec

UNTREATED = {"corrupt": 0.0, "train_share": 1.0, "drop": "", "time_split": "", "treatment": ""}
SIDE_STUDIES = [
    {"study": "reference"},
    {"study": "explain"},
    {"study": "stopping", "patience": 20, "min_delta": 0.0, "stopped_rounds": 420},
    {"study": "sampling", "subsample": 0.7},
    {"study": "sampling", "colsample": 0.7},
    {"study": "min_leaf", "min_leaf": 5},
    {"study": "min_leaf", "min_leaf": 80},
    {"study": "train_share", "train_share": 0.5, "treatment": "half"},
    *(
        {"study": "loss", "loss": loss, "corrupt": corrupt, "treatment": "bad" * bool(corrupt)}
        for loss in ("squared_error", "absolute_error", "huber")
        for corrupt in (0.0, 0.1)
    ),
]


def best_at_depth_three(cell):
    return 10 + 0.5 * abs(cell["depth"] - 3) + cell["eta"]


def simulate(
    error=best_at_depth_three,
    libraries=("ours", "xgboost", "lightgbm"),
    etas=(0.05, 0.1, 0.2),
    depths=(1, 3, 6),
    folds=5,
    datasets=("table",),
    seconds=lambda cell: {"ours": 3.0, "xgboost": 1.0}.get(cell["library"], 2.0),
    change=lambda cell: {},
    variants=({},),
    studies=(),
    features=("a", "b", "c", "d"),
    gain=(4, 3, 2, 1),
    facts=(),
    kind="compare",
    noise=0.002,
    seed=0,
):
    """`error` gives a cell's true error, and `change` overrides any of its stored values.

    Each fold is easier or harder for every model alike, by far more than a model's own `noise`.
    """
    rng = np.random.default_rng(seed)
    hardness = {part: rng.normal(1, 0.03, folds) for part in ("valid", "test")}
    grid = [
        {"library": library, "eta": eta, "depth": depth, "study": "main", **variant}
        for library, eta, depth, variant in itertools.product(libraries, etas, depths, variants)
    ]
    if studies is True:
        studies = SIDE_STUDIES
    side = [{"library": libraries[0], "eta": etas[0], "depth": 3, **study} for study in studies]
    cells, curves, timings, details = [], [], [], {}
    for dataset, setting, fold in itertools.product(datasets, grid + side, range(folds)):
        cell = asdict(Spec(rounds=1000)) | UNTREATED | {"dataset": dataset, "fold": fold} | setting
        valid, test = (error(cell) * hardness[p][fold] * rng.normal(1, noise) for p in hardness)
        best = round(20 / cell["eta"] * rng.normal(1, 0.03))
        measured = {
            "cell": f"c{len(cells)}",
            "status": "ok",
            "fidelity": "exact",
            "best_rounds": best,
            "stopped_rounds": 1000,
            "leaves": 2 ** cell["depth"],
            "overfit_ratio": 1.25,
            "n_train": 640 * cell["train_share"],
            "n_test": 200,
            "fit_seconds": 0.5,
            "predict_seconds": 0.01,
            **dict.fromkeys(["train_error", "final_train_error"], 0.8 * valid),
            **dict.fromkeys(["valid_error", "valid_loss", "valid_mae", "final_valid_error"], valid),
            **dict.fromkeys(["test_error", "test_mae", "test_pinball", "final_test_error"], test),
        }
        cell = measured | cell
        cells.append(cell | change(cell))
        for rounds in (1, 10, 100, 400, 1000):
            height = valid * (1 + np.exp(-rounds * cell["eta"] / 3))
            point = {"train": 0.8 * height, "valid": height, "test": height}
            curves.append({"cell": cell["cell"], "rounds": rounds, **point})
        if fold == 0 and cell["study"] == "main" and seconds:
            timed = {"fit_seconds": seconds(cell), "fit_spread": 0.01, "repeats": 3}
            timings.append(cell | timed | {"rows": 640, "columns": 4, "predict_rows": 200})
        if cell["study"] == "explain":
            details[cell["cell"]] = explanation(features, gain)
    baselines = [
        {"dataset": dataset, "fold": fold, "model": model, "test_error": level * hard}
        for dataset in datasets
        for fold, hard in enumerate(hardness["test"])
        for model, level in (("constant", 40), ("ridge", 20))
    ]
    code = {library: {"code": f"fit({library!r}) if 1 < 2 else 0"} for library in libraries}
    return StoredRun(
        meta(kind, folds, datasets, features, dict(facts)),
        as_table([cell for cell in cells if cell["study"] == "main"], RESULTS),
        as_table([cell for cell in cells if cell["study"] != "main"], RESULTS),
        as_table(curves, CURVES),
        as_table(timings, TIMINGS),
        as_table(baselines, BASELINES),
        details,
        {"snippets": dict.fromkeys(datasets, code)},
    )


def explanation(features, gain):
    group = {"actual": 5.0, "mean_residual": 0.1, "rows": 20}
    deciles = [group | {"predicted": 100.0 * rank, "error": 1.0 + rank} for rank in range(10)]
    measures = dict.fromkeys(["gain", "splits", "permutation"], gain)
    return {
        "importance": {"feature": features, **measures},
        "residuals_by_decile": deciles,
        "residuals_by_time": [d | {"start": str(5 + day)} for day, d in enumerate(deciles)],
        "round_seconds": [0.001] * 30,
    }


def meta(kind, folds, datasets, features, facts):
    described = {
        "target": {"name": "y"},
        "task": "regression",
        "columns": [{"name": name, "kind": "numeric", "missing": 1} for name in features],
        "findings": [],
        "n_rows": 1000,
        "n_features": len(features),
        "split": "shuffled",
        "weighted": False,
        "noise_floor": None,
        "suspected_leaks": [],
    }
    plan = {"name": kind, "kind": kind, "question": "Which?", "folds": folds, "seed": 0}
    return {
        "format_version": FORMAT_VERSION,
        "plan": plan | {"notes": []},
        "datasets": dict.fromkeys(datasets, described | facts),
        "versions": {"boostbench": "0"},
        "commit": None,
        "cpu": "a processor",
    }


@pytest.fixture(scope="session", name="simulate")
def simulate_fixture():
    return simulate
