"""A table written in any dialect reads back as it was."""

import contextlib
import csv
import datetime
import io

import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.errors import InputError

SEEDED = settings(
    derandomize=True,
    max_examples=150,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
LEVELS = ["None", "São Paulo", "Doe, J", "a;b", "x|y", "O'Neil", '5" pipe', "two\nlines", "<=50K"]
# The first value of each kind proves its spelling, so that no table is ambiguous.
KINDS = {
    "count": (1234567, st.integers(-(10**6), 10**6)),
    "amount": (0.25, st.integers(-(10**9), 10**9).map(lambda cents: cents / 100)),
    "level": ("None", st.sampled_from(LEVELS)),
    "day": (
        datetime.date(2020, 3, 25),
        st.dates(datetime.date(1950, 1, 1), datetime.date(2050, 1, 1)),
    ),
}
DIALECTS = st.fixed_dictionaries(
    {
        "sep": st.sampled_from(",;\t|"),
        "marks": st.sampled_from([(".", ""), (".", ","), (",", ""), (",", "."), (",", "\u00a0")]),
        "amount": st.sampled_from(["{}", "${}", "{} €"]),
        "negative": st.sampled_from(["-{}", "({})", "{}-"]),
        "day": st.sampled_from(["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y"]),
        "missing": st.sampled_from(["", "?", "NA", "#N/A", "null"]),
        "padding": st.sampled_from(["{}", " {} "]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "above": st.sampled_from([[], [["Sales, all regions"], []], [["Report"]]]),
        "trailing": st.sampled_from([[], ["", ""]]),
    }
)


@st.composite
def tables(draw):
    kinds = ["amount", *draw(st.lists(st.sampled_from(list(KINDS)), min_size=1, max_size=4))]
    n_rows = draw(st.integers(3, 12))
    columns = {}
    for index, kind in enumerate(kinds):
        first, values = KINDS[kind]
        values = st.none() | values if index else values
        rest = draw(st.lists(values, min_size=n_rows, max_size=n_rows))
        columns[f"{kind} {'abcde'[index]}"] = [first, *rest]
    return columns


def spell(value, dialect):
    if value is None:
        return dialect["missing"]
    if isinstance(value, datetime.date):
        return value.strftime(dialect["day"])
    if isinstance(value, str):
        return value
    decimal, thousands = dialect["marks"]
    text = f"{abs(value):,}" if isinstance(value, int) else f"{abs(value):,.2f}"
    text = text.translate({ord("."): decimal, ord(","): thousands})
    text = text if isinstance(value, int) else dialect["amount"].format(text)
    return dialect["negative"].format(text) if value < 0 else text


def write(columns, dialect):
    rows = [list(columns), *zip(*columns.values(), strict=True)]
    cells = [[dialect["padding"].format(spell(value, dialect)) for value in row] for row in rows]
    lines = []
    for row in dialect["above"] + [row + dialect["trailing"] for row in cells]:
        line = io.StringIO()
        csv.writer(line, delimiter=dialect["sep"], quoting=dialect["quoting"]).writerow(row)
        lines.append(line.getvalue().removesuffix("\r\n") + dialect["line_end"])
    return "".join(lines).encode(dialect["encoding"])


@SEEDED
@given(tables(), DIALECTS)
def test_round_trip(read, columns, dialect):
    frame = read(write(columns, dialect)).frame
    assert list(frame) == list(columns)
    for name, expected in columns.items():
        values = frame[name].dt.date if name.startswith("day") else frame[name]
        assert [None if pd.isna(value) else value for value in values] == expected


@SEEDED
@given(
    st.lists(st.sampled_from([*'1,;\n\n".-/: a\t\r$%', "2024", "12", "Total", "é"]), max_size=60)
)
def test_any_text_gives_a_typed_table_or_a_message(read, pieces):
    with contextlib.suppress(InputError):
        frame = read("".join(pieces)).frame
        assert frame.columns.is_unique and not frame.empty
        assert all(dtype == "category" or dtype.kind in "fiM" for dtype in frame.dtypes)
