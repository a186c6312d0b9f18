"""Refinement: local search around a trained program, for a smaller and more accurate one."""
