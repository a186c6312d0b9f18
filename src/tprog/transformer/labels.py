"""A transformer's matrices, with a label for each row and column."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tprog.errors import TprogError, printable
from tprog.program import Mark
from tprog.transformer.files import Config, Tensors

_SHOWN_ROWS, _SHOWN_COLUMNS = 20, 8


class Matrix(NamedTuple):
    """It prints as a table, and `pandas.DataFrame(*matrix)` makes a data frame of it."""

    values: NDArray[Any]
    rows: Sequence[str]
    columns: Sequence[str]

    def __repr__(self) -> str:
        rows, columns = (np.flatnonzero(self.values.any(axis)) for axis in (1, 0))
        shown = columns[:_SHOWN_COLUMNS]
        table = [["", *(self.columns[column] for column in shown)]]
        table += ([self.rows[row], *map("{:.4g}".format, self.values[row, shown])] for row in rows[:_SHOWN_ROWS])
        widths = [max(map(len, cells)) for cells in zip(*table)]
        lines = [printable("  ".join(map(str.rjust, cells, widths))) for cells in table]
        size = f"{len(self.rows)} × {len(self.columns)}, or {len(rows)} × {len(columns)} without rows and columns of 0"
        return "\n".join([*lines, f"[{size}]"])


def describe(value: Any) -> str:
    """A value in a label. A set of values is joined by `|`, and the values of several variables by commas."""
    if isinstance(value, frozenset):
        members = sorted(map(describe, value), key=lambda text: (len(text), text))
        return "|".join(members if len(members) <= 6 else [*members[:4], "…", members[-1]])
    if isinstance(value, tuple):
        return ",".join(map(describe, value))
    return value.value if isinstance(value, Mark) else repr(value) if isinstance(value, str) else str(value)


def labelled(name: str, tensors: Tensors, config: Config) -> Matrix:
    """The tensor of that name, which may be a variable's subspace. A bias is one column."""
    if name not in tensors:
        raise TprogError(f"There is no tensor or variable {name!r}. Use a name such as 'embed.weight'.")
    sizes = config.architecture
    stream = config.residual or [f"dimension {number}" for number in range(sizes.d_model)]
    heads = [f"head {head}[{number}]" for head in range(sizes.n_heads) for number in range(sizes.d_head)]
    neurons = [f"neuron {number}" for number in range(sizes.d_mlp)]
    reading = dict.fromkeys("qkv", heads) | {
        "in": neurons,
        "embed": list(map(describe, config.tokens)),
        "pos_embed": [f"position {number}" for number in range(sizes.n_ctx)],
        "unembed": list(map(describe, config.classes)),
    }
    if values := next((variable.values for variable in config.variables if variable.name == name), None):
        return Matrix(tensors[name], list(map(describe, values)), stream)
    *_, module, kind = name.split(".")
    rows = reading.get(module, stream)
    if tensors[name].ndim == 1:
        return Matrix(tensors[name][:, None], rows, [kind])
    return Matrix(tensors[name], rows, {"o": heads, "out": neurons}.get(module, stream))
