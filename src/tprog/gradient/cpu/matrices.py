# mypy: ignore-errors
"""A Numba type for a strided matrix of floats or of lanes, which also knows where its gradient is.

`m[i, j]` is a cell, `m[a:b]` a view of some rows, `m[a:b, c:d]` of a block, and `m.T` the transpose. Nothing is
checked. Numba's own arrays count references and wrap negative indices at every use, which takes longer than the
arithmetic does.
"""

import operator

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    make_attribute_wrapper,
    models,
    overload,
    overload_attribute,
    register_model,
    type_callable,
)

from tprog.gradient.cpu.lanes import LANES, Lanes, filled, inlined, lowered

_FIELDS = "address", "to_gradient", "height", "width", "down", "across"  # distances are in bytes
_INDEX = types.UniTuple(types.intp, 2)


class _Matrix(types.Type):
    def __init__(self, item):
        self.item = item
        super().__init__(f"Matrix({item})")


register_model(_Matrix)(lambda manager, kind: models.StructModel(manager, kind, [(n, types.intp) for n in _FIELDS]))
for _field in _FIELDS:
    make_attribute_wrapper(_Matrix, _field, _field)


@intrinsic
def _matrix(typing, like, address, to_gradient, height, width, down, across):
    """`like` is a matrix or a cell of the same type."""
    result = like if isinstance(like, _Matrix) else _Matrix(like)
    return result(like, *[types.intp] * 6), lowered(lambda builder, _, *fields: cgutils.pack_struct(builder, fields))


@inlined
def column_in(array, like):
    """A contiguous float32 array as one column, with cells like those of a matrix. The caller keeps the array alive."""
    return _matrix(like, array.ctypes.data, 0, 1, 1, 4, 4)


@inlined
def floats_in(array):
    """A contiguous float32 array as one column. The caller keeps the array alive."""
    return _matrix(array.dtype.type(0), array.ctypes.data, 0, array.size, 1, 4, 4)


@inlined
def lanes_in(array):
    """The same, with sixteen floats to a cell."""
    return _matrix(filled(0), array.ctypes.data, 0, array.size // LANES, 1, 4 * LANES, 4 * LANES)


@inlined
def with_gradient(m, gradients):
    """The matrix, with its gradient in another one of the same strides."""
    return _matrix(m, m.address, gradients.address - m.address, m.height, m.width, m.down, m.across)


@inlined
def _view(m, offset, height, width, down, across):
    return _matrix(m, m.address + offset, m.to_gradient, height, width, down, across)


@inlined
def gradient(m):
    return _view(m, m.to_gradient, m.height, m.width, m.down, m.across)


@inlined
def shaped(m, row, height, width):
    """The cells from the start of that row on, as a matrix of this shape."""
    return _view(m, row * m.down, height, width, width * m.across, m.across)


@inlined
def flipped(m):
    """With its rows in reverse order."""
    return _view(m, (m.height - 1) * m.down, m.height, m.width, -m.down, m.across)


@overload_attribute(_Matrix, "T")
def _transposed(m):
    return lambda m: _view(m, 0, m.width, m.height, m.across, m.down)


@overload(operator.getitem)
def _sliced(m, at):
    if not isinstance(m, _Matrix) or _is_cell(m, at):
        return None
    if isinstance(at, types.BaseTuple):
        return lambda m, at: m[at[0]].T[at[1]].T
    return lambda m, at: _view(m, at.start * m.down, min(at.stop, m.height) - at.start, m.width, m.down, m.across)


def _is_cell(m, at):
    return isinstance(m, _Matrix) and isinstance(at, types.BaseTuple) and isinstance(at[0], types.Integer)


type_callable(operator.getitem)(lambda typing: lambda m, at: m.item(m, _INDEX) if _is_cell(m, at) else None)
type_callable(operator.setitem)(
    lambda typing: lambda m, at, value: types.none(m, _INDEX, Lanes) if _is_cell(m, at) else None
)


def _pointer(builder, matrix, at, item):
    (address, *_, down, across), (row, column) = (cgutils.unpack_tuple(builder, each) for each in (matrix, at))
    offset = builder.add(builder.mul(row, down), builder.mul(column, across))
    return builder.inttoptr(builder.add(address, offset), item.as_pointer())


@lower_builtin(operator.getitem, _Matrix, _INDEX)
def _load(context, builder, signature, operands):
    return builder.load(_pointer(builder, *operands, context.get_value_type(signature.return_type)), align=4)


@lower_builtin(operator.setitem, _Matrix, _INDEX, Lanes)
def _store(context, builder, signature, operands):
    """A matrix of floats takes the mean of the lanes. So its gradient is that of a loss that is averaged over lanes."""
    matrix, at, value = operands
    if signature.args[0].item != Lanes:
        single = value.type.element
        kind = ir.FunctionType(single, [single, value.type])
        add_up = cgutils.get_or_insert_function(builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32")
        value = builder.fdiv(builder.call(add_up, [single(-0.0), value], fastmath=["reassoc"]), single(LANES))
    builder.store(value, _pointer(builder, matrix, at, value.type), align=4)
