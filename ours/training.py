"""Runs the boosting loop in short calls, between which Python sees Ctrl-C and stops early."""

import sys
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from ours.binning import find_edges
from ours.boosting import Common, Member, Output, Settings, add_trees
from ours.forest import Forest
from ours.gradients import SQUARED
from ours.layout import bin_table
from ours.losses import Custom, Loss, mean
from ours.nodes import NODE
from ours.stopping import EarlyStopping
from ours.threads import count_threads, form_team, run_in_step
from ours.workspace import Sample, allocate, max_leaves, row_spans, start_rows

_VALUES_PER_THREAD = 40_000  # Below this, threads spend more time meeting than working.
_CALL_SECONDS = 0.1
_FIRST_CALL_VALUES = 50_000_000
_CALL_NODES = 250_000
_CARRY_ROWS_PER_LEAF = 500  # With fewer, the last level's histograms cost more than a root's.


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
    objective = loss.objective(train.y, train.weights)
    n_leaves, n_outputs = max_leaves(settings, len(train.y)), len(start)
    settings = settings._replace(
        carries_root=objective.kind == SQUARED
        and not len(train.weights)
        and settings.subsample == 1
        and settings.n_sampled_features == len(n_levels)
        and len(train.y) >= _CARRY_ROWS_PER_LEAF * n_leaves
    )
    threads = count_threads(schedule.n_jobs, train.X.size // _VALUES_PER_THREAD)
    edges = find_edges(train.X, n_levels, schedule.max_bins, threads)
    binned = bin_table(train.X, valid.X, edges, n_levels > 0, threads)
    rows = start_rows(loss, objective.kind, start, train, valid)
    common, members = allocate(settings, objective, binned, rows, row_spans(train, valid), threads)
    team, log = form_team(threads), _Log(n_outputs, train, valid)
    stopping, last_tree = schedule.stopping, schedule.n_rounds * n_outputs
    pace = _FIRST_CALL_VALUES // (train.X.size + 100 * n_leaves * len(n_levels))

    while (remaining := last_tree - log.n_trees) > 0:
        if stopping:
            remaining = min(remaining, stopping.rounds_left * n_outputs - log.n_trees % n_outputs)
            if remaining <= 0:
                break
        count = (
            1 if isinstance(loss, Custom) else max(1, min(remaining, pace, _CALL_NODES // n_leaves))
        )
        out = Output(
            np.zeros(count * (2 * n_leaves - 1), NODE),
            np.zeros(count, np.int64),
            np.zeros((count, 2)),
            np.ones(count, np.int64),
        )
        began = perf_counter()
        if isinstance(loss, Custom):
            rows.gradients[0, : len(train.y)] = loss.gradient(
                train.y, rows.scores[0, : len(train.y)]
            )
        if not add_trees.signatures:  # type: ignore[attr-defined]
            # Compile here: Ctrl-C reaches this thread, and no round's time should include it.
            add_trees.compile(
                tuple(
                    map(
                        add_trees.typeof_pyval,
                        (settings, objective, common, members[0], team[0], 0, out),
                    )
                )
            )  # type: ignore[attr-defined]
            began = perf_counter()
        run_in_step(
            lambda member, out=out: add_trees(  # type: ignore[misc]
                settings, objective, common, members[member.member], member, log.n_trees, out
            ),
            team,
        )
        if isinstance(loss, Custom):
            _apply_custom_leaves(loss, settings, common, members[0], train, valid, out)
        seconds = perf_counter() - began
        pace = min(4 * max(pace, 1), int(count * _CALL_SECONDS / seconds))
        losses = log.add(out, seconds)
        if stopping:
            stopping.observe(losses[:, 1].tolist())
        if schedule.verbose and len(losses):
            log.show(losses[-1], schedule.n_rounds)

    sizes = np.concatenate(log.sizes)[: stopping.best_round * n_outputs if stopping else None]
    nodes = np.concatenate(log.nodes)[: sizes.sum() * NODE.itemsize].view(NODE)
    return Forest.from_training(start, edges, nodes, sizes), log.history()


def _apply_custom_leaves(
    loss: Custom,
    settings: Settings,
    common: Common,
    member: Member,
    train: Sample,
    valid: Sample,
    out: Output,
) -> None:
    """Do in Python what the compiled loop does for a built-in loss once a tree has its shape."""
    sets, scores, n_leaves = common.shared.sets, common.rows.scores[0], (out.sizes[0] + 1) // 2
    leaves = 256 ** np.arange(len(sets.leaf_bytes)) @ sets.leaf_bytes
    sampled = np.unpackbits(sets.sampled.view(np.uint8), count=len(train.y), bitorder="little")
    chosen = np.flatnonzero(sampled)
    weights = train.weights[chosen] if len(train.weights) else train.weights
    values = np.zeros(n_leaves)
    if len(chosen):
        values = loss.best_steps(train.y[chosen], scores[chosen], weights, leaves[chosen], n_leaves)
    values *= settings.learning_rate
    out.nodes["value"][member.work.leaf_nodes[:n_leaves]] = values
    scores += values[leaves]
    for side, (span, sample) in enumerate(
        zip(row_spans(train, valid), (train, valid), strict=True)
    ):
        if len(sample.y):
            average = mean(loss.value(sample.y, scores[span]), sample.weights)
            out.losses[0, side] = average * _total_weight(sample)


def _total_weight(sample: Sample) -> float:
    return sample.weights.sum() if len(sample.weights) else max(len(sample.y), 1)


class _Log:
    """The trees so far, and each completed round's losses."""

    def __init__(self, n_outputs: int, train: Sample, valid: Sample) -> None:
        self.n_trees, self.n_outputs, self.has_validation = 0, n_outputs, len(valid.y) > 0
        self.total_weights = np.array([_total_weight(train), _total_weight(valid)])
        self.nodes: list[np.ndarray] = []
        self.sizes: list[np.ndarray] = []
        self.losses: list[np.ndarray] = []
        self.seconds: list[np.ndarray] = []

    def add(self, out: Output, seconds: float) -> np.ndarray:
        """Keep one call's trees, and return the mean losses of the rounds that it completed."""
        losses = out.losses[(-self.n_trees - 1) % self.n_outputs :: self.n_outputs]
        if not np.isfinite(losses).all():
            raise ValueError(
                "The loss is no longer finite. Lower learning_rate, or rescale a huge target."
            )
        self.n_trees += len(out.sizes)
        self.nodes.append(out.nodes[: out.sizes.sum()].view(np.uint8).copy())  # Bytes copy faster.
        self.sizes.append(out.sizes)
        self.losses.append(losses / self.total_weights)
        self.seconds.append(out.ticks * (seconds / max(out.ticks.sum(), 1)))
        return self.losses[-1]

    def show(self, losses: np.ndarray, n_rounds: int) -> None:
        line = f"round {self.n_trees // self.n_outputs}/{n_rounds}  train loss {losses[0]:.6g}"
        print(line + f"  validation loss {losses[1]:.6g}" * self.has_validation, file=sys.stdout)

    def history(self) -> dict[str, np.ndarray]:
        train_loss, valid_loss = np.concatenate(self.losses).T
        return {
            "train_loss": train_loss,
            "valid_loss": valid_loss if self.has_validation else valid_loss[:0],
            "seconds": np.concatenate(self.seconds).reshape(-1, self.n_outputs).sum(axis=1),
        }
