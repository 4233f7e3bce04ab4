"""Scalar instructions that Numba has no name for."""

import sys
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

I1, I8, I32, I64 = (ir.IntType(bits) for bits in (1, 8, 32, 64))


def instruction(signature: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(builder, *values)` into a function that kernels can call.

    `signature` maps the argument types to a Numba signature. A contiguous array reaches `emit`
    as a pointer to its first element, so positions in it are flat and never wrap around.
    """

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, typed: Any, values: Any) -> Any:
            plain = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(typed.args, values, strict=True)
            ]
            result = emit(builder, *plain)
            return context.get_dummy_value() if result is None else result

        def resolve(typing_context: Any, *kinds: Any) -> Any:
            return signature(*kinds), generate

        # Numba reads the arity from the signature; `emit` has the same one, builder first.
        resolve.__wrapped__ = emit  # type: ignore[attr-defined]
        resolve.__name__ = emit.__name__
        return intrinsic(resolve)

    return decorate


def processor_has(feature: str) -> bool:
    """Whether the processor that Numba compiles for has this LLVM feature."""
    return f"+{feature}" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Emit a call of an LLVM intrinsic or a C library function."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def emit_prefetch(builder: Any, address: Any) -> None:
    address = builder.bitcast(address, I8.as_pointer())
    call(builder, "llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))


@instruction(lambda codes, position: types.none(codes, types.int64))
def prefetch(builder: Any, codes: Any, position: Any) -> None:
    """Start loading the element at `position` into the cache."""
    emit_prefetch(builder, builder.gep(codes, [position]))


@instruction(lambda value: types.int64(types.float64))
def bits_of(builder: Any, value: Any) -> Any:
    """The bit pattern of a float64. Non-negative floats sort as their patterns do."""
    return builder.bitcast(value, I64)


@instruction(lambda bits: types.float64(types.int64))
def from_bits(builder: Any, bits: Any) -> Any:
    """The float64 with this bit pattern."""
    return builder.bitcast(bits, ir.DoubleType())


@instruction(lambda mask: types.int64(types.int64))
def count_ones(builder: Any, mask: Any) -> Any:
    """The number of set bits."""
    return builder.ctpop(mask)


@instruction(lambda: types.int64())
def read_ticks(builder: Any) -> Any:
    """The processor's tick counter."""
    return call(builder, "llvm.readcyclecounter", I64)


@instruction(lambda array, position: types.int64(array, types.int64))
def load_acquire(builder: Any, array: Any, position: Any) -> Any:
    """Read a counter, and see all that its writer wrote before it."""
    return builder.load_atomic(builder.gep(array, [position]), "acquire", 8)


@instruction(lambda array, position, value: types.none(array, types.int64, types.int64))
def store_release(builder: Any, array: Any, position: Any, value: Any) -> None:
    """Write a counter after all earlier writes."""
    builder.store_atomic(value, builder.gep(array, [position]), "release", 8)


@instruction(lambda: types.none())
def yield_core(builder: Any) -> None:
    """Let another thread use this core."""
    call(builder, "SwitchToThread" if sys.platform == "win32" else "sched_yield", I32)
