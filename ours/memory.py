"""Buffers laid out for vector loads."""

import math

import numpy as np
from numpy.typing import DTypeLike

CACHE_LINE = 64


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> np.ndarray:
    """Zeros on cache lines of their own: no load straddles two, and no two threads share one."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + 2 * CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, buffer.data, -buffer.ctypes.data % CACHE_LINE)
