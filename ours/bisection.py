"""A binary search in every lane of a vector, for processors that look tables up in registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ours.intrinsics import I1, I8, I32, I64, call, emit_prefetch, instruction, processor_has
from ours.vectors import at, constant, load

LEVELS = 8
_TOGETHER = 4  # Each level waits for the one above, so several vectors descend side by side.
_INT = types.int64


def _gather(builder: Any, values: Any, stride: Any, start: Any, lanes: int) -> Any:
    vector = constant(values.type.pointee, [0] * lanes)
    as_bytes = builder.bitcast(values, I8.as_pointer())
    for lane in range(lanes):
        place = builder.gep(as_bytes, [builder.mul(stride, builder.add(start, I64(lane)))])
        value = builder.bitcast(place, values.type)
        vector = builder.insert_element(vector, builder.load(value, align=1), I32(lane))
        # The next cache line: wide rows outrun the processor's own prefetching.
        emit_prefetch(builder, builder.gep(value, [I64(lanes)]))
    return vector


def _look_up(builder: Any, table: list[Any], indices: Any) -> Any:
    """`table[indices]`, modulo its length, for a table of 1, 2, 4 or more vectors."""
    kind = table[0].type
    if len(table) <= 2:
        name = f"llvm.x86.avx512.vpermi2var.{'ps' if kind.count == 16 else 'pd'}.512"
        return call(builder, name, kind, table[0], indices, table[-1])
    half = len(table) // 2
    bit = constant(indices.type.element, [half * kind.count] * kind.count)
    low, high = (_look_up(builder, part, indices) for part in (table[:half], table[half:]))
    return builder.select(builder.icmp_unsigned("==", builder.and_(indices, bit), bit), high, low)


def _descend(builder: Any, level: list[Any], nodes: Any, vector: Any) -> Any:
    above = builder.fcmp_ordered(">", vector, _look_up(builder, level, nodes))
    return builder.sub(builder.add(nodes, nodes), builder.sext(above, nodes.type))


@instruction(
    lambda values, stride, count, tree, first, bins: _INT(values, _INT, _INT, tree, _INT, bins)
)
def bisect_vectors(
    builder: Any, values: Any, stride: Any, count: Any, tree: Any, first: Any, bins: Any
) -> Any:
    """Write the `bins` of `count` values that lie `stride` bytes apart. Return how many are done.

    The edges form a search tree from `tree[first]` on, where node k has the children 2k and 2k + 1.
    The last few values are left undone; so are all if one is infinite, or without AVX-512.
    """
    if not processor_has("avx512f"):
        return I64(0)
    element = values.type.pointee
    lanes, index = (16, I32) if isinstance(element, ir.FloatType) else (8, I64)
    whole = builder.and_(count, I64(-lanes * _TOGETHER))
    infinite = cgutils.alloca_once_value(builder, constant(I1, [0] * lanes))
    infinity = constant(element, [float("inf")] * lanes)
    with cgutils.for_range_slice(builder, I64(0), whole, I64(lanes * _TOGETHER)) as (done, _):
        starts = [builder.add(done, I64(k * lanes)) for k in range(_TOGETHER)]
        vectors = [_gather(builder, values, stride, start, lanes) for start in starts]
        nodes = [constant(index, [1] * lanes)] * _TOGETHER
        for width in (2**depth for depth in range(LEVELS)):
            places = range(width // lanes * lanes, 2 * width, lanes)
            level = [load(builder, tree, builder.add(first, I64(k)), lanes) for k in places]
            nodes = [_descend(builder, level, *pair) for pair in zip(nodes, vectors, strict=True)]
        for start, node, vector in zip(starts, nodes, vectors, strict=True):
            present = builder.zext(builder.fcmp_ordered("ord", vector, vector), node.type)
            found = builder.trunc(builder.add(node, present), ir.VectorType(I8, lanes))
            builder.store(found, at(builder, bins, start, lanes), align=1)
            size = call(builder, f"llvm.fabs.v{lanes}f{512 // lanes}", vector.type, vector)
            seen = builder.or_(builder.load(infinite), builder.fcmp_ordered("==", size, infinity))
            builder.store(seen, infinite)
    any_infinite = call(builder, f"llvm.vector.reduce.or.v{lanes}i1", I1, builder.load(infinite))
    return builder.select(any_infinite, I64(0), whole)
