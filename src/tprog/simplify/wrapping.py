"""To be deleted once the search calls `simplest_formula`."""

from collections.abc import Sequence

from tprog.program import Variable
from tprog.program.kinds import Kinds
from tprog.simplify.fold import Cells
from tprog.simplify.formulas import FormulaSearch


def WrappingFormulaSearch(keys: Sequence[Variable], kinds: Sequence[Kinds], cells: Cells) -> FormulaSearch:
    return FormulaSearch([key.name for key in keys], cells, {k.name: kind for k, kind in zip(keys, kinds)}, True)
