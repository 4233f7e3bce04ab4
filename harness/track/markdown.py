"""The gate's answer, as Markdown for a pull request."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import get_args

from harness.analysis.wording import number, percent, printable, seconds
from harness.track.verdicts import Row, Verdict, exit_code

_OUTCOMES = {0: "pass", 1: "regression", 3: "inconclusive"}
_HEADER = [
    "| Benchmark | Base | Head | Change | Interval | Limit | Verdict | Note |",
    "|---|--:|--:|--:|--:|--:|---|---|",
]
# GitHub refuses a comment of more than 65,536 characters.
MOST_FOLDED_ROWS = 300


def to_markdown(base: str, head: str, rows: Sequence[Row], notes: Sequence[str]) -> str:
    """Show what needs attention in a table, and fold the rest away."""
    order = get_args(Verdict)
    rows = sorted(rows, key=lambda row: order.index(row.verdict))
    counts = ", ".join(f"{kind}: {n}" for kind, n in Counter(row.verdict for row in rows).items())
    lines = [f"## Gate: {_OUTCOMES[exit_code(rows)]}", ""]
    lines += [f"{_code(head)} against {_code(base)}. Benchmarks by verdict: {counts}.", ""]
    for note in notes:
        lines += [_text(note), ""]
    shown = [row for row in rows if row.verdict in ("regression", "inconclusive", "new")]
    folded = rows[len(shown) :][:MOST_FOLDED_ROWS]
    if not shown:
        return "\n".join([*lines, *_table(folded)])
    lines += _table(shown)
    if folded:
        summary = f"<details><summary>{len(folded)} of the others</summary>"
        lines += ["", summary, "", *_table(folded), "", "</details>"]
    return "\n".join(lines)


def _table(rows: Sequence[Row]) -> list[str]:
    return [*_HEADER, *("| " + " | ".join(_cells(row)) + " |" for row in rows)]


def _cells(row: Row) -> list[str]:
    bounded = row.interval is not None and math.isfinite(row.interval[1])
    limit = -row.rule.tolerance if row.rule.higher_is_better else row.rule.tolerance
    return [
        _code(row.name),
        _value(row.base, row.unit),
        _value(row.head, row.unit),
        "" if row.change is None else f"{row.change:+.2%}",
        " to ".join(percent(end, signed=True) for end in row.interval or ()) if bounded else "",
        f"{100 * limit:+g}%",
        f"**{row.verdict}**" if row.verdict in ("regression", "inconclusive") else row.verdict,
        _text(row.note[:300]),
    ]


def _value(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    if unit == "seconds":
        return f"{number(value * 1000, 3)} ms" if value < 1 else seconds(value)
    if unit in ("bytes", "MB"):
        return f"{number(value / 1e6 if unit == 'bytes' else value, 3)} MB"
    return number(value, 5)


def _code(text: str) -> str:
    """Inside a code span only a backtick and, in a table, a bar mean anything."""
    return "`" + printable(text).replace("`", "'").replace("|", "\\|") + "`"


def _text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~@#])", r"\\\1", printable(text))
