"""The arrays that every library gets."""

from dataclasses import dataclass, field

import numpy as np

from harness.spec import Task


@dataclass(frozen=True)
class Rule:
    """How one feature is made from one column. It is plain data, so JSON can hold it.

    A category is looked up in `levels`; `part` picks a calendar field, or the sine or cosine over
    `period`. The result becomes `(value - origin) / scale`, and `fill` stands in for what is
    missing or unseen, unless it is None.
    """

    name: str
    column: str
    kind: str = "numeric"
    part: str | None = None
    period: float | None = None
    levels: dict[str, float] | None = None
    origin: float = 0.0
    scale: float = 1.0
    fill: float | None = None


@dataclass(frozen=True)
class Rows:
    """C-ordered float32 features with NaN, a scaled target or class codes, weights of mean 1."""

    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray | None = None


@dataclass(frozen=True)
class TargetScale:
    """Libraries fit `(target - centre) / spread`."""

    centre: float = 0.0
    spread: float = 1.0

    def restore(self, scaled: np.ndarray) -> np.ndarray:
        """Return `scaled` in the user's own units."""
        return np.asarray(scaled, dtype=np.float64) * self.spread + self.centre


@dataclass(frozen=True)
class Problem:
    """What an adapter must know besides the rows. `categorical` columns get native splits."""

    task: Task = "regression"
    n_classes: int = 0
    categorical: tuple[int, ...] = ()
    scale: TargetScale = field(default_factory=TargetScale)


@dataclass(frozen=True)
class Fold:
    """One prepared split. `notes` counts what preparation did, such as unseen levels."""

    problem: Problem
    train: Rows
    valid: Rows
    test: Rows
    feature_names: tuple[str, ...]
    test_time: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    rules: tuple[Rule, ...] = ()
