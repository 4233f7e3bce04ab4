"""Which rounds get scored, and the one stopping rule that every library gets."""

import math
from dataclasses import dataclass

import numpy as np

from harness.run.cell import Stopping


def checkpoints(rounds: int) -> list[int]:
    """A few dozen tree counts up to `rounds`: dense at first, where the curve is steep."""
    early, late = np.geomspace(1, rounds, 30), np.linspace(0, rounds, 21)[1:]
    return np.unique(np.ceil(np.concatenate([early, late]).round(6))).astype(int).tolist()


@dataclass
class Watch:
    """Applies a stopping rule to validation losses, given one round at a time."""

    rule: Stopping
    limit: int
    rounds: int = 0
    best_rounds: int = 1
    best_loss: float = math.inf

    @property
    def stopped(self) -> bool:
        """Whether the patience or the rounds have run out."""
        waited = self.rounds - self.best_rounds
        return self.rounds >= self.limit or waited >= max(self.rule.patience, 1)

    def see(self, loss: float) -> None:
        """Take the next round's loss. Nothing changes once the rule has fired."""
        if self.stopped:
            return
        self.rounds += 1
        if loss < self.best_loss * (1 - self.rule.min_delta):
            self.best_rounds, self.best_loss = self.rounds, loss
