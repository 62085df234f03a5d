"""Explicit SIMD for kernels: a value of `WIDTH` float64 lanes, with the usual operators.

LLVM maps the lanes onto whatever registers the processor has. Unlike loops left to its vectoriser, these
need no alias checks or remainder loops, and round the same way on every processor: each operation is one that
IEEE 754 defines to the last bit. A scalar beside lanes stands for that number in every lane. The functions
below exist only inside compiled code.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, models, register_model

WIDTH = 8

Lanes: TypeAlias = Any

_DOUBLES = ir.VectorType(ir.DoubleType(), WIDTH)
_BITS = ir.VectorType(ir.IntType(64), WIDTH)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, element: str) -> None:
        super().__init__(f"lanes({element})")


_NUMBERS = _LanesType("float64")
_TRUTHS = _LanesType("bool")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _DOUBLES if kind == _NUMBERS else ir.VectorType(ir.IntType(1), WIDTH))


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if isinstance(kind, _LanesType):
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_DOUBLES(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _lanewise(emit: Callable[..., Any], result: Any = _NUMBERS, function: Any = None) -> Any:
    """Give `function`, or a new one, a meaning for lanes: `emit(builder, *operands)` writes its LLVM code."""
    own = function is None
    function = function or (lambda *_: NotImplemented)

    class Typing(AbstractTemplate):  # type: ignore[misc]
        key = function

        def generic(self, args: Any, _: Any) -> Any:
            return result(*args) if own or _NUMBERS in args else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        operands = (_widen(context, builder, *pair) for pair in zip(args, signature.args, strict=True))
        return emit(builder, *operands)

    infer_global(function, types.Function(Typing))
    if own:
        lower_builtin(function, types.VarArg(types.Any))(lower)
    else:
        for kinds in ((_NUMBERS,), (_NUMBERS, _NUMBERS), (_NUMBERS, types.Number), (types.Number, _NUMBERS)):
            lower_builtin(function, *kinds)(lower)
    return function


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *operands: Any) -> Any:
        kind = ir.FunctionType(_DOUBLES, [_DOUBLES] * len(operands))
        declared = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
        return builder.call(declared, operands)

    return emit


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.fcmp_ordered(sign, left, right)


def _on_bits(instruction: str) -> Callable[..., Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        bits = getattr(builder, instruction)(builder.bitcast(left, _BITS), builder.bitcast(right, _BITS))
        return builder.bitcast(bits, _DOUBLES)

    return emit


def _shift(instruction: str) -> Callable[..., Any]:
    return lambda builder, lanes: _on_bits(instruction)(builder, lanes, _BITS([52] * WIDTH))


def _reduction(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, lanes: Any) -> Any:
        while (half := lanes.type.count // 2) > 0:
            indices = ir.VectorType(ir.IntType(32), half)
            halves = (indices(list(range(start, start + half))) for start in (0, half))
            lanes = combine(builder, *(builder.shuffle_vector(lanes, lanes, part) for part in halves))
        return builder.extract_element(lanes, ir.IntType(32)(0))

    return emit


def _all_true(builder: Any, *truths: Any) -> Any:
    packed = builder.bitcast(functools.reduce(builder.and_, truths), ir.IntType(WIDTH))
    return builder.icmp_signed("==", packed, packed.type(-1))


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _smaller(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


for _operator, _emit in (
    (operator.add, ir.IRBuilder.fadd),
    (operator.iadd, ir.IRBuilder.fadd),
    (operator.sub, ir.IRBuilder.fsub),
    (operator.mul, ir.IRBuilder.fmul),
    (operator.truediv, ir.IRBuilder.fdiv),
    (operator.neg, ir.IRBuilder.fneg),
    (abs, _llvm("fabs")),
):
    _lanewise(_emit, function=_operator)
for _comparer, _sign in ((operator.lt, "<"), (operator.gt, ">"), (operator.eq, "==")):
    _lanewise(_comparison(_sign), _TRUTHS, _comparer)

broadcast = _lanewise(lambda _, lanes: lanes)
where = _lanewise(ir.IRBuilder.select)
in_all_lanes = _lanewise(_all_true, types.boolean)
both = _lanewise(ir.IRBuilder.and_, _TRUTHS)
either = _lanewise(ir.IRBuilder.or_, _TRUTHS)
first_lane = _lanewise(
    lambda builder, lanes: builder.extract_element(lanes, ir.IntType(32)(0)), types.float64
)
# a·b + c, rounded once. A processor without the instruction gets the same result from its C library.
multiply_add = _lanewise(_llvm("fma"))
# Both give their second argument if either is NaN.
larger = _lanewise(_larger)
smaller = _lanewise(_smaller)
nearest_integer = _lanewise(_llvm("rint"))
square_root = _lanewise(_llvm("sqrt"))
with_sign_of = _lanewise(_llvm("copysign"))
# Integer operations on the bits; the shifts move them by the 52 places of the mantissa.
bits_plus = _lanewise(_on_bits("add"))
bits_minus = _lanewise(_on_bits("sub"))
shift_into_exponent = _lanewise(_shift("shl"))
shift_out_of_exponent = _lanewise(_shift("lshr"))
lane_sum = _lanewise(_reduction(ir.IRBuilder.fadd), types.float64)
lane_max = _lanewise(_reduction(_larger), types.float64)


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [offset], inbounds=True)
    return builder.bitcast(first, ir.VectorType(context.get_data_type(kind.dtype), WIDTH).as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, array: Any, offset: Any) -> Any:
    """Read lanes at a flat offset into a contiguous float64 array."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, *args), align=8)

    return _NUMBERS(array, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def by_exponent(_: Any, table: Any, lanes: Any) -> Any:
    """Look each positive lane up in a table of 2,048 numbers, by its biased binary exponent."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        data = context.make_array(table)(context, builder, args[0]).data
        places = builder.lshr(builder.bitcast(args[1], _BITS), _BITS([52] * WIDTH))
        found = _DOUBLES(None)
        for lane in map(ir.IntType(32), range(WIDTH)):
            entry = builder.load(builder.gep(data, [builder.extract_element(places, lane)]))
            found = builder.insert_element(found, entry, lane)
        return found

    return _NUMBERS(table, lanes), emit


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write lanes at a flat offset into a contiguous float64 or float32 array."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1])
        narrow = array.dtype == types.float32
        builder.store(builder.fptrunc(args[2], address.type.pointee) if narrow else args[2], address, align=4)

    return types.void(array, types.int64, lanes), emit
