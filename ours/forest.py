"""A fitted model: bin edges, trees and the starting score."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ours.binning import bin_rows, empty_bins, search_table
from ours.nodes import LEAF
from ours.predictor import SCRATCH_BYTES, TILE_ROWS, add_tree_values
from ours.threads import count_threads, run_each

_TASK_ROWS = 2 * TILE_ROWS
_ROW_TREES_PER_THREAD = 500_000


class Forest:
    """Trees in round order, an output at a time. Only the features that they use are kept.

    A node's feature is a position in `features`, which lists columns of the user's table.
    """

    def __init__(
        self,
        start: np.ndarray,
        features: np.ndarray,
        edges: np.ndarray,
        nodes: np.ndarray,
        roots: np.ndarray,
    ) -> None:
        self.start, self.features, self.edges = start, features, edges
        self.nodes, self.roots = nodes, roots
        self._tables: dict[int, np.ndarray] = {}

    @classmethod
    def from_training(
        cls, start: np.ndarray, edges: np.ndarray, nodes: np.ndarray, sizes: np.ndarray
    ) -> "Forest":
        used = np.zeros(len(edges) + 1, bool)  # The last place takes LEAF, which is -1.
        used[nodes["feature"]] = True
        features = np.flatnonzero(used[:-1])
        positions = np.cumsum(used) - 1
        positions[LEAF] = LEAF
        nodes["feature"] = positions[nodes["feature"]]
        return cls(start, features, edges[features], nodes, np.append(0, np.cumsum(sizes)))

    def arrays(self) -> dict[str, np.ndarray]:
        """The constructor's arguments."""
        return {name: value for name, value in vars(self).items() if name != "_tables"}

    def __reduce__(self) -> tuple[Any, ...]:
        return Forest, tuple(self.arrays().values())

    @property
    def n_rounds(self) -> int:
        return (len(self.roots) - 1) // len(self.start)

    def count_leaves(self) -> np.ndarray:
        """(rounds, outputs)"""
        return ((np.diff(self.roots) + 1) // 2).reshape(-1, len(self.start))

    def sum_by_feature(self, n_features: int, of_gain: bool) -> np.ndarray:
        """Each feature's total gain, or its number of splits."""
        splits = self.nodes[self.nodes["feature"] != LEAF]
        gains = splits["gain"] if of_gain else None
        return np.bincount(self.features[splits["feature"]], gains, n_features)

    def predict(self, X: np.ndarray, n_jobs: int | None) -> np.ndarray:
        """Raw scores (outputs, rows)."""
        scores = self._starting_scores(len(X))
        if len(X) <= _TASK_ROWS:
            self._add(self.roots, self._bin(X), 0, scores)
            return scores
        run_each(
            lambda first: self._add(self.roots, self._bin(X[first:][:_TASK_ROWS]), first, scores),
            range(0, len(X), _TASK_ROWS),
            self._threads(len(X), self.roots, n_jobs),
        )
        return scores

    def staged(
        self, X: np.ndarray, rounds: Iterable[int], n_jobs: int | None
    ) -> Iterator[np.ndarray]:
        """Raw scores (outputs, rows) after each of the rising `rounds`. Each tree is added once."""
        scores, done, n_outputs = self._starting_scores(len(X)), 0, len(self.start)
        parts = [
            (first, self._bin(X[first:][:_TASK_ROWS])) for first in range(0, len(X), _TASK_ROWS)
        ]
        for reached in rounds:
            if not done <= reached <= self.n_rounds:
                raise ValueError(f"rounds must rise and lie within 0 to {self.n_rounds}: {reached}")
            roots = self.roots[done * n_outputs : reached * n_outputs + 1]
            run_each(
                lambda part, roots=roots: self._add(roots, part[1], part[0], scores),  # type: ignore[misc]
                parts,
                self._threads(len(X), roots, n_jobs),
            )
            done = reached
            yield scores.copy()

    @staticmethod
    def _threads(n_rows: int, roots: np.ndarray, n_jobs: int | None) -> int:
        return count_threads(n_jobs, n_rows * len(roots) // _ROW_TREES_PER_THREAD)

    def _starting_scores(self, n_rows: int) -> np.ndarray:
        return self.start.repeat(n_rows).reshape(-1, n_rows)

    def _bin(self, X: np.ndarray) -> np.ndarray:
        table = self._tables.get(X.itemsize)
        if table is None:
            table = self._tables[X.itemsize] = search_table(self.edges, X.dtype)
        bins = empty_bins(len(self.features), len(X))
        bin_rows(X, self.features, table, bins)
        return bins

    def _add(self, roots: np.ndarray, bins: np.ndarray, first: int, scores: np.ndarray) -> None:
        count = min(_TASK_ROWS, scores.shape[1] - first)
        add_tree_values(
            self.nodes, roots, bins, first, count, scores, np.empty(SCRATCH_BYTES, np.uint8)
        )
