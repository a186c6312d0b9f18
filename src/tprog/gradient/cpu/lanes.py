# mypy: ignore-errors
"""Two Numba types, with which a kernel reads as the code for one example.

`Lanes` is sixteen floats that one instruction works on. Numba's own vectoriser needs long loops and has no `exp` or
`log`, and a sequence is short.

A matrix of floats or of lanes is a pointer into a flat array, and two strides. Numba's own arrays count references and
wrap negative indices at every use, which takes longer than the arithmetic does.
"""

import math
import operator
from functools import partial

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from tprog.jit import cached_jit

kernel = partial(cached_jit, nogil=True, error_model="numpy")  # Python calls these, and they call the next two kinds
called = partial(njit, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
inlined = partial(called, forceinline=True)

LANES = 16

_INTEGER = ir.IntType(32)
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INTEGER, LANES)
_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127
_LN2 = math.log(2)


class _LanesType(types.Type): ...


Lanes = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager, frontend):
        super().__init__(manager, frontend, _FLOATS)


def _spread(context, builder, value, kind):
    """Lanes as they are, or a number copied to every lane."""
    if kind == Lanes:
        return value
    single = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), single, _INTEGER(0))
    return builder.shuffle_vector(first, first, _INTEGERS(0))


def _binary(emit):
    """A function of two operands, each lanes or one number for them all."""
    return intrinsic(lambda typing, left, right: (Lanes(left, right), partial(_on_lanes, emit)))


def _unary(emit):
    return intrinsic(lambda typing, operand: (Lanes(operand), partial(_on_lanes, emit)))


def _on_lanes(emit, context, builder, signature, values):
    return emit(builder, *(_spread(context, builder, *pair) for pair in zip(values, signature.args)))


def _indicator(comparison):
    return _binary(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(comparison, a, b), _FLOATS))


def _call(builder, name, result, *operands, **flags):
    """One of LLVM's own functions of lanes."""
    kind = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, operands, **flags)


def _define(instruction, *operators):
    function = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))
    for symbol in operators:
        overload(symbol)(lambda a, b: (lambda a, b: function(a, b)) if Lanes in (a, b) else None)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)
larger = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
exceeds, equals = _indicator(">"), _indicator("==")
filled = _unary(lambda builder, x: x)
_whole_part = _unary(lambda builder, x: builder.sitofp(builder.fptosi(x, _INTEGERS), _FLOATS))
root = _unary(lambda builder, x: _call(builder, "sqrt", _FLOATS, x))


def _added_up(builder, lanes):
    return _call(builder, "vector.reduce.fadd", _FLOATS.element, _FLOATS.element(-0.0), lanes, fastmath=["reassoc"])


@intrinsic
def total(typing, lanes):
    """The sum of the sixteen numbers."""
    return types.float32(lanes), lambda context, builder, _, values: _added_up(builder, values[0])


@_unary
def _power_of_two(builder, whole):
    exponent = builder.add(builder.fptosi(whole, _INTEGERS), _INTEGERS(_EXPONENT_BIAS))
    return builder.bitcast(builder.shl(exponent, _INTEGERS(_MANTISSA_BITS)), _FLOATS)


@_unary
def _exponent(builder, positive):
    biased = builder.lshr(builder.bitcast(positive, _INTEGERS), _INTEGERS(_MANTISSA_BITS))
    return builder.sitofp(builder.sub(biased, _INTEGERS(_EXPONENT_BIAS)), _FLOATS)


@inlined
def exp(x):
    """For x of at most 0. Below -80 it is 0."""
    bounded = larger(x, -80)
    twos = _whole_part(bounded * (1 / _LN2) - 0.5)
    r = bounded - twos * _LN2
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * _power_of_two(twos) * exceeds(x, -80)


@inlined
def log(x):
    """For x from 1e-30 to 1e30."""
    twos = _exponent(x * math.sqrt(2))
    mantissa = x * _power_of_two(0 - twos)
    r = (mantissa - 1) / (mantissa + 1)
    square = r * r
    return r * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7)))) + twos * _LN2


class _MatrixType(types.Type):
    def __init__(self, item):
        self.item = item
        super().__init__(f"Matrix({item})")


@register_model(_MatrixType)
class _MatrixModel(models.StructModel):
    def __init__(self, manager, frontend):
        members = [("data", types.CPointer(types.float32)), ("down", types.intp), ("across", types.intp)]
        super().__init__(manager, frontend, members)


def _address(builder, matrix, row, column, *_):
    data, down, across = cgutils.unpack_tuple(builder, matrix)
    return builder.gep(data, [builder.add(builder.mul(row, down), builder.mul(column, across))])


def _constructor(item):
    @intrinsic
    def construct(typing, array, down, across):
        """A matrix over a float32 array, whose strides count floats. The caller keeps the array alive."""

        def generate(context, builder, _, values):
            data = context.make_array(array)(context, builder, values[0]).data
            return cgutils.pack_struct(builder, [data, *values[1:]])

        return _MatrixType(item)(array, types.intp, types.intp), generate

    return construct


floats_in, lanes_in = _constructor(types.float32), _constructor(Lanes)


@intrinsic
def corner(typing, matrix, row, column):
    """The part of the matrix from this row and this column on."""

    def generate(context, builder, _, values):
        return builder.insert_value(values[0], _address(builder, *values), 0)

    return matrix(matrix, types.intp, types.intp), generate


@intrinsic
def restrided(typing, matrix, down):
    return matrix(matrix, types.intp), lambda context, builder, _, values: builder.insert_value(*values, 1)


@intrinsic
def transposed(typing, matrix):
    def generate(context, builder, _, values):
        data, down, across = cgutils.unpack_tuple(builder, *values)
        return cgutils.pack_struct(builder, [data, across, down])

    return matrix(matrix), generate


@intrinsic
def load(typing, matrix, row, column):
    def generate(context, builder, _, values):
        pointer = builder.bitcast(_address(builder, *values), context.get_value_type(matrix.item).as_pointer())
        return builder.load(pointer, align=4)

    return matrix.item(matrix, types.intp, types.intp), generate


def _writer(adds):
    @intrinsic
    def write(typing, matrix, row, column, value):
        """A matrix of floats must be given lanes, and takes their total."""

        def generate(context, builder, _, values):
            item = _spread(context, builder, values[3], value)
            item = item if matrix.item == Lanes else _added_up(builder, item)
            pointer = builder.bitcast(_address(builder, *values), item.type.as_pointer())
            builder.store(builder.fadd(builder.load(pointer, align=4), item) if adds else item, pointer, align=4)

        return types.none(matrix, types.intp, types.intp, value), generate

    return write


_store, add_to = _writer(adds=False), _writer(adds=True)


@overload(operator.getitem)
def _getitem(matrix, place):
    return (lambda matrix, place: load(matrix, place[0], place[1])) if isinstance(matrix, _MatrixType) else None


@overload(operator.setitem)
def _setitem(matrix, place, value):
    if isinstance(matrix, _MatrixType):
        return lambda matrix, place, value: _store(matrix, place[0], place[1], value)
    return None
