"""Column names: cleaning them, and finding the one that a user means."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from harness.data.reading.remarks import listed, quoted
from harness.data.table import Table
from harness.errors import InputError


def placeholder(index: int) -> str:
    """Return the name of a column that has none."""
    return f"column_{index + 1}"


def folded(name: str) -> str:
    """Return `name` without its differences of letter case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def unique_names(given: Sequence[str]) -> list[str]:
    """Trim the names and fill in blank ones. Refuse any that occur twice."""
    names = [
        unicodedata.normalize("NFC", name).strip() or placeholder(index)
        for index, name in enumerate(given)
    ]
    repeated = [quoted(name) for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(
            f"Duplicate column names: {listed(repeated)}. Rename them, give new names with "
            "--names, or point --header at the row that holds the names."
        )
    return names


def find_column(table: Table, name: str | int) -> str:
    """Return the table's own spelling of the column that the user calls `name`."""
    return find_name(list(table.frame.columns), str(name))


def find_name(names: Sequence[str], name: str) -> str:
    """Return the one of `names` that `name` means, or raise with the nearest."""
    if name.strip() in names:
        return name.strip()
    matches = [known for known in names if folded(known) == folded(name)]
    if len(matches) > 1:
        raise InputError(
            f"{quoted(name)} could mean {' or '.join(map(quoted, matches))}. Use the exact name."
        )
    if matches:
        return matches[0]
    if folded(name) in ("last", "-1"):
        return names[-1]
    if all(re.fullmatch(r"column_\d+", known) for known in names):
        return _by_position(names, name.strip())
    by_folded = {folded(known): known for known in names}
    near = difflib.get_close_matches(folded(name), by_folded)
    near += [key for key in by_folded if folded(name) in key and key not in near]
    nearest = listed([quoted(by_folded[key]) for key in near])
    raise InputError(
        f"There is no column {quoted(name)}. "
        + (f"Nearest: {nearest}. " if near else "")
        + f"The columns are {listed([quoted(known) for known in names], shown=20)}."
    )


def _by_position(names: Sequence[str], name: str) -> str:
    """Accept a bare number only where counting from 0 and from 1 cannot be confused."""
    counted = [placeholder(int(name) - 1), placeholder(int(name))] if name.isdecimal() else []
    meant = [known for known in counted if known in names]
    if len(meant) == 1:
        return meant[0]
    if meant:
        raise InputError(
            f"Position {name} is {meant[0]} counted from 1, and {meant[1]} counted from 0. "
            "Give one of these two names."
        )
    raise InputError(
        f"There is no column {quoted(name)}: the table has no header, so its columns are called "
        f"{names[0]} to {names[-1]}. Use one of those or 'last' (as in --target last), name them "
        "all with --names a,b,c, or give the row of names with --header."
    )
