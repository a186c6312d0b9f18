"""Reading users' own examples, from files, folders and Python objects."""

from tprog.data.readers.options import ReadOptions
from tprog.data.readers.sources import Source
from tprog.data.readers.splits import read_examples, read_inputs, read_splits

__all__ = ["ReadOptions", "Source", "read_examples", "read_inputs", "read_splits"]
