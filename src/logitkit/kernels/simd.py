"""A vector of four SIMD registers of float64, for use inside kernels.

LLVM's own vectoriser leaves up to 31 elements of each loop to scalar code, which is all of a typical row, and it does
not keep a block of sums in registers. These operations do both. Loads give zero, and stores do nothing, at or past
`stop`, so no array needs padding. Every array is C-contiguous, and a vector counts as one line.

Stopping short takes masks, which are slow on some processors. Where most runs would be short, pad them to *quads* of
four values, which are always whole.

Those operations widen float32 as they load it. The `whole_` ones are for padded arrays: they never stop short, and keep
the array's own type, so that a vector of float32 has twice the lanes.
"""

from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, models, register_model

_CPU = (codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(",")
LANES = 8 if "+avx512f" in _CPU else 4 if "+avx" in _CPU else 2
LINES = 4
WIDTH = LINES * LANES
# How many vectors of sums stay in registers beside one of data: AVX-512 and NEON have 32 registers, and AVX2 has 16.
SUMS = 2 if LANES == 4 else 4
QUAD = 4

_INT32, _DOUBLE = ir.IntType(32), ir.DoubleType()
_WIDE = ir.VectorType(_DOUBLE, WIDTH)
_NARROW = ir.VectorType(_DOUBLE, QUAD)
_WIDE_SINGLES = ir.VectorType(ir.FloatType(), 2 * WIDTH)


class _VectorType(types.Type):  # type: ignore[misc]
    pass


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _STORED_AS[numba_type])


register_model(_VectorType)(_VectorModel)
_VECTOR = _VectorType("logitkit_vector")
_QUAD = _VectorType("logitkit_quad")
_SINGLES = _VectorType("logitkit_singles")
_STORED_AS = {_VECTOR: _WIDE, _QUAD: _NARROW, _SINGLES: _WIDE_SINGLES}


def _operation(typer: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(typer))


def _pick(builder: Any, left: Any, right: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(_INT32, len(lanes)), lanes))


def _broadcast(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.Constant(ir.VectorType(value.type, count), None), value, _INT32(0))
    return _pick(builder, first, first, [0] * count)


def _join(builder: Any, lines: list[Any]) -> Any:
    lanes = lines[0].type.count
    halves = [_pick(builder, lines[i], lines[i + 1], list(range(2 * lanes))) for i in (0, 2)]
    return _pick(builder, halves[0], halves[1], list(range(LINES * lanes)))


def _line_sums(builder: Any, sums: Any) -> Any:
    while (count := sums.type.count) > LINES:
        even, odd = (_pick(builder, sums, sums, list(range(start, count, 2))) for start in (0, 1))
        sums = builder.fadd(even, odd)
    return sums


def _call(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _address(context: Any, builder: Any, array_type: Any, array: Any, i: Any, j: Any) -> Any:
    if array_type.ndim > 2 or array_type.layout != "C":
        raise TypeError(f"vector operations need a C-contiguous matrix, not {array_type}")
    matrix = context.make_array(array_type)(context, builder, array)
    width = builder.extract_value(matrix.shape, array_type.ndim - 1)
    return builder.gep(matrix.data, [builder.add(builder.mul(i, width), j)])


def _first_lanes(builder: Any, remaining: Any, count: int) -> Any:
    lanes = ir.Constant(ir.VectorType(_INT32, count), list(range(count)))
    return builder.icmp_signed("<", lanes, _broadcast(builder, builder.trunc(remaining, _INT32), count))


def _read(builder: Any, element: Any, addresses: list[Any], remaining: Any, count: int) -> list[Any]:
    """`count` values from each address, as float64, of which only the first `remaining` are touched."""
    bits = element.bitwidth
    stored = ir.VectorType(_DOUBLE if bits == 64 else ir.FloatType(), count)
    pointers = [builder.bitcast(address, stored.as_pointer()) for address in addresses]
    slots = [cgutils.alloca_once(builder, stored) for _ in pointers]
    with builder.if_else(builder.icmp_signed(">=", remaining, remaining.type(count)), likely=True) as (whole, tail):
        with whole:
            for pointer, slot in zip(pointers, slots, strict=True):
                builder.store(builder.load(pointer, align=1), slot)
        with tail:
            rest = [_INT32(1), _first_lanes(builder, remaining, count), ir.Constant(stored, None)]
            for pointer, slot in zip(pointers, slots, strict=True):
                builder.store(_call(builder, f"llvm.masked.load.v{count}f{bits}.p0", stored, [pointer, *rest]), slot)
    values = [builder.load(slot) for slot in slots]
    return values if bits == 64 else [builder.fpext(value, ir.VectorType(_DOUBLE, count)) for value in values]


@_operation
def load(typing: Any, array: Any, i: Any, j: Any, stop: Any) -> Any:
    """`array[i, j : j + WIDTH]`."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, *args[:3])
        return _read(builder, array.dtype, [address], builder.sub(args[3], args[2]), WIDTH)[0]

    return _VECTOR(array, types.intp, types.intp, types.intp), emit


@_operation
def load_lines(typing: Any, array: Any, i: Any, last: Any, j: Any, stop: Any) -> Any:
    """`array[i : i + LINES, j : j + LANES]`, a line to a register. Line `last` stands in for those after it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        matrix, first, last, j, stop = args
        lines = [builder.add(first, first.type(line)) for line in range(LINES)]
        lines = [builder.select(builder.icmp_signed("<", line, last), line, last) for line in lines]
        addresses = [_address(context, builder, array, matrix, line, j) for line in lines]
        return _join(builder, _read(builder, array.dtype, addresses, builder.sub(stop, j), LANES))

    return _VECTOR(array, types.intp, types.intp, types.intp, types.intp), emit


@_operation
def load_repeated(typing: Any, array: Any, i: Any, j: Any, stop: Any) -> Any:
    """`array[i, j : j + LANES]` in every register."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, *args[:3])
        return _join(builder, _read(builder, array.dtype, [address], builder.sub(args[3], args[2]), LANES) * LINES)

    return _VECTOR(array, types.intp, types.intp, types.intp), emit


@_operation
def store(typing: Any, array: Any, i: Any, j: Any, stop: Any, vector: Any) -> Any:
    """Set `array[i, j : j + WIDTH]`, which is float64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = builder.bitcast(_address(context, builder, array, *args[:3]), _WIDE.as_pointer())
        remaining = builder.sub(args[3], args[2])
        with builder.if_else(builder.icmp_signed(">=", remaining, remaining.type(WIDTH)), likely=True) as (whole, tail):
            with whole:
                builder.store(args[4], pointer, align=1)
            with tail:
                arguments = [args[4], pointer, _INT32(1), _first_lanes(builder, remaining, WIDTH)]
                _call(builder, f"llvm.masked.store.v{WIDTH}f64.p0", ir.VoidType(), arguments)

    return types.void(array, types.intp, types.intp, types.intp, vector), emit


@_operation
def load_quad(typing: Any, array: Any, i: Any, j: Any) -> Any:
    """`array[i, j : j + QUAD]`, which is float64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(builder.bitcast(_address(context, builder, array, *args), _NARROW.as_pointer()), align=1)

    return _QUAD(array, types.intp, types.intp), emit


@_operation
def store_quad(typing: Any, array: Any, i: Any, j: Any, quad: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        pointer = builder.bitcast(_address(context, builder, array, *args[:3]), _NARROW.as_pointer())
        builder.store(args[3], pointer, align=1)

    return types.void(array, types.intp, types.intp, quad), emit


@_operation
def splat_quad(typing: Any, value: Any) -> Any:
    return _QUAD(types.float64), lambda context, builder, signature, args: _broadcast(builder, args[0], QUAD)


def _vector_of(array: Any) -> Any:
    return _SINGLES if array.dtype == types.float32 else _VECTOR


def _registers(context: Any, builder: Any, array_type: Any, array: Any, i: Any, j: Any, count: int) -> Any:
    """A pointer to `count` registers' worth of `array[i, j:]`."""
    whole = _STORED_AS[_vector_of(array_type)]
    stored = ir.VectorType(whole.element, whole.count // LINES * count)
    return builder.bitcast(_address(context, builder, array_type, array, i, j), stored.as_pointer())


@_operation
def whole_lanes(typing: Any, array: Any) -> Any:
    """How many of the array's values fill a register."""
    lanes = _STORED_AS[_vector_of(array)].count // LINES
    return types.intp(array), lambda context, builder, signature, args: context.get_constant(types.intp, lanes)


@_operation
def whole_load(typing: Any, array: Any, i: Any, j: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_registers(context, builder, array, args[0], args[1], args[2], LINES), align=1)

    return _vector_of(array)(array, types.intp, types.intp), emit


@_operation
def whole_lines(typing: Any, array: Any, i: Any, j: Any, step: Any) -> Any:
    """A register from each of `LINES` lines that are `step` apart. At a step of zero it is one, repeated."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        matrix, first, j, step = args
        lines = [builder.add(first, builder.mul(step, step.type(line))) for line in range(LINES)]
        pointers = [_registers(context, builder, array, matrix, line, j, count=1) for line in lines]
        return _join(builder, [builder.load(pointer, align=1) for pointer in pointers])

    return _vector_of(array)(array, types.intp, types.intp, types.intp), emit


@_operation
def whole_store(typing: Any, array: Any, i: Any, j: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[3], _registers(context, builder, array, args[0], args[1], args[2], LINES), align=1)

    return types.void(array, types.intp, types.intp, _vector_of(array)), emit


@_operation
def whole_splat(typing: Any, array: Any, value: Any) -> Any:
    """`value` in every lane of a vector of the array's type."""
    vector = _vector_of(array)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _broadcast(builder, args[1], _STORED_AS[vector].count)

    return vector(array, array.dtype), emit


@_operation
def whole_add_line_sums(typing: Any, array: Any, i: Any, j: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        sums = _line_sums(builder, args[3])
        pointer = builder.bitcast(_address(context, builder, array, *args[:3]), sums.type.as_pointer())
        builder.store(builder.fadd(sums, builder.load(pointer, align=1)), pointer, align=1)

    return types.void(array, types.intp, types.intp, _vector_of(array)), emit


def _prefetch_line(builder: Any, address: Any) -> None:
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), [address, _INT32(0), _INT32(2), _INT32(1)])


@_operation
def prefetch(typing: Any, array: Any, i: Any, j: Any) -> Any:
    """Start to bring `array[i, j : j + WIDTH]` into the second-level cache. Harmless past the end of the array."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start = builder.bitcast(_address(context, builder, array, *args), cgutils.voidptr_t)
        for byte in range(0, WIDTH * array.dtype.bitwidth // 8, 64):
            _prefetch_line(builder, builder.gep(start, [_INT32(byte)]))

    return types.void(array, types.intp, types.intp), emit


@_operation
def prefetch_cell(typing: Any, array: Any, i: Any, j: Any) -> Any:
    """The same for the cache line of one cell, in a matrix of any order."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        matrix = context.make_array(array)(context, builder, args[0])
        cell = cgutils.get_item_pointer(context, builder, array, matrix, args[1:])
        _prefetch_line(builder, builder.bitcast(cell, cgutils.voidptr_t))

    return types.void(array, types.intp, types.intp), emit


@_operation
def splat(typing: Any, value: Any) -> Any:
    """One value in every lane."""
    return _VECTOR(types.float64), lambda context, builder, signature, args: _broadcast(builder, args[0], WIDTH)


@_operation
def splat_lines(typing: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """A value for each register."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return _join(builder, [_broadcast(builder, value, LANES) for value in args])

    return _VECTOR(*[types.float64] * LINES), emit


@_operation
def subtract(typing: Any, a: Any, b: Any) -> Any:
    """`a - b`, never reordered: centring must happen before any product."""
    return _VECTOR(a, b), lambda context, builder, signature, args: builder.fsub(*args, flags=("nsz",))


@_operation
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`, for vectors or for quads."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.fmuladd.v{args[0].type.count}f{32 if a == _SINGLES else 64}"
        return _call(builder, name, args[0].type, list(args))

    return a(a, b, c), emit


@_operation
def add_line_sums(typing: Any, array: Any, i: Any, j: Any, stop: Any, vector: Any) -> Any:
    """Add the sum of each register to `array[i, j : j + LINES]`, which is float64."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        sums = _line_sums(builder, args[4])
        address = _address(context, builder, array, *args[:3])
        remaining = builder.sub(args[3], args[2])
        sums = builder.fadd(sums, _read(builder, array.dtype, [address], remaining, LINES)[0])
        pointer = builder.bitcast(address, sums.type.as_pointer())
        arguments = [sums, pointer, _INT32(1), _first_lanes(builder, remaining, LINES)]
        _call(builder, f"llvm.masked.store.v{LINES}f64.p0", ir.VoidType(), arguments)

    return types.void(array, types.intp, types.intp, types.intp, vector), emit


@_operation
def float_from_bits(typing: Any, bits: Any) -> Any:
    return types.float64(types.int64), lambda context, builder, signature, args: builder.bitcast(args[0], _DOUBLE)


@_operation
def bits_of_float(typing: Any, value: Any) -> Any:
    return types.int64(types.float64), lambda context, builder, _, args: builder.bitcast(args[0], ir.IntType(64))


@_operation
def single_from_bits(typing: Any, bits: Any) -> Any:
    return types.float32(types.int32), lambda context, builder, _, args: builder.bitcast(args[0], ir.FloatType())
