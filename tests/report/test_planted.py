"""Truths planted in a table come out on the page of a real run."""

from html import unescape

import numpy as np
import pandas as pd
import pytest

import harness


@pytest.fixture
def table():
    """Only a tree of depth 2 can see the product; deeper ones have only noise left to fit."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 6, (1500, 6)), columns=list("abcdef"))
    frame["y"] = 3.0 * (frame.a > 2) * (frame.b > 2) + rng.normal(size=len(frame))
    return frame


def page_for(frame, folder, **options):
    harness.compare(frame, "y", eta=0.3, rounds=30, workers=1, out=folder, quiet=True, **options)
    return unescape((folder / "report.html").read_text("utf-8"))


def test_the_best_depth_and_a_tie_are_found_on_a_clean_table(table, tmp_path):
    page = page_for(table, tmp_path, depth=[1, 2, 8], libraries=["xgboost", "sklearn-hist"])
    assert "A tie on accuracy." in page
    assert "Eta 0.3 and depth 2." in page
    assert "No leak was found." in page


def test_a_leak_and_an_identifier_are_named_but_no_row_is_shown(table, tmp_path):
    table["receipt"] = table.y * 2 + 7
    table["customer_id"] = [f"private-{row}" for row in range(len(table))]
    page = page_for(table, tmp_path, depth=4, libraries="lightgbm", folds=2)
    verdict = page[page.index('id="verdict"') : page.index("<nav>")]
    assert "Suspected leak: “receipt”" in verdict
    assert "without (lightgbm)" in verdict
    assert "identifier" in page
    assert "private-" not in page
