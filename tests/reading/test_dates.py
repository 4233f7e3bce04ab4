import pandas as pd
import pytest

from harness.errors import InputError

MOMENTS = pd.to_datetime(["2024-01-02 03:04:05", "2023-12-31 15:30:00", "1999-05-06 00:10:00"])


def days(values):
    return list(values.dt.strftime("%Y-%m-%d"))


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y"),
        *("%m/%d/%y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%A, %B %d, %Y", "%Y年%m月%d日"),
        *("%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M:%S.000Z", "%m/%d/%Y %I:%M:%S %p", "%d/%m/%Y %H:%M"),
        *("%Y-%m", "%b %Y", "%m/%Y", "%Y%m%dT%H%M%S", "%d%b%Y", "%d%b%Y:%H:%M:%S"),
        *("%a %b %d %H:%M:%S %Y", "%Y-%m-%d %H:%M CEST"),
    ],
)
def test_spellings_agree_with_strptime(column, spelling):
    spelled = MOMENTS.strftime(spelling)
    expected = pd.to_datetime(spelled, format=spelling)
    values, findings = column(spelled)
    assert list(values) == list(expected)
    assert not findings


def test_offsets_become_utc(column):
    values, _ = column(["2024-03-31T01:30:00+01:00", "2024-03-31 03:30-0230"])
    assert list(values) == [pd.Timestamp("2024-03-31 00:30"), pd.Timestamp("2024-03-31 06:00")]


def test_one_date_far_down_settles_the_order(column):
    values, _ = column(["01/02/2024"] * 1501 + ["13/02/2024"] + ["01/02/2024"] * 1500)
    assert values[0] == pd.Timestamp("2024-02-01")


def test_an_open_order_is_asked_about(column):
    spelled = ["01/02/2024", "03/04/2024"]
    with pytest.raises(InputError, match=r"'01/02/2024' \(row 2\).*--date-order dmy or .* mdy"):
        column(spelled)
    assert days(column(spelled, date_order="dmy")[0]) == ["2024-02-01", "2024-04-03"]
    assert days(column(spelled, date_order="mdy")[0]) == ["2024-01-02", "2024-03-04"]


def test_both_orders_in_one_column_are_refused(column):
    with pytest.raises(InputError, match=r"'13/01/2024' \(row 2\).*'01/14/2024' \(row 3\)"):
        column(["13/01/2024", "01/14/2024"])


def test_a_short_year_may_come_first(column):
    spelled = [f"24-01-{day:02}" for day in range(1, 29)]
    with pytest.raises(InputError, match="--date-order ymd"):
        column(spelled)
    assert days(column(spelled, date_order="ymd")[0])[-1] == "2024-01-28"


def test_another_column_settles_the_order(read):
    frame = read("from,to\n01/02/2024,02/13/2024\n03/04/2024,03/05/2024\n").frame
    assert days(frame["from"]) == ["2024-01-02", "2024-03-04"]


def test_the_option_leaves_a_column_that_proves_its_own_order(column):
    assert days(column(["01/13/2024", "01/02/2024"], date_order="dmy")[0])[1] == "2024-01-02"


@pytest.mark.parametrize("spelling", ["%d/%m/%Y", "%m/%d/%Y"])
def test_monthly_data_needs_no_option(column, spelling):
    months = pd.date_range("2013-09-01", periods=16, freq="MS")
    assert list(column(months.strftime(spelling))[0]) == list(months)


def test_what_is_no_date_is_named(column):
    values, findings = column(["2024-01-31", "2024-02-30", "2024-03-01", "soon", "2024-03-02"])
    assert list(values.isna()) == [False, True, False, True, False]
    assert "'2024-02-30' (row 3), 'soon' (row 5)" in findings["stray_text"]


def test_spreadsheet_serials_are_dates_only_under_such_a_name(column):
    assert days(column([45292, 45323.5], name="Order Date")[0]) == ["2024-01-01", "2024-02-01"]
    assert list(column([45292, 45323.5], name="updates")[0]) == [45292, 45323.5]
    assert "date_serials" in column(range(45292, 45322))[1]
    assert not column(range(45292, 60000, 500))[1]


def test_large_amounts_are_no_dates(column):
    assert column([20000000, 20240131, 19500000])[0].dtype == float
