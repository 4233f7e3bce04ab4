"""The training rows that get scored.

A peer takes about as long to predict its training rows as to fit them, and training error chooses
nothing. So on a large table it is estimated from one weighted sample, which all libraries share.
"""

from dataclasses import replace

import numpy as np

from harness.data.arrays import Fold, Rows
from harness.run.metrics import Scorer
from harness.spec import Spec

SAMPLE_ROWS = 5000


def with_sampled_train(fold: Fold) -> Fold:
    """Return `fold` with few training rows, weighted to stand for all; a small one as it is.

    A row's chance grows with its loss under a constant, so the outliers and rare classes that
    make up most of an error are nearly all kept.
    """
    train, size = fold.train, max(SAMPLE_ROWS, len(fold.valid.y) // 2)
    n_rows = len(train.y)
    if n_rows <= 2 * size:
        return fold
    scorer = Scorer(train, fold.problem, Spec())
    losses = scorer.row_losses(scorer.repeated(scorer.best_constant()), scorer.error_metric)
    weight = np.ones(n_rows) if train.weight is None else train.weight
    influence = weight * (1 + losses / (scorer.mean(losses) or 1.0))
    chance = np.minimum(size * influence / influence.sum(), 1.0)

    # Even steps along the sorted target give each part of its range exactly its share.
    order = np.random.default_rng(0).permutation(n_rows)
    order = order[np.argsort(train.y[order], kind="stable")]
    steps = np.diff(np.floor(np.cumsum(chance[order]) + 0.5), prepend=0)
    kept = np.sort(order[steps > 0])
    note = (
        "Training errors are estimated from a weighted sample of the training rows, the same for "
        "every library. Validation and test errors use all their rows."
    )
    sample = Rows(train.X[kept], train.y[kept], weight[kept] / chance[kept])
    return replace(fold, train=sample, notes=(*fold.notes, note))
