import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from harness.analysis.statistics import Interval, mean_interval, pair_count, paired_gap

FOLDS, ROWS, OVERLAP = 5, 200, 0.25
errors = st.lists(st.floats(0.01, 100), min_size=FOLDS, max_size=FOLDS).map(pd.Series)


def cross_validated_errors(rng, strengths):
    """Fold errors of one-feature regressions on a fresh table. Equal strengths are equal models."""
    X = rng.normal(size=(ROWS, len(strengths)))
    y = X @ strengths + rng.normal(size=ROWS)
    scores = []
    for fold in range(FOLDS):
        test = np.arange(ROWS) % FOLDS == fold
        slopes = X[~test].T @ y[~test] / (X[~test] ** 2).sum(axis=0)
        scores.append(np.sqrt(((y[test, None] - X[test] * slopes) ** 2).mean(axis=0)))
    return [pd.Series(model) for model in np.transpose(scores)]


def share_with_a_difference(strengths, runs, corrected=True):
    """How often the model that looks best is declared better than the one that looks worst."""
    rng, found = np.random.default_rng(0), 0
    allowance = (OVERLAP, pair_count(len(strengths))) if corrected else (0, 1)
    for _ in range(runs):
        best, *_, worst = sorted(cross_validated_errors(rng, strengths), key=pd.Series.mean)
        found += paired_gap(best, worst, *allowance).standing == "better"
    return found / runs


@pytest.mark.parametrize("models", [2, 5])
def test_equal_models_get_a_winner_in_at_most_five_percent_of_runs(models):
    assert share_with_a_difference(np.ones(models), runs=600) <= 0.05


def test_without_the_corrections_equal_models_often_get_a_winner():
    assert share_with_a_difference(np.ones(5), runs=300, corrected=False) > 0.1


def test_a_clearly_better_model_is_found():
    assert share_with_a_difference(np.array([2.0, 1.0]), runs=100) > 0.8


def test_the_interval_covers_the_true_error():
    rng = np.random.default_rng(1)
    truth = math.sqrt(2)  # the noise and the feature that the model lacks
    found = [mean_interval(cross_validated_errors(rng, np.ones(2))[0], OVERLAP) for _ in range(500)]
    assert np.mean([interval.low <= truth <= interval.high for interval in found]) >= 0.94


def test_with_no_overlap_the_interval_is_students():
    values = pd.Series([3.0, 4.5, 2.5, 5.0, 4.0])
    expected = stats.ttest_1samp(values, 0).confidence_interval(1 - 0.05 / 3)
    interval = mean_interval(values, overlap=0, comparisons=3)
    assert (interval.low, interval.high) == pytest.approx(expected)


def test_overlap_widens_the_interval_as_nadeau_and_bengio_derive():
    values = pd.Series([3.0, 4.5, 2.5, 5.0, 4.0])
    plain, corrected = mean_interval(values, 0), mean_interval(values, 0.25)
    assert corrected.high - corrected.low == pytest.approx(1.5 * (plain.high - plain.low))


def test_only_shared_folds_are_compared():
    gap = paired_gap(pd.Series({0: 1.1, 1: 2.2}), pd.Series({0: 1.0, 1: 2.0, 2: 90.0}), OVERLAP)
    assert (gap.mean, gap.folds) == (pytest.approx(0.1), 2)


def test_a_constant_rounding_difference_is_a_tie():
    reference = pd.Series([1.0, 2.0, 3.0])
    assert paired_gap(reference * (1 + 1e-7), reference, OVERLAP).standing == "tie"


def test_one_fold_decides_nothing():
    assert paired_gap(pd.Series([1.0]), pd.Series([2.0]), OVERLAP).standing == "unclear"


def test_perfect_fits_can_be_compared():
    zeros = pd.Series([0.0, 0.0, 0.0])
    assert paired_gap(zeros, zeros, OVERLAP).standing == "tie"
    assert paired_gap(zeros + 1, zeros, OVERLAP).standing == "worse"


def test_a_large_gap_with_a_wide_interval_is_not_called_a_tie():
    assert Interval(0.2, -0.1, 0.5, 3).standing == "unclear"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(errors, errors, st.sampled_from([1e-9, 1e9]))
def test_a_gap_ignores_units_and_mirrors_when_swapped(first, second, unit):
    gap, back = paired_gap(first, second, OVERLAP), paired_gap(second, first, OVERLAP)
    assert -1 <= gap.low <= gap.mean <= gap.high
    assert gap.mean == pytest.approx(first.mean() / second.mean() - 1, abs=1e-9)
    assert 1 + gap.low == pytest.approx(1 / (1 + back.high), abs=1e-9)
    assert paired_gap(first * unit, second * unit, OVERLAP).low == pytest.approx(gap.low, abs=1e-9)
