"""What was done to the data, and what the audit found."""

import pandas as pd

from harness.analysis.cautions import flattering_split, leak
from harness.analysis.evidence import Evidence
from harness.analysis.wording import count, listed, percent, quoted
from harness.report.blocks import Bars, Section, Table

_SPLITS = {
    "shuffled": "shuffled",
    "stratified": "shuffled, keeping the share of each class",
    "grouped": "split by group, so that no group is on both sides",
    "time": "split forward in time, so that every test row is later than the rows before it",
}
_MOST_ROWS = 300


def data(evidence: Evidence) -> Section:
    info = evidence.info
    leaks, findings, columns = info["suspected_leaks"], info["findings"], info["columns"]
    folds = evidence.cells.fold.nunique()
    sentences = [
        f"{count(info['n_rows'], 'usable row')} and {count(info['n_features'], 'feature')} "
        f"predict {quoted(info['target']['name'])} ({info['task']}"
        f"{', weighted' * info['weighted']}).",
        f"The rows were {_SPLITS[info['split']]}, and every library got the same "
        f"{count(folds, 'fold')}. Training rows fit the trees, validation rows choose rounds and "
        "settings, and test rows are only scored.",
        *info.get("notes", ()),
    ]
    answer = f"{listed(map(quoted, leaks))} may leak the target." if leaks else "No leak was found."
    answer += f" The audit has {count(len(findings), 'finding')}." if findings else ""
    audit = [[f["kind"].replace("_", " "), f["message"]] for f in findings[:_MOST_ROWS]]
    described = [
        [column["name"], column["kind"], f"{column['missing']:,}"]
        for column in columns[:_MOST_ROWS]
    ]
    return Section(
        "data",
        "What was done to my data, and does anything leak?",
        answer,
        sentences,
        [*_leak_chart(evidence), *_rows_chart(evidence), *_missing_chart(evidence)],
        [
            Table(_title("Findings", findings), ["Kind", "Finding"], audit, len(audit) > 8),
            Table(_title("Columns", columns), ["Column", "Kind", "Missing"], described, True),
        ],
        [*leak(evidence), *flattering_split(evidence)],
    )


def _title(what: str, items: list) -> str:
    return what if len(items) <= _MOST_ROWS else f"{what}: the first {_MOST_ROWS} of {len(items):,}"


def _rows_chart(evidence: Evidence) -> list[Bars]:
    fitted = next(iter(evidence.best.values()), None)
    if fitted is None:
        return []
    train, test, total = fitted.mean("n_train"), fitted.mean("n_test"), evidence.info["n_rows"]
    rest = "validation or later" if evidence.info["split"] == "time" else "validation"
    rows = {"training": train, rest: total - train - test, "test": test}
    labelled = {f"{part}, {percent(n / total)}": n for part, n in rows.items()}
    return [Bars("How a fold uses the rows", "rows", pd.Series(labelled).to_frame())]


def _leak_chart(evidence: Evidence) -> list[Bars]:
    series = evidence.sweep(["drop"])
    errors = {"without" if one["drop"] else "with": one.mean("test_error") for one in series}
    title, label = "With and without the suspected leak", f"test {evidence.metric}"
    return [Bars(title, label, pd.Series(errors).to_frame())] if errors else []


def _missing_chart(evidence: Evidence) -> list[Bars]:
    missing = pd.Series({c["name"]: c["missing"] for c in evidence.info["columns"]}, dtype=float)
    most = missing[missing > 0].nlargest(6) / evidence.info["n_rows"] * 100
    return [Bars("Most often missing", "% of rows", most.to_frame())] if len(most) else []
