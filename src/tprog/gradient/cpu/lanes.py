# mypy: ignore-errors
"""A Numba type for sixteen floats that one instruction works on, so that a kernel reads as the code for one example.

Numba's own vectoriser needs long loops and has no `exp` or `log`, and a sequence is short.
Numba's cache does not see an edit here, so touch `kernels.py` after one.
"""

import math
import operator

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16

_INTEGER = ir.IntType(32)
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_INTEGER, LANES)
_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127
_LN2 = math.log(2)


class _LanesType(types.Type):
    def __init__(self):
        super().__init__("Lanes")


Lanes = _LanesType()


@register_model(_LanesType)
class _Model(models.PrimitiveModel):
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

    @intrinsic
    def function(typing, left, right):
        def generate(context, builder, signature, values):
            return emit(builder, *(_spread(context, builder, *pair) for pair in zip(values, signature.args)))

        return Lanes(left, right), generate

    return function


def _unary(emit):
    """A function of one operand, which is lanes or one number for them all."""

    @intrinsic
    def function(typing, operand):
        return Lanes(operand), lambda context, builder, _, xs: emit(builder, _spread(context, builder, xs[0], operand))

    return function


def _define(instruction, *operators):
    function = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=("contract",)))
    for symbol in operators:
        overload(symbol)(lambda a, b: (lambda a, b: function(a, b)) if Lanes in (a, b) else None)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub, operator.isub)
_define("fmul", operator.mul, operator.imul)
_define("fdiv", operator.truediv)
larger = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
exceeds = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), _FLOATS(1.0), _FLOATS(0.0)))
filled = _unary(lambda builder, x: x)
_whole_part = _unary(lambda builder, x: builder.sitofp(builder.fptosi(x, _INTEGERS), _FLOATS))


@intrinsic
def total(typing, lanes):
    """The sum of the sixteen numbers."""

    def generate(context, builder, signature, values):
        value, step = values[0], LANES
        while step := step // 2:
            rotation = _INTEGERS([(lane + step) % LANES for lane in range(LANES)])
            value = builder.fadd(value, builder.shuffle_vector(value, value, rotation))
        return builder.extract_element(value, _INTEGER(0))

    return types.float32(lanes), generate


@intrinsic
def in_lanes(typing, array):
    """A view of a contiguous float32 array, with each sixteen numbers of its last axis as one item."""
    if array.dtype != types.float32 or array.layout != "C":
        return None
    viewed = types.Array(Lanes, array.ndim, "C", aligned=False)

    def generate(context, builder, signature, values):
        source = context.make_array(array)(context, builder, values[0])
        view = context.make_array(viewed)(context, builder)
        shape, strides = (cgutils.unpack_tuple(builder, part) for part in (source.shape, source.strides))
        width = context.get_constant(types.intp, LANES)
        shape[-1], strides[-1] = builder.udiv(shape[-1], width), builder.mul(strides[-1], width)
        data = builder.bitcast(source.data, _FLOATS.as_pointer())
        context.populate_array(view, data=data, shape=shape, strides=strides, itemsize=4 * LANES, meminfo=None)
        return view._getvalue()

    return viewed(array), generate


@_unary
def _power_of_two(builder, whole):
    exponent = builder.add(builder.fptosi(whole, _INTEGERS), _INTEGERS(_EXPONENT_BIAS))
    return builder.bitcast(builder.shl(exponent, _INTEGERS(_MANTISSA_BITS)), _FLOATS)


@_unary
def _exponent(builder, positive):
    biased = builder.lshr(builder.bitcast(positive, _INTEGERS), _INTEGERS(_MANTISSA_BITS))
    return builder.sitofp(builder.sub(biased, _INTEGERS(_EXPONENT_BIAS)), _FLOATS)


@intrinsic
def uniform(typing, counter):
    """Numbers strictly between 0 and 1 that depend on the counter alone, by the finaliser of MurmurHash3."""

    def generate(context, builder, signature, values):
        first = builder.insert_element(_INTEGERS(ir.Undefined), builder.trunc(values[0], _INTEGER), _INTEGER(0))
        bits = builder.mul(builder.shuffle_vector(first, first, _INTEGERS(0)), _INTEGERS(LANES))
        bits = builder.mul(builder.add(bits, _INTEGERS(list(range(LANES)))), _INTEGERS(0x9E3779B1))
        for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
            bits = builder.mul(builder.xor(bits, builder.lshr(bits, _INTEGERS(shift))), _INTEGERS(factor))
        odd = builder.or_(builder.lshr(bits, _INTEGERS(8)), _INTEGERS(1))
        return builder.fmul(builder.sitofp(odd, _FLOATS), _FLOATS(2.0**-24))

    return Lanes(types.int64), generate


@njit
def exp(x):
    """For x of at most 0. Below -80 it is 0."""
    bounded = larger(x, -80)
    twos = _whole_part(bounded * (1 / _LN2) - 0.5)
    r = bounded - twos * _LN2
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * _power_of_two(twos) * exceeds(x, -80)


@njit
def log(x):
    """For x from 1e-30 to 1e30."""
    twos = _exponent(x * math.sqrt(2))
    mantissa = x * _power_of_two(0 - twos)
    r = (mantissa - 1) / (mantissa + 1)
    square = r * r
    return r * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7)))) + twos * _LN2
