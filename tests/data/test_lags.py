import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.data.lags import check_look_ahead, lag_features
from harness.errors import InputError


@pytest.fixture
def sales(rng):
    return pd.DataFrame({"day": pd.date_range("2024-01-01", periods=60), "sold": rng.random(60)})


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.integers(0, 15), st.sampled_from("ab"), st.integers(-2, 4), st.integers(0, 99)
        ),
        min_size=1,
        max_size=25,
    ),
    st.integers(1, 5),
)
def test_against_a_loop_over_rows(records, span):
    frame = pd.DataFrame(records, columns=["t", "shop", "notice", "v"])
    frame["asked"] = frame.t - frame.notice
    features = lag_features(frame, "t", "v", [span], [span], as_of="asked", by="shop")
    for row in frame.itertuples():
        until = min(row.t, row.asked)
        seen = frame[(frame.shop == row.shop) & (frame.t < until)].sort_values("t", kind="stable")
        lagged = [np.nan, *seen.v[seen.t <= row.t - span]][-1]
        mean = seen.v[seen.t >= until - span].mean()
        np.testing.assert_allclose(features.loc[row.Index], [lagged, mean])


@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
def test_matches_pandas_and_stops_at_the_as_of_time(sales, zone):
    sales["day"] = sales.day.dt.tz_localize(zone)
    features = lag_features(sales, "day", "sold", ["2D"], ["7D"], as_of="2024-01-31")
    np.testing.assert_allclose(features.sold_lag_2D[:32], sales.sold.shift(2)[:32])
    expected = sales.sold.shift().rolling(7, min_periods=1).mean()
    np.testing.assert_allclose(features.sold_mean_7D[:31], expected[:31])
    assert (features[31:] == [sales.sold[29], features.sold_mean_7D[30]]).all(axis=None)


def test_the_check_names_exactly_the_features_that_look_ahead(sales):
    def features(rows):
        return rows.join(lag_features(rows, "day", "sold", ["1D"], ["7D"])).assign(
            weekday=rows.day.dt.day_name(),
            past_mean=rows.sold.shift().expanding().mean(),
            tomorrow=rows.sold.shift(-1),
            centred=rows.sold.rolling(5, center=True, min_periods=1).mean(),
            scaled=rows.sold.shift() / rows.sold.mean(),
            with_today=rows.sold.rolling(3).mean(),
        )

    def named(**target):
        return {finding.column for finding in check_look_ahead(features, sales, "day", **target)}

    assert named() == {"tomorrow", "centred", "scaled"}
    assert named(target="sold") == {"tomorrow", "centred", "scaled", "with_today"}


def test_the_check_catches_a_lag_taken_over_unsorted_rows(sales):
    findings = check_look_ahead(lambda rows: rows.sold.shift().rename("lag"), sales[::-1], "day")
    assert [finding.column for finding in findings] == ["lag"]


def test_the_check_catches_look_ahead_that_drops_the_last_rows(sales):
    findings = check_look_ahead(lambda rows: rows.sold.shift(-1).dropna(), sales, "day")
    assert [finding.column for finding in findings] == ["sold"]


def test_the_check_passes_honest_features_that_drop_incomplete_rows(sales):
    def features(rows):
        return rows.assign(lag=rows.sold.shift(3)).dropna()

    assert check_look_ahead(features, sales.astype({"sold": "Float32"}), "day", "sold") == []


@pytest.mark.parametrize("lag", ["-1D", "0D", 7, "soon"])
def test_lags_that_are_not_a_past_span_are_refused(sales, lag):
    with pytest.raises(InputError, match="must be positive"):
        lag_features(sales, "day", "sold", [lag])
