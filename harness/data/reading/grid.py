"""A file's cells as text, before any row is known to be a header or data."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
import pyarrow as pa

from harness.data.reading.text import Text


@dataclass(frozen=True)
class Grid:
    """Index 0 is the file's row 1. `fields` counts each row's cells before they were padded."""

    columns: list[Text]
    fields: np.ndarray
    sep: str | None = None


def text_columns(rows: Sequence[Sequence[str]]) -> list[Text]:
    """Turn rows of any lengths into columns."""
    return [pa.array(column, pa.string()) for column in zip_longest(*rows, fillvalue="")]
