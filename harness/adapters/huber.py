"""The Huber loss as a callback, for libraries that have no true Huber of their own."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from harness.adapters.job import Job

CAVEAT = "Huber leaves take a gradient step, not the minimiser"


def huber_objective(alpha: float, delta: float | None) -> Callable:
    """Huber's gradient, with `delta` fixed or else the `alpha` quantile of the residuals."""

    def objective(raw: np.ndarray, data: Any) -> tuple[np.ndarray, np.ndarray]:
        weight = data.get_weight()
        if weight is not None and len(weight) == 0:
            weight = None
        excess = raw - data.get_label()
        size = np.abs(excess)
        typical, limit = np.quantile(size, [0.5, alpha], weights=weight, method="inverted_cdf")
        limit = max(delta or limit, 1e-30)
        # A small delta would stall the fit. This is about one over the loss's mean curvature.
        step = max(1.0, 2 * typical / limit)
        hessian = np.ones_like(excess) if weight is None else weight
        return hessian * np.clip(excess, -limit, limit) * step, hessian

    return objective


def objective_for(job: Job) -> Callable:
    return huber_objective(job.spec.huber_alpha, job.huber_delta)


def objective_source(job: Job) -> tuple[tuple[str, ...], str]:
    """The import lines and the statements that leave `objective`, for a snippet."""
    imports = (
        "from collections.abc import Callable",
        "from typing import Any",
        "",
        "import numpy as np",
    )
    made = f"objective = huber_objective({job.spec.huber_alpha!r}, {job.huber_delta!r})"
    return imports, f"\n{inspect.getsource(huber_objective)}\n\n{made}\n"
