"""The gate on two run folders, such as one job before and after an upgrade of XGBoost."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from harness.errors import InputError
from harness.run.columns import SPEC
from harness.run.stored import StoredRun
from harness.track.verdicts import Row, Rule, judge_values

HIGHER_IS_BETTER = {
    "test_rmse": False,
    "test_mae": False,
    "test_pinball": False,
    "test_log_loss": False,
    "test_auc": True,
    "test_ks": True,
}
# The allocator's own steps are about this large.
MEMORY_GRAIN_MB = 5.0
_CELL = ["dataset", "library", "treatment", *SPEC, "patience", "min_delta", "fixed_rounds"]
_TIMING = ["dataset", "library", *SPEC]


def compare_runs(
    base: StoredRun, head: StoredRun, rules: Mapping[str, Rule], bench: re.Pattern[str]
) -> tuple[list[Row], list[str]]:
    """Return a row for each setting and metric that `bench` matches, and the changed versions."""
    _require_same_rows(base, head)
    rows: list[Row] = []
    for label, old, new in _paired(base.results, head.results, _CELL):
        rows += _quality(label, old, new, rules["quality"])
    same_processor = base.meta.get("cpu") == head.meta.get("cpu")
    for label, old, new in _paired(base.timings, head.timings, _TIMING):
        if len(old):
            rows += _costs(label, old.iloc[0], new, rules, same_processor)
    old_versions, new_versions = base.meta["versions"], head.meta["versions"]
    changed = [
        f"{name} {old_versions[name]} to {version}"
        for name, version in new_versions.items()
        if old_versions.get(name, version) != version
    ]
    notes = [f"Versions changed: {', '.join(changed) or 'none'}."]
    return [row for row in rows if bench.search(row.name)], notes


def _require_same_rows(base: StoredRun, head: StoredRun) -> None:
    def facts(run: StoredRun) -> dict[str, Any]:
        tables = {name: each["fingerprint"] for name, each in run.meta["datasets"].items()}
        return {"data": tables, **{key: run.meta["plan"][key] for key in ["folds", "seed"]}}

    if different := [key for key, value in facts(base).items() if facts(head)[key] != value]:
        raise InputError(
            f"The two runs differ in their {' and '.join(different)}, so their errors cannot be "
            "compared. Make both with the same command and data, changing only --out."
        )


def _paired(
    base: pd.DataFrame, head: pd.DataFrame, keys: list[str]
) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    """Yield the rows of each setting in both runs, under a label of the keys that vary."""
    both = pd.concat([base.assign(in_head=False), head.assign(in_head=True)], ignore_index=True)
    shown = [key for key in keys if key == "library" or both[key].nunique(dropna=False) > 1]
    for _, group in both.groupby(keys, dropna=False):
        first = group.iloc[0]
        words = [
            first[key] if isinstance(first[key], str) else f"{key}={first[key]}"
            for key in shown
            if pd.notna(first[key]) and first[key] != ""
        ]
        yield ", ".join(words), group[~group["in_head"]], group[group["in_head"]]


def _quality(label: str, old: pd.DataFrame, new: pd.DataFrame, rule: Rule) -> Iterator[Row]:
    good = old[old["status"] == "ok"].set_index("fold")
    if good.empty:
        yield _without_base(label, old, new, rule)
        return
    new = new.set_index("fold").reindex(good.index)
    bad = new[new["status"] != "ok"]
    for metric, higher_is_better in HIGHER_IS_BETTER.items():
        if good[metric].isna().any():
            continue
        name, directed = f"{metric}({label})", replace(rule, higher_is_better=higher_is_better)
        before = good[metric].mean()
        if len(bad):
            yield Row(name, directed, "regression", base=before, note=_why_not_ok(bad.iloc[0]))
        else:
            yield judge_values(name, directed, "", before, new[metric].mean(skipna=False))


def _without_base(label: str, old: pd.DataFrame, new: pd.DataFrame, rule: Rule) -> Row:
    name = f"test error({label})"
    crashed = new[~new["status"].isin(["ok", "flagged", "unsupported"])]
    if len(crashed):
        return Row(name, rule, "regression", note=_why_not_ok(crashed.iloc[0]))
    if (new["status"] == "ok").any():
        return Row(name, rule, "new", note="base has no good result")
    return Row(name, rule, "skipped", note=_why_not_ok(pd.concat([new, old]).iloc[0]))


def _why_not_ok(row: pd.Series) -> str:
    if pd.isna(row["status"]):
        return "vanished: head has no such cell"
    return f"{row['status']}: {row['reason']}"


def _costs(
    label: str, old: pd.Series, new: pd.DataFrame, rules: Mapping[str, Rule], same_processor: bool
) -> Iterator[Row]:
    for metric in ["fit_seconds", "predict_seconds", "peak_mb"]:
        if old["status"] != "ok" or pd.isna(old[metric]):
            continue
        name, before = f"{metric}({label})", old[metric]
        rule, unit = (rules["memory"], "MB") if metric == "peak_mb" else (rules["time"], "seconds")
        if new.empty:
            # `compare` times each library at its best settings, which an upgrade can move.
            yield Row(name, rule, "inconclusive", unit, before, note="head timed other settings")
            continue
        after = new.iloc[0]
        row = judge_values(name, rule, unit, before, after[metric])
        if after["status"] != "ok":
            yield replace(row, verdict="regression", note=_why_not_ok(after))
        elif not row.change:
            # Either head has no number, or the two folders hold one and the same measurement.
            yield row
        elif metric == "peak_mb":
            small = row.verdict == "regression" and after[metric] - before <= MEMORY_GRAIN_MB
            note = f"within {MEMORY_GRAIN_MB:g} MB"
            yield replace(row, verdict="pass", note=note) if small else row
        elif not same_processor:
            yield replace(row, verdict="inconclusive", note="timed on different processors")
        else:
            yield _with_spread(row, old, after, metric)


def _with_spread(row: Row, old: pd.Series, new: pd.Series, metric: str) -> Row:
    """Judge stored timings by the least and the greatest change that their repeats allow."""

    def bounds(timing: pd.Series) -> tuple[float, float]:
        half = timing[metric.replace("seconds", "spread")] / 2
        return timing[metric] - half, timing[metric] + half

    (old_low, old_high), (new_low, new_high) = bounds(old), bounds(new)
    if min(old["repeats"], new["repeats"]) < 2 or min(old_low, new_low) <= 0:
        return replace(row, verdict="inconclusive", note="the repeats give no interval")
    interval = new_low / old_high - 1, new_high / old_low - 1
    verdict = row.rule.verdict(*interval)
    note = "the repeats spread too widely to decide" if verdict == "inconclusive" else ""
    return replace(row, verdict=verdict, interval=interval, note=note)
