"""Planted truths about libraries and settings must come back out."""

from dataclasses import replace

import pytest

from harness.analysis.cautions import cautions
from harness.analysis.evidence import evidence_of
from harness.analysis.grid import Grid
from harness.analysis.parity import disagreements
from harness.analysis.ranks import rank_libraries
from harness.analysis.timing import frontier
from harness.analysis.verdict import decide

ONE_SETTING = {"etas": (0.1,), "depths": (3,)}


def judged(run):
    (evidence,) = evidence_of(run)
    return evidence, decide(evidence)


def warnings_of(run):
    return " ".join(cautions(*judged(run)))


def test_the_planted_depth_is_found_and_its_equal_is_tied(simulate):
    run = simulate(lambda c: 10 + abs(c["depth"] - 3) + (c["eta"] == 0.2), depths=(1, 2, 3, 4, 6))
    evidence, verdict = judged(run)
    grid = Grid.around(verdict.pick, evidence)
    assert {(one["eta"], one["depth"]) for one in [grid.best, *grid.ties]} == {(0.05, 3), (0.1, 3)}
    assert "depth" not in grid.edges()


@pytest.mark.parametrize("fastest", ["ours", "xgboost", "lightgbm"])
def test_a_tie_goes_to_the_library_that_was_timed_fastest(simulate, fastest):
    run = simulate(
        seconds=lambda cell: 1.0 if cell["library"] == fastest else 2.0,
        change=lambda cell: {"fit_seconds": 9.0 if cell["library"] == fastest else 0.1},
    )
    assert judged(run)[1].headline == f"A tie on accuracy. Use {fastest}: it is the cheapest."


def test_without_timings_no_library_is_called_cheapest_or_favoured_by_order(simulate):
    verdict = judged(simulate(seconds=None, noise=0))[1]
    assert verdict.headline == "A tie on accuracy. Use lightgbm: it leads on validation."


def test_a_more_accurate_library_wins_though_it_is_the_slowest(simulate):
    verdict = judged(simulate(lambda c: 9.5 if c["library"] == "ours" else 10, **ONE_SETTING))[1]
    assert verdict.headline == "Use ours: it is the most accurate."
    assert verdict.gaps["xgboost"].low < 10 / 9.5 - 1 < verdict.gaps["xgboost"].high


def test_noise_does_not_let_a_cheap_but_worse_library_through(simulate):
    run = simulate(lambda c: 11.5 if c["library"] == "xgboost" else 10, noise=0.1, **ONE_SETTING)
    verdict = judged(run)[1]
    assert verdict.gaps["xgboost"].standing == "unclear"
    assert verdict.pick["library"] != "xgboost"


def test_a_lead_on_validation_alone_is_not_called_a_tie(simulate):
    run = simulate(
        change=lambda c: {"valid_loss": c["valid_loss"] * (1 - 0.05 * (c["library"] == "ours"))}
    )
    verdict = judged(run)[1]
    assert verdict.headline == "No clear winner. Use ours: it leads on validation."
    assert "no tie on validation: xgboost at +5" in verdict.cost_reasons()[0]


def test_equal_libraries_seldom_get_a_winner(simulate):
    pair = {"libraries": ("ours", "xgboost"), "noise": 0.01, **ONE_SETTING}
    outcomes = [judged(simulate(seed=seed, **pair))[1].outcome for seed in range(60)]
    assert outcomes.count("winner") + outcomes.count("beaten") <= 3


def test_test_rows_choose_nothing(simulate):
    def lucky(cell):
        return {"test_error": 1.0} if (cell["library"], cell["depth"]) == ("ours", 6) else {}

    def pick(run):
        return judged(run)[1].pick.settings

    assert pick(simulate(change=lucky)) == pick(simulate())


def test_test_rows_that_contradict_validation_are_reported(simulate):
    run = simulate(
        change=lambda c: {"test_error": 0.8 * c["test_error"]} if c["library"] == "ours" else {}
    )
    assert judged(run)[1].headline == "Validation chose xgboost, but the test rows disagree."


def test_a_setting_with_a_flagged_fold_is_neither_chosen_nor_averaged(simulate):
    def flag(cell):
        return {"status": "flagged"} if (cell["depth"], cell["fold"]) == (3, 2) else {}

    evidence, verdict = judged(run := simulate(change=flag))
    assert verdict.pick["depth"] != 3
    assert Grid.around(verdict.pick, evidence).table("test_error").loc[3].isna().all()
    assert not frontier(evidence).place.str.contains("depth 3").any()
    assert "9 of 135 cells gave no usable result (9 flagged)" in warnings_of(run)


def test_an_edge_and_an_unfinished_curve_are_flagged(simulate):
    said = warnings_of(simulate(lambda c: 20 - c["depth"], change=lambda _: {"best_rounds": 999}))
    assert "depth 6 is the largest tried" in said
    assert "still falling when its 1,000 rounds ran out" in said
    assert warnings_of(simulate(lambda c: 10 + abs(c["depth"] - 3) + (c["eta"] != 0.1))) == ""


def test_a_leak_is_stated_with_the_error_both_ways(simulate):
    run = simulate(
        lambda cell: 30 if cell["drop"] else 10,
        studies=[{"study": "reference"}, {"study": "leak", "drop": "a", "treatment": "no a"}],
        facts={"suspected_leaks": ["a"]},
        noise=0,
    )
    kept, dropped = (
        run.studies[run.studies.study == s].test_error.mean() for s in ("reference", "leak")
    )
    assert f"RMSE is {kept:.2f} with it and {dropped:.2f} without" in warnings_of(run)


@pytest.mark.parametrize(("by_time", "flattered"), [(15, True), (10.2, False)])
def test_a_flattering_random_split_is_stated(simulate, by_time, flattered):
    forward = {"study": "other_split", "time_split": "day", "treatment": "by day"}
    run = simulate(
        lambda cell: by_time if cell["time_split"] else 10,
        studies=[{"study": "reference"}, forward],
    )
    assert ("random split flatters" in warnings_of(run)) == flattered


def test_a_model_no_better_than_a_constant_is_not_recommended(simulate):
    verdict = judged(simulate(lambda _: 40))[1]
    assert verdict.headline == "Boosting does no better than a constant here."


def test_a_quantile_fit_is_judged_by_its_own_loss(simulate):
    run = simulate(
        lambda _: 50,
        variants=[{"loss": "quantile"}],
        change=lambda c: {
            "test_pinball": c["test_pinball"] / (5 if c["library"] == "xgboost" else 4)
        },
    )
    verdict = judged(run)[1]
    assert verdict.headline == "Use xgboost: it is the most accurate."
    assert verdict.baseline_reasons() == []


def test_a_time_split_that_could_not_be_scored_is_stated(simulate):
    forward = {"study": "other_split", "time_split": "day", "status": "unsupported"}
    assert "may flatter" in warnings_of(simulate(studies=[{"study": "reference"}, forward]))


def test_a_better_ridge_model_is_stated(simulate):
    assert "loses to a ridge model" in warnings_of(simulate(lambda _: 25))


def test_timings_of_different_machines_are_not_compared(simulate):
    run = simulate()
    elsewhere = run.timings.machine.mask(run.timings.library == "xgboost", "other")
    verdict = judged(replace(run, timings=run.timings.assign(machine=elsewhere)))[1]
    assert "xgboost" not in verdict.fit_seconds


def test_the_frontier_holds_what_nothing_beats_on_both_counts(simulate):
    points = frontier(judged(simulate())[0])
    for point in points.itertuples():
        beaten = ((points.seconds < point.seconds) & (points.error <= point.error)).any()
        assert not (beaten and point.efficient)
    assert points.efficient[points.error.idxmin()]


def test_ranks_and_win_rates(simulate):
    errors = {"one": {"ours": 12}, "two": {"ours": 12, "xgboost": 9}}
    run = simulate(
        lambda cell: errors[cell["dataset"]].get(cell["library"], 10),
        datasets=("one", "two"),
        noise=0,
        **ONE_SETTING,
    )
    table = rank_libraries(evidence_of(run))
    assert table["rank"].to_dict() == {"xgboost": 1.25, "lightgbm": 1.75, "ours": 3}
    assert table.win_rate.to_dict() == {"xgboost": 3.5 / 4, "lightgbm": 2.5 / 4, "ours": 0}


def test_only_exact_pairs_that_differ_are_disagreements(simulate):
    gaps = {
        "ours": {"parity_gap": 0.01},
        "xgboost": {"parity_gap": 2e-6},
        "lightgbm": {"parity_gap": 0.5, "fidelity": "approximate"},
    }
    run = simulate(change=lambda c: gaps[c["library"]] | {"parity_reference": "sklearn-hist"})
    assert set(disagreements(run).library) == {"ours"}
