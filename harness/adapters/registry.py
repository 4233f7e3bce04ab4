"""Find adapters by name. A library is imported only when its adapter is asked for."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from typing import TYPE_CHECKING

from harness.errors import InputError

if TYPE_CHECKING:
    from harness.adapters.base import Adapter

ENTRY_POINT_GROUP = "boostbench.adapters"
DEFAULT_LIBRARIES = ("ours", "xgboost", "lightgbm", "sklearn-hist", "sklearn")

_BUILT_IN = {
    "ours": "ours:OursAdapter",
    "xgboost": "xgboost:XGBoostAdapter",
    "lightgbm": "lightgbm:LightGBMAdapter",
    "sklearn-hist": "sklearn_hist:SklearnHistAdapter",
    "sklearn": "sklearn:SklearnAdapter",
    "textbook": "textbook:TextbookAdapter",
    "catboost": "catboost:CatBoostAdapter",
}


def available() -> tuple[str, ...]:
    """The names of the adapters that can run here, built-in ones first."""
    return tuple(name for name in _entry_points() if name != "catboost" or find_spec("catboost"))


@cache
def get_adapter(name: str) -> "Adapter":
    """Return the adapter called `name`, importing its library."""
    if name == "catboost" and name not in available():
        raise InputError("CatBoost is not installed. In a clone, run: pip install '.[catboost]'")
    if name not in available():
        raise InputError(f"Unknown library {name!r}. Choose from: {', '.join(available())}.")
    return _entry_points()[name].load()()


@cache
def _entry_points() -> dict[str, EntryPoint]:
    found = {
        name: EntryPoint(name, f"harness.adapters.{target}", ENTRY_POINT_GROUP)
        for name, target in _BUILT_IN.items()
    }
    for plug_in in entry_points(group=ENTRY_POINT_GROUP):
        found.setdefault(plug_in.name, plug_in)
    return found
