"""What `tune` leaves in its folder: best.json, the model, and the rules that make its features."""

import json
import warnings
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.adapters.base import Adapter, Model
from harness.adapters.job import Job
from harness.adapters.registry import get_adapter
from harness.adapters.snippets import fits_unscaled
from harness.data.arrays import Fold, Problem, Rows, Rule, TargetScale
from harness.data.dataset import Dataset
from harness.data.encoding import encode, raw_values, standardised
from harness.data.reading import ReadOptions, read_table
from harness.errors import InputError
from harness.run.metrics import Scorer
from harness.run.stored import replace_file
from harness.spec import Spec

FORMAT_VERSION = 1
BEST = "best.json"
FEATURES = "features.json"
# In spreads. Up to here float32 still parts a column more finely than its bins do.
LARGEST_OFFSET = 10_000
PLAIN_FILE = ReadOptions()


@dataclass(frozen=True)
class Tuned:
    """A tuned model. `summary` is the content of best.json."""

    summary: dict[str, Any]
    spec: Spec
    problem: Problem
    rules: list[Rule]
    adapter: Adapter
    model: Model

    def predict(
        self, data: str | Path | pd.DataFrame, options: ReadOptions = PLAIN_FILE
    ) -> np.ndarray:
        """Predict new rows, matching their columns by name.

        Regression gives the target's own units. Binary gives the probability of the second of
        `summary["classes"]`, and multiclass a column for each.
        """
        # A few new rows may hold only levels that look like numbers.
        levelled = [rule.column for rule in self.rules if rule.kind == "categorical"]
        options = replace(options, categorical=(*options.categorical, *levelled))
        table = read_table(data, options, [rule.column for rule in self.rules])
        for finding in table.findings:
            if finding.kind == "skipped_rows":
                warnings.warn(f"{finding.message} Those rows get no prediction.", stacklevel=2)
        X = encode(table, self.rules)
        raw = self.adapter.predict(self.model, X)
        response = Scorer(Rows(X, np.empty(0)), self.problem, self.spec).response(raw)
        return self.problem.scale.restore(response)

    def save(self, folder: Path) -> None:
        self.adapter.save(self.model, folder)
        replace_file(folder / FEATURES, json.dumps([asdict(rule) for rule in self.rules]))
        replace_file(folder / BEST, json.dumps(self.summary, indent=2) + "\n")


def fit_for_use(adapter: Adapter, spec: Spec, dataset: Dataset, fold: Fold) -> Tuned:
    """Fit the whole of `dataset`, prepared as `fold`, whose features are overwritten.

    Wherever precision allows, the scaling of a column or the target is undone first. The library
    alone can then use the model on a table of plain numbers.
    """
    rules = list(fold.rules)
    for index, rule in enumerate(rules):
        if _needs_no_scaling(rule):
            rules[index] = rule = replace(rule, origin=0.0, scale=1.0)
            values = raw_values(rule, dataset.features[rule.column])
            fold.train.X[:, index] = standardised(rule, values)
    job = Job(spec, fold.problem, fold.train)
    if fits_unscaled(job.problem.scale):
        job = job.in_user_units()
    plain = all(map(_needs_no_scaling, fold.rules)) and job.problem.scale == TargetScale()
    summary = {
        "format_version": FORMAT_VERSION,
        "library": adapter.name,
        "spec": asdict(spec),
        "task": dataset.task,
        "classes": list(dataset.classes),
        "model": {
            "file": adapter.model_file,
            "plain_columns": list(fold.feature_names) if plain else None,
            "scale": asdict(job.problem.scale),
        },
    }
    return Tuned(
        summary, spec, job.problem, rules, adapter, adapter.fit(spec, job.problem, job.rows)
    )


def _needs_no_scaling(rule: Rule) -> bool:
    plain_number = rule.kind == "numeric" and rule.levels is None
    in_range = 1e-20 < rule.scale < 1e20
    return plain_number and in_range and abs(rule.origin) <= LARGEST_OFFSET * rule.scale


def load_tuned(folder: str | Path) -> Tuned:
    """Load the folder that `tune` wrote. No code in it is run."""
    folder = Path(folder)
    if not (folder / BEST).is_file():
        raise InputError(f"{folder} holds no {BEST}. Give the folder that `boostbench tune` wrote.")
    try:
        summary = json.loads((folder / BEST).read_bytes())
        if summary["format_version"] > FORMAT_VERSION:
            raise InputError(f"{folder / BEST} is from a newer boostbench. Upgrade boostbench.")
        rules = [Rule(**rule) for rule in json.loads((folder / FEATURES).read_bytes())]
        scale = TargetScale(**summary["model"]["scale"])
        problem = Problem(summary["task"], len(summary["classes"]), scale=scale)
        adapter = get_adapter(summary["library"])
        return Tuned(
            summary, Spec(**summary["spec"]), problem, rules, adapter, adapter.load(folder)
        )
    except InputError:
        raise
    except Exception as error:  # Each library has its own error class for a bad model file.
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise InputError(f"{folder} is damaged ({cause}). Run `boostbench tune` again.") from error
