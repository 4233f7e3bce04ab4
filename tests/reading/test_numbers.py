import numpy as np
import pytest

from harness.errors import InputError


@pytest.mark.parametrize(
    ("spelled", "expected"),
    [
        (["1,5", "2", "-0,25"], [1.5, 2, -0.25]),
        (["1,234.5", "12", "1,000,000"], [1234.5, 12, 1e6]),
        (["1.234,5", "12", "1.000"], [1234.5, 12, 1000]),
        (["1 234,5", "1\u00a0000", "2\u202f000"], [1234.5, 1000, 2000]),
        (["1'234.50", "3"], [1234.5, 3]),
        ([" $4,53,375.00 ", " $-   ", " $(4,533.75)", "($5.00)"], [453375, 0, -4533.75, -5]),
        (["-$3.50", "$-2.25", "$1,200"], [-3.5, -2.25, 1200]),
        (["12,50 €", "-1.200,00 €", "(3,00) €"], [12.5, -1200, -3]),
        (["Rs. 1,200.50", "Rs. 5"], [1200.5, 5]),
        (["USD 12.5", "USD 3"], [12.5, 3]),
        (["12%", "0.5 %", "(3%)"], [0.12, 0.005, -0.03]),
        (["\u22125.5", "7.25-", "+3"], [-5.5, -7.25, 3]),
        (["1,5E-03", "\u22122,5e2"], [0.0015, -250]),
        (["１２.５", "3"], [12.5, 3]),
        (["'1.5'", "'-2"], [1.5, -2]),
        (["12 kg", "3.5 kg", "-1 kg"], [12, 3.5, -1]),
        (["inf", "-Infinity", "1,5"], [np.inf, -np.inf, 1.5]),
        (["18:30", "6:15 am", "12:00 AM", "1:30:00 PM"], [18.5, 6.25, 0, 13.5]),
        (["18.00.00", "01.30.00", "00.00.00"], [18, 1.5, 0]),
    ],
)
def test_spellings(column, spelled, expected):
    values, findings = column(spelled)
    np.testing.assert_allclose(values, expected, rtol=1e-15)
    assert not findings


@pytest.mark.parametrize("marker", ["", "?", "#N/A", "NA", "null", " n/a ", "#DIV/0!"])
def test_markers_are_missing_among_numbers_and_levels(column, marker):
    for other in ("1.5", "red"):
        values, findings = column([other, marker, other])
        assert list(values.isna()) == [False, True, False]
        assert not findings


@pytest.mark.parametrize(("spelled", "sep"), [("1,234", "\t"), ("1,234", ";"), ("1.234", ";")])
def test_three_digits_after_a_mark_are_asked_about(column, spelled, sep):
    with pytest.raises(InputError, match=rf"'{spelled}' \(row 2\).*--decimal"):
        column([spelled] * 3, sep)
    as_thousands = "." if "," in spelled else ","
    assert column([spelled] * 3, sep, decimal=spelled[1])[0][0] == 1.234
    assert column([spelled] * 3, sep, decimal=as_thousands)[0][0] == 1234


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a;b\n1.234;2,5\n5.678;3,5\n", 1234),
        ("a;b\n1.234;2.5\n5.678;3.5\n", 1.234),
        ("a\tb\n1,234\t2,5\n5,678\t3,5\n", 1.234),
        ('a,b\n"1,234",2\n"5,678",3\n', 1234),
        ("a,b\n1.234,2\n5.678,3\n", 1.234),
        ("a;b\n" + "1.234;1\n850;2\n" * 10, 1234),
    ],
)
def test_the_rest_of_the_table_settles_the_mark(read, text, expected):
    assert read(text).frame["a"][0] == expected


def test_one_value_far_down_proves_the_mark(column):
    values, _ = column(["1,234"] * 1501 + ["2,5"] + ["1,234"] * 1500)
    assert values[0] == 1.234


def test_stray_words_are_named_with_their_rows(column):
    values, findings = column([1.5, 2, "about 3", 4, 5, "see note", 7])
    np.testing.assert_array_equal(values, [1.5, 2, np.nan, 4, 5, np.nan, 7])
    assert "'about 3' (row 4), 'see note' (row 7)" in findings["stray_text"]


def test_one_word_in_most_rows_leaves_a_measurement_numeric(column):
    values, findings = column(["not measured"] * 80 + list(range(20)))
    assert values.sum() == 190
    assert "and 75 more" in findings["stray_text"]


@pytest.mark.parametrize(
    "levels",
    [
        ["1", "2", "3", "4+"],
        ["None", "Low", "High"],
        ["A1", "A2", "A3"],
        ["1st", "2nd", "3rd"],
        ["1.2.10", "1.3.11", "2.1.12"],
        ["2009-10", "2010-11", "2011-12", "2012-13"],
        ["10-20", "20-30", "30-40"],
    ],
)
def test_levels_stay_levels(column, levels):
    assert list(column(levels * 10)[0]) == levels * 10


def test_an_even_mix_is_reported_and_can_be_forced(column):
    mixed = [*range(30), *(f"PC {n}" for n in range(15))]
    values, findings = column(mixed)
    assert values.dtype == "category"
    assert "--numeric" in findings["mixed_types"]
    assert column(mixed, numeric=["X"])[0].count() == 30


@pytest.mark.parametrize(
    "mixed",
    [["$5", "€6", "$7"], ["5%", "0.06", "7%"], [f"{n} {'k' * (n % 2)}g" for n in range(60)]],
)
def test_mixed_units_are_reported(column, mixed):
    assert "mixed_units" in column(mixed)[1]


def test_categorical_keeps_the_text(column):
    assert list(column(["007", "7", "7.0"], categorical=["x"])[0]) == ["007", "7", "7.0"]


def test_spellings_of_one_level_are_merged(column):
    spelled = ["yes", "Yes", "yes.", "yes", "no", "NO", "no", "Aa", "AA"]
    values, findings = column(spelled)
    assert list(values) == ["yes"] * 4 + ["no"] * 3 + ["Aa", "AA"]
    assert "'Yes' as 'yes'" in findings["merged_levels"]
    assert list(column(spelled, categorical="x")[0]) == spelled


def test_long_keys_stay_distinct(column):
    assert list(column([10**17 + 1, 10**17 + 2])[0]) == [10**17 + 1, 10**17 + 2]


@pytest.mark.parametrize("code", [-200, -999, 9999])
def test_a_sentinel_is_found_and_can_be_declared(column, code):
    spelled = ["2,5", f"{code},0", "14", code, "-3"]
    values, findings = column(spelled)
    assert values[1] == code
    assert f"--na={code}" in findings["sentinel"]
    values, findings = column(spelled, na=[code])
    np.testing.assert_array_equal(values, [2.5, np.nan, 14, np.nan, -3])
    assert not findings


@pytest.mark.parametrize("values", [[-200, -150, 30], [99, 99, 80, 3], [999, 5, 7]])
def test_an_ordinary_extreme_is_no_sentinel(column, values):
    assert not column(values)[1]
