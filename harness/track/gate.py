"""`boostbench gate`: is head worse than base?"""

import math
import re
from pathlib import Path

from harness.errors import InputError
from harness.track.commits import compare_installs
from harness.track.installs import install_pair
from harness.track.markdown import to_markdown
from harness.track.repository import is_known, resolve
from harness.track.verdicts import Rule, exit_code


def gate(
    base: str,
    head: str | None = None,
    *,
    bench: str = "",
    quality_tolerance: float = 0.5,
    time_tolerance: float = 10.0,
    budget: float = 120.0,
    everything: bool = False,
) -> int:
    """Compare two commits or two run folders, and print the answer as Markdown.

    Tolerances are in percent; that for time also holds for memory. `bench` is a regular expression
    that picks benchmarks by name, and `everything` adds the slow ones. Timings are repeated for at
    most `budget` seconds. Returns 0 for a pass, 1 for a regression and 3 if inconclusive.
    """
    limits = {
        "quality-tolerance": quality_tolerance,
        "time-tolerance": time_tolerance,
        "budget": budget,
    }
    for option, value in limits.items():
        if not 0 <= value < math.inf:
            raise InputError(f"--{option} is {value}. Give a finite number of at least 0.")
    try:
        pattern = re.compile(bench)
    except re.error as error:
        raise InputError(f"--bench is no regular expression: {error}. Try a plain word.") from error
    cost = Rule(time_tolerance / 100)
    rules = {"quality": Rule(quality_tolerance / 100), "time": cost, "memory": cost}

    if _is_folder(base) or (head is not None and _is_folder(head)):
        if head is None:
            raise InputError(f"{base} is a folder. Give a second run folder to compare it with.")
        # These load pandas, which the gate on commits can do without.
        from harness.run.stored import load_run
        from harness.track.folders import compare_runs

        rows, notes = compare_runs(load_run(base), load_run(head), rules, pattern)
    else:
        old, new = resolve(base), resolve(head or "HEAD")
        rows, notes = compare_installs(*install_pair(old, new), rules, pattern, budget, everything)
        base, head = old[:8], new[:8]

    if all(row.verdict == "skipped" for row in rows):
        cause = f"no benchmark that matches {bench!r} ran" if bench else "no benchmark ran"
        raise InputError(" ".join([f"Nothing was compared: {cause}. Widen --bench.", *notes]))
    print(to_markdown(base, head, rows, notes))
    return exit_code(rows)


def _is_folder(name: str) -> bool:
    """A branch may share its name with a source folder, such as docs, but not with a run."""
    return Path(name, "run.json").is_file() or (Path(name).is_dir() and not is_known(name))
