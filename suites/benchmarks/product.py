"""The installed commit, reached through its adapters."""

import importlib
import importlib.util
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from .cases import CLASSES, Case, arrays
from .catalogue import Lacking

WARM_UP_ROWS = 200


def require(module: str, name: str) -> Any:
    """Return a name from the product. An absent one is a skip; one that fails to load is not."""
    if importlib.util.find_spec(module) is not None:
        loaded = importlib.import_module(module)
        # Not hasattr, which would take a lazy import's crash for an absent name.
        if name in dir(loaded):
            return getattr(loaded, name)
    raise Lacking(f"this commit has no {module}.{name}")


@cache
def adapter(library: str) -> Any:
    """Return the commit's adapter for `library`."""
    get_adapter = require("harness.adapters.registry", "get_adapter")
    if library == "ours":
        require("ours", "GBRegressor")
    return get_adapter(library)


@cache
def fitter(case: Case) -> Callable[[], Any]:
    """Return a warmed-up call that goes from arrays to a fitted model."""
    library = adapter(case.library)
    from harness.data.arrays import Problem, Rows
    from harness.spec import Spec

    target: Any = case.table.target
    problem = Problem(target, CLASSES[target]) if target in CLASSES else Problem()
    spec, rows = Spec(**case.spec), Rows(*arrays(case.table))
    fidelity = library.translate(spec, problem, rows).fidelity
    if fidelity.level == "unsupported":
        raise Lacking(fidelity.reason)
    library.fit(spec, problem, Rows(*arrays(replace(case.table, rows=WARM_UP_ROWS))))
    return partial(library.fit, spec, problem, rows)


@cache
def predictor(case: Case) -> Callable[[np.ndarray], np.ndarray]:
    """Fit once, and return the call that gives raw scores."""
    return partial(adapter(case.library).predict, fitter(case)())
