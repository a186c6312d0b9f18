"""The ways from a goal to terms. `enumeration` and `inverses` serve the others, which each have a turn in a round."""
