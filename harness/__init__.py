"""Fair comparisons of gradient boosters. Each command of `boostbench` is one function here."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from harness.errors import InputError as InputError

if TYPE_CHECKING:
    from harness.api.audit import inspect as inspect
    from harness.api.commands import compare as compare
    from harness.api.commands import list_suites as list_suites
    from harness.api.commands import open_report as open_report
    from harness.api.commands import run_suite as run_suite
    from harness.api.finished import Run as Run
    from harness.api.tracking import gate as gate
    from harness.api.tracking import track_history as track_history
    from harness.api.tuning import load_tuned as load_tuned
    from harness.api.tuning import tune as tune

_MODULES = {
    "Run": "finished",
    "compare": "commands",
    "gate": "tracking",
    "inspect": "audit",
    "list_suites": "commands",
    "load_tuned": "tuning",
    "open_report": "commands",
    "run_suite": "commands",
    "track_history": "tracking",
    "tune": "tuning",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `boostbench --help` does not wait for pandas."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"harness.api.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return ["InputError", *_MODULES]
