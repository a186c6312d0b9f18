"""Solving for a list: enumerate on a few examples, and meet the inverses halfway."""
