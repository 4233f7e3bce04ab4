"""Whether the libraries fit the same model from one spec."""

import numpy as np

from harness.analysis.parity import TOLERANCE, compared, disagreements
from harness.analysis.wording import count, listed, number
from harness.report.blocks import Bars, Section, Table
from harness.run.stored import StoredRun

_SINGLE_PRECISION = 1e-8


def parity(stored: StoredRun) -> Section:
    pairs, wrong = compared(stored), disagreements(stored)
    exact, rest = pairs[pairs.exact], pairs[~pairs.exact]
    question = "Do the libraries fit the same model?"
    if pairs.empty:
        return Section("parity", question, "Unknown: no two libraries fitted the same spec.")
    if len(wrong):
        answer = (
            f"No: {listed(wrong.library.unique())} differed in {len(wrong):,} of "
            f"{count(len(exact), 'fit')} marked exact."
        )
    elif len(exact):
        answer = f"Yes, in all {count(len(exact), 'fit')} marked exact."
    else:
        answer = "No pair claims to: every match is marked approximate."
    sentences = [
        "Each fit's raw predictions on a sample of the training rows were held against a "
        f"reference library's. An exact match must lie within {TOLERANCE:g} of the target's spread."
    ]
    for name, fits in (("exact", exact), ("approximate", rest)):
        if len(fits):
            largest = fits.loc[fits.parity_gap.idxmax()]
            sentences.append(
                f"Among {name} matches the largest gap is {number(largest.parity_gap, 2)}, between "
                f"{largest.library} and {largest.parity_reference} on {largest.dataset}."
            )
    gaps = pairs.pivot_table("parity_gap", "library", "fidelity", aggfunc="max")
    digits = -np.log10(gaps.clip(_SINGLE_PRECISION, 1))
    keys = ["dataset", "loss", "library", "parity_reference", "fidelity", "fidelity_reason"]
    worst = pairs.groupby(keys, sort=False)[["parity_gap", "test_parity_gap"]].max().reset_index()
    rows = [
        [*row[keys[:5]], number(row.parity_gap, 2), number(row.test_parity_gap, 2), row[keys[5]]]
        for _, row in worst.iterrows()
    ]
    header = ["Dataset", "Loss", "Library", "Against", "Fidelity", "Training rows", "Test rows"]
    return Section(
        "parity",
        question,
        answer,
        sentences,
        [Bars("Agreement in each library's worst fit", "decimal places; 8 is the most", digits)],
        [Table("The largest prediction gaps", [*header, "Why"], rows)],
    )
