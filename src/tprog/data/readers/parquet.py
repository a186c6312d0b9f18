"""Parquet files, through pyarrow."""

import json
from contextlib import suppress
from typing import Any

from tprog.data.readers.in_memory import name_classes
from tprog.data.readers.objects import numbered, read_items
from tprog.data.readers.packing import Unpacked, check_size
from tprog.data.readers.records import Reading, Request
from tprog.errors import TprogError


def is_parquet(file: Unpacked) -> bool:
    return file.content.startswith(b"PAR1") and (file.content.endswith(b"PAR1") or file.suffix == ".parquet")


def read_parquet(file: Unpacked, request: Request) -> Reading:
    try:
        import pyarrow.parquet
    except ImportError as error:
        raise TprogError(
            f"{file.path} is a Parquet file, which needs pyarrow. Install tprog's `parquet` extra."
        ) from error
    rows, size = list[dict[str, Any]](), 0
    try:
        table = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(file.content))
        columns = [name for name in table.schema_arrow.names if not name.startswith("__index_level_")]
        for batch in table.iter_batches(1000, columns=columns, use_threads=False):
            check_size(size := size + batch.nbytes, file.path, " once unpacked")
            rows += (dict(zip(columns, cells)) for cells in zip(*map(_values, batch.columns)))
    except (pyarrow.ArrowException, OSError) as error:
        raise TprogError(f"{file.path} is cut short or damaged ({error!s:.200}). Fetch it again.") from error
    with suppress(KeyError, ValueError, TypeError, AttributeError):  # unless Hugging Face's library wrote the file
        name_classes(rows, json.loads(table.schema_arrow.metadata[b"huggingface"])["info"]["features"], request)
    return read_items(str(file.path), "Parquet", numbered(rows, str(file.path), "row"), request)


def _values(column: Any) -> list[Any]:
    """Where Python cannot hold them, as with a year past 9999, their type: it is refused if the column is used."""
    try:
        return column.to_pylist()
    except (OverflowError, ValueError, LookupError):
        return [column.type] * len(column)
