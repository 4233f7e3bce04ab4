"""The search: each lever in turn, one step along a ladder of values at a time."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from threading import Event

import numpy as np

from harness.adapters.base import Adapter, Model
from harness.data.arrays import Fold
from harness.limits import MAX_ROUNDS
from harness.run.metrics import Scorer
from harness.run.rounds import checkpoints
from harness.spec import Spec

# Each ladder runs towards the values that more often win, which are tried first.
LADDERS: dict[str, tuple[float, ...]] = {
    "eta": (0.3, 0.1, 0.05, 0.03, 0.02, 0.01, 0.005),
    "depth": (1, 2, 3, 4, 6, 8, 10, 12, 16, 20),
    "min_leaf": (500, 200, 100, 50, 20, 10, 5, 2, 1),
    "subsample": (1.0, 0.85, 0.7, 0.5, 0.35, 0.2),
    "colsample": (1.0, 0.85, 0.7, 0.5, 0.35, 0.2),
}
# A smaller relative gain in validation loss buys neither a new setting nor more rounds.
WORTHWHILE = 0.001
# A large eta is noisy, so it wins one split by luck more often than it wins on new rows.
LUCK_OF_LARGE_ETA = 0.015
# Until the last lever, more rounds leave time for fewer trials, so they must pay their way.
PRICE_OF_DOUBLING = 0.005
PROMISING = 1.05
SPARE_ROUNDS = 1.6
FEWEST_ROUNDS = 10
GROWTH_OF_TREES = 2


@dataclass(frozen=True)
class Lever:
    """`until` and `trial` are shares of the search's time: its end, and one trial's allowance."""

    name: str
    fields: tuple[str, ...]
    until: float
    trial: float


# A small eta would slow every later trial, so the second pass is where it may fall furthest.
LEVERS = (
    Lever("eta and rounds", ("eta",), until=0.12, trial=0.015),
    Lever("depth and leaf minimum", ("min_leaf", "depth"), until=0.45, trial=0.05),
    Lever("row and column sampling", ("colsample", "subsample"), until=0.68, trial=0.05),
    Lever("second pass", tuple(LADDERS), until=1.0, trial=0.25),
)


@dataclass(frozen=True)
class Trial:
    """A spec at its best round. `model` is the first inner fold's, and may have more rounds."""

    spec: Spec
    loss: float
    seconds_per_round: float
    model: Model


class Search:
    """Chooses on the validation rows of `folds`. It never reads their test rows."""

    def __init__(self, adapter: Adapter, folds: Sequence[Fold], cancelled: Event) -> None:
        self.adapter, self.folds, self.cancelled = adapter, folds, cancelled
        self.tried: set[Spec] = set()

    def run(self, start: Spec, seconds: float, longest_fit: float) -> list[Trial]:
        """Return the trial of `start`, then the best one after each lever."""
        began = time.perf_counter()
        self.best = self._measure(start, stop_early=False)
        steps = [self.best]
        shortest = SPARE_ROUNDS * (time.perf_counter() - began)
        for lever in LEVERS:
            self.lever = lever
            self.deadline = began + lever.until * seconds
            self.allowance = max(
                shortest, min(lever.trial * seconds, longest_fit * len(self.folds))
            )
            # The first time round, this finds the best rounds for the starting settings.
            self._try(self.best.spec)
            self._work()
            steps.append(self.best)
        return steps

    def _work(self) -> None:
        """Walk each ladder in long strides and then in short ones, until nothing moves."""
        before = None
        while before is not self.best:
            before = self.best
            for stride, field in product((2, 1), self.lever.fields):
                if not self._walk(field, stride):
                    self._walk(field, -stride)

    def _walk(self, field: str, stride: int) -> bool:
        ladder, before = LADDERS[field], self.best
        index = rung(self.best.spec, field) + stride
        while 0 <= index < len(ladder):
            if not self._try(replace(self.best.spec, **{field: ladder[index]})):  # type: ignore[arg-type]
                break
            index += stride
        return self.best is not before

    def _try(self, spec: Spec) -> bool:
        """Fit `spec` for as many rounds as it needs and the time allows. Keep it if it wins."""
        best, settings = self.best, replace(spec, rounds=1)
        if settings in self.tried or not self._supports(spec):
            return False
        # The best eta times rounds changes little with eta.
        needed = best.spec.rounds * best.spec.eta / spec.eta
        larger_trees = spec.depth > best.spec.depth or spec.min_leaf < best.spec.min_leaf
        # Larger trees cost more for each round, and need fewer.
        growth = GROWTH_OF_TREES if larger_trees else 1
        affordable = self._affordable(best.seconds_per_round * growth)
        if affordable < max(FEWEST_ROUNDS, needed if spec.eta < best.spec.eta else 0):
            return False
        self.tried.add(settings)
        rounds = min(affordable, max(FEWEST_ROUNDS, round(needed * SPARE_ROUNDS / growth)))
        while True:
            trial = self._measure(replace(spec, rounds=rounds))
            unfinished = trial.spec.rounds > 0.8 * rounds and trial.loss < PROMISING * best.loss
            longer = min(3 * rounds, self._affordable(trial.seconds_per_round))
            if not (unfinished and longer >= 1.5 * rounds):
                break
            rounds = longer
        if trial.loss < (1 - self._margin(trial)) * best.loss:
            self.best = trial
        return self.best is trial

    def _margin(self, trial: Trial) -> float:
        """The relative gain in validation loss that `trial` must show; it may be negative."""
        eta, best, last = trial.spec.eta, self.best, self.lever is LEVERS[-1]
        if eta > best.spec.eta:
            return LUCK_OF_LARGE_ETA
        if last:
            return -LUCK_OF_LARGE_ETA / 2 if eta < best.spec.eta else WORTHWHILE
        return WORTHWHILE + PRICE_OF_DOUBLING * np.log2(trial.spec.rounds / best.spec.rounds)

    def _supports(self, spec: Spec) -> bool:
        fold = self.folds[0]
        return (
            self.adapter.translate(spec, fold.problem, fold.train).fidelity.level != "unsupported"
        )

    def _affordable(self, seconds_per_round: float) -> int:
        seconds = min(self.allowance, self.deadline - time.perf_counter())
        return 0 if self.cancelled.is_set() else min(MAX_ROUNDS, int(seconds / seconds_per_round))

    def _measure(self, spec: Spec, stop_early: bool = True) -> Trial:
        began = time.perf_counter()
        stops = checkpoints(spec.rounds) if stop_early else [spec.rounds]
        models = [self.adapter.fit(spec, fold.problem, fold.train) for fold in self.folds]
        curves = [
            list(self._losses(model, fold, spec, stops))
            for model, fold in zip(models, self.folds, strict=True)
        ]
        curve = np.nan_to_num(np.mean(curves, axis=0), nan=np.inf, posinf=np.inf)
        chosen = int(np.argmax(curve <= (1 + WORTHWHILE) * curve.min()))
        seconds_per_round = (time.perf_counter() - began) / spec.rounds
        return Trial(
            replace(spec, rounds=stops[chosen]), curve[chosen], seconds_per_round, models[0]
        )

    def _losses(self, model: Model, fold: Fold, spec: Spec, stops: list[int]) -> Iterator[float]:
        scorer = Scorer(fold.valid, fold.problem, spec)
        return map(scorer.loss, self.adapter.staged(model, fold.valid.X, stops))


def rung(spec: Spec, field: str) -> int:
    """The position on its ladder that is nearest to the spec's value."""
    return int(np.abs(np.log(np.divide(LADDERS[field], getattr(spec, field)))).argmin())


def most_typical(winners: Sequence[Spec]) -> int:
    """The index of the winner that is the fewest rungs away from all the others."""
    rungs = np.array([[rung(spec, field) for field in LADDERS] for spec in winners])
    return int(np.abs(rungs[:, None] - rungs).sum(axis=(1, 2)).argmin())
