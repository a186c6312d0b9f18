"""The type of a term, which is a set of these bits."""

SYMBOL, NUMBER, FLAG, FIELDS, SINGLE = range(5)
"""A list has the type of its items, or is divided into `FIELDS`. A single value has `SINGLE` too."""

COLUMN, TOKEN, ORDERED, GROWS = 8, 16, 32, 64
"""A column may also hold tokens, have an order, or take ever more values as inputs get longer."""

INTEGER = NUMBER | ORDERED
