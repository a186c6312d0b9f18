"""Reading users' own examples, from files, folders and Python objects."""

from tprog.data.reading.options import ReadOptions
from tprog.data.reading.sources import Source
from tprog.data.reading.splits import read_examples, read_inputs, read_splits

__all__ = ["ReadOptions", "Source", "read_examples", "read_inputs", "read_splits"]
