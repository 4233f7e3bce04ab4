"""Row and feature sampling from a counter-based generator: any thread can draw any part."""

import numpy as np

from ours.compiling import inlined, kernel
from ours.layout import Binned
from ours.vectors import WORD

_SHARE_BITS = 16


@inlined
def random_bits(seed: int, counter: int) -> int:
    """Output number `counter` of the SplitMix64 generator."""
    state = np.uint64(seed) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(state ^ (state >> np.uint64(31)))  # type: ignore[return-value]


@kernel
def sample_rows(
    sampled: np.ndarray, blocks: np.ndarray, n_rows: int, share: float, seed: int
) -> None:
    """Keep each training row of `blocks` with probability `share`.

    One random word for each binary digit of `share` decides 64 rows at once.
    """
    digits = min(max(int(share * 2**_SHARE_BITS + 0.5), 1), 2**_SHARE_BITS - 1)
    for block in range(len(blocks)):
        for first in range(blocks[block, 1], min(blocks[block, 2], n_rows), WORD):
            mask = 0
            for digit in range(_SHARE_BITS):
                bits = random_bits(seed, first + digit)
                mask = mask | bits if (digits >> digit) & 1 else mask & bits
            sampled[first // WORD] = mask


@kernel
def sample_features(
    binned: Binned, n_wanted: int, seed: int, usable: np.ndarray, columns: np.ndarray
) -> int:
    """Mark `n_wanted` features as usable, list the columns that hold any, and count those."""
    for feature in range(len(usable)):
        uniform = (random_bits(seed, feature) & (2**53 - 1)) / 2**53
        usable[feature] = uniform * (len(usable) - feature) < n_wanted
        n_wanted -= usable[feature]
    n_columns = 0
    for column in range(len(binned.columns)):
        for member in range(
            binned.columns[column].first_feature, binned.columns[column].end_feature
        ):
            if usable[binned.features[member].index]:
                columns[n_columns] = column
                n_columns += 1
                break
    return n_columns
