"""Find the column whose encoding a suite varies, and keep other copies of it out of the way."""

from collections.abc import Sequence
from dataclasses import replace

from harness.data.columns import as_numbers, kind_of
from harness.data.dataset import Dataset
from harness.data.reading import find_column
from harness.data.table import Finding, Table
from harness.errors import InputError
from harness.run.suite import Suite


def ready_to_encode(
    suite: Suite, tables: Sequence[Dataset], column: str | None
) -> tuple[dict[str, Dataset], dict[str, str]]:
    """Return the datasets by name and, if `suite` varies an encoding, each one's column."""
    if not any(sweep.encoding for sweep in suite.sweep):
        if column:
            raise InputError("This suite varies no encoding, so --column has no effect.")
        return {dataset.name: dataset for dataset in tables}, {}
    ready = [_with_column(dataset, column) for dataset in tables]
    return {each.name: each for each, _ in ready}, {each.name: name for each, name in ready}


def _with_column(dataset: Dataset, column: str | None) -> tuple[Dataset, str]:
    features = dataset.features.copy()
    dates = [name for name in features if kind_of(features[name]) == "datetime"]
    months = [name for name in features if "month" in name.casefold().replace("_", " ").split()]
    if column:
        column = find_column(Table(dataset.name, features), column)
    elif months or dates:
        column = [*months, *dates][0]
    else:
        raise InputError(
            f"{dataset.name} has no month or date column to encode. Name another with --column."
        )
    if column in dates:
        month = f"month of {column}"
        features[month], column = features[column].dt.month.astype(float), month
    # A date would otherwise bring its own month, as an integer, to every encoding.
    findings = list(dataset.findings)
    for name in dates:
        features[name] = as_numbers(features[name])
        message = f"{name!r} is used as a plain number, so that only {column!r} has the calendar."
        findings.append(Finding("date_as_number", name, message))
    return replace(dataset, features=features, findings=tuple(findings)), column
