# mypy: ignore-errors
"""`Lanes`: a Numba type of sixteen floats that one SIMD instruction works on, so that a kernel reads as scalar code.

Numba's own vectoriser needs long loops and has no `exp` or `log`, and a sequence is short.
"""

import math
import operator
from functools import partial

from llvmlite import ir
from numba import njit, types
from numba.core.typeconv import Conversion
from numba.extending import intrinsic, lower_builtin, lower_cast, models, register_model, type_callable

from tprog.jit import cached_jit

kernel = partial(cached_jit, nogil=True, error_model="numpy")  # a function that Python calls
subroutine = partial(njit, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)  # that kernels call
inlined = partial(subroutine, forceinline=True)

LANES = 16

_INTEGER = ir.IntType(32)
_INTEGERS, _FLOATS = ir.VectorType(_INTEGER, LANES), ir.VectorType(ir.FloatType(), LANES)
_MANTISSA_BITS, _EXPONENT_BIAS = _INTEGERS(23), _INTEGERS(127)
_LN2 = math.log(2)


class _LanesType(types.Type):
    def can_convert_from(self, typing, other):
        return Conversion.safe if isinstance(other, types.Number | types.Boolean) else None


Lanes = _LanesType("Lanes")
register_model(_LanesType)(partial(models.PrimitiveModel, be_type=_FLOATS))


@lower_cast(types.Any, Lanes)
def _broadcast(context, builder, kind, _, number):
    """Where lanes are wanted, a number is copied to each."""
    single = context.cast(builder, number, kind, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), single, _INTEGER(0))
    return builder.shuffle_vector(first, first, _INTEGERS(0))


def lowered(emit):
    """Numba's form of a function that emits LLVM instructions from a builder and the operands."""
    return lambda context, builder, signature, operands: emit(builder, *operands)


def _unary(emit):
    return intrinsic(lambda typing, operand: (Lanes(Lanes), lowered(emit)))


def _binary(emit):
    return intrinsic(lambda typing, left, right: (Lanes(Lanes, Lanes), lowered(emit)))


def _indicator(comparison):
    return _binary(lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(comparison, a, b), _FLOATS))


def _define(symbol, emit):
    type_callable(symbol)(lambda typing: lambda a, b: Lanes(Lanes, Lanes) if Lanes in (a, b) else None)
    lower_builtin(symbol, Lanes, Lanes)(lowered(partial(emit, flags=["contract"])))


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.iadd, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
larger = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
exceeds, equals = _indicator(">"), _indicator("==")  # 1 in each lane where it holds, and 0 in the others
filled = _unary(lambda builder, x: x)
_truncated = _unary(lambda builder, x: builder.sitofp(builder.fptosi(x, _INTEGERS), _FLOATS))


@_unary
def _power_of_two(builder, whole):
    exponent = builder.add(builder.fptosi(whole, _INTEGERS), _EXPONENT_BIAS)
    return builder.bitcast(builder.shl(exponent, _MANTISSA_BITS), _FLOATS)


@_unary
def _exponent(builder, positive):
    biased = builder.lshr(builder.bitcast(positive, _INTEGERS), _MANTISSA_BITS)
    return builder.sitofp(builder.sub(biased, _EXPONENT_BIAS), _FLOATS)


@inlined
def exp(x):
    """For x of at most 0. Below -80 it is 0."""
    bounded = larger(x, -80)
    twos = _truncated(bounded * (1 / _LN2) - 0.5)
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


@inlined
def relu(x):
    return larger(0, x)


@inlined
def clamp(x, limit):
    """x, but at least 0 and at most the limit."""
    return 0 - larger(0 - relu(x), -limit)
