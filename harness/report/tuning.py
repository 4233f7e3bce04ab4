"""The summary printed at the end of `boostbench tune`."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from harness.analysis.wording import count, listed, number, percent, printable, quoted

METRICS = {"rmse": "RMSE", "log_loss": "log loss"}
SETTINGS = ("eta", "rounds", "depth", "min_leaf", "subsample", "colsample")


def print_tuning(summary: dict[str, Any], console: Console) -> None:
    """Print the content of best.json: the result, what each lever gained, and the peers."""

    def say(line: str, style: str = "") -> None:
        console.print(Text(printable(line), style))

    metric, errors = METRICS[summary["error_metric"]], summary["fold_errors"]
    error = summary["steps"][-1]["test_error"]
    console.print()
    say(f"{summary['library']}: {_settings(summary['spec'], SETTINGS)}", "bold")
    spread = f" ({number(min(errors))} to {number(max(errors))} over {len(errors)} folds)"
    say(
        f"Test {metric} {number(error)} on {count(summary['test_rows'], 'untouched row')}"
        f"{spread if len(errors) > 1 else ''}; a constant scores "
        f"{number(summary['constant_error'])}. {count(summary['trials'], 'trial')} in "
        f"{number(summary['seconds'], 2)} s."
    )
    if len(errors) > 1:
        say("Each fold ran its own search. Errors are their mean; settings are from a typical one.")
    console.print(_levers(summary, metric))
    say(f"The peers, on {count(summary['peer_test_rows'], 'row')} of one test fold:")
    console.print(_peers(summary, metric))
    if summary["loss_metric"] == summary["error_metric"] and error >= summary["constant_error"]:
        say("! The tuned model is no better than a constant.", "yellow")
    if leaks := summary["suspected_leaks"]:
        names = listed(map(quoted, leaks))
        say(f"! {names} may give away the target and flatter this error. See --drop.", "yellow")


def _levers(summary: dict[str, Any], metric: str) -> Table:
    table = _table("Step", f"Test {metric}", "Change", "Settings")
    before = None
    for step in summary["steps"]:
        spec, error = step["spec"], step["test_error"]
        moved = _settings(spec, _differing(spec, before["spec"]) if before else SETTINGS)
        gain = _change(error, before["test_error"]) if before else ""
        table.add_row(step["name"], number(error), gain, moved or "unchanged")
        before = step
    return table


def _peers(summary: dict[str, Any], metric: str) -> Table:
    table = _table("Library", f"Test {metric}", f"Against {summary['library']}", "Settings in both")
    for peer in summary["peers"]:
        if peer["status"] != "ok":
            table.add_row(peer["library"], "", "", f"{peer['status']}: {peer['reason']}")
            continue
        changed = _settings(peer["spec"], _differing(peer["spec"], summary["steps"][-1]["spec"]))
        gap = _change(peer["test_error"], peer["searcher_test_error"])
        table.add_row(peer["library"], number(peer["test_error"]), gap, changed or "the winner's")
    return table


def _table(*header: str) -> Table:
    return Table(*header, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)


def _differing(spec: dict[str, Any], other: dict[str, Any]) -> tuple[str, ...]:
    return tuple(name for name in SETTINGS if spec[name] != other[name])


def _settings(spec: dict[str, Any], names: tuple[str, ...]) -> str:
    return ", ".join(f"{name} {spec[name]:g}" for name in names)


def _change(error: float, reference: float) -> str:
    return percent(error / reference - 1, signed=True) if reference else ""
