"""When a change counts as a regression."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal

from scipy.special import betainc, betaln

Verdict = Literal["regression", "inconclusive", "pass", "new", "skipped"]

# The chance that one end of an interval ever misses the median, however often it is looked at.
ERROR_RATE = 0.01


@dataclass(frozen=True)
class Rule:
    """Which way is better, and the relative change the other way that is still accepted."""

    tolerance: float
    higher_is_better: bool = False

    def verdict(self, low: float, high: float) -> Verdict:
        """Judge a relative change that is known to lie between `low` and `high`."""
        least, most = (-high, -low) if self.higher_is_better else (low, high)
        if least > self.tolerance:
            return "regression"
        return "pass" if most <= self.tolerance else "inconclusive"


@dataclass(frozen=True)
class Row:
    """One line of the gate's answer. `change` and `interval` are relative to `base`."""

    name: str
    rule: Rule
    verdict: Verdict
    unit: str = ""
    base: float | None = None
    head: float | None = None
    change: float | None = None
    interval: tuple[float, float] | None = None
    note: str = ""


def judge_values(name: str, rule: Rule, unit: str, base: float, head: float) -> Row:
    """Judge a metric that is known without noise."""
    if not math.isfinite(head):
        return Row(name, rule, "regression", unit, base, note=f"the result is {head}")
    from_zero = math.copysign(math.inf, head) if head else 0.0
    change = (head - base) / abs(base) if base else from_zero
    return Row(name, rule, rule.verdict(change, change), unit, base, head, change)


def median_interval(values: Sequence[float]) -> tuple[float, float]:
    """Bound the median of independent values of any distribution, valid at any stopping time."""
    count = _decisive_count(len(values))
    if count is None:
        return -math.inf, math.inf
    ordered = sorted(values)
    return ordered[-count], ordered[count - 1]


@cache
def _decisive_count(total: int) -> int | None:
    """Return how many of `total` values on one side of a point rule it out as the median.

    The evidence is the likelihood of the signs, averaged over all biases between 1/2 and 1, over
    that under a fair coin. It is a martingale, so by Ville's inequality it reaches 1 / ERROR_RATE
    with at most that chance. An ordinary interval would err more with every look.
    """
    for count in range(total // 2 + 1, total + 1):
        rest = total - count
        above_half = betainc(rest + 1, count + 1, 0.5)
        log_evidence = (
            (total + 1) * math.log(2) + betaln(count + 1, rest + 1) + math.log(above_half)
        )
        if log_evidence >= -math.log(ERROR_RATE):
            return count
    return None


def exit_code(rows: Iterable[Row]) -> int:
    """Return 1 for any regression, else 3 for anything inconclusive, else 0."""
    verdicts = {row.verdict for row in rows}
    return 1 if "regression" in verdicts else 3 if "inconclusive" in verdicts else 0
