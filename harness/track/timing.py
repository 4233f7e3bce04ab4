"""Interleaved timings, repeated until their interval decides."""

import random
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from statistics import median
from time import monotonic

from harness.track.sampler import Outcome, Sampler
from harness.track.verdicts import Row, Rule, judge_values, median_interval


def judge_outcomes(name: str, rule: Rule, unit: str, base: Outcome, head: Outcome) -> Row:
    """Judge one sample from each side, either of which may be a skip or a crash."""
    if "value" in base and "value" in head:
        return judge_values(name, rule, unit, base["value"], head["value"])
    row = Row(name, rule, "regression", unit, base.get("value"), head.get("value"))
    if "error" in head:
        return replace(row, note=f"failed: {_last_line(head['error'])}")
    if "value" in head:
        cause = f"base failed: {_last_line(base['error'])}" if "error" in base else base["skip"]
        return replace(row, verdict="new", note=cause)
    if "skip" in base:
        return replace(row, verdict="skipped", note=head["skip"])
    return replace(row, note=f"vanished: {head['skip']}")


def judge_timings(
    base: Sampler, head: Sampler, units: Mapping[str, str], rule: Rule, budget: float
) -> list[Row]:
    """Time the benchmarks in `units` on two warmed-up sides for at most `budget` seconds."""
    rows = _interleave(base, head, units, rule, budget)
    slower = {name: units[name] for name, row in rows.items() if _is_slower(row)}
    if slower:
        # Where a process's memory happens to lie can slow all its samples alike, which no amount
        # of interleaving reveals. So a slowdown must show again in new processes.
        base.stop()
        head.stop()
        warm_up(base, head, list(slower))
        for name, again in _interleave(base, head, slower, rule, budget).items():
            if again.verdict == "regression":
                rows[name] = again
            else:
                note = "slower in one pair of processes, not confirmed in a second"
                rows[name] = replace(rows[name], verdict="inconclusive", note=note)
    return list(rows.values())


def warm_up(base: Sampler, head: Sampler, names: list[str]) -> list[tuple[Outcome, Outcome]]:
    """Sample each benchmark once on both sides at the same time, when no clock matters."""
    with ThreadPoolExecutor(1) as pool:
        of_base = pool.map(base.sample, names)
        try:
            of_head = [head.sample(name) for name in names]
            return list(zip(of_base, of_head, strict=True))
        finally:
            pool.shutdown(cancel_futures=True)


def _interleave(
    base: Sampler, head: Sampler, units: Mapping[str, str], rule: Rule, budget: float
) -> dict[str, Row]:
    rows = {name: _judge_pairs(name, rule, unit, []) for name, unit in units.items()}
    pairs: dict[str, list[tuple[float, float]]] = {name: [] for name in units}
    deadline = monotonic() + budget
    while undecided := [name for name, row in rows.items() if row.verdict == "inconclusive"]:
        for name in undecided:
            if monotonic() > deadline:
                return rows
            # A coin picks who goes first, so that going first or second favours neither side.
            outcomes = {side: side.sample(name) for side in random.sample([base, head], 2)}
            if all("value" in outcome for outcome in outcomes.values()):
                pairs[name].append((outcomes[base]["value"], outcomes[head]["value"]))
                rows[name] = _judge_pairs(name, rule, units[name], pairs[name])
            else:
                rows[name] = judge_outcomes(name, rule, units[name], outcomes[base], outcomes[head])
    return rows


def _judge_pairs(name: str, rule: Rule, unit: str, pairs: list[tuple[float, float]]) -> Row:
    if not pairs:
        return Row(name, rule, "inconclusive", unit, note="the budget ended first")
    changes = [head / base - 1 for base, head in pairs]
    base, head = (median(side) for side in zip(*pairs, strict=True))
    interval = median_interval(changes)
    verdict = rule.verdict(*interval)
    note = f"{len(pairs)} pairs" + ("; the budget ended" if verdict == "inconclusive" else "")
    return Row(name, rule, verdict, unit, base, head, median(changes), interval, note)


def _is_slower(row: Row) -> bool:
    return row.verdict == "regression" and row.interval is not None


def _last_line(error: str) -> str:
    return error.strip().splitlines()[-1]
