# mypy: ignore-errors
"""A Numba type for a matrix of floats or of `Lanes` inside a flat array, and the product of two.

A matrix is a pointer and two strides. Numba's own arrays count references and wrap negative indices at every use,
which takes longer than the arithmetic does.
"""

import operator
from functools import partial

from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from tprog.gradient.cpu.lanes import Lanes, added_up, filled, spread

inlined = partial(njit, forceinline=True, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)
called = partial(njit, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True)


class _MatrixType(types.Type):
    def __init__(self, item):
        self.item = item
        super().__init__(f"Matrix({item})")


@register_model(_MatrixType)
class _Model(models.StructModel):
    def __init__(self, manager, frontend):
        members = [("data", types.CPointer(types.float32)), ("down", types.intp), ("across", types.intp)]
        super().__init__(manager, frontend, members)


def _built(context, builder, kind, data, down, across):
    matrix = cgutils.create_struct_proxy(kind)(context, builder)
    matrix.data, matrix.down, matrix.across = data, down, across
    return matrix._getvalue()


def _address(builder, matrix, row, column):
    data, down, across = (builder.extract_value(matrix, member) for member in range(3))
    return builder.gep(data, [builder.add(builder.mul(row, down), builder.mul(column, across))])


def _constructor(item):
    @intrinsic
    def construct(typing, array, down, across):
        """A matrix over a float32 array, whose strides count floats. The caller keeps the array alive."""

        def generate(context, builder, signature, values):
            data = context.make_array(array)(context, builder, values[0]).data
            return _built(context, builder, signature.return_type, data, *values[1:])

        return _MatrixType(item)(array, types.intp, types.intp), generate

    return construct


floats_in, lanes_in = _constructor(types.float32), _constructor(Lanes)


@intrinsic
def corner(typing, matrix, row, column):
    """The part of the matrix from this row and this column on."""

    def generate(context, builder, signature, values):
        return builder.insert_value(values[0], _address(builder, *values), 0)

    return matrix(matrix, types.intp, types.intp), generate


@intrinsic
def restrided(typing, matrix, down):
    def generate(context, builder, signature, values):
        return builder.insert_value(*values, 1)

    return matrix(matrix, types.intp), generate


@intrinsic
def transposed(typing, matrix):
    def generate(context, builder, signature, values):
        return _built(context, builder, matrix, *(builder.extract_value(values[0], member) for member in (0, 2, 1)))

    return matrix(matrix), generate


@intrinsic
def _load(typing, matrix, row, column):
    def generate(context, builder, signature, values):
        pointer = builder.bitcast(_address(builder, *values), context.get_value_type(matrix.item).as_pointer())
        return builder.load(pointer, align=4)

    return matrix.item(matrix, types.intp, types.intp), generate


def _writer(adds):
    @intrinsic
    def write(typing, matrix, row, column, value):
        """A matrix of floats takes the total of the lanes."""

        def generate(context, builder, signature, values):
            if matrix.item == Lanes:
                item = spread(context, builder, values[3], value)
            elif value == Lanes:
                item = added_up(builder, values[3])
            else:
                item = context.cast(builder, values[3], value, types.float32)
            pointer = builder.bitcast(_address(builder, *values[:3]), item.type.as_pointer())
            builder.store(builder.fadd(builder.load(pointer, align=4), item) if adds else item, pointer, align=4)
            return context.get_dummy_value()

        return types.none(matrix, types.intp, types.intp, value), generate

    return write


_store, add_to = _writer(adds=False), _writer(adds=True)


@overload(operator.getitem)
def _getitem(matrix, place):
    if isinstance(matrix, _MatrixType):
        return lambda matrix, place: _load(matrix, place[0], place[1])
    return None


@overload(operator.setitem)
def _setitem(matrix, place, value):
    if isinstance(matrix, _MatrixType):
        return lambda matrix, place, value: _store(matrix, place[0], place[1], value)
    return None


@called
def multiply(out, left, right, shape, adds):
    """Puts left @ right in `out`, or adds it. `shape` is (rows, depth, columns). Sixteen sums stay in registers."""
    rows, depth, columns = shape
    for i in range(0, rows, 4):
        b, c, d = min(i + 1, rows - 1), min(i + 2, rows - 1), min(i + 3, rows - 1)
        for j in range(0, columns, 4):
            x, y, z = min(j + 1, columns - 1), min(j + 2, columns - 1), min(j + 3, columns - 1)
            zero = filled(0)
            first = second = third = fourth = (zero, zero, zero, zero)
            for r in range(depth):
                items = _load(right, r, j), _load(right, r, x), _load(right, r, y), _load(right, r, z)
                first = _plus_times(first, _load(left, i, r), items)
                second = _plus_times(second, _load(left, b, r), items)
                third = _plus_times(third, _load(left, c, r), items)
                fourth = _plus_times(fourth, _load(left, d, r), items)
            _put(corner(out, i, j), first, columns - j, adds)
            if i + 1 < rows:
                _put(corner(out, b, j), second, columns - j, adds)
            if i + 2 < rows:
                _put(corner(out, c, j), third, columns - j, adds)
            if i + 3 < rows:
                _put(corner(out, d, j), fourth, columns - j, adds)


@inlined
def _plus_times(sums, factor, items):
    a, b, c, d = items
    return sums[0] + factor * a, sums[1] + factor * b, sums[2] + factor * c, sums[3] + factor * d


@inlined
def _put(out, sums, count, adds):
    for j in range(4):
        if j < count and adds:
            add_to(out, 0, j, sums[j])
        elif j < count:
            _store(out, 0, j, sums[j])
