import pandas as pd
import pytest

from harness.data.reading import find_column
from harness.errors import InputError

HEADER = "city,size,price\n"
ROWS = [f"{('Bern', 'Oslo')[n % 2]},{10 + n},{n}.5\n" for n in range(12)]
BODY = "".join(ROWS)
CLEAN = pd.DataFrame(
    {
        "city": pd.Categorical(["Bern", "Oslo"] * 6),
        "size": [10.0 + n for n in range(12)],
        "price": [n + 0.5 for n in range(12)],
    }
)


def inside(lines):
    return HEADER + "".join(ROWS[:6]) + lines + "".join(ROWS[6:])


@pytest.mark.parametrize("wanted", [(), ("PRICE",)])
@pytest.mark.parametrize(
    "text",
    [
        "Prices, by city\n\n" + HEADER + BODY,
        "price,,\n,,\n" + HEADER + BODY,
        "Exported,2024-01-31\nRows,12\n" + HEADER + BODY,
        "sep=,\n" + HEADER + BODY,
        ",X1,X2\n" + HEADER + BODY,
        "X1,X2,Y\n" + HEADER + BODY,
        "Place,Flat,Flat\n" + HEADER + BODY,
        "\n\n" + inside("\n  \n,,\n") + ",,\n\n",
        (HEADER + BODY).replace("\n", ",,\n"),
        HEADER + BODY.replace("\n", ",\n"),
        HEADER.replace("\n", ",\n") + BODY,
        "".join("," + line for line in [HEADER, *ROWS]),
        (HEADER + BODY).replace(",", " , "),
        (HEADER + BODY).replace(",", "    "),
    ],
)
def test_forms_that_lose_nothing_raise_no_finding(read, text, wanted):
    table = read(text, wanted=wanted)
    pd.testing.assert_frame_equal(table.frame, CLEAN)
    assert not table.findings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + ",m2,EUR\n" + BODY, "row 2: units"),
        (HEADER + "name,m2,EUR\n" + BODY, "row 2: units"),
        (inside(HEADER), "row 8: the header again"),
        (inside("Second region\n"), "row 8: a title"),
        (inside("Bern,3 4.5\n"), "row 8: not the 3 fields"),
        (inside("Paris, TX,3,4.5\n"), "row 8: not the 3 fields"),
        (inside("Rome,1,2,3,4,5,6,7,8\n"), "row 8: not the 3 fields"),
        (HEADER + BODY + "Total,186,72\n", "row 14: totals"),
        (HEADER + BODY + "All cities,186,72\n", "row 14: totals"),
        (HEADER + BODY + ",,72\n", "row 14: totals"),
        (HEADER + BODY + "\nSource: the city\n", "row 15: a title"),
    ],
)
def test_each_row_left_out_is_named(read, text, message):
    table = read(text)
    pd.testing.assert_frame_equal(table.frame, CLEAN)
    assert [message in finding.message for finding in table.findings] == [True]


def test_total_can_be_a_level(read):
    assert len(read(HEADER + (BODY + "Total,1,2\n") * 3).frame) == 39


def test_a_first_row_with_gaps_or_a_stray_word_is_data(read):
    for first in ("Bern,-,-\n", "Rome,,\n", "Rome,big,3\n"):
        frame = read(HEADER + first + BODY).frame
        assert (list(frame), len(frame)) == (list(CLEAN), 13)


@pytest.mark.parametrize("repeats", [1, 20])
def test_rows_that_omit_their_empty_ends_keep_their_places(read, repeats):
    table = read("a,b,c\n" + "1,2\n3,4\n5,6,7\n8,9\n0,1,2\n4,5\n" * repeats)
    assert list(table.frame["b"]) == [2, 4, 6, 9, 1, 5] * repeats
    assert list(table.frame["c"].dropna()) == [7, 2] * repeats
    assert [finding.kind for finding in table.findings] == ["short_rows"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + BODY.replace(".", ","), "more fields in rows 2, 3"),
        (inside("\nregion,rooms,rent\n"), "Row 9 starts a second table"),
        (inside("city,price,size\n"), "Row 8 starts a second table"),
        (inside('"Rome,1,2\n'), "quote opens on line 8"),
        (inside('Rome,1,"2\nBern,3,4\nOslo,5,"6"\n'), "quote opens on line 8"),
        ("a,b,a\n1,2,3\n4,5,6\n", "Duplicate column names: 'a'"),
        (HEADER, "no rows of data"),
        ("\n\n", "no rows of data"),
        ("", "is empty"),
    ],
)
def test_refusals_name_the_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_row_names_from_r_do_not_shift_the_columns(read):
    frame = read(HEADER + "".join(f'"r{n}",{row}' for n, row in enumerate(ROWS))).frame
    pd.testing.assert_frame_equal(frame.drop(columns="column_1"), CLEAN)


def test_groups_tell_repeated_names_apart(read):
    frame = read(",size,,price,\nid,min,max,min,max\n1,2,3,4,5\n6,7,8,9,10\n").frame
    assert list(frame) == ["id", "size min", "size max", "price min", "price max"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("0,1,2\n1.5,2,3\n4,5,6\n", ["0", "1", "2"]),
        ("0,1,y\n1.5,2,3\n4,5,6\n", ["0", "1", "y"]),
        ("land,2019,2020,2021\nCH,5,2,3\nNO,4,5,6\n", ["land", "2019", "2020", "2021"]),
        ("cap,odor\nflat,none\nbell,foul\n", ["cap", "odor"]),
        ("flat,none\nbell,foul\nflat,foul\n", ["column_1", "column_2"]),
        ("1.5,2\n3,4\n", ["column_1", "column_2"]),
    ],
)
def test_headers_that_are_not_words_above_numbers(read, text, names):
    assert list(read(text).frame) == names


def test_sparse_first_rows_without_a_header_are_data(read):
    assert list(read("7,,,,2\n" + "1,2,3,4,5\n" * 4).frame["column_1"]) == [7, 1, 1, 1, 1]


def test_the_wanted_name_or_the_option_picks_among_two_headers(read):
    text = "X1,X2,Y\n" + HEADER + BODY
    for frame in (read(text, wanted=["y"]).frame, read(text, header=1).frame):
        pd.testing.assert_frame_equal(frame, CLEAN.set_axis(["X1", "X2", "Y"], axis=1))


def test_columns_without_a_header_can_be_named(read):
    table = read(BODY, wanted=["last"])
    assert len(table.frame) == 12
    assert {find_column(table, name) for name in ("last", "Column_3", "3", -1)} == {"column_3"}
    with pytest.raises(InputError, match="column_2 counted from 1, and column_3 counted from 0"):
        find_column(table, "2")
    with pytest.raises(InputError, match=r"no header.*--target last"):
        find_column(table, "price")
    pd.testing.assert_frame_equal(read(BODY, names=list(CLEAN)).frame, CLEAN)
    with pytest.raises(InputError, match="2 names for 3 columns"):
        read(BODY, names=["a", "b"])


def test_finding_a_column(read):
    table = read(" Sale Price ,x,X\n1,2,3\n")
    assert [find_column(table, name) for name in ("sale  price ", "x", "X")] == list(table.frame)
    with pytest.raises(InputError, match="Nearest: 'Sale Price'"):
        find_column(table, "sale_prize")
    with pytest.raises(InputError, match="could mean 'Ab' or 'aB'"):
        find_column(read("Ab,aB\n1,2\n"), "ab")
