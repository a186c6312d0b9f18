"""The ways from a goal to terms. `lists`, `columns` and `machines` run in each round, and the rest serve them."""
