"""The units of work in a run, and the plan that lists them."""

import hashlib
import json
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from harness.data.prepare import Treatment
from harness.spec import Spec


def digest(value: Any) -> str:
    """Name a JSON-able value. 1 and 1.0 get one name, and no spreadsheet reads it as a number."""
    plain = json.loads(json.dumps(value, default=float), parse_int=float)
    return "c" + hashlib.sha256(json.dumps(plain, sort_keys=True).encode()).hexdigest()[:15]


@dataclass(frozen=True)
class Stopping:
    """Stop after `patience` rounds that fail to beat the best validation loss by `min_delta`."""

    patience: int
    min_delta: float = 0.0


@dataclass(frozen=True)
class Cell:
    """One dataset, library, spec and fold. `fixed_rounds` scores the last round, not the best."""

    dataset: str
    library: str
    spec: Spec
    fold: int
    treatment: Treatment = field(default_factory=Treatment)
    study: str = "main"
    stopping: Stopping | None = None
    fixed_rounds: bool = False
    explain: bool = False

    @cached_property
    def id(self) -> str:
        """The `cell` column of the stored tables."""
        return digest(asdict(self))


@dataclass(frozen=True)
class Timing:
    """One fit to repeat in the timing pass, on the training rows of the first fold."""

    dataset: str
    library: str
    spec: Spec
    repeats: int = 3
    memory: bool = True


@dataclass(frozen=True)
class Plan:
    """What a run sets out to measure. `kind` is "compare" or a suite's kind."""

    name: str
    kind: str
    question: str
    folds: int
    seed: int
    cells: tuple[Cell, ...] = ()
    timings: tuple[Timing, ...] = ()
    notes: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        """Return the plan as run.json holds it."""
        return json.loads(json.dumps(asdict(self), default=float))
