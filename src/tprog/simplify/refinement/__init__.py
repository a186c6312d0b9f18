"""Local search around a trained program, for a smaller and more accurate one. Importing this loads Numba."""

from tprog.simplify.refinement.schedule import search_nearby

__all__ = ["search_nearby"]
