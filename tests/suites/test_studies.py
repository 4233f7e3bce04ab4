from dataclasses import asdict, replace

from harness.data.sources import load_builtin
from harness.data.table import Finding
from harness.run.cell import Cell, Plan
from harness.run.studies import Winner, side_studies, winner_timings
from harness.spec import Spec

CONCRETE = load_builtin("concrete")
GRID = tuple(Cell("concrete", "ours", Spec(eta=eta), 0) for eta in (0.03, 0.1, 0.3))
PLAN = Plan("compare", "compare", "", folds=3, seed=0, cells=GRID)
PEER = Winner("concrete", "lightgbm", Spec(depth=2, rounds=70), 100)
OURS = Winner("concrete", "ours", Spec(depth=4, rounds=90), 100)


def studies(dataset, *best):
    return {cell.study: cell for cell in side_studies(PLAN, dataset, best)}


def settings(cell):
    return {**asdict(cell.spec), **asdict(cell.treatment), "stopping": cell.stopping}


def test_each_study_changes_only_its_own_factor_and_runs_on_every_fold():
    cells = side_studies(PLAN, CONCRETE, [PEER, OURS])
    reference = settings(studies(CONCRETE, OURS)["reference"])
    changed = {}
    for cell in cells:
        differences = {key for key, value in settings(cell).items() if value != reference[key]}
        changed.setdefault(cell.study, set()).update(differences)
        assert all(replace(cell, fold=fold) in cells for fold in range(3))
    assert {cell.library for cell in cells} == {"ours"}
    assert changed == {
        "reference": set(),
        "explain": set(),
        "stopping": {"stopping"},
        "train_share": {"train_share"},
        "loss": {"loss", "corrupt"},
        "sampling": {"subsample", "colsample"},
        "min_leaf": {"min_leaf"},
    }


def test_a_suspected_leak_is_measured_even_without_ours():
    leaky = replace(CONCRETE, findings=(Finding("leak", "age", ""),))
    found = studies(leaky, PEER)
    assert set(found) == {"reference", "explain", "leak"}
    assert (found["leak"].library, found["leak"].treatment.drop) == ("lightgbm", ("age",))


def test_a_dated_table_is_also_split_the_other_way():
    by_time = load_builtin("daily_sales")
    assert studies(by_time, OURS)["other_split"].treatment.shuffled
    other = studies(replace(by_time, time=None), OURS)["other_split"]
    assert other.treatment.time_split == by_time.date_columns[0]


def test_each_library_is_timed_at_its_best_and_ours_at_both_ends_of_eta():
    timings = winner_timings(PLAN, {"concrete": CONCRETE}, [PEER, OURS])
    assert {(t.library, t.spec.eta, t.spec.depth, t.spec.rounds) for t in timings} == {
        ("lightgbm", 0.1, 2, 70),
        *(("ours", eta, 4, 90) for eta in (0.03, 0.1, 0.3)),
    }
