"""Boolean formulas over patterns, for a formal language that is given by labelled strings."""
