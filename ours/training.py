"""Runs the boosting loop in short calls, between which Python sees Ctrl-C and stops early."""

from dataclasses import dataclass
from time import perf_counter

import numpy as np

from ours.binning import find_edges
from ours.boosting import Output, Settings, add_trees
from ours.forest import Forest
from ours.history import History
from ours.layout import Binned, bin_table
from ours.losses import Loss, mean
from ours.nodes import NODE
from ours.stopping import EarlyStopping
from ours.threads import Team, count_threads, form_team, run_together
from ours.user_loss import Custom
from ours.workspace import Sample, allocate, max_leaves, row_spans, start_rows

_VALUES_PER_THREAD = 40_000  # Below this, threads spend more time meeting than working.
_CALL_SECONDS = 0.1
_FIRST_CALL_VALUES = 50_000_000
_CALL_LEAVES = 100_000


@dataclass(frozen=True)
class Schedule:
    """How a fit runs, as opposed to how it grows a tree."""

    n_rounds: int
    max_bins: int
    stopping: EarlyStopping | None
    n_jobs: int | None
    verbose: int


def train_forest(
    loss: Loss,
    settings: Settings,
    schedule: Schedule,
    train: Sample,
    valid: Sample,
    n_levels: np.ndarray,
) -> tuple[Forest, dict[str, np.ndarray]]:
    """Return the model and its history. `valid` may have no rows."""
    start = np.atleast_1d(loss.best_constant(train.y, train.weights))
    threads = count_threads(schedule.n_jobs, train.X.size // _VALUES_PER_THREAD)
    edges = find_edges(train.X, n_levels, schedule.max_bins, threads)
    binned = bin_table(train.X, valid.X, edges, n_levels > 0, threads)
    loop = _Loop(loss, settings, binned, start, (train, valid), threads)
    n_outputs, stopping = len(start), schedule.stopping
    history = History(n_outputs, train, valid)
    pace = _FIRST_CALL_VALUES // (train.X.size + 100 * loop.n_leaves * len(n_levels))
    while True:
        rounds_done, trees_into_round = divmod(history.n_trees, n_outputs)
        rounds_left = schedule.n_rounds - rounds_done
        if stopping:
            rounds_left = min(rounds_left, stopping.rounds_left)
        if rounds_left == 0:
            break
        count = min(rounds_left * n_outputs - trees_into_round, pace, _CALL_LEAVES // loop.n_leaves)
        began = perf_counter()
        out = loop.add(history.n_trees, max(count, 1))
        seconds = perf_counter() - began
        pace = min(4 * max(pace, 1), int(len(out.sizes) * _CALL_SECONDS / seconds))
        losses = history.add(out, seconds)
        if stopping:
            stopping.observe(losses[:, 1].tolist())
        if schedule.verbose and len(losses):
            print(history.describe_last_round(schedule.n_rounds))
    nodes, sizes = history.trees(stopping.best_round if stopping else schedule.n_rounds)
    return Forest.from_training(start, edges, nodes, sizes), history.by_round()


class _Loop:
    """The compiled loop, with its memory and its team."""

    def __init__(
        self,
        loss: Loss,
        settings: Settings,
        binned: Binned,
        start: np.ndarray,
        samples: tuple[Sample, Sample],
        threads: int,
    ) -> None:
        train = samples[0]
        self.loss, self.settings, self.samples = loss, settings, samples
        self.objective, self.spans = loss.objective(train.y, train.weights), row_spans(*samples)
        self.n_leaves, self.team = max_leaves(settings, len(train.y)), form_team(threads)
        rows = start_rows(loss, self.objective.kind, start, *samples)
        self.common, self.members = allocate(
            settings, self.objective, binned, rows, self.spans, threads
        )
        # Adding no trees compiles the loop here, where Ctrl-C reaches it and no round is timed.
        self._run(1, self._empty_output(0), form_team(1))

    def add(self, first_tree: int, count: int) -> Output:
        """Add up to `count` trees."""
        if isinstance(self.loss, Custom):
            return self._add_under_own_loss(self.loss, first_tree)
        return self._run(first_tree, self._empty_output(count), self.team)

    def _empty_output(self, count: int) -> Output:
        nodes = np.zeros(count * (2 * self.n_leaves - 1), NODE)
        sizes, ticks = np.ones((2, count), np.int64)
        return Output(nodes, sizes, np.zeros((count, 2)), ticks)

    def _run(self, first_tree: int, out: Output, team: list[Team]) -> Output:
        def run(member: Team) -> None:
            own = self.members[member.member]
            add_trees(self.settings, self.objective, self.common, own, member, first_tree, out)

        run_together(run, team)
        return out

    def _add_under_own_loss(self, loss: Custom, first_tree: int) -> Output:
        """The compiled loop shapes one tree; all that calls the user's loss is done here."""
        train, rows, sets = self.samples[0], self.common.rows, self.common.shared.sets
        scores = rows.scores[0]
        rows.gradients[0, self.spans[0]] = loss.gradient(train.y, scores[self.spans[0]].copy())
        out = self._run(first_tree, self._empty_output(1), self.team)
        leaves = 256 ** np.arange(len(sets.leaf_bytes)) @ sets.leaf_bytes
        sampled = np.unpackbits(sets.sampled.view(np.uint8), count=len(train.y), bitorder="little")
        chosen, values = np.flatnonzero(sampled), np.zeros((out.sizes[0] + 1) // 2)
        if len(chosen):
            weights = train.weights[chosen] if len(train.weights) else train.weights
            values = self.settings.learning_rate * loss.best_steps(
                train.y[chosen], scores[chosen], weights, leaves[chosen], len(values)
            )
        out.nodes["value"][self.members[0].work.leaf_nodes[: len(values)]] = values
        scores += values[leaves]
        for side, (span, sample) in enumerate(zip(self.spans, self.samples, strict=True)):
            if len(sample.y):
                average = mean(loss.value(sample.y, scores[span].copy()), sample.weights)
                out.losses[0, side] = average * sample.total_weight
        return out
