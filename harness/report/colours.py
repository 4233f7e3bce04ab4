"""One colour and one marker for each library, and other colours for everything else."""

import zlib
from collections.abc import Iterable

import matplotlib as mpl
from matplotlib.colors import to_hex

INK, MUTED, RULE = "#1c2430", "#5c6675", "#e4e7eb"

# Okabe and Ito's colour-blind-safe palette. The markers tell libraries apart in grey print.
_LIBRARIES = {
    "ours": ("#009e73", "o"),
    "xgboost": ("#0072b2", "s"),
    "lightgbm": ("#e69f00", "^"),
    "sklearn-hist": ("#cc79a7", "D"),
    "sklearn": ("#d55e00", "v"),
    "catboost": ("#56b4e9", "P"),
    "textbook": ("#000000", "X"),
}
# Paul Tol's muted palette, less the hues that could pass for a library's.
_OTHERS = ["#332288", "#c2a83e", "#88ccee", "#882255", "#999999", "#117733", "#aa4499"]


def colours(labels: Iterable[str], ordered: bool = False, uniform: bool = False) -> dict[str, str]:
    """Colour `labels`: libraries as always; the rest along a ramp, all alike, or all different."""
    names = list(labels)
    if any(name in _LIBRARIES for name in names):
        return {name: library_colour(name) for name in names}
    if ordered:
        ramp = mpl.colormaps["magma"]
        return {
            n: to_hex(ramp(0.12 + 0.6 * i / max(len(names) - 1, 1))) for i, n in enumerate(names)
        }
    return {name: _OTHERS[0 if uniform else i % len(_OTHERS)] for i, name in enumerate(names)}


def library_colour(name: str) -> str:
    """A third party's library gets a colour from its name, so that it is the same everywhere."""
    if name in _LIBRARIES:
        return _LIBRARIES[name][0]
    return _OTHERS[zlib.crc32(name.encode()) % len(_OTHERS)]


def marker(label: str) -> str:
    return _LIBRARIES.get(label, ("", "o"))[1]
