"""The compiled loops: what operators compute on many examples at once, and how results compare with a goal."""
