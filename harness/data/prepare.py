"""The one preparation step: a dataset and a split into the arrays that every library gets."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from harness.data import levels as categories
from harness.data.arrays import Fold, Problem, Rows, Rule, TargetScale
from harness.data.columns import kind_of
from harness.data.dataset import Dataset
from harness.data.encoding import cyclic_rules, date_rules, fit_range, raw_values, standardised
from harness.data.notes import counted
from harness.data.splits import Split, make_split
from harness.data.treatment import Treatment, thin_training_rows, treat_columns, treat_labels
from harness.errors import InputError

__all__ = ["Treatment", "prepare_fold", "prepare_split"]

UNTREATED = Treatment()


def prepare_fold(
    dataset: Dataset,
    fold: int,
    folds: int,
    seed: int,
    treatment: Treatment = UNTREATED,
    centre: bool = True,
) -> Fold:
    """Split, treat and encode one fold. `centre=False` leaves the target in the user's units."""
    dataset = treat_columns(dataset, treatment)
    split = make_split(dataset, fold, folds, seed)
    rng = np.random.default_rng([seed, fold])
    split = thin_training_rows(dataset, split, treatment.train_share, rng)
    dataset = replace(dataset, y=treat_labels(dataset, split, treatment, rng))
    return prepare_split(dataset, split, treatment, centre)


def prepare_split(
    dataset: Dataset, split: Split, treatment: Treatment = UNTREATED, centre: bool = True
) -> Fold:
    """Encode any split, learning on its training rows only. `valid` and `test` may be empty."""
    features = _Features(dataset, split, treatment)
    columns = [column for _, values in dataset.features.items() for column in features.of(values)]
    if not columns:
        raise InputError(
            f"Every feature of {dataset.name} is empty in the training rows of a fold. "
            "Use fewer folds, or bring rows with more values."
        )
    X = np.column_stack(columns)

    scale = TargetScale()
    if centre and dataset.task == "regression":
        scale = _target_scale(dataset.y[split.train])

    def rows(start: int, indices: np.ndarray) -> Rows:
        y = dataset.y[indices]
        if dataset.task == "regression":
            y = (y - scale.centre) / scale.spread
        weight = None
        if dataset.weight is not None and len(indices):
            weight = dataset.weight[indices] / dataset.weight[indices].mean()
        return Rows(X[start : start + len(indices)], y, weight)

    return Fold(
        problem=Problem(dataset.task, len(dataset.classes), tuple(features.native), scale),
        train=rows(0, split.train),
        valid=rows(len(split.train), split.valid),
        test=rows(len(split.train) + len(split.valid), split.test),
        feature_names=tuple(rule.name for rule in features.rules),
        test_time=_test_time(dataset, split.test),
        notes=tuple(features.notes),
        rules=tuple(features.rules),
    )


def _target_scale(y: np.ndarray) -> TargetScale:
    median, span = float(np.median(y)), float(np.ptp(y))
    # Dividing by the range first keeps the squares from overflowing or vanishing.
    return TargetScale(median, span * float(((y - median) / span).std()) if span else 1.0)


def _test_time(dataset: Dataset, test: np.ndarray) -> np.ndarray | None:
    """Return the test rows' times, from the first date column if the split is not in time."""
    if dataset.time is not None:
        return dataset.time[test]
    dates = [name for name in dataset.date_columns if name in dataset.features]
    return dataset.features[dates[0]].to_numpy()[test] if dates else None


@dataclass
class _Features:
    """Makes one fold's features, and collects their rules and the notes on them."""

    dataset: Dataset
    split: Split
    treatment: Treatment
    rules: list[Rule] = field(default_factory=list)
    native: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @cached_property
    def order(self) -> np.ndarray:
        return np.concatenate([self.split.train, self.split.valid, self.split.test])

    @cached_property
    def labels(self) -> np.ndarray:
        """Class codes, or the target's ranks, which neither its units nor its outliers move."""
        y = self.dataset.y[self.split.train]
        return y if self.dataset.classes else pd.Series(y).rank().to_numpy()

    @cached_property
    def inner_fold(self) -> np.ndarray:
        """Copies and groups share an inner fold, or they would pass their labels to each other."""
        units = self.dataset.units[self.split.train]
        return np.random.default_rng(0).permutation(units.max() + 1)[units] % categories.INNER_FOLDS

    def of(self, column: pd.Series) -> Iterator[np.ndarray]:
        """Yield the features of one column, for the training, validation and test rows in turn."""
        name, kind, n_train = str(column.name), kind_of(column), len(self.split.train)
        values = pd.Series(column.array.take(self.order), name=name, copy=False)
        train = values.iloc[:n_train]
        if train.isna().all():
            self.notes.append(f"{name!r} is empty in the training rows and is left out.")
            return
        encoding = self.treatment.encoding if name == self.treatment.encode_column else None
        if encoding is not None and kind == "datetime":
            raise InputError(f"{name!r} holds dates. Encode a number, such as the month.")
        if encoding == "cyclic" and kind == "categorical":
            raise InputError(f"{name!r} holds text. A cyclic encoding needs numbers, such as 1-12.")

        out_of_fold = None
        if kind == "datetime":
            rules = date_rules(train)
        elif encoding == "cyclic":
            rules = cyclic_rules(train)
        elif kind == "numeric" and encoding in (None, "integer"):
            rules = [Rule(name, name)]
        else:
            rule, out_of_fold = self._level_rule(train, encoding)
            rules = [rule]

        for rule in rules:
            raw = raw_values(rule, values)
            if out_of_fold is not None:
                raw[:n_train] = out_of_fold
            if encoding == "category":
                self.native.append(len(self.rules))
            else:
                rule = fit_range(rule, raw[:n_train])
            self.rules.append(rule)
            yield standardised(rule, raw)
        self._count_surprises(values, self.rules[-1], np.isnan(raw[n_train:]))

    def _level_rule(self, train: pd.Series, encoding: str | None) -> tuple[Rule, np.ndarray | None]:
        limit = categories.MAX_NATIVE_LEVELS if encoding == "category" else None
        levels = categories.bin_levels(train, limit)
        if levels.pooled > 1:
            self.notes.append(counted(f"Rare levels of {train.name!r} are pooled", levels.pooled))
        if encoding in ("category", "integer"):
            rule = levels.rule(np.arange(levels.count))
            commonest = float(np.bincount(levels.bins).argmax())
            return replace(rule, fill=commonest if rule.fill is None else rule.fill), None
        signal = categories.target_signal(levels, self.labels, len(self.dataset.classes))
        if encoding is None and levels.count <= categories.MAX_RANKED_LEVELS:
            return levels.rule(categories.ranked(levels, signal)), None
        means, out_of_fold = categories.out_of_fold_means(levels, signal, self.inner_fold)
        return levels.rule(means), out_of_fold

    def _count_surprises(self, values: pd.Series, rule: Rule, unknown: np.ndarray) -> None:
        missing, n_train = values.isna().to_numpy(), len(self.split.train)
        if count := int((unknown & ~missing[n_train:]).sum()):
            note = f"Rows with a level of {rule.column!r} unseen in training count as missing"
            self.notes.append(counted(note, count))
        if not missing[:n_train].any() and (count := int(missing[n_train:].sum())):
            note = f"Held-out rows that lack {rule.column!r}, which no training row does,"
            self.notes.append(counted(f"{note} get its typical value", count))
