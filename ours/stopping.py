"""The early-stopping rule."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf


@dataclass
class EarlyStopping:
    """Stops after `patience` rounds in a row that fail to improve by more than `min_delta`."""

    patience: int
    min_delta: float = 0.0
    best_round: int = 0
    _rounds: int = 0
    _lowest: float = inf
    _to_beat: float = inf
    _last_improved: int = 0

    def observe(self, losses: Iterable[float]) -> None:
        for loss in losses:
            self._rounds += 1
            if loss < self._lowest:
                self._lowest, self.best_round = loss, self._rounds
            if loss < self._to_beat:
                self._to_beat, self._last_improved = loss - self.min_delta, self._rounds

    @property
    def rounds_left(self) -> int:
        """How many more rounds will run whatever their losses are."""
        return self._last_improved + self.patience - self._rounds
