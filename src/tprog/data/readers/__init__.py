"""Reading users' own examples: bytes to lines, lines or objects to records, and records to checked examples."""

from tprog.data.readers.datasets import HUGGING_FACE, read_examples, read_fields, read_inputs, read_splits
from tprog.data.readers.options import ReadOptions, Source, SourceOptions

__all__ = [
    "HUGGING_FACE", "ReadOptions", "Source", "SourceOptions", "read_examples", "read_fields", "read_inputs",
    "read_splits",
]  # fmt: skip
