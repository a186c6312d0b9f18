"""Making a learned program shorter and easier to read."""

from tprog.simplify.generalizing import generalize
from tprog.simplify.pruning import prune
from tprog.simplify.refining import refine
from tprog.simplify.simplifying import simplify
from tprog.simplify.size import program_size

__all__ = ["generalize", "program_size", "prune", "refine", "simplify"]
