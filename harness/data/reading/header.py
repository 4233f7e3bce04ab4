"""Which of a grid's first rows holds the names, and where the data begins."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.data.reading.dates import DATE, TIME_OF_DAY
from harness.data.reading.grid import Grid
from harness.data.reading.names import folded
from harness.data.reading.numbers import ANY_NUMBER
from harness.data.reading.text import MISSING, mask, matches, trimmed, whole
from harness.errors import InputError

HEAD_ROWS = 200
VALUE = f"{ANY_NUMBER}|(?:{DATE})|(?:{TIME_OF_DAY})"


class Head:
    """The first rows of a grid. A *value* is a number or a date, and a *word* any other text."""

    def __init__(self, grid: Grid, start: int = 0) -> None:
        text = trimmed(pa.concat_arrays([whole(one[: start + HEAD_ROWS]) for one in grid.columns]))
        shape = len(grid.columns), -1
        self.cells = text.to_numpy(zero_copy_only=False).reshape(shape).T
        self.filled = self.cells != ""
        self.values = matches(text, VALUE).reshape(shape).T
        self.words = ~self.values & ~mask(pc.is_in(text, pa.array(MISSING))).reshape(shape).T
        counts = self.filled.sum(axis=1)
        used = np.flatnonzero(counts > 1) if (counts > 1).any() else np.flatnonzero(counts)
        lower = used[len(used) // 3 :] if len(used) > 2 else used[-1:]
        self.value_columns = self.values[lower].sum(axis=0) > self.words[lower].sum(axis=0)
        usual = np.median(counts[lower]) if len(used) else 0
        # Titles and notes fill fewer cells than the table does.
        self.full = used[counts[used] > usual / 2]

    def locate(self, header: int | None, wanted: Sequence[str]) -> tuple[int | None, int]:
        """Return the index of the names, if there are any, and that of the first row of data."""
        if header == 0 or not len(self.full):
            return None, 0
        if header is not None:
            if header > len(self.cells):
                raise InputError(f"--header {header} is past the last row, {len(self.cells)}.")
            index: int | None = header - 1
        else:
            index = self._named(wanted)
            if index is None:
                index = self._likeliest()
        if index is None:
            start = self._first_data_row()
            while start and self._is_sparse_data(start - 1):
                start -= 1
            return None, start
        start = index + 1
        while start < min(index + 4, len(self.cells)) and self._is_label_row(start):
            start += 1
        return index, start

    def _named(self, wanted: Sequence[str]) -> int | None:
        """Return the row that holds the names that the user gave."""
        names = {folded(str(name)) for name in wanted}
        names = {name for name in names if not re.fullmatch(r"-?\d{1,3}|last", name)}
        if not names:
            return None
        rows = self.full[self.full <= self._first_data_row()]
        score = {
            int(row): (found, len(set(self.cells[row]) - {""}))
            for row in rows
            if (found := len(names.intersection(map(folded, self.cells[row]))))
        }
        return max(score, key=score.__getitem__, default=None)

    def _likeliest(self) -> int | None:
        first = self._first_data_row()
        above = [int(row) for row in self.full if row < first and self._is_wordy(row)]
        if above:
            return max(above, key=self._merit)
        return first if self._reads_as_names(first) else None

    def _merit(self, row: int) -> tuple[bool, int, int]:
        """Names differ from each other, unlike units and groups, and are not X1, X2, X3."""
        cells = set(self.cells[row]) - {""}
        stems = {cell.rstrip("0123456789") for cell in cells}
        return len(stems) > len(cells) / 4, len(cells), len(stems)

    def _is_wordy(self, row: int) -> bool:
        words, values = (kind[row, self.value_columns].sum() for kind in (self.words, self.values))
        return bool(words > values)

    def _first_data_row(self) -> int:
        """Skip the rows of words, and any details of the export that stand above the names."""
        counts = self.filled.sum(axis=1)
        rows = [int(row) for row in self.full]
        for position, row in enumerate(rows[: len(rows) // 2]):
            if not position or not self._is_all_words(row):
                continue
            narrow = all(counts[above] < counts[row] for above in rows[:position])
            repeat = any((self.cells[above] == self.cells[row]).all() for above in rows[:position])
            if narrow or (position <= 10 and not counts[row - 1] and not repeat):
                rows = rows[position:]
                break
        return next((row for row in rows if not self._is_wordy(row)), rows[0])

    def _is_all_words(self, row: int) -> bool:
        """Say whether a row has words of its own, and no values, where the values should be."""
        return self._is_wordy(row) and not self.values[row].any() and not self._recurs(row)

    def _recurs(self, row: int) -> bool:
        """Say whether a word of this row is also in another, different row of its column."""
        same = self.cells == self.cells[row]
        others = same[~same.all(axis=1)]
        return bool((others.any(axis=0) & self.words[row]).any())

    def _reads_as_names(self, row: int) -> bool:
        """Judge a first row that is not plainly words above numbers."""
        cells = self.cells[row, self.filled[row]]
        if len(set(cells)) < len(cells) or self._recurs(row):
            return False
        values = list(self.cells[row, self.values[row]])
        if not values or self.words[row, self.value_columns].any():
            return True
        # 0, 1, 2 or 2019, 2020, 2021. Plenty of data starts 1, 2, 3.
        steps = np.diff([int(value) if value.isdecimal() else np.nan for value in values])
        return len(steps) >= 2 and bool((steps == 1).all()) and (values[0] != "1" or len(steps) > 5)

    def _is_sparse_data(self, row: int) -> bool:
        fits = not self.words[row, self.value_columns].any()
        return fits and self.filled[row].sum() > 1 and self.values[row, self.value_columns].any()

    def _is_label_row(self, row: int) -> bool:
        """Recognise units or a second set of names: words only, where the numbers should be."""
        words = self.words[row, self.value_columns].sum()
        alone = not self.words[row, ~self.value_columns].any()
        return self._is_all_words(row) and (alone or words > 1)
