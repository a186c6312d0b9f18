"""The type of a term."""

SYMBOL, NUMBER, FLAG, FIELDS, SINGLE = range(5)
"""A list has the type of its items, or is divided into `FIELDS`. A single value has `SINGLE` added."""
TYPES = 2 * SINGLE
