"""The interface that every library is driven through.

The harness calls the public methods. An adapter implements the hooks below them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import metadata
from itertools import accumulate, pairwise
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from harness.adapters.job import Job
from harness.adapters.snippets import Recipe, write_snippet
from harness.data.arrays import Problem, Rows, TargetScale
from harness.errors import InputError
from harness.spec import Fidelity, Spec

WARM_UP_ROWS = 256
DEEPEST_WITHOUT_TIES = 3

OWN_QUANTILES = "has its own rule for a leaf's quantile and for a zero residual"
COLUMNS_PER_SPLIT = "samples columns for each split, not each tree"

Reuse = Callable[[Callable[[], Any]], Any]


@dataclass(frozen=True)
class Translation:
    """A spec in one library's own parameters, and how closely they follow it."""

    params: dict[str, Any]
    fidelity: Fidelity


@dataclass(frozen=True)
class Model:
    """A library's fitted object. `scale` maps its raw scores to the harness's scaled target."""

    booster: Any
    scale: TargetScale

    def scores(self, raw: np.ndarray) -> np.ndarray:
        scores = np.array(raw, dtype=np.float64)
        if scores.ndim == 2:
            # Softmax ignores a shift common to all classes, and each library picks its own.
            return scores - scores.mean(axis=1, keepdims=True)
        if self.scale != TargetScale():
            return (scores - self.scale.centre) / self.scale.spread
        return scores


class Adapter(ABC):
    """One library. `package` is the distribution whose version identifies it."""

    name: str
    package: str
    model_file: str | None = None

    def version(self) -> str:
        return metadata.version(self.package)

    def translate(self, spec: Spec, problem: Problem, rows: Rows) -> Translation:
        """Return the library's parameters for `spec` on these rows, with their fidelity."""
        job = _job(spec, problem, rows)
        if reason := self._refusal(job):
            return Translation({}, Fidelity("unsupported", reason))
        if spec.native:
            reasons = ["runs at the library's own defaults"]
        else:
            reasons = [*self.caveats(job), *_shared_caveats(job)]
        fidelity = Fidelity(
            "approximate" if reasons else "exact",
            "; ".join(reasons),
            self.uses_python_objective(job),
        )
        return Translation(self.parameters(job), fidelity)

    def warm_up(self, spec: Spec, problem: Problem, like: Rows | None = None) -> None:
        """Pay for imports and compiling, on a tiny table with the types and gaps of `like`."""
        n_rows = max(WARM_UP_ROWS, 2 * problem.n_classes)
        n_columns = max((3, *problem.categorical)) + 1
        X = np.random.default_rng(0).integers(8, size=(n_rows, n_columns))
        y = np.arange(n_rows) % max(problem.n_classes, 2)
        if like is None:
            rows = Rows(X.astype(np.float64), y.astype(np.float64))
        else:
            weight = None if like.weight is None else np.linspace(0.5, 1.5, n_rows)
            rows = Rows(X.astype(like.X.dtype), y.astype(like.y.dtype), weight)
            if Job(spec, problem, like).has_missing():
                rows.X[::7] = np.nan
        spec = replace(spec, rounds=2, min_leaf=min(spec.min_leaf, 20))
        if not self._refusal(_job(spec, problem, rows)):
            model = self.fit(spec, problem, rows)
            self.predict(model, rows.X)
            list(self.staged(model, rows.X, [1, 2]))

    def fit(self, spec: Spec, problem: Problem, rows: Rows, cache: dict | None = None) -> Model:
        """Fit from arrays. Fits that pass the same `cache` and `rows` share their binned data.

        The binning time that a fit was spared is added to `cache["reused_seconds"]`.
        """
        job = _job(spec, problem, rows)
        if reason := self._refusal(job):
            raise InputError(f"{self.name} cannot fit this spec: {reason}.")
        key = (self.name, id(rows), problem, spec.native, spec.loss, spec.bins, spec.seed)
        reuse = partial(_reuse, {} if cache is None else cache, key, rows)
        return Model(self.train(job, reuse), problem.scale if spec.native else TargetScale())

    def predict(self, model: Model, X: np.ndarray) -> np.ndarray:
        """Raw scores, (n,) or (n, classes): the scaled target, the log mean or logits."""
        return model.scores(self.raw_scores(model.booster, X))

    def staged(self, model: Model, X: np.ndarray, rounds: Sequence[int]) -> Iterator[np.ndarray]:
        """Raw scores after each of the ascending `rounds`.

        A library that ran out of splits and stopped early repeats its last scores.
        """
        fitted = self.n_rounds(model.booster)
        stops = [min(int(count), fitted) for count in rounds]
        stages = self.raw_stages(model.booster, X, sorted(set(stops)))
        previous = None
        for stop in stops:
            if stop != previous:
                raw, previous = next(stages), stop
            yield model.scores(raw)

    def tree_sizes(self, model: Model) -> np.ndarray:
        """Leaves per tree in each round fitted; the mean, where a round has a tree per class."""
        leaves = np.asarray(self.leaf_counts(model.booster))
        return leaves.reshape(self.n_rounds(model.booster), -1).mean(axis=1)

    def snippet(self, spec: Spec, problem: Problem, rows: Rows) -> str:
        """Python that fits this model in the user's units; empty if there is none to offer."""
        job = _job(spec, problem, rows)
        return "" if self._refusal(job) else write_snippet(job, self.recipe)

    def importances(self, model: Model) -> dict[str, np.ndarray] | None:
        """Total `gain` and number of `splits` for each column, if the library reports them."""
        return None

    def round_seconds(self, model: Model) -> np.ndarray | None:
        """The time of each round, if the library records it."""
        return None

    def save(self, model: Model, folder: Path) -> Path:
        """Write `model_file`, in a format that the library loads without running code."""
        if self.model_file is None:
            raise InputError(f"{self.name} can only be saved as a pickle. Use another library.")
        path = Path(folder) / self.model_file
        self.write(model.booster, path)
        return path

    def load(self, folder: Path) -> Model:
        """Read what `save` wrote, for `predict`."""
        return Model(self.read(Path(folder) / str(self.model_file)), TargetScale())

    def _refusal(self, job: Job) -> str | None:
        if (job.spec.loss == "log_loss") == (job.problem.task == "regression"):
            return f"{job.spec.loss} is not a loss for a {job.problem.task} target"
        if job.problem.task != "regression" and not job.class_shares().all():
            return "a class has no training rows"
        return self.refusal(job)

    @abstractmethod
    def parameters(self, job: Job) -> dict[str, Any]:
        """The library's own parameters. With `job.spec.native`, only eta, depth, rounds, loss."""

    @abstractmethod
    def train(self, job: Job, reuse: Reuse) -> Any:
        """Return the fitted booster. `reuse(build)` gives binned data, built once a fold."""

    @abstractmethod
    def raw_scores(self, booster: Any, X: np.ndarray) -> np.ndarray:
        """Raw scores of the whole model."""

    @abstractmethod
    def raw_stages(self, booster: Any, X: np.ndarray, stops: list[int]) -> Iterator[np.ndarray]:
        """Raw scores after each of `stops`, which rise strictly from 1 to at most `n_rounds`."""

    @abstractmethod
    def n_rounds(self, booster: Any) -> int:
        """The number of rounds really fitted."""

    @abstractmethod
    def leaf_counts(self, booster: Any) -> Sequence[int] | np.ndarray:
        """The leaves of every tree, in the order fitted."""

    def refusal(self, job: Job) -> str | None:
        """Why the library cannot fit this job at all."""
        return None

    def caveats(self, job: Job) -> Iterable[str]:
        """Each way in which the library's model departs from the spec."""
        return ()

    def uses_python_objective(self, job: Job) -> bool:
        return False

    def recipe(self, job: Job, y: str, weight: str | None) -> Recipe | None:
        """Source that fits `job`, given the names of its target and weights."""
        return None

    def write(self, booster: Any, path: Path) -> None:
        """Save `booster`; needed only with a `model_file`."""
        raise NotImplementedError

    def read(self, path: Path) -> Any:
        """Load what `write` saved."""
        raise NotImplementedError


def pick_stages(every_round: Iterable[np.ndarray], stops: list[int]) -> Iterator[np.ndarray]:
    """Keep the scores after each of `stops` from a generator that yields after every round."""
    wanted = set(stops)
    return (raw for count, raw in enumerate(every_round, start=1) if count in wanted)


def sum_stages(
    score_rounds: Callable[[int, int], np.ndarray], stops: list[int]
) -> Iterator[np.ndarray]:
    """Stages from a function that scores only the rounds from `begin` up to `end`."""
    return accumulate(score_rounds(begin, end) for begin, end in pairwise([0, *stops]))


def _reuse(cache: dict, key: tuple, rows: Rows, build: Callable[[], Any]) -> Any:
    if key in cache:
        data, seconds, _ = cache[key]
        cache["reused_seconds"] = cache.get("reused_seconds", 0.0) + seconds
        return data
    started = perf_counter()
    data = build()
    # The entry holds `rows`, so that their id in the key cannot pass to other rows.
    cache[key] = (data, perf_counter() - started, rows)
    return data


def _job(spec: Spec, problem: Problem, rows: Rows) -> Job:
    job = Job(spec, problem, rows)
    # Some defaults are in target units, so scaling the target would hide what they do.
    return job.in_user_units() if spec.native else job


def _shared_caveats(job: Job) -> Iterator[str]:
    """What keeps any two libraries apart, however well their parameters match."""
    if job.spec.subsample < 1 or job.spec.colsample < 1:
        yield "draws its own random samples"
    if job.problem.categorical:
        yield "has its own rule for categorical splits"
    if job.spec.depth > DEEPEST_WITHOUT_TIES and job.gradients_repeat():
        yield "breaks ties in its own way, and repeated gradients make splits tie in small nodes"
    if job.needs_bin_edges():
        yield f"picks its own thresholds in columns of {job.spec.bins} or more values"
