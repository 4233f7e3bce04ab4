"""What a reader pastes from the page gives the error that the page reports."""

import re
from html import unescape

import numpy as np
import pytest

import harness
from harness.analysis.wording import number
from harness.data.prepare import prepare_fold
from harness.data.sources import load_builtin


def test_each_pasted_snippet_gives_the_reported_error(tmp_path):
    grid = {"eta": [0.1, 0.5], "depth": [2, 4], "rounds": 40}
    run = harness.compare("diabetes", **grid, folds=1, workers=1, out=tmp_path, quiet=True)
    page = (tmp_path / "report.html").read_text("utf-8")
    snippets = dict(re.findall(r'<pre data-library="([^"]*)">(.*?)</pre>', page, flags=re.S))
    assert set(snippets) == set(run.results.library)

    fold = prepare_fold(load_builtin("diabetes"), 0, 1, 0)
    y_train, y_test = (fold.problem.scale.restore(rows.y) for rows in (fold.train, fold.test))
    for library, code in snippets.items():
        names = {"X_train": fold.train.X, "y_train": y_train, "X_test": fold.test.X}
        exec(unescape(code), names)
        error = np.sqrt(np.mean((names["predictions"] - y_test) ** 2))
        cells = run.results[run.results.library == library]
        reported = cells.test_rmse[cells.valid_rmse.idxmin()]
        assert error == pytest.approx(reported, rel=1e-3), library
        assert f">{number(reported)}<" in page
