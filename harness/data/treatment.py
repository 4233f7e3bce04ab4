"""Deliberate changes to a fold, for the studies that ask "what if"."""

from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from harness.data.columns import kind_of
from harness.data.dataset import Dataset
from harness.data.splits import Split
from harness.errors import InputError

Noise = Literal["heavy_tailed", "skewed"]
Encoding = Literal["integer", "cyclic", "category", "target"]

# In standard deviations of the clean training target.
OUTLIER_SIZE = (5.0, 15.0)
NOISE_SIZE = 0.5
MIN_TRAIN_ROWS = 5


@dataclass(frozen=True)
class Treatment:
    """The default changes nothing. Test labels are never touched."""

    corrupt: float = 0.0
    noise: Noise | None = None
    train_share: float = 1.0
    drop: tuple[str, ...] = ()
    time_split: str | None = None
    shuffled: bool = False
    encoding: Encoding | None = None
    encode_column: str | None = None

    def __post_init__(self) -> None:
        # JSON and TOML give a list and may give whole numbers; equal treatments must print alike.
        object.__setattr__(self, "drop", tuple(self.drop))
        object.__setattr__(self, "corrupt", float(self.corrupt))
        object.__setattr__(self, "train_share", float(self.train_share))
        if not 0 <= self.corrupt < 1:
            raise InputError(f"corrupt must be at least 0 and below 1, not {self.corrupt}.")
        if not 0 < self.train_share <= 1:
            raise InputError(f"train_share must be above 0 and at most 1, not {self.train_share}.")
        for value, choices in ((self.noise, get_args(Noise)), (self.encoding, get_args(Encoding))):
            if value not in (None, *choices):
                raise InputError(f"Unknown treatment {value!r}. Choose from {', '.join(choices)}.")
        if self.encoding is not None and self.encode_column is None:
            raise InputError(f"The {self.encoding} encoding needs encode_column. Name the column.")
        if self.shuffled and self.time_split is not None:
            raise InputError("shuffled and time_split ask for different splits. Choose one.")

    @property
    def label(self) -> str:
        parts = (
            (self.corrupt, f"{100 * self.corrupt:g}% corrupt"),
            (self.noise, f"{self.noise} noise".replace("_", "-")),
            (self.train_share < 1, f"{100 * self.train_share:g}% of training rows"),
            (self.drop, f"without {', '.join(self.drop)}"),
            (self.time_split, f"split in time on {self.time_split}"),
            (self.shuffled, "shuffled"),
            (self.encoding, f"{self.encode_column} as {self.encoding}"),
        )
        return "; ".join(text for applies, text in parts if applies)


def treat_columns(dataset: Dataset, treatment: Treatment) -> Dataset:
    """Return `dataset` with the treatment's features and time column."""
    features = dataset.features
    for name in (*treatment.drop, treatment.time_split, treatment.encode_column):
        if name is not None and name not in features:
            raise InputError(
                f"{dataset.name} has no feature {name!r}. "
                f"Choose from {', '.join(map(repr, features.columns[:20]))}."
            )
    time = None if treatment.shuffled else dataset.time
    if treatment.time_split is not None:
        if kind_of(features[treatment.time_split]) == "categorical":
            raise InputError(f"{treatment.time_split!r} holds text. Split on dates or numbers.")
        time = features[treatment.time_split].to_numpy()
    return replace(dataset, features=features.drop(columns=list(treatment.drop)), time=time)


def thin_training_rows(
    dataset: Dataset, split: Split, share: float, rng: np.random.Generator
) -> Split:
    """Keep a share of the training rows: the latest in a time split, and one of every class."""
    if share == 1:
        return split
    order = rng.permutation(split.train)
    if dataset.time is not None:
        order = order[np.argsort(dataset.time[order], kind="stable")[::-1]]
    kept = order[: max(round(share * len(order)), MIN_TRAIN_ROWS)]
    if dataset.classes:
        kept = np.append(kept, order[np.unique(dataset.y[order], return_index=True)[1]])
    return replace(split, train=np.unique(kept))


def treat_labels(
    dataset: Dataset, split: Split, treatment: Treatment, rng: np.random.Generator
) -> np.ndarray:
    """Return every row's label, with noise and corruption on the training and validation rows."""
    if not treatment.corrupt and treatment.noise is None:
        return dataset.y
    y = dataset.y.copy()
    rows = np.concatenate([split.train, split.valid])
    # A larger share corrupts the same rows and more, so that the shares can be compared.
    corrupted = rng.permutation(rows)[: round(treatment.corrupt * len(rows))]
    if dataset.classes:
        if treatment.noise is not None:
            raise InputError("Added noise needs a regression target. For classes, use corrupt.")
        one_of_each = split.train[np.unique(y[split.train], return_index=True)[1]]
        corrupted = corrupted[~np.isin(corrupted, one_of_each)]
        count = len(dataset.classes)
        y[corrupted] = (y[corrupted] + rng.integers(1, count, len(corrupted))) % count
        return y
    spread = y[split.train].std()
    if treatment.noise == "heavy_tailed":
        y[rows] += NOISE_SIZE * spread * rng.standard_t(2, len(rows))
    elif treatment.noise == "skewed":
        y[rows] += NOISE_SIZE * spread * (rng.lognormal(0, 1, len(rows)) - np.exp(0.5))
    y[corrupted] += spread * rng.uniform(*OUTLIER_SIZE, len(corrupted))
    return y
