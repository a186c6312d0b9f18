"""The type of a term, which is a set of these bits."""

SYMBOL, NUMBER, FLAG, SINGLE = 0, 1, 2, 4
"""A list has the type of its items, and a single value has `SINGLE` too. All their types are below `COLUMN`."""

COLUMN, TOKEN, ORDERED, GROWS = 8, 16, 32, 64
"""A column may also hold tokens, have an order, or take ever more values as inputs get longer."""

INTEGER = NUMBER | ORDERED
