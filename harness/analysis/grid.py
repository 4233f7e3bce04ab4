"""The eta by depth surface of one library: its best cell, the ties, and what to distrust."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from harness.analysis.candidates import Candidate, sweep
from harness.analysis.evidence import Evidence
from harness.analysis.statistics import NEGLIGIBLE, Standing
from harness.analysis.wording import listed


@dataclass(frozen=True)
class Grid:
    """The candidates that differ from `best` in eta and depth alone."""

    best: Candidate
    members: list[Candidate]

    @classmethod
    def around(cls, best: Candidate, evidence: Evidence) -> "Grid":
        free = ("eta", "depth")
        alike = [one for one in evidence.main if one.apart_from(free) == best.apart_from(free)]
        ranked = sorted(alike, key=lambda one: (one is best, one["rounds"]))
        return cls(best, list({(one["eta"], one["depth"]): one for one in ranked}.values()))

    @cached_property
    def usable(self) -> list[Candidate]:
        return [one for one in self.members if one.usable]

    def levels(self, factor: str) -> list[float]:
        return sorted({one[factor] for one in self.members})

    def along(self, factor: str) -> list[Candidate]:
        """The row or column through the best cell."""
        fixed = self.best.apart_from([factor])
        line = sweep((one for one in self.usable if one.apart_from([factor]) == fixed), [factor])
        return line or [self.best]

    def table(self, column: str) -> pd.DataFrame:
        """Means by depth (rows) and eta (columns); NaN where there is no usable candidate."""
        values = {(one["depth"], one["eta"]): one.mean(column) for one in self.usable}
        return pd.Series(values).unstack().reindex(self.levels("depth"), columns=self.levels("eta"))

    def standing(self, standing: Standing) -> list[Candidate]:
        """The other cells that stand so against the best, on the validation rows."""
        return [one for one, found in self._standings.items() if found == standing]

    @cached_property
    def _standings(self) -> dict[Candidate, Standing]:
        others = [one for one in self.usable if one is not self.best]
        return {one: one.gap(self.best, "valid_loss", len(others)).standing for one in others}

    @property
    def ties(self) -> list[Candidate]:
        return self.standing("tie")

    def edges(self) -> dict[str, str]:
        """The factors whose best value is at an edge, with error still falling towards it."""
        found = {}
        for factor in ("eta", "depth"):
            line, value = self.along(factor), self.best[factor]
            if len(line) < 2 or self.best not in (line[0], line[-1]):
                continue
            smallest = self.best is line[0]
            neighbour = line[1] if smallest else line[-2]
            at_limit = value <= 1 if factor == "depth" else value >= 1
            if not at_limit and neighbour.gap(self.best, "valid_loss").mean > NEGLIGIBLE:
                found[factor] = "smallest" if smallest else "largest"
        return found

    def room_to_improve(self) -> list[str]:
        """Say so if the search may have stopped short of the best settings."""
        limits = [f"{f} {self.best[f]:g} is the {end} tried" for f, end in self.edges().items()]
        if self.best.unfinished:
            limits.append(
                f"error was still falling when its {self.best['rounds']:,} rounds ran out"
            )
        return [f"A wider search may do better: {listed(limits)}."] if limits else []
