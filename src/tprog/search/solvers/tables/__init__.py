"""Fitting tables, decision lists and weighted sums by counting, which bears wrong labels."""
