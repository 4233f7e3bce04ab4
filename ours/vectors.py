"""Vector instructions, in portable LLVM IR: each processor gets the widest form that it has.

A mask is an int64 with one bit for each of 64 consecutive rows.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ours.intrinsics import I1, I8, I32, I64, call, instruction

WORD = 64  # Rows in a mask.
EDGE_LANES = 16
MAX_GROUP = 8  # Columns whose cells fit in the first-level cache together.
COLUMN_CELLS = 264  # Not 256: columns 4096 bytes apart would alias in the store buffer.
PREFETCH_ROWS = 24

_INT = types.int64


def _at(builder: Any, array: Any, position: Any, lanes: int) -> Any:
    vector = ir.VectorType(array.type.pointee, lanes)
    return builder.bitcast(builder.gep(array, [position]), vector.as_pointer())


def _load(builder: Any, array: Any, position: Any, lanes: int) -> Any:
    return builder.load(_at(builder, array, position, lanes), align=1)


def _constant(element: Any, values: Any) -> Any:
    values = list(values)
    return ir.Constant(ir.VectorType(element, len(values)), values)


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, lanes), None)
    first = builder.insert_element(empty, value, I32(0))
    return builder.shuffle_vector(first, empty, _constant(I32, [0] * lanes))


def _look_up(builder: Any, table: Any, indices: Any) -> Any:
    """`table[indices]` lane by lane, which LLVM turns into one shuffle where it can."""
    found = ir.Constant(ir.VectorType(table.type.element, indices.type.count), None)
    for lane in map(I32, range(indices.type.count)):
        entry = builder.extract_element(table, builder.extract_element(indices, lane))
        found = builder.insert_element(found, entry, lane)
    return found


@instruction(lambda codes, position, low, high: _INT(codes, _INT, types.uint8, types.uint8))
def mask_between(builder: Any, codes: Any, position: Any, low: Any, high: Any) -> Any:
    """Which of the 64 bytes at `position` lie in [low, high]."""
    shifted = builder.sub(_load(builder, codes, position, WORD), _splat(builder, low, WORD))
    span = _splat(builder, builder.sub(high, low), WORD)
    return builder.bitcast(builder.icmp_unsigned("<=", shifted, span), I64)


@instruction(lambda codes, position, members: _INT(codes, _INT, members))
def mask_members(builder: Any, codes: Any, position: Any, members: Any) -> Any:
    """Which of the 64 bytes at `position` are in `members`, a set of 256 bits."""
    lanes, mask = 32, I64(0)
    table = _load(builder, members, I64(0), lanes)
    bit_table = _constant(I8, [1 << (lane % 8) for lane in range(lanes)])
    for half in (0, lanes):
        values = _load(builder, codes, builder.add(position, I64(half)), lanes)
        byte = _look_up(builder, table, builder.lshr(values, _constant(I8, [3] * lanes)))
        bit = _look_up(builder, bit_table, builder.and_(values, _constant(I8, [7] * lanes)))
        found = builder.icmp_unsigned("!=", builder.and_(byte, bit), _constant(I8, [0] * lanes))
        found = builder.zext(builder.bitcast(found, I32), I64)
        mask = builder.or_(mask, builder.shl(found, I64(half)))
    return mask


@instruction(lambda codes, position, mask, code: types.none(codes, _INT, _INT, types.uint8))
def paint(builder: Any, codes: Any, position: Any, mask: Any, code: Any) -> None:
    """Set the masked ones of the 64 bytes at `position` to `code`."""
    target = _at(builder, codes, position, WORD)
    chosen = builder.bitcast(mask, ir.VectorType(I1, WORD))
    painted = builder.select(chosen, _splat(builder, code, WORD), builder.load(target, align=1))
    builder.store(painted, target, align=1)


@instruction(lambda edges, position, value: _INT(edges, _INT, edges.dtype))
def count_below(builder: Any, edges: Any, position: Any, value: Any) -> Any:
    """How many of the 16 floats at `position` are below `value`: none, if it is NaN."""
    lanes = _load(builder, edges, position, EDGE_LANES)
    below = builder.fcmp_ordered("<", lanes, _splat(builder, value, EDGE_LANES))
    return builder.ctpop(builder.zext(builder.bitcast(below, ir.IntType(EDGE_LANES)), I64))


@instruction(lambda rows, filled, first, mask: types.none(rows, _INT, types.uint32, _INT))
def list_rows(builder: Any, rows: Any, filled: Any, first: Any, mask: Any) -> None:
    """Write `first + bit` for each set bit from `rows[filled]` on, and up to 16 spare entries.

    Whole batches are written whatever the count, which spares a mispredicted branch a mask.
    """
    count, batch = builder.ctpop(mask), 4
    remaining = cgutils.alloca_once_value(builder, mask)
    with cgutils.for_range_slice(builder, I64(0), count, I64(batch)) as (done, _):
        bits, target = builder.load(remaining), builder.gep(rows, [builder.add(filled, done)])
        for lane in range(batch):
            row = builder.add(first, builder.trunc(builder.cttz(bits, I1(0)), I32))
            builder.store(row, builder.gep(target, [I64(lane)]))
            bits = builder.and_(bits, builder.sub(bits, I64(1)))
        builder.store(bits, remaining)


@instruction(
    lambda cells, codes, stride, columns, width, rows, pairs, count: types.none(
        cells, codes, _INT, columns, _INT, rows, pairs, _INT
    )
)
def add_to_cells(
    builder: Any,
    cells: Any,
    codes: Any,
    stride: Any,
    columns: Any,
    width: Any,
    rows: Any,
    pairs: Any,
    count: Any,
) -> None:
    """`cells[k, codes[rows[i], columns[k]]] += pairs[i]` for `i < count` and `k < width`.

    The booster's innermost loop: one 128-bit add for each row and column. It is unrolled for
    each width up to MAX_GROUP. `rows` must be readable PREFETCH_ROWS past `count`.
    """

    def row_codes(index: Any) -> Any:
        row = builder.zext(builder.load(builder.gep(rows, [index])), I64)
        return builder.gep(codes, [builder.mul(row, stride)])

    finished = builder.append_basic_block()
    switch = builder.switch(width, finished)
    for unrolled in range(1, MAX_GROUP + 1):
        case = builder.append_basic_block()
        switch.add_case(I64(unrolled), case)
        builder.position_at_end(case)
        offsets = [builder.load(builder.gep(columns, [I64(k)])) for k in range(unrolled)]
        with cgutils.for_range(builder, count) as loop:
            ahead = builder.gep(
                row_codes(builder.add(loop.index, I64(PREFETCH_ROWS))), offsets[-1:]
            )
            call(builder, "llvm.prefetch.p0", ir.VoidType(), ahead, I32(0), I32(3), I32(1))
            pair = _load(builder, pairs, builder.shl(loop.index, I64(1)), 2)
            row = row_codes(loop.index)
            for k, offset in enumerate(offsets):
                code = builder.zext(builder.load(builder.gep(row, [offset])), I64)
                position = builder.shl(builder.add(code, I64(k * COLUMN_CELLS)), I64(1))
                cell = _at(builder, cells, position, 2)
                builder.store(builder.add(builder.load(cell, align=8), pair), cell, align=8)
        builder.branch(finished)
    builder.position_at_end(finished)
