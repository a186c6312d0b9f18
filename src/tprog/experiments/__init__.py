"""Sweeps over many runs, their results, and the published experiments."""
