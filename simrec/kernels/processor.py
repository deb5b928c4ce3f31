"""A few things that a processor can do and that Numba has no word for.

Each works on contiguous arrays and checks no bounds. Sums have a fixed order, whatever the processor.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16  # numbers in the vectors of `inner` and `blend`
SEARCHED = 64  # numbers that `matches` looks through
LINE = 64  # bytes that the processor loads at a time

_FLOAT, _INT = ir.FloatType(), ir.IntType(32)


def _address(context: Any, builder: Any, kind: Any, value: Any, pointee: Any) -> Any:
    start = (
        value if isinstance(kind, types.Record) else context.make_array(kind)(context, builder, value).data
    )
    return builder.bitcast(start, pointee.as_pointer())


def _load(context: Any, builder: Any, kind: Any, array: Any, count: int = LANES, of: Any = _FLOAT) -> Any:
    return builder.load(_address(context, builder, kind, array, ir.VectorType(of, count)), align=4)


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(_INT, len(lanes)), list(lanes)))


def _repeat(builder: Any, number: Any, count: int = LANES) -> Any:
    alone = builder.insert_element(ir.Constant(ir.VectorType(number.type, 1), None), number, _INT(0))
    return _pick(builder, alone, [0] * count)


@intrinsic
def inner(_: Any, one: Any, other: Any) -> Any:
    """The inner product of two float32 vectors."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        terms = builder.fmul(
            *(_load(context, builder, *it) for it in zip(signature.args, values, strict=True))
        )
        while half := terms.type.count // 2:
            terms = builder.fadd(*(_pick(builder, terms, range(at, at + half)) for at in (0, half)))
        return builder.extract_element(terms, _INT(0))

    return types.float32(one, other), build


@intrinsic
def blend(_: Any, into: Any, kept: Any, other: Any, added: Any) -> Any:
    """`into[:] = kept * into + added * other`, for float32 vectors."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        old, new = (
            builder.fmul(
                _load(context, builder, signature.args[at], values[at]), _repeat(builder, values[at + 1])
            )
            for at in (0, 2)
        )
        builder.store(builder.fadd(old, new), _address(context, builder, into, values[0], old.type), align=4)

    return types.void(into, types.float32, other, types.float32), build


@intrinsic
def matches(_: Any, numbers: Any, wanted: Any, compared: Any) -> Any:
    """A bit for each of the int32 `numbers`, from the lowest, set where `number & compared == wanted`."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        among = _load(context, builder, numbers, values[0], SEARCHED, _INT)
        sought, mask = (_repeat(builder, it, SEARCHED) for it in values[1:])
        return builder.bitcast(
            builder.icmp_signed("==", builder.and_(among, mask), sought), ir.IntType(SEARCHED)
        )

    return types.int64(numbers, types.int32, types.int32), build


@intrinsic
def lowest(_: Any, bits: Any) -> Any:
    """The place of the lowest bit that is set."""
    return types.int64(types.int64), lambda _, builder, __, values: builder.cttz(values[0], cgutils.false_bit)


@intrinsic
def claim(_: Any, counter: Any) -> Any:
    """Add one to the int32 `counter[0]` and return it. No two threads get the same number."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, counter, values[0], _INT)
        return builder.add(builder.atomic_rmw("add", address, _INT(1), "monotonic"), _INT(1))

    return types.int32(counter), build


@intrinsic
def fetch(_: Any, data: Any, size: Any) -> Any:
    """Start loading the first `size` bytes of a record or an array, which will be needed soon."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start, whole = _address(context, builder, data, values[0], ir.IntType(8)), values[1].type
        kind = ir.FunctionType(ir.VoidType(), [start.type, _INT, _INT, _INT])
        prefetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        with cgutils.for_range_slice(builder, whole(0), values[1], whole(LINE)) as (offset, _):
            builder.call(prefetch, [builder.gep(start, [offset]), _INT(0), _INT(3), _INT(1)])

    return types.void(data, types.intp), build
