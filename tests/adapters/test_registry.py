import re
import sys
from pathlib import Path

import numpy as np
import pytest

from harness.adapters import registry
from harness.errors import InputError
from harness.spec import Spec

MANUAL = Path(__file__).parents[2] / "docs" / "adapters.md"


@pytest.fixture
def fresh_registry():
    registry._entry_points.cache_clear()
    registry.get_adapter.cache_clear()
    yield registry
    registry._entry_points.cache_clear()
    registry.get_adapter.cache_clear()
    sys.modules.pop("adaboost_adapter", None)


def test_the_manuals_example_works_as_a_plug_in(fresh_registry, tmp_path, monkeypatch, case):
    manual = MANUAL.read_text()
    (tmp_path / "adaboost_adapter.py").write_text(re.search("```python\n(.*?)```", manual, re.S)[1])
    group, name, target = re.search(r'entry-points\."(.+)"\]\n(\w+) = "(.+)"', manual).groups()
    installed = tmp_path / "plug_in-1.0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text("Name: plug-in\nVersion: 1.0\n")
    (installed / "entry_points.txt").write_text(
        f"[{group}]\n{name} = {target}\nxgboost = {target}\n"
    )
    monkeypatch.syspath_prepend(tmp_path)

    assert fresh_registry.available()[-1] == "adaboost"
    assert fresh_registry.get_adapter("xgboost").name == "xgboost"
    adapter, spec, (problem, rows) = registry.get_adapter("adaboost"), Spec(rounds=5), case()
    assert adapter.translate(spec, problem, rows).fidelity.level == "approximate"
    adapter.warm_up(spec, problem)
    model = adapter.fit(spec, problem, rows)
    raw = adapter.predict(model, rows.X)
    assert np.std(raw - rows.y) < 0.8 * rows.y.std()
    np.testing.assert_array_equal(list(adapter.staged(model, rows.X, [2, 5]))[1], raw)
    assert len(adapter.tree_sizes(model)) == 5 and adapter.snippet(spec, problem, rows) == ""


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(InputError, match=r"'xgb'.*ours, xgboost, lightgbm"):
        registry.get_adapter("xgb")


def test_catboost_without_its_extra_says_how_to_install_it(fresh_registry, monkeypatch):
    monkeypatch.setattr(registry, "find_spec", lambda name: None)
    assert "catboost" not in registry.available()
    with pytest.raises(InputError, match=r"install .\.\[catboost\]"):
        registry.get_adapter("catboost")
