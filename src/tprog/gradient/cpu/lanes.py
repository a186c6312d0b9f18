# mypy: ignore-errors
"""A Numba type for sixteen floats that one instruction works on, so that a kernel reads as the code for one example.

Numba's own vectoriser needs long loops and has no `exp` or `log`, and a sequence is short.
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


def spread(context, builder, value, kind):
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
            return emit(builder, *(spread(context, builder, *pair) for pair in zip(values, signature.args)))

        return Lanes(left, right), generate

    return function


def _unary(emit):
    """A function of one operand, which is lanes or one number for them all."""

    @intrinsic
    def function(typing, operand):
        return Lanes(operand), lambda context, builder, _, xs: emit(builder, spread(context, builder, xs[0], operand))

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
equals = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered("==", a, b), _FLOATS(1.0), _FLOATS(0.0)))
filled = _unary(lambda builder, x: x)
_whole_part = _unary(lambda builder, x: builder.sitofp(builder.fptosi(x, _INTEGERS), _FLOATS))


@_unary
def root(builder, x):
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32"), [x])


def added_up(builder, lanes):
    single = ir.FloatType()
    kind, name = ir.FunctionType(single, [single, lanes.type]), f"llvm.vector.reduce.fadd.v{LANES}f32"
    reduce = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(reduce, [single(-0.0), lanes], fastmath=("reassoc",))


@intrinsic
def total(typing, lanes):
    """The sum of the sixteen numbers."""
    return types.float32(lanes), lambda context, builder, _, values: added_up(builder, values[0])


@_unary
def _power_of_two(builder, whole):
    exponent = builder.add(builder.fptosi(whole, _INTEGERS), _INTEGERS(_EXPONENT_BIAS))
    return builder.bitcast(builder.shl(exponent, _INTEGERS(_MANTISSA_BITS)), _FLOATS)


@_unary
def _exponent(builder, positive):
    biased = builder.lshr(builder.bitcast(positive, _INTEGERS), _INTEGERS(_MANTISSA_BITS))
    return builder.sitofp(builder.sub(biased, _INTEGERS(_EXPONENT_BIAS)), _FLOATS)


@njit(forceinline=True)
def exp(x):
    """For x of at most 0. Below -80 it is 0."""
    bounded = larger(x, -80)
    twos = _whole_part(bounded * (1 / _LN2) - 0.5)
    r = bounded - twos * _LN2
    series = 1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))))
    return series * _power_of_two(twos) * exceeds(x, -80)


@njit(forceinline=True)
def log(x):
    """For x from 1e-30 to 1e30."""
    twos = _exponent(x * math.sqrt(2))
    mantissa = x * _power_of_two(0 - twos)
    r = (mantissa - 1) / (mantissa + 1)
    square = r * r
    return r * (2 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7)))) + twos * _LN2
