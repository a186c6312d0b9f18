"""The model of `--recipe short`: a few slots with named relations, of which the last is the output."""
