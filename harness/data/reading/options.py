"""The options that settle what a file leaves open."""

from dataclasses import dataclass

from harness.errors import InputError

SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """Each field is also a command-line flag. `None` means that the file decides."""

    na: tuple[str, ...] = ()
    sep: str | None = None
    decimal: str | None = None
    header: int | None = None  # The row of names, counted from 1. 0 means that there is none.
    names: tuple[str, ...] = ()
    date_order: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for field in ("na", "names", "categorical", "numeric"):
            given = getattr(self, field)
            values = [given] if isinstance(given, str | int | float) else given
            object.__setattr__(self, field, tuple(str(value).strip() for value in values))
        if self.sep is not None:
            sep = SEPARATOR_NAMES.get(self.sep, self.sep)
            if len(sep) != 1 or not sep.isascii() or sep in '"\r\n':
                raise InputError(f"--sep takes one ASCII character, tab or space, not {sep!r}.")
            object.__setattr__(self, "sep", sep)
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes '.' or ',', not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise InputError(f"--date-order takes dmy, mdy or ymd, not {self.date_order!r}.")
        if self.header is not None and self.header < 0:
            raise InputError("--header takes the row of names, counted from 1, or 0 for none.")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except LookupError:
                raise InputError(
                    f"--encoding {self.encoding!r} is unknown. Try utf-8, cp1252 or shift_jis."
                ) from None
