"""Refinement: pruning a trained program, and searching on from its variables for a smaller, more accurate one."""
