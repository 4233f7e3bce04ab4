"""Branch-free arithmetic that vectorises, where the C library's versions would not."""

import math

import numpy as np

from ours.compiling import fusing, inlined, summing
from ours.intrinsics import bits_of, from_bits

EXACT_BITS = 51  # `to_integer` and `to_float` are exact below 2**51.

# Adding this pushes a number's fraction out of the mantissa and leaves its integer in the low
# bits. Unlike a conversion instruction, it vectorises without AVX-512.
_SHIFTER = 1.5 * 2.0**52
_SHIFTER_BITS = int(np.float64(_SHIFTER).view(np.int64))
_LOG_2 = math.log(2)
_SQRT_HALF_BITS = int(np.sqrt(0.5).view(np.int64))
_EXP_SERIES = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_ATANH_SERIES = tuple(2 / power for power in range(17, 0, -2))


@inlined
def to_integer(value: float) -> int:
    """Round to the nearest integer."""
    return bits_of(value + _SHIFTER) - _SHIFTER_BITS


@inlined
def to_float(integer: int) -> float:
    return from_bits(integer + _SHIFTER_BITS) - _SHIFTER


@inlined
def power_of_two(exponent: int) -> float:
    return from_bits((exponent + 1023) << 52)


@inlined
def scale_below(total: float, bits: int) -> float:
    """The largest power of two that keeps `total` below `2**bits`. Scaling by it is exact."""
    return power_of_two(min(bits + 1022 - (bits_of(total) >> 52), 500))


@fusing
def exp(value: float) -> float:
    """`e**value` to 13 digits, with `value` held within ±700."""
    value = min(max(value, -700.0), 700.0)
    exponent = to_integer(value * (1 / _LOG_2))
    rest = value - to_float(exponent) * _LOG_2
    total = 0.0
    for coefficient in _EXP_SERIES:
        total = total * rest + coefficient
    return total * power_of_two(exponent)


@fusing
def log(value: float) -> float:
    """The logarithm of a positive number, to 13 digits."""
    exponent = (bits_of(value) - _SQRT_HALF_BITS) >> 52
    mantissa = from_bits(bits_of(value) - (exponent << 52))
    ratio = (mantissa - 1.0) / (mantissa + 1.0)
    total = 0.0
    for coefficient in _ATANH_SERIES:
        total = total * (ratio * ratio) + coefficient
    return total * ratio + to_float(exponent) * _LOG_2


@summing
def absolute_sum(values: np.ndarray) -> float:
    total = 0.0
    for i in range(len(values)):
        total += abs(values[i])
    return total


@summing
def plain_sum(values: np.ndarray) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total
