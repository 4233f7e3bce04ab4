"""The model file: a NumPy `.npz` archive of plain arrays and one JSON header, with no pickle."""

import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ours.binning import N_EDGES
from ours.columns import Schema
from ours.forest import Forest
from ours.nodes import LEAF, MAX_DEPTH, NODE

FORMAT = "boostbench.ours"
FORMAT_VERSION = 1

_FOREST_ARRAYS = {
    "start": (np.float64, 1),
    "features": (np.int64, 1),
    "edges": (np.float64, 2),
    "nodes": (NODE, 1),
    "roots": (np.int64, 1),
}
_HISTORY = ("train_loss", "valid_loss", "seconds")
_DAMAGE = (ValueError, KeyError, TypeError, AttributeError, EOFError, RuntimeError, OSError)


class _NewerFormatError(Exception):
    pass


def _plain(value: Any) -> Any:
    """A parameter as JSON. A loss object or a generator is code or state, and is not kept."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, np.random.RandomState):
        return None
    return list(value) if hasattr(value, "__iter__") else f"custom:{type(value).__name__}"


def write_model(model: Any, path: str | os.PathLike[str]) -> None:
    header = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "estimator": "GBClassifier" if hasattr(model, "classes_") else "GBRegressor",
        "parameters": model.get_params(deep=False),
        "link": model._link,
        "n_features": model._schema.n_features,
        "names": model._schema.names,
        "levels": model._schema.levels,
    }
    arrays = {**model._forest.arrays(), **model.history_}
    if hasattr(model, "classes_"):
        if model.classes_.dtype != object:
            arrays["classes"] = model.classes_
        elif all(isinstance(label, str | int | float | np.number) for label in model.classes_):
            header["classes"] = model.classes_
        else:
            raise ValueError("Only class labels that are text or numbers can be saved.")
    arrays["header"] = np.frombuffer(json.dumps(header, default=_plain).encode(), np.uint8)
    target = Path(path)
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            np.savez_compressed(file, **arrays)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from error
    finally:
        partial.unlink(missing_ok=True)


def read_model(path: str | os.PathLike[str], estimators: Sequence[type]) -> Any:
    with Path(path).open("rb") as file:
        try:
            # First, as NumPy parses an array's header before it reaches the checksum.
            _require(zipfile.ZipFile(file).testzip() is None, "checksum")
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                return _build(archive, {kind.__name__: kind for kind in estimators})
        except _NewerFormatError as error:
            raise ValueError(
                f"{path} has model format {error}, newer than the {FORMAT_VERSION} that this "
                "release reads. Upgrade boostbench."
            ) from None
        except (*_DAMAGE, zipfile.BadZipFile, zlib.error) as error:
            raise ValueError(f"{path} is damaged or is not a saved model: {error}") from error


def _build(archive: Any, estimators: dict[str, type]) -> Any:
    header = json.loads(archive["header"].tobytes())
    _require(header["format"] == FORMAT, "format name")
    if header["version"] > FORMAT_VERSION:
        raise _NewerFormatError(header["version"])
    model = estimators[header["estimator"]](**header["parameters"])
    arrays = {name: np.ascontiguousarray(archive[name]) for name in _FOREST_ARRAYS}
    for name, form in _FOREST_ARRAYS.items():
        _require((arrays[name].dtype, arrays[name].ndim) == form, name)
    levels = {int(feature): codes for feature, codes in header["levels"].items()}
    model._schema = Schema(header["n_features"], header["names"], levels)
    model._forest, model._link = Forest(**arrays), header["link"]
    _check_forest(model._forest, header["n_features"])
    model.history_ = {name: archive[name] for name in _HISTORY}
    if header["estimator"] == "GBClassifier":
        in_header = "classes" in header
        model.classes_ = np.array(header["classes"], object) if in_header else archive["classes"]
    return model


def _require(condition: Any, part: str) -> None:
    if not condition:
        raise ValueError(f"invalid {part}")


def _check_forest(forest: Forest, n_features: int) -> None:
    """The kernels check no bounds, so every index that they will follow is checked here."""
    nodes, roots, features, sizes = (
        forest.nodes,
        forest.roots,
        forest.features,
        np.diff(forest.roots),
    )
    _require(len(forest.start) and len(sizes) and len(sizes) % len(forest.start) == 0, "tree count")
    _require(roots[0] == 0 and roots[-1] == len(nodes) and sizes.min() > 0, "tree sizes")
    _require(((features >= 0) & (features < n_features)).all(), "features")
    _require(forest.edges.shape == (len(features), N_EDGES), "edges")
    _require(((nodes["feature"] >= LEAF) & (nodes["feature"] < len(features))).all(), "splits")
    # Walking down must reach every node once, inside its own tree and within the depth limit.
    reached, tree, n_reached = roots[:-1], np.arange(len(sizes)), 0
    for _ in range(MAX_DEPTH + 1):
        n_reached += len(reached)
        splits = nodes["feature"][reached] != LEAF
        left, tree = nodes["left"][reached[splits]].astype(np.int64), tree[splits]
        _require(
            ((left > 0) & (left + 1 < sizes[tree])).all() and n_reached <= len(nodes), "children"
        )
        reached, tree = np.append(roots[tree] + left, roots[tree] + left + 1), np.tile(tree, 2)
    _require(not len(reached) and n_reached == len(nodes), "children")
