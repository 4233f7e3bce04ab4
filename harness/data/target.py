"""The target column as a task and the numbers to learn."""

import re
from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd

from harness.data.columns import kind_of, sorted_levels
from harness.data.table import Finding
from harness.errors import InputError
from harness.limits import MAX_CLASSES
from harness.spec import Task

NEGATIVE_LABEL = re.compile(r"(no|not|non|false|neg|negative)(\b|_)", re.IGNORECASE)
FEW_VALUES = 10
RARE_CLASS_ROWS = 5


@dataclass(frozen=True)
class Target:
    """`y` is float64 for regression, and otherwise indexes `classes`."""

    task: Task
    y: np.ndarray
    classes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()


def read_target(values: pd.Series, task: Task | None) -> Target:
    """Infer the task unless it is given. `values` has no missing cell."""
    if task not in (None, *get_args(Task)):
        raise InputError(f"Unknown task {task!r}. Choose from {', '.join(get_args(Task))}.")
    kind = kind_of(values)
    if kind == "datetime":
        raise InputError(
            f"The target {values.name!r} holds dates. Predict a number, such as days elapsed."
        )
    if kind == "categorical":
        if task == "regression":
            raise InputError(
                f"The target {values.name!r} holds text such as {values.iloc[0]!r}, so it cannot "
                "be a regression target. Leave out --task, or name a numeric column."
            )
        labels = sorted_levels(values).cat
        return _classification(values, labels.codes.to_numpy(), list(labels.categories), task)

    y = values.to_numpy(np.float64)
    if count := int(np.isinf(y).sum()):
        raise InputError(
            f"The target {values.name!r} is infinite in {count:,} of its rows. "
            "Correct those cells, or empty them to have the rows dropped."
        )
    distinct = np.unique(y)
    two_labels = len(distinct) == 2 or (len(distinct) == 1 and distinct[0] in (0, 1))
    if task == "regression" or (task is None and not two_labels):
        return Target("regression", y, findings=_doubts(str(values.name), distinct, task))
    _check_class_count(values, len(distinct), task)
    names = [np.format_float_positional(value, trim="-") for value in distinct]
    return _classification(values, np.searchsorted(distinct, y), names, task)


def _doubts(name: str, distinct: np.ndarray, task: Task | None) -> tuple[Finding, ...]:
    if len(distinct) == 1:
        message = (
            f"The target {name!r} is constant: nothing can be learned and no ratio is defined."
        )
        return (Finding("constant", name, message),)
    if task is None and len(distinct) <= FEW_VALUES and (distinct % 1 == 0).all():
        message = (
            f"The target {name!r} has only {len(distinct)} whole values and is taken as a "
            "quantity. If they are class labels, use --task multiclass."
        )
        return (Finding("task", name, message),)
    return ()


def _check_class_count(values: pd.Series, count: int, task: Task | None) -> None:
    if count == 1:
        raise InputError(
            f"The target {values.name!r} has only one class, so there is nothing to tell apart. "
            "Add rows of another class, or name another column."
        )
    if count > MAX_CLASSES:
        raise InputError(
            f"The target {values.name!r} has {count:,} classes and the limit is {MAX_CLASSES:,}. "
            "Merge rare classes, or name a numeric column for regression."
        )
    if task == "binary" and count > 2:
        raise InputError(
            f"The target {values.name!r} has {count} classes, not two. Use --task multiclass."
        )


def _classification(
    values: pd.Series, codes: np.ndarray, classes: list[str], task: Task | None
) -> Target:
    _check_class_count(values, len(classes), task)
    y = codes.astype(np.int64)
    # The second class is the positive one, so "fire" must follow "not fire".
    if [bool(NEGATIVE_LABEL.match(label)) for label in classes] == [False, True]:
        y, classes = 1 - y, classes[::-1]
    findings = []
    if rare := int((np.bincount(y) < RARE_CLASS_ROWS).sum()):
        message = (
            f"{rare} of the {len(classes)} classes of {values.name!r} have fewer than "
            f"{RARE_CLASS_ROWS} rows, too few to learn or to score."
        )
        findings.append(Finding("rare_class", str(values.name), message))
    return Target("binary" if len(classes) == 2 else "multiclass", y, (*classes,), (*findings,))
