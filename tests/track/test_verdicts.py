import math
import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad

from harness.track import timing
from harness.track.verdicts import ERROR_RATE, Row, Rule, exit_code, judge_values, median_interval


@pytest.mark.parametrize(
    ("higher_is_better", "head", "verdict"),
    [
        (False, 100.4, "pass"),
        (False, 100.6, "regression"),
        (False, 50.0, "pass"),
        (True, 99.6, "pass"),
        (True, 99.4, "regression"),
        (True, 150.0, "pass"),
        (False, math.nan, "regression"),
        (True, math.nan, "regression"),
        (True, math.inf, "regression"),
    ],
)
def test_direction_and_tolerance(higher_is_better, head, verdict):
    assert judge_values("m", Rule(0.005, higher_is_better), "", 100.0, head).verdict == verdict


def test_a_base_of_zero_tolerates_no_rise():
    verdicts = [judge_values("m", Rule(0.1), "", 0.0, head).verdict for head in (0.0, 1e-9)]
    assert verdicts == ["pass", "regression"]


def test_a_regression_outranks_an_open_question():
    def code(*verdicts):
        return exit_code([Row("m", Rule(0), verdict) for verdict in verdicts])

    assert code("pass", "new", "skipped") == 0
    assert code("pass", "inconclusive") == 3
    assert code("inconclusive", "regression", "pass") == 1


@pytest.mark.parametrize("total", [8, 9, 14, 40, 200])
def test_the_interval_ends_where_the_integrated_evidence_says(total):
    def evidence(count):
        return 2 * quad(lambda q: (2 * q) ** count * (2 - 2 * q) ** (total - count), 0.5, 1)[0]

    enough = [count for count in range(1, total + 1) if evidence(count) >= 1 / ERROR_RATE]
    expected = (total + 1 - enough[0], enough[0]) if enough else (-math.inf, math.inf)
    assert median_interval(range(1, total + 1)) == expected


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.floats(-1, 1e6), min_size=1, max_size=60))
def test_the_interval_holds_the_sample_median(values):
    low, high = median_interval(values)
    assert low <= np.median(values) <= high


def test_looking_after_every_value_keeps_the_error_rate():
    draws = np.random.default_rng(0).standard_cauchy((1000, 80)).tolist()
    missed = sum(any(median_interval(row[:n])[0] > 0 for n in range(9, 81)) for row in draws)
    assert missed <= 1000 * ERROR_RATE


class NoisyMachine:
    """Simulated time: jitter, bursts that triple a sample, and a load that drifts."""

    def __init__(self, seed, jitter):
        self.random, self.jitter, self.now, self.load = random.Random(seed), jitter, 0.0, 0.0

    def spend(self, seconds):
        self.load = 0.98 * self.load + self.random.gauss(0, 0.04)
        seconds *= math.exp(self.load + self.random.gauss(0, self.jitter))
        seconds *= 3 if self.random.random() < 0.05 else 1
        self.now += seconds
        return seconds


class Side:
    """Each of its processes is faster or slower by about `luck`, for as long as it lives."""

    def __init__(self, machine, seconds, luck=0.02):
        self.machine, self.seconds, self.luck = machine, seconds, luck
        self.stop()

    def stop(self):
        self.bias = math.exp(self.machine.random.gauss(0, self.luck))

    def sample(self, name):
        return {"value": self.machine.spend(self.seconds * self.bias)}


@pytest.fixture
def simulate(monkeypatch):
    # The warm-up's two threads would draw in no fixed order.
    monkeypatch.setattr(timing, "warm_up", lambda *_: None)

    def verdicts(slowdown, jitter, luck=0.02, budget=10.0, runs=200):
        counts = Counter()
        for seed in range(runs):
            machine = NoisyMachine(seed, jitter)
            monkeypatch.setattr(timing, "monotonic", lambda machine=machine: machine.now)
            monkeypatch.setattr(timing, "random", machine.random)
            sides = Side(machine, 0.02, luck), Side(machine, 0.02 * (1 + slowdown), luck)
            [row] = timing.judge_timings(*sides, {"fit": "seconds"}, Rule(0.1), budget)
            counts[row.verdict] += 1
        return counts

    return verdicts


@pytest.mark.parametrize("jitter", [0.02, 0.15])
def test_a_30_percent_slowdown_is_caught(simulate, jitter):
    counts = simulate(0.3, jitter)
    assert counts["regression"] >= 194
    assert counts["pass"] == 0


@pytest.mark.parametrize(("jitter", "least_passes"), [(0.02, 190), (0.15, 150)])
def test_no_change_never_fails_though_noise_can_leave_it_open(simulate, jitter, least_passes):
    counts = simulate(0.0, jitter)
    assert counts["regression"] == 0
    assert counts["pass"] >= least_passes


def test_an_unlucky_process_is_rarely_blamed_on_the_commit(simulate):
    # One pair of processes in six differs by over 10% here.
    assert simulate(0.0, 0.02, luck=0.07)["regression"] <= 8


def test_a_short_budget_is_never_a_quiet_pass(simulate):
    assert simulate(0.0, 0.02, budget=0.15, runs=20) == {"inconclusive": 20}
