"""RASP in Python. Expressions run on an example at once, and lower to a `Program`."""

from tprog.program import BLANK, END, START, Layout
from tprog.rasp import heads, library, words
from tprog.rasp.expression import Expression, Selector
from tprog.rasp.heads import *  # noqa: F403
from tprog.rasp.programs import to_program
from tprog.rasp.tracr import from_tracr
from tprog.rasp.words import *  # noqa: F403

__all__ = ["BLANK", "END", "START", "Expression", "Layout", "Selector", "from_tracr", "library", "to_program"]
__all__ += heads.__all__
__all__ += words.__all__
