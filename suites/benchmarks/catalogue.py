"""One declaration of each benchmark, which serves both asv and the gate.

asv starts a process for each value, and loading the boosters takes longer than most measurements.
So a module's `setup_cache` takes all its samples at once, and its `track_` functions look them up.
"""

import importlib
import itertools
import math
import pkgutil
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from .cases import SMOKE, STANDARD, Case, fingerprint

Measure = Callable[[Case], float]
Kind = Literal["quality", "memory", "time"]
# {"value": number}, {"skip": reason} or {"error": reason}
Outcome = dict[str, Any]


class Lacking(Exception):
    """The commit or the library lacks a feature. Nothing else ever makes a skip."""


@dataclass(frozen=True)
class Benchmark:
    """One number, of which lower is better. The gate leaves it out by default unless `quick`."""

    module: str
    kind: Kind
    unit: str
    samples: int
    quick: bool
    measure: Measure
    case: Case

    def sample(self) -> Outcome:
        """Measure once."""
        try:
            value = float(self.measure(self.case))
        except Lacking as reason:
            return {"skip": str(reason)}
        except Exception:
            return {"error": traceback.format_exc()}
        # asv would take a NaN for a skip.
        return {"value": value} if math.isfinite(value) else {"error": f"the result is {value}"}


_DECLARED: dict[str, Benchmark] = {}


def never(case: Case) -> bool:
    """The `quick` of a benchmark that is too slow for the default gate in every case."""
    return False


def benchmark(
    kind: Kind,
    unit: str,
    base: Case = STANDARD,
    *,
    samples: int = 1,
    quick: Callable[[Case], bool] = lambda case: True,
    **axes: Any,
) -> Callable[[Measure], Callable[..., Any]]:
    """Declare a measurement of `base` at each point of `axes`, and turn it into asv's form.

    An axis is a list of values for the field of its name, or a dict from labels to changes.
    """

    def declare(measure: Measure) -> Callable[..., Any]:
        module = measure.__module__
        title = f"{module.rpartition('.')[2]}.{measure.__name__.removeprefix('track_')}"
        cases = {point: _case_at(base, axes, point) for point in itertools.product(*axes.values())}
        for point, case in cases.items():
            _DECLARED[_name(title, point)] = Benchmark(
                module, kind, unit, 1 if SMOKE else samples, quick(case), measure, case
            )

        def look_up(outcomes: Mapping[str, list[Outcome]], *point: Any) -> Any:
            return _asv_result(outcomes[_name(title, point)])

        look_up.__name__ = measure.__name__
        vars(look_up).update(
            pretty_name=title,
            pretty_source=measure.__doc__,
            unit=unit,
            params=[list(values) for values in axes.values()],
            param_names=list(axes),
            version=fingerprint(list(cases.values())),
        )
        return look_up

    return declare


def all_benchmarks() -> dict[str, Benchmark]:
    """Return the benchmarks of every module, by name."""
    package = importlib.import_module(__package__)
    for module in pkgutil.iter_modules(package.__path__, f"{__package__}."):
        importlib.import_module(module.name)
    return _DECLARED


def sample_module(module: str) -> dict[str, list[Outcome]]:
    """Sample a module's benchmarks in turns, so that a busy moment spoils one sample of each."""
    chosen = {name: each for name, each in _DECLARED.items() if each.module == module}
    outcomes: dict[str, list[Outcome]] = {name: [] for name in chosen}
    for turn in range(max(each.samples for each in chosen.values())):
        for name, each in chosen.items():
            if turn < each.samples:
                outcomes[name].append(each.sample())
    return outcomes


def _name(title: str, point: tuple[Any, ...]) -> str:
    return f"{title}({', '.join(map(str, point))})" if point else title


def _case_at(case: Case, axes: Mapping[str, Any], point: tuple[Any, ...]) -> Case:
    for (axis, values), value in zip(axes.items(), point, strict=True):
        case = case.but(**(values[value] if isinstance(values, Mapping) else {axis: value}))
    return case


def _asv_result(outcomes: list[Outcome]) -> Any:
    for outcome in outcomes:
        if "error" in outcome:
            raise RuntimeError(outcome["error"])
        if "skip" in outcome:
            return math.nan
    values = [outcome["value"] for outcome in outcomes]
    return values[0] if len(values) == 1 else {"samples": values, "number": 1}
