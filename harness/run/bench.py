"""What a worker keeps between tasks: its dataset, the current fold, and what is warmed up."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any

import numpy as np

from harness.adapters.base import Adapter
from harness.adapters.registry import get_adapter
from harness.data.arrays import Fold, TargetScale
from harness.data.dataset import Dataset
from harness.data.prepare import Treatment, prepare_fold
from harness.run.sample import with_sampled_train
from harness.spec import Spec


@dataclass(frozen=True)
class FoldKey:
    """The arguments that, with a dataset, decide a prepared fold."""

    fold: int
    folds: int
    seed: int
    treatment: Treatment = field(default_factory=Treatment)
    centre: bool = True


class Bench:
    """Tasks call `start_clock` once imports and compiling are done; their time limit runs then."""

    def __init__(self, start_clock: Callable[[], None]) -> None:
        self.start_clock = start_clock
        self.warm_up_seconds: dict[str, float] = {}
        self._warm: set[tuple[Any, ...]] = set()

    def load(self, dataset: Dataset) -> None:
        """Switch to another dataset."""
        self.dataset = dataset
        self._key: FoldKey | None = None

    def fold(self, key: FoldKey) -> Fold:
        """Prepare a fold, and `scored`, the rows to score. Tasks come fold by fold: one is kept."""
        if key != self._key:
            self._key = None
            self.binned: dict[str, dict] = {}
            self._fold = prepare_fold(
                self.dataset, key.fold, key.folds, key.seed, key.treatment, key.centre
            )
            self.scored = with_sampled_train(self._fold)
            self._key = key
        return self._fold

    def adapter(self, library: str) -> Adapter:
        """Get a library's adapter. Importing it counts as warming up."""
        import_module("sklearn.base")  # every library needs it, so none is charged for it
        started = time.perf_counter()
        adapter = get_adapter(library)
        self.warm_up_seconds.setdefault(library, time.perf_counter() - started)
        return adapter

    def warm_up(self, library: str, spec: Spec, fold: Fold) -> None:
        """Import and compile what this kind of fit needs, once."""
        shape = replace(spec, eta=1.0, rounds=1, seed=0)
        problem, rows = replace(fold.problem, scale=TargetScale()), fold.train
        gaps = bool(np.isnan(rows.X.max()))
        kind = (library, shape, problem, rows.X.dtype, rows.y.dtype, rows.weight is None, gaps)
        if kind not in self._warm:
            adapter, started = self.adapter(library), time.perf_counter()
            adapter.warm_up(spec, fold.problem, like=rows)
            if all(library != warm[0] for warm in self._warm):
                self.warm_up_seconds[library] += time.perf_counter() - started
            self._warm.add(kind)
