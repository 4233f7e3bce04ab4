"""The measurements as Markdown tables."""

from collections.abc import Iterator

import pandas as pd
from scipy.stats import gmean

CELL = ["table", "variant", "depth", "threads"]


def _ratios(records: pd.DataFrame) -> pd.DataFrame:
    """By cell: the fastest peer's time over ours, and our test loss over the peers' median."""
    cells = []
    for key, cell in records.fillna({"variant": ""}).groupby(CELL, sort=False, dropna=False):
        by_library = cell.set_index("library")
        ours, peers = by_library.loc["ours"], by_library.drop("ours")
        loss = ours["test_loss"] / peers.drop("lightgbm columns")["test_loss"].dropna().median()
        cells.append((*key, peers["value"].min() / ours["value"], loss))
    return pd.DataFrame(cells, columns=[*CELL, "ratio", "loss"])


def _markdown(table: pd.DataFrame, form: str) -> str:
    header = ["", *map(str, table.columns)]
    rows = [[str(name), *(format(value, form) for value in row)] for name, row in table.iterrows()]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _grid(title: str, cells: pd.DataFrame, rows: list[str]) -> str:
    label = cells[rows].agg(", ".join, axis=1)
    depth = "depth " + cells["depth"].astype(int).astype(str)
    table = cells.assign(label=label, depth=depth).pivot_table(
        "ratio", "label", "depth", lambda pair: " / ".join(f"{r:.1f}" for r in pair), sort=False
    )
    facts = [
        f"{threads:.0f} thread{'s' * (threads > 1)}: geometric mean {gmean(part['ratio']):.1f}, "
        f"lowest {part['ratio'].min():.1f}."
        for threads, part in cells.groupby("threads")
    ]
    if cells["loss"].notna().any():
        low, high = 100 * (cells["loss"].agg(["min", "max"]) - 1)
        facts.append(f"Test loss against the peers' median: {low:+.1f}% to {high:+.1f}%.")
    return f"### {title}\n\n{' '.join(facts)}\n\n{_markdown(table, '')}"


def _plain(title: str, records: pd.DataFrame, column: str, form: str, scale: float = 1) -> str:
    cell = records["table"].fillna("")
    if records["depth"].notna().all():
        cell += ", depth " + records["depth"].astype(int).astype(str)
    table = records.assign(cell=cell).pivot_table("value", "cell", column, "median", sort=False)
    return f"### {title}\n\n{_markdown(table * scale, form)}"


def sections(records: pd.DataFrame) -> Iterator[str]:
    records = records.reindex(columns=["measure", *CELL, "library", "value", "test_loss"])
    by_measure = dict(iter(records.groupby("measure")))
    for measure, title, rows in [
        ("fit", "Fit, squared loss", ["table"]),
        ("variant", "Fit, other losses and options", ["variant", "table"]),
        ("fit predict", "Batch predict", ["table"]),
    ]:
        if measure in by_measure:
            yield _grid(title, _ratios(by_measure[measure]), rows)
    for measure, title, form, scale in [
        ("one row", "One-row predict, microseconds", ".1f", 1e6),
        ("modes", "Fit in other modes, milliseconds", ".0f", 1e3),
        ("modes predict", "Batch predict beside CatBoost, milliseconds", ".1f", 1e3),
        ("memory", "Peak memory of a fit, MB", ".0f", 1),
        ("start", "Starting up, seconds", ".2f", 1),
        ("sweep", "A sweep of XGBoost, seconds", ".1f", 1),
        ("overhead", "The default comparison on diamonds, seconds", ".1f", 1),
    ]:
        if measure in by_measure:
            yield _plain(title, by_measure[measure], "library", form, scale)
    for prefix, title in [("growth", "Ten times the rows"), ("floor", "The floor")]:
        part = records[records["measure"].str.startswith(prefix)]
        if len(part):
            named = part.assign(measure=part["measure"].str.removeprefix(f"{prefix} "))
            yield _plain(title, named, "measure", ".4g")
