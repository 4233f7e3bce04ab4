"""The suite file format: what a file may say, and what to tell its author when it is wrong."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Mapping
from importlib import resources
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from harness.data.reading import ReadOptions
from harness.data.treatment import Encoding, Noise, Treatment
from harness.errors import InputError
from harness.limits import MAX_ROUNDS, MAX_ROWS
from harness.spec import Spec, Task

FORMAT_VERSION = 1
MAX_FOLDS = 100
ONLY_FOR_LOSS = {"huber_alpha": "huber", "huber_delta": "huber", "quantile": "quantile"}
_NOT_TIMED = {"corrupt", "noise", "train_share", "encoding", "patience"}

Kind = Literal[
    "compare",
    "eta",
    "depth",
    "eta-depth",
    "losses",
    "early-stopping",
    "regularization",
    "encoding",
    "classification",
    "speed",
    "parity",
]


def listed(value: Any) -> list[Any]:
    """Accept one value or many, NumPy's included."""
    many = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
    values = value if many and getattr(value, "ndim", None) != 0 else [value]
    return [item.item() if hasattr(item, "item") else item for item in values]


Value = TypeVar("Value")
Axis = Annotated[
    list[Value],
    Field(min_length=1),
    BeforeValidator(listed),
    AfterValidator(lambda values: list(dict.fromkeys(values))),
]
Share = Annotated[float, Field(gt=0, le=1)]
Level = Annotated[float, Field(gt=0, lt=1)]
Rounds = Annotated[int, Field(ge=1, le=MAX_ROUNDS)]
RowCount = Annotated[int, Field(ge=1, le=MAX_ROWS)]
Folds = Annotated[int, Field(ge=1, le=MAX_FOLDS)]


class Section(BaseModel):
    """A table of the file. An unknown key is an error, never silently ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, table: Any) -> Any:
        for key in table if isinstance(table, Mapping) else ():
            if key not in cls.model_fields:
                raise ValueError(f"unknown key {key!r}. {suggestion(key, cls.model_fields)}")
        return table

    @classmethod
    def checked(cls, table: Mapping[str, Any], where: str) -> Self:
        """Validate `table`, naming each fault by its place."""
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            faults = dict.fromkeys(_sentence(_describe(fault)) for fault in error.errors())
            raise InputError(f"{where}: {' '.join(list(faults)[:5])}") from None

    @classmethod
    def from_options(cls, **options: Any) -> Self:
        """Validate a command's options, of which None means not given."""
        return cls.checked(given(**options), "Invalid option")


class Sweep(Section):
    """Every combination of these values. An axis that is left out keeps the spec's default."""

    loss: Axis[str] | None = None
    eta: Axis[float] | None = None
    depth: Axis[int] | None = None
    rounds: Axis[int] | None = None
    l2: Axis[float] | None = None
    min_leaf: Axis[int] | None = None
    min_hessian: Axis[float] | None = None
    min_gain: Axis[float] | None = None
    bins: Axis[int] | None = None
    subsample: Axis[float] | None = None
    colsample: Axis[float] | None = None
    huber_alpha: Axis[float] | None = None
    huber_delta: Axis[float] | None = None
    quantile: Axis[float] | None = None
    threads: Axis[int] | None = None

    corrupt: Axis[float] | None = None
    noise: Axis[Noise] | None = None
    train_share: Axis[float] | None = None
    encoding: Axis[Encoding] | None = None
    patience: Axis[Rounds] | None = None
    min_delta: Axis[Annotated[float, Field(ge=0, lt=1)]] | None = None

    horizon: Annotated[float, Field(gt=0, le=MAX_ROUNDS)] | None = None
    fixed_rounds: bool = False
    score: bool = True
    repeats: int = Field(0, ge=0, le=100)
    memory: bool = False
    datasets: Axis[str] | None = None
    libraries: Axis[str] | None = None

    @model_validator(mode="after")
    def _values_are_in_range(self) -> Self:
        for key, values in self.model_dump(exclude_none=True).items():
            for owner in (Spec, Treatment):
                for value in values if hasattr(owner, key) and key != "encoding" else ():
                    owner(**{key: value})
        return self

    @model_validator(mode="after")
    def _every_key_has_an_effect(self) -> Self:
        if self.min_delta and not self.patience:
            raise ValueError("min_delta has no effect alone. Add patience")
        if self.patience and self.fixed_rounds:
            raise ValueError("patience contradicts fixed_rounds. Remove one")
        if not self.score and not self.repeats:
            raise ValueError("score = false measures nothing alone. Add repeats")
        if self.repeats and (untimed := sorted(self.model_fields_set & _NOT_TIMED)):
            raise ValueError(f"the timing pass cannot vary {untimed[0]}. Give it its own sweep")
        for key, loss in ONLY_FOR_LOSS.items():
            if getattr(self, key) and loss not in (self.loss or ()):
                raise ValueError(f'{key} has no effect here. Add loss = "{loss}"')
        return self


class Source(Section):
    """A bundled table or generator (`builtin`), or a file (`path`, relative to the suite)."""

    name: str | None = None
    builtin: str | None = None
    rows: RowCount | None = None
    params: dict[str, Any] = {}
    path: str | None = None
    target: str | None = None
    time: str | None = None
    group: str | None = None
    weight: str | None = None
    drop: Axis[str] = []
    keep: Axis[str] = []
    task: Task | None = None
    read: ReadOptions = ReadOptions()

    @property
    def label(self) -> str:
        """The `dataset` column of the results."""
        return self.name or self.builtin or Path(self.path or "").stem

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if bool(self.builtin) == bool(self.path):
            raise ValueError("give exactly one of builtin and path")
        if self.path and not self.target:
            raise ValueError("a path needs a target")
        for_files = {"target", "time", "group", "weight", "drop", "keep", "task", "read"}
        if stray := self.model_fields_set & (for_files if self.builtin else {"params"}):
            origin = "path" if self.builtin else "builtin"
            raise ValueError(f"{', '.join(sorted(stray))} can only be used with {origin}")
        if stray := {"name", "rows", "seed"} & set(self.params):
            raise ValueError(f"{', '.join(sorted(stray))} does not belong in params")
        return self


class Quick(Section):
    """What `--quick` shrinks."""

    folds: Folds = 3
    rows: RowCount = 600
    rounds_share: Share = 0.25
    datasets: Axis[str] | None = None


class Slices(Section):
    """Smaller copies of the table given by `--data`, for suites that ask how things scale."""

    rows: Axis[Level] = []
    columns: Axis[Level] = []


class Suite(Section):
    """One suite file."""

    version: Literal[1]
    kind: Kind = "compare"
    question: str = "Which library and settings do best?"
    folds: Folds = 5
    seed: int = Field(0, ge=0)
    native: bool = False
    libraries: Axis[str] | None = None
    data: list[Source] = []
    sweep: list[Sweep] = Field(min_length=1)
    quick: Quick = Quick()
    slices: Slices = Slices()

    @model_validator(mode="after")
    def _names_resolve(self) -> Self:
        labels = [source.label for source in self.data]
        for label in labels:
            if labels.count(label) > 1:
                raise ValueError(f"two [[data]] tables are called {label!r}. Give each a name")
        for named in [self.quick.datasets, *(sweep.datasets for sweep in self.sweep)]:
            for label in named or ():
                if label not in labels:
                    raise ValueError(
                        f"no [[data]] is called {label!r}. {suggestion(label, labels)}"
                    )
        return self


def given(**options: Any) -> dict[str, Any]:
    """Return the options that are not None."""
    return {name: value for name, value in options.items() if value is not None}


def suggestion(name: str, choices: Iterable[str]) -> str:
    """Point at the nearest of `choices`, or list them all."""
    if nearest := difflib.get_close_matches(name, list(choices), n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(choices)}"


def _sentence(text: str) -> str:
    return text if text.endswith(("?", ".")) else f"{text}."


def _describe(fault: Mapping[str, Any]) -> str:
    place = fault["loc"]
    words = [
        str(part + 1) if isinstance(part, int) else part
        for before, part in zip((None, *place), place, strict=False)
        if isinstance(part, str) or before in ("data", "sweep")
    ]
    if fault["type"] == "missing":
        return f"{' '.join(words)} is missing"
    if fault["type"] == "list_type":
        return f"{words[0]} should be written [[{words[0]}]]"
    if fault["type"] == "unexpected_keyword_argument":
        return f"{' '.join(words)} is not an option of the reader"
    if fault["type"] == "value_error":
        problem = str(fault["ctx"]["error"])
        return f"{' '.join(words)}: {problem}" if words else problem
    problem = re.sub(r"^\w+ | after validation.*|, (unable|got).*", "", fault["msg"])
    return f"{' '.join(words)} {problem}, not {fault['input']!r:.60}"


def builtin_suites() -> dict[str, Traversable]:
    """Return the bundled suite files by name."""
    files = sorted(resources.files("suites").iterdir(), key=lambda file: file.name)
    return {Path(file.name).stem: file for file in files if file.name.endswith(".toml")}


def load_suite(name: str | Path) -> Suite:
    """Read a bundled suite by its name, or a user's by its path."""
    bundled = builtin_suites()
    file = bundled.get(str(name), Path(name))
    if not file.is_file():
        raise InputError(
            f"There is no suite or file called {str(name)!r}. {suggestion(str(name), bundled)}"
        )
    try:
        document = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{name} cannot be read as TOML in UTF-8: {error}.") from error
    version = document.get("version")
    if version is None:
        raise InputError(f"{name} has no version. Start the file with version = {FORMAT_VERSION}.")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{name} has format version {version}, which is newer than this boostbench reads "
            f"({FORMAT_VERSION}). Upgrade boostbench."
        )
    return Suite.checked(document, str(name))
