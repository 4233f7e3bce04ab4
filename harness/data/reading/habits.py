"""The decimal mark and the order of dates: from the column, else from the rest of the table."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from harness.data.reading.dates import DATE, Spellings
from harness.data.reading.numbers import ANY_NUMBER, OTHER_MARK, proven_decimal
from harness.data.reading.options import ReadOptions
from harness.data.reading.remarks import quoted
from harness.data.reading.text import Text, distinct, matches, sample, without_missing
from harness.errors import InputError


class Habits:
    """How one table spells numbers and dates. What no value proves is asked, never guessed."""

    def __init__(
        self, columns: Sequence[Text], rows: np.ndarray, options: ReadOptions, sep: str | None
    ) -> None:
        self.columns, self.rows, self.options, self.sep = columns, rows, options, sep

    def decimal(self, name: str, text: Text) -> str:
        """Return the decimal mark of a column of numbers."""
        if (
            mark := proven_decimal(sample(text, 200))
            or proven_decimal(text)
            or self.options.decimal
        ):
            return mark
        unclear = np.flatnonzero(matches(text, r".*\d[.,]\d.*") & matches(text, ANY_NUMBER))
        if not len(unclear):
            return "."
        if len(self._table_marks) == 1:
            return next(iter(self._table_marks))
        example = text[unclear[0]].as_py()
        seen = "," if "," in example else "."
        if self.sep == "," or "$" in example or "£" in example:
            return "."
        if seen == "." and self.sep != ";" and not self._table_marks:
            return "."
        # Beside 850, and with never a 1,5 or 1,25, the mark in 1,234 groups thousands.
        if len(unclear) >= 10 and matches(text, r"\D*[1-9]\d\d?\D*").sum() >= 3:
            return OTHER_MARK[seen]
        raise InputError(
            f"In {quoted(name)}, {quoted(example)} (row {self.rows[unclear[0]]}) could have three "
            f"decimals or be in the thousands, and nothing else settles it. Pass --decimal "
            f"'{seen}' for decimals, or --decimal '{OTHER_MARK[seen]}' for thousands."
        )

    def date_order(self, name: str, dates: Spellings, values: pa.Array, index: np.ndarray) -> str:
        """Return the order of a column of dates. Row `i` holds `values[index[i]]`."""
        orders = dates.possible_orders()
        if len(orders) == 1 and (self.options.date_order is None or self._overrules(dates, orders)):
            return orders[0]
        if self.options.date_order:
            return self.options.date_order
        if len(agreed := self._table_orders.intersection(orders)) == 1:
            return agreed.pop()

        def example(which: np.ndarray) -> str:
            first = int(which.argmax())
            return f"{quoted(values[first].as_py())} (row {self.rows[(index == first).argmax()]})"

        if orders:
            cause = f"{example((dates.order == 'open') & (dates.a != dates.b))} and every other "
            cause += "date can be read in more than one order"
        else:
            dmy, mdy = ~np.isnat(dates.read("dmy")), ~np.isnat(dates.read("mdy"))
            cause = f"{example(dmy & ~mdy)} has the day first and {example(mdy & ~dmy)} the month"
        fixes = " or ".join(f"--date-order {order}" for order in orders or ("dmy", "mdy"))
        raise InputError(f"In {quoted(name)}, {cause}. Pass {fixes} (d is day, m month, y year).")

    def _overrules(self, dates: Spellings, orders: list[str]) -> bool:
        """A column that cannot be read in the order given keeps its own."""
        given = dates.read(self.options.date_order or "")
        return bool(np.isnat(given).sum() > np.isnat(dates.read(orders[0])).sum())

    def _columns_like(self, pattern: str) -> list[Text]:
        return [
            column
            for column in self.columns
            if len(some := without_missing(sample(column, 50)).drop_null())
            and matches(some, pattern).mean() >= 0.8
        ]

    @cached_property
    def _table_marks(self) -> set[str]:
        samples = (without_missing(sample(column)) for column in self._columns_like(ANY_NUMBER))
        return {mark for some in samples if (mark := proven_decimal(some))}

    @cached_property
    def _table_orders(self) -> set[str]:
        proven = set()
        for column in self._columns_like(DATE):
            dates = Spellings(distinct(without_missing(column))[0])
            if (dates.order == "open").any() and len(orders := dates.possible_orders()) == 1:
                proven.add(orders[0])
        return proven
