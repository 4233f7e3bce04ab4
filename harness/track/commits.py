"""The gate on two commits."""

import re
import sys
from collections.abc import Mapping
from typing import Any

from harness.errors import InputError
from harness.track.installs import Install
from harness.track.sampler import Sampler
from harness.track.timing import judge_outcomes, judge_timings, warm_up
from harness.track.verdicts import Row, Rule


def compare_installs(
    base: Install,
    head: Install,
    rules: Mapping[str, Rule],
    bench: re.Pattern[str],
    budget: float,
    everything: bool,
) -> tuple[list[Row], list[str]]:
    """Return a row for each benchmark that `bench` matches, and notes on what was left out."""
    before, now = _catalogue(base), _catalogue(head)
    if isinstance(now, str) and isinstance(before, str):
        raise InputError(f"Neither commit has benchmarks that load. In head: {now}")
    if isinstance(now, str):
        note = f"vanished: {now}"
        return [Row("every benchmark", rules["quality"], "regression", note=note)], []
    before = {} if isinstance(before, str) else before

    matched = {name: facts for name, facts in (before | now).items() if bench.search(name)}
    rows = [
        Row(name, rules[facts["kind"]], "regression", note="vanished: head no longer defines it")
        for name, facts in matched.items()
        if name not in now
    ]
    chosen = {
        name: facts
        for name, facts in matched.items()
        if name in now and (everything or facts["quick"] or before.get(name, facts)["quick"])
    }
    left_out = len(matched) - len(rows) - len(chosen)
    rows += _measure(base, head, chosen, rules, budget)
    return rows, [
        f"Not measured: {left_out} slow benchmarks, which --all adds."
    ] if left_out else []


def _catalogue(install: Install) -> dict[str, dict[str, Any]] | str:
    """Return the commit's own list of benchmarks, or why it has none."""
    if not install.benchmarks.is_dir():
        return f"there is no {install.benchmarks.name} folder"
    with Sampler(install, install.benchmarks) as sampler:
        try:
            return sampler.catalogue()
        except ChildProcessError as error:
            return str(error)


def _measure(
    base: Install,
    head: Install,
    chosen: Mapping[str, Mapping[str, Any]],
    rules: Mapping[str, Rule],
    budget: float,
) -> list[Row]:
    # Head's benchmarks drive both sides, so that the two do the same work.
    with Sampler(base, head.benchmarks) as old, Sampler(head, head.benchmarks) as new:
        print(f"Measuring {len(chosen)} benchmarks. A new commit compiles first.", file=sys.stderr)
        rows, timed = [], {}
        for name, (first, second) in zip(chosen, warm_up(old, new, list(chosen)), strict=True):
            kind, unit = chosen[name]["kind"], chosen[name]["unit"]
            if kind == "time" and "value" in first and "value" in second:
                timed[name] = unit
            else:
                rows.append(judge_outcomes(name, rules[kind], unit, first, second))
        return rows + judge_timings(old, new, timed, rules["time"], budget)
