"""Every rule of thumb can hold and can fail, and every diagnosis needs its symptom."""

import pytest

from harness.analysis.diagnoses import diagnose
from harness.analysis.evidence import evidence_of
from harness.analysis.explanations import residuals_by_time, round_seconds, slow_rounds
from harness.analysis.rules import try_rules
from harness.analysis.verdict import decide


def sampled(cell):
    return min(cell["subsample"], cell["colsample"]) < 1


def outliers_hurt(*losses):
    return lambda cell: 10 + 50 * cell["corrupt"] * (cell["loss"] in losses)


# For each claim: a world in which it holds, and one in which it does not.
WORLDS = {
    "A smaller eta generalises better": (
        {"error": lambda c: 10 + 10 * c["eta"]},
        {"error": lambda c: 10 - 10 * c["eta"]},
    ),
    "Halving eta doubles the rounds": (
        {},
        {"change": lambda c: {"best_rounds": c["best_rounds"] * c["eta"] ** 0.7}},
    ),
    "At fixed rounds a smaller eta takes longer": (
        {"seconds": lambda c: 2 - 4 * c["eta"]},
        {"seconds": lambda _: 2.0},
    ),
    "Depth 1 to 3 is best": ({}, {"error": lambda c: 20 - c["depth"]}),
    "Row and column sampling are free regularisation": (
        {"error": lambda c: 10 - sampled(c)},
        {"error": lambda c: 10 + (c["colsample"] < 1)},
    ),
    "MAE and Huber resist outliers": (
        {"error": outliers_hurt("squared_error")},
        {"error": outliers_hurt("squared_error", "huber")},
    ),
    "Early stopping costs no accuracy": ({}, {"error": lambda c: 10 + ("patience" in c)}),
    "A larger leaf minimum curbs overfitting": (
        {"change": lambda c: {"final_train_error": c["train_error"] * (1 - 1 / c["min_leaf"])}},
        {},
    ),
}
SYMPTOMS = {
    "Validation error turns up": {"change": lambda c: {"final_valid_error": 2 * c["valid_error"]}},
    "Underfitting": {"error": lambda c: 18 if c["depth"] == 1 else 10},
    "Too few rounds": {"change": lambda _: {"best_rounds": 1000}},
    "Importance held by one or two columns": {"gain": (50, 45, 3, 2)},
    "A loss stalled or diverged": {"error": lambda c: 39.9 if c["eta"] == 0.05 else 10},
    "The score depends on the fold": {"error": lambda c: 30 if c["fold"] == 0 else 5},
}


def evidence_in(simulate, **world):
    return evidence_of(simulate(libraries=("ours",), **{"studies": True, **world}))[0]


def outcomes(evidence):
    trials = try_rules(evidence, decide(evidence))
    return {claim: trial and trial.outcome for claim, trial in trials.items()}


@pytest.mark.parametrize("claim", WORLDS)
def test_a_rule_follows_the_data(simulate, claim):
    found = [outcomes(evidence_in(simulate, **world))[claim] for world in WORLDS[claim]]
    assert found == ["holds", "does not hold"]


def test_one_fold_settles_no_rule_about_error(simulate):
    found = outcomes(evidence_in(simulate, folds=1))
    del found["At fixed rounds a smaller eta takes longer"]
    assert set(found.values()) == {"unclear"}


def test_a_rule_that_was_not_varied_is_not_tried(simulate):
    evidence = evidence_in(simulate, etas=(0.1,), depths=(3,), studies=())
    assert outcomes(evidence) == dict.fromkeys(WORLDS)


def test_a_small_eta_that_ran_out_of_rounds_refutes_nothing(simulate):
    evidence = evidence_in(
        simulate,
        error=lambda c: 10 - 10 * c["eta"],
        change=lambda c: {"best_rounds": 1000} if c["eta"] < 0.2 else {},
    )
    assert outcomes(evidence)["A smaller eta generalises better"] == "unclear"


@pytest.mark.parametrize("name", [None, *SYMPTOMS])
def test_each_symptom_gets_its_diagnosis_and_no_other(simulate, name):
    evidence = evidence_in(simulate, **SYMPTOMS.get(name, {}))
    assert [d.name for d in diagnose(evidence, decide(evidence))] == [name] * bool(name)


def test_a_round_is_slow_only_if_it_is_slow_on_every_fold(simulate):
    evidence = evidence_in(simulate)
    for fold, details in enumerate(evidence.run.details.values()):
        details["round_seconds"][6] = details["round_seconds"][10 + fold] = 0.5
    assert list(slow_rounds(round_seconds(evidence)).index) == [7]


def test_periods_with_numeric_times_are_in_numeric_order(simulate):
    starts = [int(start) for start in residuals_by_time(evidence_in(simulate)).index]
    assert starts == sorted(starts)
    assert starts[0] < 10 < starts[-1]
