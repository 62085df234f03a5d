"""Inner products of many float32 vectors with one another, the same to the last bit on every processor.

Vectors are packed DEPTH entries at a time into panels of PANEL vectors, side by side. Each product is then
summed entry by entry in one lane of a register, so the registers' number and width change only the speed.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from evoscope_engine.kernels.compiler import Floats, Ints, Singles, inlined, kernel
from evoscope_engine.kernels.lanes import WIDTH, broadcast, lane_sum, load, multiply_add, store

PANEL, DEPTH = 16, 256
# Matrices are padded to a multiple of this, which is one of every shape of tile.
PADDING = 2 * PANEL
# The sums of one tile must fit in registers. The last item of this key lists the target's features.
TILE_ROWS, TILE_PANELS = (
    (8, 2) if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[-1] else (4, 1)
)
TILE_COLUMNS = TILE_PANELS * PANEL

_PANEL, _EIGHT = ir.VectorType(ir.FloatType(), PANEL), ir.VectorType(ir.FloatType(), WIDTH)
_SUMS = ir.VectorType(ir.DoubleType(), PANEL)


def _pointer(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    return builder.gep(context.make_array(kind)(context, builder, array).data, [offset])


def _at(builder: Any, pointer: Any, offset: Any, kind: Any) -> Any:
    offset = ir.IntType(64)(offset) if isinstance(offset, int) else offset
    return builder.bitcast(builder.gep(pointer, [offset]), kind.as_pointer())


def _picks(lanes: list[int]) -> Any:
    return ir.VectorType(ir.IntType(32), len(lanes))(lanes)


def _repeated(builder: Any, number: Any, kind: Any) -> Any:
    first = builder.insert_element(kind(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _picks([0] * kind.count))


@intrinsic  # type: ignore[untyped-decorator]
def _transpose(_: Any, table: Any, first: Any, stride: Any, panels: Any, at: Any) -> Any:
    """Write a square of WIDTH rows of the table into a panel, as WIDTH entries of so many vectors."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        source, target = (
            _pointer(context, builder, table, *args[:2]),
            _pointer(context, builder, panels, *args[3:]),
        )
        starts = [builder.mul(args[2], args[2].type(row)) for row in range(WIDTH)]
        rows = [builder.load(_at(builder, source, start, _EIGHT), align=4) for start in starts]
        # Three perfect shuffles transpose eight rows.
        halves = [_picks([half + i // 2 + i % 2 * WIDTH for i in range(WIDTH)]) for half in (0, WIDTH // 2)]
        for _ in range(3):
            rows = [builder.shuffle_vector(rows[i], rows[i + 4], half) for i in range(4) for half in halves]
        for entry, row in enumerate(rows):
            builder.store(row, _at(builder, target, entry * PANEL, _EIGHT), align=4)

    return types.void(table, types.int64, types.int64, panels, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def _copy_scaled(_: Any, table: Any, first: Any, factor: Any, panels: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        source, target = (
            _pointer(context, builder, table, *args[:2]),
            _pointer(context, builder, panels, *args[3:]),
        )
        scaled = builder.fmul(
            builder.load(_at(builder, source, 0, _EIGHT), align=4), _repeated(builder, args[2], _EIGHT)
        )
        builder.store(scaled, _at(builder, target, 0, _EIGHT), align=4)

    return types.void(table, types.int64, types.float32, panels, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def _add_tile(
    _: Any, panels: Any, row: Any, column: Any, depth: Any, gram: Any, at: Any, stride: Any, fresh: Any
) -> Any:
    """Sum `depth` entries' products for one tile in float32. Add them to `gram`, or to zeros if `fresh`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        rows, columns = (_pointer(context, builder, panels, args[0], offset) for offset in args[1:3])
        fma = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(_PANEL, [_PANEL] * 3), f"llvm.fma.v{PANEL}f32"
        )
        places = [(r, p) for r in range(TILE_ROWS) for p in range(TILE_PANELS)]
        sums = {place: cgutils.alloca_once_value(builder, _PANEL(None)) for place in places}
        with cgutils.for_range(builder, args[3]) as loop:
            left, right = (
                builder.gep(each, [builder.mul(loop.index, loop.index.type(PANEL))])
                for each in (rows, columns)
            )
            for (r, p), total in sums.items():
                one = _repeated(builder, builder.load(_at(builder, left, r, ir.FloatType())), _PANEL)
                others = builder.load(_at(builder, right, p * PANEL * DEPTH, _PANEL), align=4)
                builder.store(builder.call(fma, [one, others, builder.load(total)]), total)
        corner = _pointer(context, builder, gram, args[4], args[5])
        with builder.if_else(args[7]) as branches:
            for branch, adding in zip(branches, (False, True), strict=True):
                with branch:
                    for (r, p), total in sums.items():
                        cell = _at(
                            builder,
                            builder.gep(corner, [builder.mul(args[6], args[6].type(r))]),
                            p * PANEL,
                            _SUMS,
                        )
                        value = builder.fpext(builder.load(total), _SUMS)
                        builder.store(
                            builder.fadd(builder.load(cell, align=8), value) if adding else value,
                            cell,
                            align=8,
                        )

    return types.void(panels, *[types.int64] * 3, gram, types.int64, types.int64, types.boolean), emit


@inlined
def _place(vector: int, entry: int) -> int:
    return (vector - vector % PANEL) * DEPTH + entry * PANEL + vector % PANEL


@kernel
def pack_rows(table: Singles, panels: Singles) -> None:
    """Take each row of a table of at most DEPTH columns as a vector. Both sides are multiples of WIDTH."""
    width = table.shape[1]
    for vector in range(0, table.shape[0], WIDTH):
        for entry in range(0, width, WIDTH):
            _transpose(table, vector * width + entry, width, panels, _place(vector, entry))


@kernel
def pack_columns(table: Singles, rows: Ints, factors: Floats, panels: Singles) -> None:
    """Take each column as a vector, whose entries are at most DEPTH of the `rows`, times their `factors`."""
    width = table.shape[1]
    for first in range(0, rows.size, WIDTH):
        for vector in range(0, width, WIDTH):
            for entry in range(first, min(first + WIDTH, rows.size)):
                _copy_scaled(
                    table, rows[entry] * width + vector, factors[entry], panels, _place(vector, entry)
                )


@kernel
def add_products(panels: Singles, depth: int, run: int, first: int, fresh: bool, strip: Floats) -> None:
    """Add the products of vectors `first` on with all up to themselves, a row each, to a strip of the matrix.

    `run` entries at a time are summed in float32. What lands above the diagonal means nothing. A narrow strip
    takes only the first vectors as its columns.
    """
    end, stride = first + strip.shape[0], strip.shape[1]
    for column in range(0, min(end, stride), TILE_COLUMNS):
        for row in range(max(first, column), end, TILE_ROWS):
            for entry in range(0, depth, run):
                left, right, at = _place(row, entry), _place(column, entry), (row - first) * stride + column
                _add_tile(
                    panels, left, right, min(run, depth - entry), strip, at, stride, fresh and entry == 0
                )


@kernel
def add_strip(part: Floats, first: int, strip: Floats) -> None:
    for row in range(strip.shape[0]):
        for at in range(row * strip.shape[1], row * strip.shape[1] + first + row + 1, WIDTH):
            store(strip, at, load(strip, at) + load(part, at))


@kernel
def add_squares(strip: Floats, first: int, end: int, weights: Floats, sums: Floats) -> None:
    """Add each square below the strip's diagonal to both its vectors' sums, times the other's weight."""
    for i in range(first, end):
        if weights[i] == 0:
            continue
        row, whole, total = (i - first) * strip.shape[1], i - i % WIDTH, broadcast(0.0)
        for j in range(0, whole, WIDTH):
            square = load(strip, row + j) * load(strip, row + j)
            total = multiply_add(square, load(weights, j), total)
            store(sums, j, multiply_add(square, weights[i], load(sums, j)))
        sums[i] += lane_sum(total)
        for j in range(whole, i):
            product = strip[i - first, j]
            sums[i] += product * product * weights[j]
            sums[j] += product * product * weights[i]
