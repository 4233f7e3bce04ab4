"""The compile policy: Numba's options, and a disk cache keyed on the whole package's source."""

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.types import unliteral

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so reference counting is off: its atomic updates would make threads
# that share an array fight over one cache line.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "nogil": True,
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
_INNER = {**_OPTIONS, "no_cpython_wrapper": True, "fastmath": False}


@cache
def source_hash() -> str:
    """Fingerprint every source file of `ours`."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


class _LabelledFiles(IndexDataCacheFile):
    """Stores the key with the code, as two processes compiling at once can pick one file name."""

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (source_hash(), key, data))

    def load(self, key: Any) -> Any:
        entry = super().load(key)
        return entry[2] if entry and entry[:2] == (source_hash(), key) else None


class _PackageCache(FunctionCache):
    """Numba's own cache sees edits only in a kernel's file, not in the files of its callees."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _LabelledFiles(self.cache_path, self._impl.filename_base, source_hash())

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # A full disk costs the cache, not the fit.
            super().save_overload(signature, compiled)


def entry_point(function: Function) -> Function:
    """Compile a kernel that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # No writable folder: each process compiles for itself.
        dispatcher._cache = _PackageCache(function)
    return cast(Function, dispatcher)


def announced(function: Function) -> Function:
    """Say why an entry point pauses when it has to be compiled."""
    dispatcher: Any = function
    compile_now = dispatcher._compiler.compile

    def compile_aloud(*arguments: Any) -> Any:
        print("ours: compiling the booster for this processor (first use only)", file=sys.stderr)
        return compile_now(*arguments)

    dispatcher._compiler.compile = compile_aloud
    return function


def _inner(function: Function, **options: Any) -> Function:
    dispatcher = njit(**_INNER | options)(function)
    resolve = dispatcher.get_call_template
    # Numba would compile the function again for each constant that a caller's variable starts as.
    dispatcher.get_call_template = lambda kinds, named: resolve(tuple(map(unliteral, kinds)), named)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile a function that only other kernels call."""
    return _inner(function)


def inlined(function: Function) -> Function:
    """Compile a small function into its callers, so that loops over it can vectorise."""
    return _inner(function, forceinline=True)


def fusing(function: Function) -> Function:
    """`inlined`, and free to fuse a multiply and an add into one instruction."""
    return _inner(function, forceinline=True, fastmath={"contract"})


def summing(function: Function) -> Function:
    """Compile a kernel whose sums may be reordered into vector lanes. NaN keeps its meaning."""
    return _inner(function, fastmath={"reassoc", "nsz"})
