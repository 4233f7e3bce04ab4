"""Notes on what preparing a fold did, worded so that those of several folds can be merged."""

import re
from collections.abc import Iterable

_COUNT = re.compile(r"(?<=: up to )[\d,]+(?= in a fold\.$)")


def counted(statement: str, count: int) -> str:
    """Finish a note with a count that differs from fold to fold."""
    return f"{statement}: up to {count:,} in a fold."


def merge_notes(notes: Iterable[str]) -> list[str]:
    """Keep each note once, with its largest count."""
    versions: dict[str, list[str]] = {}
    for note in notes:
        versions.setdefault(_COUNT.sub("", note), []).append(note)
    return [max(same, key=lambda note: (len(note), note)) for same in versions.values()]
