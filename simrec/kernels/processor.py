"""A few things that a processor can do and that Numba has no word for.

Each works on contiguous arrays and checks no bounds. Sums have a fixed order, whatever the processor.

Numba calls an intrinsic with the *types* of its arguments. It returns its signature and a function, `build`,
that is given the arguments' values and writes the LLVM instructions.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 16  # numbers in the vectors of `inner` and `blend`
SEARCHED = 64  # numbers that `matches` looks through
LINE = 64  # bytes that the processor loads at a time

_BYTE = ir.IntType(8)
_INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTS = ir.VectorType(_INT, SEARCHED)
_ALIGNMENT = 4  # a vector may start wherever one of its numbers may


def _address(context: Any, builder: Any, kind: Any, value: Any, pointee: Any) -> Any:
    """Return the start of `value`, a record or an array of the Numba type `kind`, as a `pointee` pointer."""
    if not isinstance(kind, types.Record):
        array = context.make_array(kind)(context, builder, value)
        value = array.data
    return builder.bitcast(value, pointee.as_pointer())


def _load(context: Any, builder: Any, kind: Any, array: Any, vector_type: Any) -> Any:
    address = _address(context, builder, kind, array, vector_type)
    return builder.load(address, align=_ALIGNMENT)


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    indices = ir.Constant(ir.VectorType(_INT, len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, vector, indices)


def _repeat(builder: Any, number: Any, count: int) -> Any:
    empty = ir.Constant(ir.VectorType(number.type, 1), None)
    alone = builder.insert_element(empty, number, _INT(0))
    return _pick(builder, alone, [0] * count)


@intrinsic
def inner(_: Any, one: Any, other: Any) -> Any:
    """Return the inner product of two float32 vectors [LANES]."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left = _load(context, builder, one, values[0], _FLOATS)
        right = _load(context, builder, other, values[1], _FLOATS)
        terms = builder.fmul(left, right)
        while terms.type.count > 1:
            half = terms.type.count // 2
            lower = _pick(builder, terms, range(half))
            upper = _pick(builder, terms, range(half, 2 * half))
            terms = builder.fadd(lower, upper)
        return builder.extract_element(terms, _INT(0))

    return types.float32(one, other), build


@intrinsic
def blend(_: Any, into: Any, kept: Any, other: Any, added: Any) -> Any:
    """Set `into[:] = kept * into + added * other`, for float32 vectors [LANES]."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        into_value, kept_value, other_value, added_value = values
        old = _load(context, builder, into, into_value, _FLOATS)
        old = builder.fmul(old, _repeat(builder, kept_value, LANES))
        new = _load(context, builder, other, other_value, _FLOATS)
        new = builder.fmul(new, _repeat(builder, added_value, LANES))
        address = _address(context, builder, into, into_value, _FLOATS)
        builder.store(builder.fadd(old, new), address, align=_ALIGNMENT)

    return types.void(into, types.float32, other, types.float32), build


@intrinsic
def matches(_: Any, numbers: Any, wanted: Any, compared: Any) -> Any:
    """Return a bit for each of the int32 `numbers` [SEARCHED], set where `number & compared == wanted`.

    The first number has the lowest bit.
    """

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        among = _load(context, builder, numbers, values[0], _INTS)
        sought = _repeat(builder, values[1], SEARCHED)
        mask = _repeat(builder, values[2], SEARCHED)
        found = builder.icmp_signed("==", builder.and_(among, mask), sought)
        return builder.bitcast(found, ir.IntType(SEARCHED))

    return types.int64(numbers, types.int32, types.int32), build


@intrinsic
def lowest(_: Any, bits: Any) -> Any:
    """Return the place of the lowest bit that is set."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        zero_is_undefined = ir.IntType(1)(0)
        return builder.cttz(values[0], zero_is_undefined)

    return types.int64(types.int64), build


@intrinsic
def claim(_: Any, counter: Any) -> Any:
    """Add one to the int32 `counter[0]` and return it. No two threads get the same number."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        address = _address(context, builder, counter, values[0], _INT)
        before = builder.atomic_rmw("add", address, _INT(1), "monotonic")
        return builder.add(before, _INT(1))

    return types.int32(counter), build


@intrinsic
def fetch(_: Any, data: Any, size: Any) -> Any:
    """Start loading the first `size` bytes of a record or an array, which will be needed soon."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = _address(context, builder, data, values[0], _BYTE)
        end = values[1]
        prefetch_type = ir.FunctionType(ir.VoidType(), [start.type, _INT, _INT, _INT])
        prefetch = cgutils.get_or_insert_function(builder.module, prefetch_type, "llvm.prefetch.p0")
        for_reading = _INT(0)
        into_every_cache = _INT(3)
        as_data = _INT(1)
        with cgutils.for_range_slice(builder, end.type(0), end, end.type(LINE)) as (offset, _):
            address = builder.gep(start, [offset])
            builder.call(prefetch, [address, for_reading, into_every_cache, as_data])

    return types.void(data, types.intp), build
