"""The source of every `program.py`'s prelude. `assembly.py` copies into each file the definitions that it needs.

A name in capitals is a setting of the program. One that starts with `_` is a placeholder for code that follows from the
settings. The values here only stand in for a program's own. An `if` that starts with either is left out where it can
never hold. The code is copied as it stands, so it has no annotations, and it is kept to few lines.
"""
