"""Everything that a run measured on one dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from harness.analysis.candidates import SETTINGS, Candidate, candidates_of, sweep
from harness.run.columns import SPEC
from harness.run.metrics import selection_metric
from harness.run.stored import StoredRun, best_settings

_METRIC_NAMES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "pinball": "pinball loss",
    "deviance": "deviance",
    "log_loss": "log loss",
}


def chosen_by(candidate: Candidate) -> str:
    """Name the metric in a candidate's `valid_loss`."""
    return _METRIC_NAMES[selection_metric(candidate["loss"])]


def on_one_machine(table: pd.DataFrame) -> pd.DataFrame:
    """The good rows of the machine that ran most: times from different machines do not compare."""
    good = table[table.status == "ok"]
    return good[good.machine == good.machine.mode().iloc[0]] if len(good) else good


@dataclass(frozen=True)
class Evidence:
    """One dataset's share of a run. Only `main` and `cells` hold anything that went wrong."""

    run: StoredRun
    name: str

    @property
    def info(self) -> dict[str, Any]:
        return self.run.meta["datasets"][self.name]

    @property
    def metric(self) -> str:
        return "RMSE" if self.info["task"] == "regression" else "log loss"

    @cached_property
    def cells(self) -> pd.DataFrame:
        return pd.concat([self._own(self.run.results), self._own(self.run.studies)])

    @cached_property
    def main(self) -> list[Candidate]:
        return candidates_of(self._own(self.run.results))

    @cached_property
    def studies(self) -> list[Candidate]:
        return [one for one in candidates_of(self._own(self.run.studies)) if one.usable]

    @cached_property
    def libraries(self) -> list[str]:
        return list(dict.fromkeys([*self.cells.library, *self._own(self.run.timings).library]))

    @cached_property
    def timings(self) -> pd.DataFrame:
        return on_one_machine(self._own(self.run.timings))

    @cached_property
    def best(self) -> dict[str, Candidate]:
        """Each library at its best settings, on the data as given or else as most could use it."""
        rows = best_settings(self._own(self.run.results))
        if len(rows):
            common = rows.treatment.mode().iloc[0]
            rows = rows[rows.treatment == ("" if (rows.treatment == "").any() else common)]
        keys = [name for name in [*SETTINGS, "rounds", "treatment"] if name in rows]
        chosen = rows[keys].astype(object).where(rows[keys].notna(), None).to_dict("records")
        found = {one["library"]: one for one in self.main if {k: one[k] for k in keys} in chosen}
        return {library: found[library] for library in self.libraries if library in found}

    def study(self, name: str) -> list[Candidate]:
        return [one for one in self.studies if one["study"] == name]

    def sweep(self, factors: Sequence[str], library: str | None = None) -> list[Candidate]:
        """The series that varies `factors`, from the side studies or else the main cells."""
        for pool in (self.studies, self.main):
            if series := sweep((c for c in pool if library in (None, c["library"])), factors):
                return series
        return []

    def sweeps(self, factors: Sequence[str]) -> dict[str, list[Candidate]]:
        """One series for each library that has one, all at the same other settings."""
        longest = self.sweep(factors)
        if not longest:
            return {}
        free = ["library", *factors]
        pool = self.main if longest[0]["study"] == "main" else self.studies
        alike = [one for one in pool if one.apart_from(free) == longest[0].apart_from(free)]
        series = {
            library: sweep((one for one in alike if one["library"] == library), factors)
            for library in self.libraries
        }
        return {library: levels for library, levels in series.items() if levels}

    def curve(self, candidate: Candidate) -> pd.DataFrame:
        """Mean train, valid and test error by round, over the rounds that every fold has."""
        rows = self._curves[self._curves.cell.isin(candidate.cells)]
        by_round = rows.groupby("rounds")[["train", "valid", "test"]]
        return by_round.mean()[by_round.size() == len(candidate.cells)].dropna()

    def baseline(self, model: str, candidate: Candidate) -> pd.DataFrame:
        """A baseline's test scores by fold, on the same rows as `candidate`."""
        rows = self._own(self.run.baselines)
        rows = rows[(rows.model == model) & (rows.treatment == candidate["treatment"])]
        return rows.groupby("fold")[["test_error", "test_mae"]].mean().dropna(subset="test_error")

    def timing(self, candidate: Candidate) -> pd.Series | None:
        """The timing pass's row for these settings, at the rounds nearest the best."""
        same = self.timings
        for name in ["library", *SPEC]:
            if name not in ("rounds", "threads") and candidate[name] is not None:
                same = same[same[name] == candidate[name]]
        if same.empty:
            return None
        nearest = same.assign(distance=(same.rounds - candidate.rounds).abs())
        return nearest.sort_values(["distance", "threads"]).iloc[0]

    def details(self, candidate: Candidate, key: str) -> list[Any]:
        """One kind of explanation, from each fold that has it."""
        folds = (self.run.details.get(cell, {}) for cell in candidate.cells)
        return [fold[key] for fold in folds if fold.get(key)]

    @cached_property
    def _curves(self) -> pd.DataFrame:
        curves = self.run.curves.astype({"cell": "category"})
        return curves[curves.cell.isin(self.cells.cell)]

    def _own(self, table: pd.DataFrame) -> pd.DataFrame:
        return table[table.dataset == self.name]


def evidence_of(run: StoredRun) -> list[Evidence]:
    """Split a run by dataset, in the order of its plan."""
    names = dict.fromkeys([*run.results.dataset.unique(), *run.timings.dataset.unique()])
    return [Evidence(run, name) for name in names]
