"""Rows that Python or a library holds: lists, arrays, frames, PyTorch's and Hugging Face's data sets, and Parquet."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from tprog.data.readers.objects import numbered, read_items, transposed
from tprog.data.readers.packing import Unpacked, check_size
from tprog.data.readers.records import Reading, Request
from tprog.errors import TprogError


def read_object(source: Any, origin: str, request: Request) -> Reading:
    """Rows are numbered from 0, as Python indexes them."""
    kind, rows = _rows(source, origin, request)
    return read_items(origin, kind, numbered(rows, origin, "row", 0), request)


def _rows(source: Any, origin: str, request: Request) -> tuple[str, Sequence[Any]]:
    """What kind of thing the source is, and its pairs or dicts."""
    if hasattr(source, "features") and hasattr(source, "with_format"):
        rows = list(source.with_format(None))
        _name_classes(rows, source.features.to_dict() if source.features else {}, request)
        return "Hugging Face data set", rows
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        if not source.columns.is_unique:
            raise TprogError(f"Two columns of {origin} have the same name. Rename one.")
        return "pandas frame", source.astype(object).where(source.notna(), None).to_dict("records")
    if hasattr(source, "dataset") and hasattr(source, "collate_fn"):
        return "a DataLoader's data set, before batching", _loaded(source, origin, request)
    if isinstance(source, Mapping):
        return "columns", transposed(source, origin)
    if isinstance(source, tuple) and len(source) == 2 and all(getattr(part, "ndim", 0) for part in source):
        return "inputs and outputs", transposed(dict(zip(("input", "output"), source)), origin)
    if isinstance(source, Iterable):
        return "list", list(source)
    if hasattr(source, "__getitem__") and hasattr(source, "__len__"):
        return type(source).__name__, [source[index] for index in range(len(source))]
    raise TprogError(
        f"Cannot read examples from {source!r:.60}. Pass a path, a list, a frame or a data set with a length."
    )


def _loaded(loader: Any, origin: str, request: Request) -> Sequence[Any]:
    """The examples that a `DataLoader` draws from, in their own order, so that shuffling and padding change nothing."""
    rows = _rows(loader.dataset, origin, request)[1]
    sampler = getattr(loader.batch_sampler, "sampler", loader.sampler)
    chosen = sampler if isinstance(sampler, Sequence) else getattr(sampler, "indices", None)
    return rows if chosen is None else [rows[index] for index in sorted(map(int, chosen))]


def _name_classes(rows: Sequence[dict[str, Any]], features: Mapping[str, Any], request: Request) -> None:
    """Gives class numbers the names that Hugging Face's `features` have for them. A negative one is no label."""
    for column, feature in features.items():
        kind = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        if request.keep_labels or not isinstance(kind, dict) or kind.get("_type") != "ClassLabel":
            continue
        name_of = dict(enumerate(kind["names"])).get
        for row in rows:
            if column in row:
                row[column] = list(map(name_of, row[column])) if isinstance(row[column], list) else name_of(row[column])


def load_hugging_face(name: str) -> Any:
    """The data set `NAME` or `NAME:CONFIG`, from the hub or a folder."""
    try:
        import datasets
    except ImportError as error:
        raise TprogError(f"Reading hf:{name} needs the `datasets` package. Install tprog's `hf` extra.") from error
    path, _, config = (name, "", "") if Path(name).exists() else name.partition(":")
    try:
        if any((Path(path) / saved).is_file() for saved in ("state.json", "dataset_dict.json")):
            return datasets.load_from_disk(path)
        return datasets.load_dataset(path, config or None)
    except Exception as error:  # the library raises a different class for each way of failing
        raise TprogError(f"Cannot load hf:{name}: {error!s:.300} Check the name.") from error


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
        _name_classes(rows, json.loads(table.schema_arrow.metadata[b"huggingface"])["info"]["features"], request)
    return read_items(str(file.path), "Parquet", numbered(rows, str(file.path), "row"), request)


def _values(column: Any) -> list[Any]:
    """Where Python cannot hold them, as with a year past 9999, their type: it is refused if the column is used."""
    try:
        return column.to_pylist()
    except (OverflowError, ValueError, LookupError):
        return [column.type] * len(column)
