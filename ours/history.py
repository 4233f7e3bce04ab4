"""What a fit has produced so far: its trees, and each round's losses and time."""

import numpy as np

from ours.boosting import Output
from ours.nodes import NODE
from ours.workspace import Sample


class History:
    def __init__(self, n_outputs: int, train: Sample, valid: Sample) -> None:
        self.n_trees, self._n_outputs, self._has_validation = 0, n_outputs, len(valid.y) > 0
        self._total_weights = np.array([train.total_weight, valid.total_weight])
        self._nodes: list[np.ndarray] = []
        self._sizes: list[np.ndarray] = []
        self._losses: list[np.ndarray] = []
        self._seconds: list[np.ndarray] = []

    def add(self, out: Output, seconds: float) -> np.ndarray:
        """Keep one call's trees, and return the mean losses of the rounds that it completed."""
        losses = out.losses[(-self.n_trees - 1) % self._n_outputs :: self._n_outputs]
        if not np.isfinite(losses).all():
            raise ValueError(
                "The loss is no longer finite. Lower learning_rate, or rescale a huge target."
            )
        self.n_trees += len(out.sizes)
        # NumPy copies bytes far faster than records.
        self._nodes.append(out.nodes[: out.sizes.sum()].view(np.uint8).copy())
        self._sizes.append(out.sizes)
        self._losses.append(losses / self._total_weights)
        self._seconds.append(out.ticks * (seconds / max(out.ticks.sum(), 1)))
        return self._losses[-1]

    def describe_last_round(self, n_rounds: int) -> str:
        train, valid = self._losses[-1][-1]
        line = f"round {self.n_trees // self._n_outputs}/{n_rounds}  train loss {train:.6g}"
        return f"{line}  validation loss {valid:.6g}" if self._has_validation else line

    def trees(self, n_rounds: int) -> tuple[np.ndarray, np.ndarray]:
        """The first rounds' nodes, and the size of each of their trees."""
        sizes = np.concatenate(self._sizes)[: n_rounds * self._n_outputs]
        return np.concatenate(self._nodes)[: sizes.sum() * NODE.itemsize].view(NODE), sizes

    def by_round(self) -> dict[str, np.ndarray]:
        train_loss, valid_loss = np.concatenate(self._losses).T
        return {
            "train_loss": train_loss,
            "valid_loss": valid_loss if self._has_validation else valid_loss[:0],
            "seconds": np.concatenate(self._seconds).reshape(-1, self._n_outputs).sum(axis=1),
        }
