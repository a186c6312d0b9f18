"""Parquet files, through pyarrow."""

import importlib
import json
from contextlib import suppress
from typing import Any

from tprog.data.readers.in_memory import name_classes
from tprog.data.readers.objects import numbered, read_items, transposed
from tprog.data.readers.packing import Unpacked, check_size
from tprog.data.readers.records import Reading, Request, excerpt
from tprog.errors import TprogError


def is_parquet(file: Unpacked) -> bool:
    return file.content.startswith(b"PAR1") and (file.content.endswith(b"PAR1") or file.suffix == ".parquet")


def read_parquet(file: Unpacked, request: Request) -> Reading:
    try:
        arrow, parquet = importlib.import_module("pyarrow"), importlib.import_module("pyarrow.parquet")
    except ImportError as error:
        raise TprogError(
            f"{file.path} is a Parquet file, which needs pyarrow. Install tprog's `parquet` extra."
        ) from error
    rows: list[dict[str, Any]] = []
    size = 0
    try:
        table = parquet.ParquetFile(arrow.BufferReader(file.content))
        columns = [name for name in table.schema_arrow.names if not name.startswith("__index_level_")]
        for batch in table.iter_batches(1000, columns=columns, use_threads=False):
            size += batch.nbytes
            check_size(size, file.path, " once unpacked")
            rows += transposed(dict(zip(columns, map(_values, batch.columns))), str(file.path))
    except (arrow.ArrowException, OSError) as error:
        raise TprogError(
            f"{file.path} is cut short or damaged ({excerpt(str(error), 200)}). Fetch it again."
        ) from error
    with suppress(KeyError, ValueError, TypeError, AttributeError):  # unless Hugging Face's library wrote the file
        name_classes(rows, json.loads(table.schema_arrow.metadata[b"huggingface"])["info"]["features"], request)
    return read_items(str(file.path), "Parquet", numbered(rows, str(file.path), "row"), request)


def _values(column: Any) -> list[Any]:
    """Where Python cannot hold them, as with a year past 9999, their type: it is refused if the column is used."""
    try:
        return list(column.to_pylist())
    except (OverflowError, ValueError, LookupError):
        return [column.type] * len(column)
