"""Ranks and win rates of the libraries over several datasets."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from harness.analysis.evidence import Evidence
from harness.analysis.statistics import NEGLIGIBLE, pair_count


def rank_libraries(datasets: Sequence[Evidence]) -> pd.DataFrame:
    """One row per library, best first, from the test error of each at its best settings.

    Ranks use only the datasets on which every library has a result. A pairing is won or lost
    only when its interval says so; `win_rate` counts the others as half.
    """
    contested = [evidence for evidence in datasets if len(evidence.best) > 1]
    libraries = list(dict.fromkeys(name for evidence in contested for name in evidence.best))
    if len(contested) < 2:
        return pd.DataFrame()
    table = pd.DataFrame(0, index=libraries, columns=["wins", "draws", "losses"])
    ranks, excesses = [], []
    for evidence in contested:
        best = evidence.best
        for first, second in combinations(best, 2):
            standing = best[first].gap(best[second], comparisons=pair_count(len(best))).standing
            outcomes = {"better": ("wins", "losses"), "worse": ("losses", "wins")}
            for name, outcome in zip(
                (first, second), outcomes.get(standing, ("draws", "draws")), strict=True
            ):
                table.loc[name, outcome] += 1
        if len(best) == len(libraries):
            errors = np.array([best[name].mean("test_error") for name in libraries])
            ranks.append(_shared_ranks(errors))
            excesses.append(errors / errors.min() - 1 if errors.min() else errors * np.nan)
    return table.assign(
        win_rate=(table.wins + table.draws / 2) / table.sum(axis=1),
        rank=pd.DataFrame(ranks, columns=libraries, dtype=float).mean(),
        excess=pd.DataFrame(excesses, columns=libraries, dtype=float).mean(),
        ranked_on=len(ranks),
    ).sort_values(["rank", "win_rate"], ascending=[True, False])


def _shared_ranks(errors: np.ndarray) -> np.ndarray:
    """Rank from 1. Errors that differ negligibly share their ranks."""
    difference = errors[:, None] - errors[None, :]
    level = np.abs(difference) <= NEGLIGIBLE * errors.min()
    return 0.5 + ((difference > 0) & ~level).sum(axis=1) + level.sum(axis=1) / 2
