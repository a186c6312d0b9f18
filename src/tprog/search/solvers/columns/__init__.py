"""Solving for a column: enumerate, screen against the goals that inverses leave, fit, and polish."""
