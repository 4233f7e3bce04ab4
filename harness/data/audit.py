"""The audit: which columns to leave out, which rows to keep together, and what to warn about."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from harness.data.columns import as_numbers, kind_of
from harness.data.copies import find_copies, first_occurrences, hash_rows
from harness.data.identifiers import find_entity_key, find_row_label, is_timestamp
from harness.data.leaks import find_leaks
from harness.data.table import Finding
from harness.data.target import Target

SAMPLE_ROWS = (1_000, 20_000)
SAMPLE_CELLS = 2_000_000
COLLINEAR = 0.99
MIN_COLLINEAR_ROWS = 10
CORRELATION_BLOCK = 500


@dataclass(frozen=True)
class Audit:
    """The features that stay. `row_hashes` covers them and the target."""

    features: pd.DataFrame
    row_hashes: np.ndarray
    copies: np.ndarray | None
    date_columns: tuple[str, ...]
    findings: tuple[Finding, ...]


def audit(
    candidates: pd.DataFrame,
    target: Target,
    time: str | None,
    group: np.ndarray | None,
    keep: Sequence[str],
) -> Audit:
    """Audit normalised columns. `time` and `group` say how the rows will be split."""
    n_rows = len(target.y)

    def with_target(frame: pd.DataFrame) -> list[pd.Series]:
        return [pd.Series(target.y), *(values for _, values in frame.items())]

    hashes = hash_rows(with_target(candidates), n_rows)
    distinct = first_occurrences(hashes)
    findings = list(_left_out(candidates, distinct, keep=(time, *keep)))
    features = candidates.drop(columns=[finding.column for finding in findings])
    if findings:
        # Rows that differ only in their identifier are copies too.
        hashes = hash_rows(with_target(features), n_rows)
        distinct = first_occurrences(hashes)

    copies = None
    if len(distinct) < n_rows:
        copies = find_copies(with_target(features), hashes)
        findings += _copy_findings(copies, time is not None or group is not None)

    dates = tuple(str(name) for name, values in features.items() if is_timestamp(values))
    if time is None:
        findings += [_date_finding(features[name]) for name in dates]
    if group is None:
        findings += filter(None, (find_entity_key(values) for _, values in features.items()))

    rows = _sample(np.arange(n_rows) if copies is None else first_occurrences(copies), features)
    sample = features.iloc[rows]
    # A smooth series follows its dates closely; the time split, not a leak, is the answer to that.
    undated = sample[[name for name in sample if name != time and name not in dates]]
    sample_group = None if group is None else group[rows]
    findings += find_leaks(undated, target.y[rows], target.task, sample_group)
    findings += _collinear(sample)
    return Audit(features, hashes, copies, dates, tuple(findings))


def _sample(rows: np.ndarray, features: pd.DataFrame) -> np.ndarray:
    size = int(np.clip(SAMPLE_CELLS // max(features.shape[1], 1), *SAMPLE_ROWS))
    return np.random.default_rng(0).choice(rows, min(size, len(rows)), replace=False)


def _left_out(
    candidates: pd.DataFrame, distinct: np.ndarray, keep: Sequence[str | None]
) -> Iterator[Finding]:
    for name, values in candidates.items():
        numbers = as_numbers(values)
        if np.isnan(numbers).all():
            yield Finding("constant", str(name), f"{name!r} is empty and is left out.")
        elif (numbers == numbers[0]).all():
            yield Finding("constant", str(name), f"{name!r} is constant and is left out.")
        elif name not in keep:
            once_each = values if len(distinct) == len(values) else values.iloc[distinct]
            if finding := find_row_label(once_each):
                yield finding


def _copy_findings(copies: np.ndarray | None, split_by_role: bool) -> list[Finding]:
    if copies is None:
        return []
    count = len(copies) - int(copies.max()) - 1
    remedy = (
        "The split follows the column that you named, so copies that differ in it may be parted."
        if split_by_role
        else "Each row stays on the same side of every split as its copies."
    )
    message = f"{count:,} of {len(copies):,} rows are copies, more than chance explains. {remedy}"
    return [Finding("duplicate_rows", None, message)]


def _date_finding(values: pd.Series) -> Finding:
    name, known = str(values.name), values.dropna()
    advice = (
        "A shuffled split lets a model learn from the future. To forecast, name it with --time."
    )
    if known.is_monotonic_increasing or known.is_monotonic_decreasing:
        return Finding("time_order", name, f"The rows are in order of {name!r}. {advice}")
    return Finding("timestamp", name, f"{name!r} looks like a time. {advice}")


def _collinear(sample: pd.DataFrame) -> Iterator[Finding]:
    """Pair each column with the first earlier one that says the same."""
    if len(sample) < MIN_COLLINEAR_ROWS:
        return
    twins = _relabelled(sample) | _correlated(sample)
    for name in sample:
        if name in twins:
            message = f"{name!r} {twins[name]}. Both are kept, and they share their importance."
            yield Finding("collinear", str(name), message)


def _relabelled(sample: pd.DataFrame) -> dict[str, str]:
    first_with: dict[bytes, str] = {}
    twins = {}
    for name, values in sample.items():
        codes = pd.factorize(values, use_na_sentinel=False)[0]
        # Any two columns of distinct values match one to one, as do two that are nearly constant.
        informative = np.bincount(codes).max() <= len(codes) - MIN_COLLINEAR_ROWS
        if informative and codes.max() < len(codes) / 2:
            first = first_with.setdefault(codes.tobytes(), str(name))
            if first != name:
                twins[str(name)] = f"matches {first!r} value for value"
    return twins


def _correlated(sample: pd.DataFrame) -> dict[str, str]:
    """Correlate ranks, because a tree sees only the order of a column's values."""
    ordered = sample[[name for name in sample if kind_of(sample[name]) != "categorical"]]
    ranks = ordered.rank().to_numpy(np.float32)
    ranks = np.nan_to_num(ranks - (ordered.count().to_numpy(np.float32) + 1) / 2)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), 1e-9)
    twins = {}
    for start in range(0, ranks.shape[1], CORRELATION_BLOCK):
        stop = start + CORRELATION_BLOCK
        block = np.tril(ranks[:, start:stop].T @ ranks[:, :stop], start - 1)
        for row in np.flatnonzero(np.abs(block).max(axis=1) >= COLLINEAR):
            first = int(np.argmax(np.abs(block[row]) >= COLLINEAR))
            twins[ordered.columns[start + row]] = (
                f"moves with {ordered.columns[first]!r} (rank correlation {block[row, first]:.3f})"
            )
    return twins
