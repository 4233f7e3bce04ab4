import bz2
import datetime
import decimal
import gzip
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from harness.data.reading import ReadOptions, read_table
from harness.errors import InputError

TEXT = "city,°C\nZürich,1.5\nSão Paulo,2\n"
EXPECTED = {"city": ["Zürich", "São Paulo"], "°C": [1.5, 2]}


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_encodings(read, encoding):
    assert read(TEXT.encode(encoding)).frame.to_dict("list") == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_be_far_down(read, encoding):
    text = "city,n\n" + "Bern,1\n" * 50_000 + "Zürich,2\n"
    assert read(text.encode(encoding)).frame["city"].iloc[-1] == "Zürich"


def test_a_named_encoding_is_used_and_checked(read):
    saved = "city,n\nBern,1\nМосква,2\n".encode("cp1251")
    assert read(saved, encoding="cp1251").frame["city"][1] == "Москва"
    with pytest.raises(InputError, match=r"Line 3 .* --encoding"):
        read(saved, encoding="utf-8")


@pytest.mark.parametrize(("suffix", "packer"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_packed_text(read, suffix, packer):
    packed = packer.compress(TEXT.encode())
    table = read(packed, f"towns.csv.{suffix}")
    assert (table.name, table.frame.to_dict("list")) == ("towns", EXPECTED)
    with pytest.raises(InputError, match="Cannot read"):
        read(packed[:-9], f"towns.csv.{suffix}")


def test_a_zip_holds_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.csv", TEXT)
    assert read_table(tmp_path / "a.zip").frame.to_dict("list") == EXPECTED
    with zipfile.ZipFile(tmp_path / "a.zip", "a") as archive:
        archive.writestr("b.csv", TEXT)
    with pytest.raises(InputError, match=r"a\.csv, b\.csv"):
        read_table(tmp_path / "a.zip")


def test_quotes_after_a_space(read):
    frame = read('n, city\n1, "Paris, TX"\n2, "a, ""b"""\n').frame
    assert list(frame["city"]) == ["Paris, TX", 'a, "b"']


def test_the_separator_can_be_named(read):
    assert read("a:b\n1:2\n", sep=":").frame.to_dict("list") == {"a": [1], "b": [2]}


@pytest.mark.parametrize("name", ["a.xlsx", "a.xls", "a.parquet", "a.csv.gz", "a.zip", "a.csv"])
def test_damaged_files_are_refused(read, name):
    with pytest.raises(InputError, match=name):
        read(np.random.default_rng(0).bytes(3000), name)


def test_what_is_no_table_is_refused(read, tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="not a table"):
        read_table(tmp_path)
    with pytest.raises(InputError, match="not a table"):
        read('{"a": 1}', "a.json")
    with pytest.raises(InputError, match="2-D array"):
        read_table(np.zeros(3))


@pytest.mark.parametrize(
    "option",
    [{"sep": ";;"}, {"decimal": ";"}, {"date_order": "us"}, {"header": -1}, {"encoding": "zip"}],
)
def test_bad_options_name_their_flag(option):
    with pytest.raises(InputError, match="--" + next(iter(option)).replace("_", "-")):
        ReadOptions(**option)


def test_workbook(tmp_path):
    book = openpyxl.Workbook()
    for line in range(9):
        book.active.append(["Read me", line])
    sheet = book.create_sheet("Sales")
    sheet.append(["Sales by day"])
    sheet.append([])
    sheet.append([None, "day", "rate", "typed", "paid"])
    sheet.append([None, datetime.date(2024, 1, 2), 1.234, "2,5", True])
    sheet.append([None, datetime.datetime(2024, 3, 4, 5), 2.345, "#N/A", False])
    book.save(path := tmp_path / "book.xlsx")
    expected = pd.DataFrame(
        {
            "day": np.array(["2024-01-02", "2024-03-04T05"], "M8[us]"),
            "rate": [1.234, 2.345],
            "typed": [2.5, np.nan],
            "paid": pd.Categorical(["True", "False"]),
        }
    )
    pd.testing.assert_frame_equal(read_table(path, wanted=["Rate"]).frame, expected)
    pd.testing.assert_frame_equal(read_table(path, ReadOptions(sheet="sales")).frame, expected)
    assert [finding.kind for finding in read_table(path).findings] == ["other_sheets"]
    with pytest.raises(InputError, match="'Sheet', 'Sales'"):
        read_table(path, ReadOptions(sheet="Costs"))


def test_a_frame_reads_as_its_parquet_and_its_csv_do(tmp_path):
    moments = pd.date_range("2024-01-01", periods=3, freq="7h", tz="UTC")
    frame = pd.DataFrame(
        {
            "nullable": pd.array([1, None, 3], "Int64"),
            "arrow": pd.array([1.5, None, 3], "double[pyarrow]"),
            "flag": pd.array([True, None, False], "boolean"),
            "plain_flag": [True, True, False],
            "text": ["a ", "?", "None"],
            "money": ["$1,200.50", None, "($3.00)"],
            "level": pd.Categorical(["b", "NA", "a"]),
            "exact": [decimal.Decimal("1.234"), None, decimal.Decimal("2.500")],
            "day": [datetime.date(2024, 1, 2), None, datetime.date(2024, 1, 3)],
            "zoned": moments.tz_convert("Asia/Tokyo"),
            "arrow_time": pd.arrays.ArrowExtensionArray(pa.array([5, None, 9], pa.timestamp("s"))),
            "month": pd.period_range("2024-01", periods=3, freq="M"),
            "nothing": [None] * 3,
        },
        index=pd.Index([7, 8, 9], name="key"),
    )
    before = frame.copy()
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_csv(tmp_path / "a.csv")
    typed = read_table(frame).frame
    assert "".join(dtype.kind for dtype in typed.dtypes) == "fffOOOfOfMMMMf"
    assert list(typed["zoned"]) == list(moments.tz_localize(None))
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.parquet").frame, typed)
    pd.testing.assert_frame_equal(read_table(tmp_path / "a.csv").frame, typed)
    pd.testing.assert_frame_equal(frame, before)


def test_arrays_and_mixed_objects():
    frame = read_table(np.array([[1.234, "a"], ["2.5", None]], object)).frame
    assert list(frame["0"]) == [1.234, 2.5]
    assert list(frame["1"].isna()) == [False, True]


def test_options_apply_to_typed_columns():
    frame = pd.DataFrame({"zip": [8001, 3000], "v": [-999, 2], "c": pd.Categorical([1, 2])})
    assert read_table(frame).frame["c"].dtype == "category"
    typed = read_table(frame, ReadOptions(na=["-999"], categorical=["zip"], numeric=["c"])).frame
    assert typed.fillna({"v": 0}).to_dict("list") == {
        "zip": ["8001", "3000"],
        "v": [0, 2],
        "c": [1, 2],
    }


def test_duplicate_names_in_a_frame_are_refused():
    with pytest.raises(InputError, match="Duplicate column names: 'a'"):
        read_table(pd.DataFrame([[1, 2]], columns=["a", "a "]))


def test_digits_stored_as_text_beside_numbers_are_codes():
    frame = pd.DataFrame({"zip": ["020", "60"], "gap": ["5", "?"], "n": np.array([1, 2], object)})
    table = read_table(frame)
    assert [dtype.kind for dtype in table.frame.dtypes] == ["O", "f", "f"]
    assert "--numeric" in table.notes[0]
    assert list(read_table(frame, ReadOptions(numeric=["zip"])).frame["zip"]) == [20, 60]
    assert list(read_table(frame.astype(str)).frame["zip"]) == [20, 60]
