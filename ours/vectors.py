"""Vector instructions in LLVM IR. Each processor gets the widest form that it has.

A mask is an int64 with one bit for each of 64 consecutive rows.
"""

from itertools import product
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from ours.intrinsics import I1, I8, I32, I64, call, emit_prefetch, instruction, processor_has

WORD = 64  # Rows in a mask.
EDGE_LANES = 16
SUM_LANES = 8
MAX_GROUP = 8  # Columns whose cells fit in the first-level cache together.
COLUMN_CELLS = 264  # Not 256: columns 4096 bytes apart would alias in the store buffer.
PREFETCH_ROWS = 128  # Far enough ahead to hide a trip to main memory.

_INT = types.int64


def at(builder: Any, array: Any, position: Any, lanes: int) -> Any:
    vector = ir.VectorType(array.type.pointee, lanes)
    return builder.bitcast(builder.gep(array, [position]), vector.as_pointer())


def load(builder: Any, array: Any, position: Any, lanes: int) -> Any:
    return builder.load(at(builder, array, position, lanes), align=1)


def constant(element: Any, values: Any) -> Any:
    values = list(values)
    return ir.Constant(ir.VectorType(element, len(values)), values)


def splat(builder: Any, value: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, lanes), None)
    first = builder.insert_element(empty, value, I32(0))
    return builder.shuffle_vector(first, empty, constant(I32, [0] * lanes))


def _pick(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    """The listed lanes of two vectors laid end to end."""
    return builder.shuffle_vector(first, second, constant(I32, lanes))


def _look_up_bytes(builder: Any, table: Any, indices: Any) -> Any:
    """`table[indices]` for a table of 32 bytes and 64 indices. LLVM has no portable form of it."""
    if processor_has("avx512vbmi"):
        twice = _pick(builder, table, table, range(WORD))
        return call(builder, "llvm.x86.avx512.permvar.qi.512", indices.type, twice, indices)
    if processor_has("avx2"):  # Its shuffle reaches only 16 bytes.
        halves = []
        for first in (0, 32):
            part = _pick(builder, indices, indices, range(first, first + 32))
            low, high = (
                call(builder, "llvm.x86.avx2.pshuf.b", part.type, sixteen, part)
                for start in (0, 16)
                for sixteen in [_pick(builder, table, table, [*range(start, start + 16)] * 2)]
            )
            halves.append(
                builder.select(builder.icmp_signed(">", part, constant(I8, [15] * 32)), high, low)
            )
        return _pick(builder, halves[0], halves[1], range(WORD))
    found = indices
    for lane in map(I32, range(WORD)):
        entry = builder.extract_element(table, builder.extract_element(indices, lane))
        found = builder.insert_element(found, entry, lane)
    return found


@instruction(lambda codes, position, low, high: _INT(codes, _INT, types.uint8, types.uint8))
def mask_between(builder: Any, codes: Any, position: Any, low: Any, high: Any) -> Any:
    """Which of the 64 bytes at `position` lie in [low, high]."""
    shifted = builder.sub(load(builder, codes, position, WORD), splat(builder, low, WORD))
    span = splat(builder, builder.sub(high, low), WORD)
    return builder.bitcast(builder.icmp_unsigned("<=", shifted, span), I64)


@instruction(lambda codes, position, members: _INT(codes, _INT, members))
def mask_members(builder: Any, codes: Any, position: Any, members: Any) -> Any:
    """Which of the 64 bytes at `position` are in `members`, a set of 256 bits."""
    values = load(builder, codes, position, WORD)
    byte_index = builder.lshr(values, constant(I8, [3] * WORD))
    byte = _look_up_bytes(builder, load(builder, members, I64(0), 32), byte_index)
    bits = constant(I8, [1 << (lane % 8) for lane in range(32)])
    bit = _look_up_bytes(builder, bits, builder.and_(values, constant(I8, [7] * WORD)))
    return builder.bitcast(builder.icmp_unsigned("==", builder.and_(byte, bit), bit), I64)


@instruction(lambda codes, position, mask, code: types.none(codes, _INT, _INT, types.uint8))
def paint(builder: Any, codes: Any, position: Any, mask: Any, code: Any) -> None:
    """Set the masked ones of the 64 bytes at `position` to `code`."""
    target = at(builder, codes, position, WORD)
    chosen = builder.bitcast(mask, ir.VectorType(I1, WORD))
    painted = builder.select(chosen, splat(builder, code, WORD), builder.load(target, align=1))
    builder.store(painted, target, align=1)


@instruction(lambda edges, position, value: _INT(edges, _INT, edges.dtype))
def count_below(builder: Any, edges: Any, position: Any, value: Any) -> Any:
    """How many of the 16 floats at `position` are below `value`: none, if it is NaN."""
    lanes = load(builder, edges, position, EDGE_LANES)
    below = builder.fcmp_ordered("<", lanes, splat(builder, value, EDGE_LANES))
    return builder.ctpop(builder.zext(builder.bitcast(below, ir.IntType(EDGE_LANES)), I64))


def _list_rows_at_once(builder: Any, rows: Any, first: Any, mask: Any) -> None:
    lanes, chosen = constant(I8, range(WORD)), builder.bitcast(mask, ir.VectorType(I1, WORD))
    bits = call(builder, "llvm.x86.avx512.mask.compress.v64i8", lanes.type, lanes, lanes, chosen)

    def write(start: int) -> None:
        part = builder.zext(
            _pick(builder, bits, bits, range(start, start + 16)), ir.VectorType(I32, 16)
        )
        numbers = builder.add(part, splat(builder, first, 16))
        builder.store(numbers, at(builder, rows, I64(start), 16), align=1)

    write(0)
    with builder.if_then(builder.icmp_unsigned(">", builder.ctpop(mask), I64(16))):
        for start in (16, 32, 48):
            write(start)


@instruction(lambda rows, filled, first, mask: types.none(rows, _INT, types.uint32, _INT))
def list_rows(builder: Any, rows: Any, filled: Any, first: Any, mask: Any) -> None:
    """Write `first + bit` for each set bit from `rows[filled]` on. Up to 64 places may change.

    Whole batches are written whatever the count, which spares a mispredicted branch a mask.
    """
    if processor_has("avx512vbmi2"):
        _list_rows_at_once(builder, builder.gep(rows, [filled]), first, mask)
        return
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
    lambda cells, lanes, codes, stride, columns, width, rows, terms, count: types.none(
        cells, _INT, codes, _INT, columns, _INT, rows, terms, _INT
    )
)
def add_to_cells(
    builder: Any,
    cells: Any,
    lanes: Any,
    codes: Any,
    stride: Any,
    columns: Any,
    width: Any,
    rows: Any,
    terms: Any,
    count: Any,
) -> None:
    """`cells[k, codes[rows[i], columns[k]]] += terms[i]` for `i < count` and `k < width`.

    The booster's innermost loop. A cell and a term are 1 or 2 `lanes` of int64, added by one
    instruction. There is an unrolled loop for each of these and each width up to MAX_GROUP.
    `rows` must be readable PREFETCH_ROWS past `count`.
    """

    def row_codes(index: Any) -> Any:
        row = builder.zext(builder.load(builder.gep(rows, [index])), I64)
        return builder.gep(codes, [builder.mul(row, stride)])

    def whole(array: Any, n_lanes: int) -> Any:
        return array if n_lanes == 1 else at(builder, array, I64(0), n_lanes)

    finished = builder.append_basic_block()
    switch = builder.switch(builder.add(builder.mul(lanes, I64(MAX_GROUP)), width), finished)
    for n_lanes, unrolled in product((1, 2), range(1, MAX_GROUP + 1)):
        case = builder.append_basic_block()
        switch.add_case(I64(n_lanes * MAX_GROUP + unrolled), case)
        builder.position_at_end(case)
        offsets = [builder.load(builder.gep(columns, [I64(k)])) for k in range(unrolled)]
        with cgutils.for_range(builder, count) as loop:
            ahead = row_codes(builder.add(loop.index, I64(PREFETCH_ROWS)))
            ahead = builder.gep(ahead, offsets[-1:])
            emit_prefetch(builder, ahead)
            term = builder.load(builder.gep(whole(terms, n_lanes), [loop.index]), align=8)
            row = row_codes(loop.index)
            for k, offset in enumerate(offsets):
                code = builder.zext(builder.load(builder.gep(row, [offset])), I64)
                position = builder.add(code, I64(k * COLUMN_CELLS))
                cell = builder.gep(whole(cells, n_lanes), [position])
                builder.store(builder.add(builder.load(cell, align=8), term), cell, align=8)
        builder.branch(finished)
    builder.position_at_end(finished)


@instruction(lambda pairs, first, count, evens, odds: types.none(pairs, _INT, _INT, evens, odds))
def running_sums(builder: Any, pairs: Any, first: Any, count: Any, evens: Any, odds: Any) -> None:
    """Running sums of each lane of `count` int64 pairs from pair `first` on, eight at a time.

    The last sum is repeated to fill its vector.
    """
    zeros = constant(I64, [0] * SUM_LANES)
    carries = [cgutils.alloca_once_value(builder, zeros) for _ in range(2)]
    with cgutils.for_range_slice(builder, I64(0), count, I64(SUM_LANES)) as (done, _):
        both = load(builder, pairs, builder.shl(builder.add(first, done), I64(1)), 2 * SUM_LANES)
        left = splat(builder, builder.sub(count, done), SUM_LANES)
        inside = builder.icmp_signed("<", constant(I64, range(SUM_LANES)), left)
        for lane, (target, carry) in enumerate(zip((evens, odds), carries, strict=True)):
            sums = _pick(builder, both, both, range(lane, 2 * SUM_LANES, 2))
            sums = builder.select(inside, sums, zeros)
            for step in (1, 2, 4):
                shifted = _pick(builder, zeros, sums, range(SUM_LANES - step, 2 * SUM_LANES - step))
                sums = builder.add(sums, shifted)
            before = builder.load(carry)
            builder.store(builder.add(sums, before), at(builder, target, done, SUM_LANES), align=1)
            last = _pick(builder, sums, sums, [SUM_LANES - 1] * SUM_LANES)
            builder.store(builder.add(before, last), carry)


@instruction(lambda scores, position, codes, values: types.none(scores, _INT, codes, values))
def add_looked_up(builder: Any, scores: Any, position: Any, codes: Any, values: Any) -> None:
    """`scores[i] += values[codes[i]]` for the 8 rows at `position`, with a single store."""
    found = before = load(builder, scores, position, SUM_LANES)
    for lane in range(SUM_LANES):
        code = builder.load(builder.gep(codes, [builder.add(position, I64(lane))]))
        value = builder.load(builder.gep(values, [builder.zext(code, I64)]))
        found = builder.insert_element(found, value, I32(lane))
    builder.store(builder.fadd(before, found), at(builder, scores, position, SUM_LANES), align=1)


@instruction(lambda whole, part, position: types.none(whole, part, _INT))
def subtract_vector(builder: Any, whole: Any, part: Any, position: Any) -> None:
    """`whole[i] -= part[i]` for the 8 integers at `position`, with none of a loop's set-up."""
    rest = builder.sub(*(load(builder, sums, position, SUM_LANES) for sums in (whole, part)))
    builder.store(rest, at(builder, whole, position, SUM_LANES), align=1)
