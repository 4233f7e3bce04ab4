"""Users' arrays and frames -> one float matrix, the same way at fit and at predict."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.utils.validation import check_array

from ours.binning import MAX_BINS

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_RARE_ROWS = 10
_MICROSECOND = np.timedelta64(1, "us")


def is_frame(X: Any) -> bool:
    pandas = sys.modules.get("pandas")  # A frame cannot exist before pandas is imported.
    return pandas is not None and isinstance(X, pandas.DataFrame)


def _is_matrix(X: Any) -> bool:
    return type(X) is np.ndarray and X.ndim == 2 and X.dtype in _FLOATS and X.size > 0


def as_table(X: Any) -> Any:
    """A frame with unique column names, or a two-dimensional float array."""
    if _is_matrix(X):
        return X
    if not is_frame(X):
        return check_array(X, dtype=_FLOATS, ensure_all_finite=False, input_name="X")
    if not X.size:
        raise ValueError(f"X needs at least one row and one column; its shape is {X.shape}.")
    repeated = [name for name, count in Counter(_names(X)).items() if count > 1]
    if repeated:
        raise ValueError(f"X has more than one column named {repeated}. Rename them.")
    return X


def take_rows(X: Any, rows: np.ndarray) -> Any:
    return X.iloc[rows] if is_frame(X) else X[rows]


def _names(frame: Any) -> list[str]:
    return [str(name) for name in frame.columns.tolist()]


def _holds_levels(frame: Any, position: int, dtype: Any) -> bool:
    if dtype.kind not in "OSU" or dtype.name == "category":
        return dtype.kind == "O"
    from pandas.api.types import infer_dtype

    numbers = ("integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty")
    return infer_dtype(_column(frame, position)) not in (*numbers, "date", "datetime")


def _label(level: Any) -> str:
    """One spelling for 3, 3.0 and "3", as a column's type may change from fit to predict."""
    return str(int(level)) if isinstance(level, float) and level.is_integer() else str(level)


def _factorise(column: Any) -> tuple[np.ndarray, list[str]]:
    """Each row's level number, or -1 if it is missing, and the levels' labels."""
    import pandas as pd

    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, levels = column.array.codes, column.dtype.categories
    else:
        codes, levels = pd.factorize(column)
    return codes, [_label(level) for level in levels.tolist()]


def _numbers(column: Any, name: str) -> np.ndarray:
    """A numeric column as floats. Times count microseconds, whatever unit they came in."""
    import pandas as pd

    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub":
        return column.to_numpy()
    if column.dtype.kind == "m":
        return column.astype("timedelta64[us]").to_numpy() / _MICROSECOND
    if column.dtype.kind == "M" or pd.api.types.infer_dtype(column) in ("date", "datetime"):
        times = pd.to_datetime(column, utc=True).astype("datetime64[us, UTC]").dt.tz_localize(None)
        return (times.to_numpy() - np.datetime64(0, "us")) / _MICROSECOND
    try:
        if column.dtype.kind == "c":
            raise TypeError("complex numbers")
        return column.to_numpy(np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Column {name!r} must hold real numbers: {error}") from error


def _assign_codes(codes: np.ndarray, labels: list[str], y: np.ndarray) -> dict[str, int]:
    """Give each level that occurs a code below 255, whatever order the levels came in.

    Past 255 levels, rare ones share a code, and the rest share with those nearest in mean target.
    """
    merged = sorted(set(labels))
    rank = {label: position for position, label in enumerate(merged, 1)}
    shifted = np.array([*map(rank.get, labels), 0]).take(codes)
    counts = np.bincount(shifted, minlength=len(merged) + 1)[1:]
    seen = counts.nonzero()[0]
    assigned = np.arange(len(seen))
    if len(seen) > MAX_BINS:
        means = np.bincount(shifted, y - y.mean(), len(merged) + 1)[1:][seen] / counts[seen]
        common = np.flatnonzero(counts[seen] >= _RARE_ROWS)
        ranked = common[np.argsort(means[common], kind="stable")]
        assigned[:] = 0
        n_codes = min(len(ranked), MAX_BINS - 1)
        assigned[ranked] = 1 + np.arange(len(ranked)) * n_codes // max(len(ranked), 1)
    return {merged[i]: code for i, code in zip(seen.tolist(), assigned.tolist(), strict=True)}


@dataclass
class Schema:
    """The training table's columns: their names, if any, and each categorical one's codes."""

    n_features: int
    names: list[str] | None
    levels: dict[int, dict[str, int]] = field(default_factory=dict)

    @classmethod
    def learn(
        cls, X: Any, y: np.ndarray, categorical: Sequence[int | str]
    ) -> tuple["Schema", np.ndarray]:
        """The schema of a checked table, and that table encoded."""
        schema = cls(X.shape[1], _names(X) if is_frame(X) else None)
        positions = {schema._position(column) for column in categorical}
        if is_frame(X):
            positions |= {i for i, dtype in enumerate(X.dtypes) if _holds_levels(X, i, dtype)}
        factorised = {i: _factorise(_column(X, i)) for i in sorted(positions)}
        schema.levels = {i: _assign_codes(*found, y) for i, found in factorised.items()}
        return schema, schema._matrix(X, factorised)

    def _position(self, column: int | str) -> int:
        if isinstance(column, str) and column in (self.names or ()):
            return (self.names or []).index(column)
        if (
            isinstance(column, int | np.integer)
            and not isinstance(column, bool)
            and 0 <= column < self.n_features
        ):
            return int(column)
        raise ValueError(f"categorical_features lists {column!r}, which is not a column of X.")

    def name(self, feature: int) -> str:
        return self.names[feature] if self.names else str(feature)

    def count_levels(self) -> np.ndarray:
        """Each feature's number of codes; 0 for a numeric one."""
        counts = np.zeros(self.n_features, np.int64)
        for feature, codes in self.levels.items():
            counts[feature] = max(codes.values(), default=0) + 1
        return counts

    def encode(self, X: Any, owner: str) -> np.ndarray:
        """New rows as a matrix. Columns are matched by name, and unseen levels are missing."""
        if _is_matrix(X) and not self.levels and X.shape[1] == self.n_features:
            return X
        if (
            self.levels
            and not is_frame(X)
            and np.asarray(X).dtype.kind in "OSU"
            and np.ndim(X) == 2
        ):
            import pandas as pd

            X = pd.DataFrame(np.asarray(X, object))
            X.columns = self.names if self.names and X.shape[1] == self.n_features else X.columns
        X = as_table(X)
        if self.names and is_frame(X) and (names := _names(X)) != self.names:
            X = X.iloc[:, self._match(names)]
        if X.shape[1] != self.n_features:
            raise ValueError(
                f"X has {X.shape[1]} features, but {owner} is expecting {self.n_features} "
                "features as input."
            )
        return self._matrix(X, {i: _factorise(_column(X, i)) for i in self.levels})

    def _match(self, names: list[str]) -> list[int]:
        positions, known = {name: i for i, name in enumerate(names)}, self.names or []
        missing = [name for name in known if name not in positions]
        unknown = sorted(set(names) - set(known))
        if missing or unknown:
            raise ValueError(
                f"The columns of X differ from those at fit. Missing: {missing}. New: {unknown}."
            )
        return [positions[name] for name in known]

    def _matrix(self, X: Any, factorised: dict[int, tuple[np.ndarray, list[str]]]) -> np.ndarray:
        if not factorised and not is_frame(X):
            return X
        dtypes = set(X.dtypes) if is_frame(X) else {X.dtype}
        if not factorised and all(isinstance(d, np.dtype) and d.kind in "fiub" for d in dtypes):
            return X.to_numpy(np.float32 if dtypes == {_FLOATS[1]} else np.float64)
        matrix = np.empty(X.shape, np.float64 if is_frame(X) else X.dtype, order="F")
        for i in range(self.n_features):
            if i in factorised:
                codes, labels = factorised[i]
                known = [self.levels[i].get(label, np.nan) for label in labels]
                np.array([*known, np.nan], matrix.dtype).take(codes, out=matrix[:, i], mode="wrap")
            else:
                matrix[:, i] = _numbers(_column(X, i), self.name(i)) if is_frame(X) else X[:, i]
        return matrix


def _column(X: Any, position: int) -> Any:
    return X[X.columns[position]] if is_frame(X) else X[:, position]
