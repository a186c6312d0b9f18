"""Rewrites that make a program shorter and easier to read."""
