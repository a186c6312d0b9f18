"""A `program.py` as a `Program`. It is read with `ast`, and nothing in it is run."""
