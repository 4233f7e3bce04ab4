from dataclasses import replace
from functools import cache
from pathlib import Path

import pytest

from harness.adapters.registry import DEFAULT_LIBRARIES
from harness.data.prepare import Treatment, prepare_fold
from harness.data.sources import load_builtin
from harness.errors import InputError
from harness.run.plan_cost import Shape, total_seconds
from harness.run.suite import builtin_suites, load_suite
from harness.run.suite_data import load_source
from harness.run.suite_encoding import ready_to_encode
from harness.run.suite_plan import on_table, plan_suite, quick_size


@cache
def planned(name, quick=False):
    suite = quick_size(load_suite(name)) if quick else load_suite(name)
    tables = [load_source(source, Path(), 0) for source in suite.data]
    datasets, encode = ready_to_encode(suite, tables, None)
    plan = plan_suite(name, suite, datasets, quick, encode)
    shapes = {key: Shape.of(dataset) for key, dataset in datasets.items()}
    return plan, total_seconds([*plan.cells, *plan.timings], shapes)


def on(name, dataset, column=None):
    suite = on_table(load_suite(name), dataset.name)
    datasets, encode = ready_to_encode(suite, [dataset], column)
    return plan_suite(name, suite, datasets, encode=encode)


@pytest.mark.parametrize("name", builtin_suites())
def test_each_suite_covers_every_library_and_quick_is_smaller(name):
    (full, full_cost), (quick, quick_cost) = planned(name), planned(name, quick=True)
    for plan in (full, quick):
        assert {item.library for item in [*plan.cells, *plan.timings]} == set(DEFAULT_LIBRARIES)
        assert not any("Left out" in note for note in plan.notes)
    assert quick_cost < min(full_cost, 25)


def test_losses_vary_alpha_for_huber_only():
    cells = planned("losses")[0].cells
    assert {(c.spec.loss, c.spec.huber_alpha) for c in cells if c.treatment.corrupt == 0.2} == {
        ("squared_error", 0.9),
        ("absolute_error", 0.9),
        ("huber", 0.1),
        ("huber", 0.5),
        ("huber", 0.9),
    }
    assert len({cell.id for cell in cells}) == len(cells)


@pytest.mark.parametrize("name", builtin_suites())
def test_each_suite_can_be_aimed_at_another_table(name):
    dataset = load_builtin("binary" if name == "classification" else "seasonal", rows=300)
    plan = on(name, dataset)
    assert {item.dataset for item in [*plan.cells, *plan.timings]} == {dataset.name}


@pytest.mark.parametrize(
    ("name", "table", "options", "expected"),
    [
        ("classification", "concrete", {}, "needs classes"),
        ("losses", "binary", {}, "numeric target"),
        ("encoding", "concrete", {}, "--column"),
        ("encoding", "concrete", {"column": "agee"}, "'age'"),
        ("eta", "concrete", {"column": "age"}, "no effect"),
    ],
)
def test_a_suite_that_does_not_suit_the_table_says_why(name, table, options, expected):
    with pytest.raises(InputError, match=expected):
        on(name, load_builtin(table, rows=200), **options)


def test_a_date_gives_the_month_to_encode_and_no_second_one():
    sales = load_builtin("daily_sales")
    undated = replace(sales, features=sales.features.drop(columns="month"))
    datasets, encode = ready_to_encode(load_suite("encoding"), [undated], None)
    dataset, column = datasets[sales.name], encode[sales.name]
    assert list(dataset.features[column]) == list(sales.features["month"])
    fold = prepare_fold(dataset, 0, 3, 0, Treatment(encoding="cyclic", encode_column=column))
    months = [name for name in fold.feature_names if "month" in name]
    assert months == [f"{column} (sin)", f"{column} (cos)"]


def test_native_mode_refuses_a_sweep_that_it_would_ignore():
    suite = load_suite("regularization").model_copy(update={"native": True})
    with pytest.raises(InputError, match="min_leaf"):
        plan_suite("regularization", suite, {"concrete": load_builtin("concrete")})
