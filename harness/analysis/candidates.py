"""A candidate is one library at one setting, with its cell on each fold."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness.analysis.statistics import Interval, mean_interval, paired_gap
from harness.analysis.wording import loss_name
from harness.run.columns import NUMBER, RESULTS, SPEC

LOSS = ("loss", "huber_alpha", "huber_delta", "quantile")
STOPPING = ("patience", "min_delta")
TREATMENT = (
    *("corrupt", "noise", "train_share", "drop"),
    *("time_split", "shuffled", "encoding", "encode_column"),
)
# The round budget follows from eta and depth, so it does not make two settings different.
SETTINGS = ("library", *(f for f in SPEC if f != "rounds"), "fixed_rounds", *STOPPING, *TREATMENT)
_MEASURED = [name for name, kind in RESULTS.items() if kind == NUMBER]
_NEAR_THE_END = 0.95


@dataclass(frozen=True, eq=False)
class Candidate:
    """`candidate["eta"]` is a setting; `candidate.folds["test_error"]` has a value per fold."""

    settings: dict[str, Any]
    folds: pd.DataFrame
    cells: list[str]
    usable: bool

    def __getitem__(self, name: str) -> Any:
        return self.settings[name]

    def mean(self, column: str) -> float:
        return float(self.folds[column].to_numpy().mean())

    def interval(self, column: str = "test_error") -> Interval:
        return mean_interval(self.folds[column], self.overlap)

    def gap(self, other: "Candidate", column: str = "test_error", comparisons: int = 1) -> Interval:
        """How far this candidate's `column` lies above `other`'s, paired by fold."""
        overlap = max(self.overlap, other.overlap)
        return paired_gap(self.folds[column], other.folds[column], overlap, comparisons)

    def gap_between(self, column: str, reference: str) -> Interval:
        """How far one of its own columns lies above another."""
        return paired_gap(self.folds[column], self.folds[reference], self.overlap)

    @property
    def overlap(self) -> float:
        return self.mean("n_test") / self.mean("n_train")

    def overfit_ratio(self, when: str = "") -> float:
        """Validation over training error, at the best round or, with "final_", at the last."""
        train = self.mean(f"{when}train_error")
        return self.mean(f"{when}valid_error") / train if train else np.nan

    @property
    def rounds(self) -> int:
        """The median best round."""
        return round(float(np.median(self.folds["best_rounds"])))

    @property
    def unfinished(self) -> bool:
        """Whether the validation error was still falling when the rounds ran out."""
        return not self["fixed_rounds"] and self.rounds >= _NEAR_THE_END * self["rounds"]

    @property
    def loss(self) -> str:
        return loss_name(*(self[name] for name in LOSS))

    @property
    def place(self) -> str:
        return f"eta {self['eta']:g}, depth {self['depth']}"

    def apart_from(self, factors: Iterable[str]) -> tuple[Any, ...]:
        """Its settings other than `factors`: equal for candidates that differ in those alone."""
        varied = set(factors)
        return tuple(self[name] for name in SETTINGS if name not in varied)


def candidates_of(cells: pd.DataFrame) -> list[Candidate]:
    """Group cells over folds. One bad fold spoils a candidate: the rest would flatter it."""
    if cells.empty:
        return []
    cells = cells.sort_values("fold", kind="stable")
    keys = [*SETTINGS, "rounds", "study", "treatment"]
    named = cells[[*keys, "fidelity", "fidelity_reason", "python_objective"]].astype(object)
    settings = named.where(named.notna(), None).to_dict("records")
    measured = cells.set_index("fold")[_MEASURED].copy()
    ids, ok = cells["cell"].to_numpy(), (cells["status"] == "ok").to_numpy()
    groups: dict[tuple[Any, ...], list[int]] = {}
    for row, setting in enumerate(settings):
        groups.setdefault(tuple(setting[key] for key in keys), []).append(row)
    return [
        Candidate(settings[rows[0]], measured.iloc[rows], list(ids[rows]), bool(ok[rows].all()))
        for rows in groups.values()
    ]


def best_of(candidates: Iterable[Candidate], column: str = "valid_loss") -> Candidate:
    """The lowest validation score. An exact tie goes by name, not by the order of the plan."""
    return min(candidates, key=lambda one: (one.mean(column), one["library"]))


def sweep(candidates: Iterable[Candidate], factors: Sequence[str]) -> list[Candidate]:
    """The longest series of usable candidates that differ in `factors` alone, in their order.

    Among series of one length, the one with the best validation error wins. Empty if nothing
    varies. Of two candidates with the same settings, the first given stands for both.
    """
    series: dict[tuple[Any, ...], dict[tuple[Any, ...], Candidate]] = {}
    for one in candidates:
        if one.usable:
            level = tuple((one[name] is not None, one[name]) for name in factors)
            series.setdefault(one.apart_from(factors), {}).setdefault(level, one)
    longest = min(
        series.values(),
        key=lambda levels: (-len(levels), min(c.mean("valid_error") for c in levels.values())),
        default={},
    )
    return [longest[level] for level in sorted(longest)] if len(longest) > 1 else []


def means(candidates: Iterable[Candidate], factor: str, column: str) -> pd.Series:
    """The mean of `column` at each level of `factor`."""
    return pd.Series({one[factor]: one.mean(column) for one in candidates}, dtype=float)
