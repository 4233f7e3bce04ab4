import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.adapters.registry import DEFAULT_LIBRARIES
from harness.data.sources import load_builtin
from harness.errors import InputError
from harness.run import plan_cost
from harness.run.plan import SIZES, plan_compare
from harness.run.plan_cost import Shape, total_seconds
from harness.run.suite import Suite, Sweep

TEMPLATE = load_builtin("friedman", rows=100)


def shaped(rows, columns, classes=0):
    """A table of this shape that takes no memory, and whose values can tell a plan nothing."""
    return replace(
        TEMPLATE,
        y=np.broadcast_to(0.0, rows),
        features=pd.DataFrame(np.empty((0, columns))),
        task="multiclass" if classes else "regression",
        classes=tuple(map(str, range(classes))),
    )


def plan_for(dataset, folds=None, libraries=None, **grid):
    sweep = Sweep.from_options(**grid)
    request = Suite.from_options(version=1, sweep=[sweep], folds=folds, libraries=libraries)
    return plan_compare(request, dataset)


def grid_of(plan, library):
    return {(c.spec.eta, c.spec.depth, c.fold) for c in plan.cells if c.library == library}


def test_the_plan_follows_the_shape_and_not_the_values():
    assert plan_for(load_builtin("friedman", 500, seed=1)) == plan_for(shaped(500, 10))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(20, 3_000_000), st.integers(1, 600), st.sampled_from([0, 3, 12]))
def test_default_plans_are_fair_and_within_budget_unless_already_smallest(rows, columns, classes):
    dataset = shaped(rows, columns, classes)
    plan = plan_for(dataset)
    fast = [
        {(c.spec, c.fold) for c in plan.cells if c.library == name} for name in DEFAULT_LIBRARIES
    ]
    slow = fast.pop()
    assert all(cells == fast[0] for cells in fast)
    assert slow <= fast[0]
    assert set(Counter(spec for spec, _ in slow).values()) <= {plan.folds}
    assert (slow != fast[0]) == any("Classic sklearn" in note for note in plan.notes)
    if len(fast[0]) > SIZES[-1].folds * len(SIZES[-1].eta) * len(SIZES[-1].depth):
        cost = total_seconds(plan.cells, {dataset.name: Shape.of(dataset)})
        assert cost <= plan_cost.GRID_SECONDS + plan_cost.SLOW_LIBRARY_SECONDS


def test_all_five_libraries_get_five_folds_on_a_table_like_diamonds():
    plan = plan_for(shaped(53_940, 9))
    assert plan.folds == 5
    assert {cell.library for cell in plan.cells} == set(DEFAULT_LIBRARIES)


def test_a_small_table_gives_classic_sklearn_the_whole_grid():
    plan = plan_for(load_builtin("concrete"))
    assert grid_of(plan, "sklearn") == grid_of(plan, "ours")


def test_an_explicit_grid_runs_in_full_for_every_library_however_large_the_table():
    plan = plan_for(shaped(5_000_000, 50), folds=4, eta=[0.03, 0.1], depth=[1, 3, 6], rounds=77)
    for library in DEFAULT_LIBRARIES:
        assert grid_of(plan, library) == set(itertools.product([0.03, 0.1], [1, 3, 6], range(4)))
    assert {cell.spec.rounds for cell in plan.cells} == {77}


def test_a_library_asked_for_by_name_is_never_left_out():
    assert grid_of(plan_for(shaped(5_000_000, 50), libraries=["ours", "sklearn"]), "sklearn")


def test_smaller_etas_get_more_rounds():
    plan = plan_for(shaped(1000, 8), eta=[0.05, 0.1], depth=4)
    rounds = {cell.spec.eta: cell.spec.rounds for cell in plan.cells}
    assert rounds[0.05] == 2 * rounds[0.1]


def test_numpy_values_make_the_same_plan():
    dataset = shaped(1000, 8)
    plan = plan_for(dataset, eta=np.float64(0.1), depth=np.arange(1, 3), folds=np.int64(3))
    assert plan == plan_for(dataset, eta=[0.1], depth=range(1, 3), folds=3)


@pytest.mark.parametrize(
    ("classes", "options", "expected"),
    [
        (0, {"loss": ["squared_error", "log_loss"]}, "log_loss needs classes"),
        (3, {"loss": "huber"}, "holds classes"),
        (0, {"libraries": "xgb"}, "Unknown library 'xgb'"),
        (0, {"eta": np.linspace(0.01, 1, 5000), "depth": range(1, 31)}, "the limit is"),
    ],
)
def test_a_plan_that_cannot_run_is_refused(classes, options, expected):
    with pytest.raises(InputError, match=expected):
        plan_for(shaped(1000, 8, classes), **options)
