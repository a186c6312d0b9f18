"""Reading users' own examples: bytes to lines, lines or objects to records, and records to checked examples."""

from tprog.data.readers.datasets import HUGGING_FACE, Source, read_examples, read_fields, read_inputs, read_splits
from tprog.data.readers.options import ReadOptions

__all__ = ["HUGGING_FACE", "ReadOptions", "Source", "read_examples", "read_fields", "read_inputs", "read_splits"]
