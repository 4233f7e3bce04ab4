"""Learning curves: one pass over a fitted model serves every cell that shares the fit."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from harness.data.arrays import Fold
from harness.run.cell import Cell
from harness.run.metrics import Scorer
from harness.run.rounds import Watch, checkpoints

Staged = Callable[[np.ndarray, Sequence[int]], Iterator[np.ndarray]]
PARTS = ("train", "valid", "test")


@dataclass(frozen=True)
class Point:
    """A model after some rounds: raw scores and errors by part, and the validation loss."""

    rounds: int
    raw: dict[str, np.ndarray]
    errors: dict[str, float]
    valid_loss: float


@dataclass
class Curve:
    """One cell's curve. It scores the same rounds whichever other cells share its fit."""

    cell: Cell
    stopped_rounds: int
    forced_rounds: int | None
    errors: list[list[float]] = field(default_factory=list)
    finite: bool = True

    def __post_init__(self) -> None:
        last = self.cell.spec.rounds
        self.wanted = {*checkpoints(last), self.forced_rounds or last}
        self._least_loss = math.inf

    def add(self, point: Point, finite: bool) -> None:
        """Take the next point. Only `best`, `chosen` and `final` keep their raw scores."""
        if not self.errors or point.valid_loss < self._least_loss:
            self.best, self._least_loss = point, point.valid_loss
        if self.forced_rounds is None:
            self.chosen = self.best
        elif point.rounds == self.forced_rounds:
            self.chosen = point
        self.final = point
        self.finite &= finite
        self.errors.append([point.rounds, *point.errors.values()])


def scorers_for(fold: Fold, cell: Cell) -> dict[str, Scorer]:
    """A scorer for each part of a fold."""
    return {part: Scorer(getattr(fold, part), fold.problem, cell.spec) for part in PARTS}


def trace(staged: Staged, cells: Sequence[Cell], scorers: dict[str, Scorer]) -> list[Curve]:
    """Score a model for each of `cells`, which differ only in how their rounds are chosen."""
    watches = _apply_stopping(staged, cells, scorers["valid"])
    curves = []
    for cell in cells:
        last, watch = cell.spec.rounds, watches.get(cell)
        fixed = last if cell.fixed_rounds else None
        curves.append(
            Curve(cell, watch.rounds, watch.best_rounds) if watch else Curve(cell, last, fixed)
        )
    wanted = sorted(set().union(*(curve.wanted for curve in curves)))
    X = np.concatenate([scorer.rows.X for scorer in scorers.values()])
    ends = np.cumsum([len(scorer.rows.y) for scorer in scorers.values()])[:-1]
    valid = scorers["valid"]
    for rounds, stage in zip(wanted, staged(X, wanted), strict=True):
        stage = np.array(stage, dtype=np.float64)  # a copy: a library may reuse its buffer
        raw = dict(zip(PARTS, np.split(stage, ends), strict=True))
        errors = {part: scorers[part].error(raw[part]) for part in PARTS}
        same = valid.loss_metric == valid.error_metric
        point = Point(rounds, raw, errors, errors["valid"] if same else valid.loss(raw["valid"]))
        finite = bool(np.isfinite(stage).all() and np.isfinite(sum(errors.values())))
        for curve in curves:
            if rounds in curve.wanted:
                curve.add(point, finite)
    return curves


def _apply_stopping(staged: Staged, cells: Sequence[Cell], valid: Scorer) -> dict[Cell, Watch]:
    """Score every round, but on the validation rows alone and only until the last rule fires."""
    watches = {cell: Watch(cell.stopping, cell.spec.rounds) for cell in cells if cell.stopping}
    if watches:
        last = max(watch.limit for watch in watches.values())
        for raw in staged(valid.rows.X, range(1, last + 1)):
            loss = valid.loss(raw)
            for watch in watches.values():
                watch.see(loss)
            if all(watch.stopped for watch in watches.values()):
                break
    return watches
