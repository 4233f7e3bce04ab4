"""Python that a user can paste to fit the model that an adapter fitted."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from harness.adapters.job import Job
from harness.data.arrays import TargetScale

# Outside these bounds float32 labels or XGBoost's floor on gain would change the model.
SMALLEST_SPREAD = 0.1
LARGEST_SPREAD = 1e12
LARGEST_OFFSET_IN_SPREADS = 100


@dataclass(frozen=True)
class Recipe:
    """Import lines, statements that leave `model`, and the expression that predicts `X_test`."""

    imports: tuple[str, ...]
    fit: str
    predict: str


def write_snippet(job: Job, recipe_for: Callable[[Job, str, str | None], Recipe | None]) -> str:
    """Source that reads `X_train`, `y_train`, `X_test` and `w_train`, and leaves `predictions`."""
    scale = job.problem.scale
    setup, y, weight, restore = [], "y_train", None, ""
    if fits_unscaled(scale):
        job = job.in_user_units()
    else:
        y, restore = "y_scaled", " * spread + centre"
        setup += [
            "# Some libraries lose precision on a target of this size, so it is scaled first.",
            f"centre, spread = {float(scale.centre)!r}, {float(scale.spread)!r}",
            "y_scaled = (y_train - centre) / spread",
        ]
    if job.weighted:
        weight = "weight"
        setup.append("weight = w_train / w_train.mean()")
    recipe = recipe_for(job, y, weight)
    if recipe is None:
        return ""
    predict = f"predictions = {recipe.predict}"
    if restore:
        predict = f"predictions = ({recipe.predict}).astype(float){restore}"
    return "\n".join([*recipe.imports, "", *setup, recipe.fit, predict, ""])


def call(function: str, *arguments: str, **keywords: str | None) -> str:
    """A call on one line, from arguments that are already source. `None` leaves a keyword out."""
    named = [f"{name}={source}" for name, source in keywords.items() if source is not None]
    return f"{function}({', '.join([*arguments, *named])})"


def construct(function: str, params: Mapping[str, Any], **sources: str) -> str:
    """A call with one keyword a line. `sources` are written as they stand."""
    arguments = {name: repr(value) for name, value in params.items()} | sources
    return f"{function}(\n" + "".join(f"    {k}={v},\n" for k, v in arguments.items()) + ")"


def estimator_recipe(
    job: Job, imports: tuple[str, ...], model: str, y: str, weight: str | None
) -> Recipe:
    """The recipe for a scikit-learn style estimator, whose constructor call is `model`."""
    predict = {
        "regression": "model.predict(X_test)",
        "binary": "model.predict_proba(X_test)[:, 1]",
        "multiclass": "model.predict_proba(X_test)",
    }[job.problem.task]
    fit = call("model.fit", "X_train", y, sample_weight=weight)
    return Recipe(imports, f"model = {model}\n{fit}", predict)


def fits_unscaled(scale: TargetScale) -> bool:
    """Whether every library fits the same model to the target in the user's own units."""
    return (
        SMALLEST_SPREAD <= scale.spread <= LARGEST_SPREAD
        and abs(scale.centre) <= LARGEST_OFFSET_IN_SPREADS * scale.spread
    )
