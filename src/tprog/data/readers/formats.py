"""`FORMATS`: every format of data file, with how to recognise it and how to read it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from tprog.data.readers import (
    abbadingo,
    cmudict,
    conll,
    conllu,
    labelled_lines,
    objects,
    pair_lines,
    plain_text,
    tables,
)
from tprog.data.readers.packing import INCIDENTAL, Unpacked, unpack
from tprog.data.readers.parquet import is_parquet, read_parquet
from tprog.data.readers.records import Reading, Record, Request, listing
from tprog.data.readers.sheets import is_workbook, read_workbook
from tprog.data.readers.text_file import TextFile, decode_text, open_text
from tprog.errors import TprogError, suggest


class Format(NamedTuple):
    recognises: Callable[[TextFile, Request], bool]
    read: Callable[[TextFile, Request], Reading]


# By its name for --format. Without that flag, a text file has the first format that recognises it.
FORMATS = {
    "json": Format(objects.is_json, objects.read_json),
    "conllu": Format(conllu.is_conllu, conllu.read_conllu),
    "trec": Format(labelled_lines.is_trec, labelled_lines.read_trec),
    "fasttext": Format(labelled_lines.is_fasttext, labelled_lines.read_fasttext),
    "scan": Format(pair_lines.is_scan, pair_lines.read_scan),
    "abbadingo": Format(abbadingo.is_abbadingo, abbadingo.read_abbadingo),
    "cmudict": Format(cmudict.is_cmudict, cmudict.read_cmudict),
    "arrows": Format(pair_lines.is_arrows, pair_lines.read_arrows),
    "conll": Format(conll.is_conll, conll.read_conll),
    "csv": Format(tables.is_table, tables.read_table),
    "tsv": Format(tables.is_table, tables.read_table),
    "text": Format(lambda file, request: True, plain_text.read_text),
}


def _format_of(file: TextFile, request: Request) -> str:
    return request.format or next(name for name, known in FORMATS.items() if known.recognises(file, request))


def read_file(path: Path, request: Request) -> Reading:
    if not path.exists():
        beside = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
        raise TprogError(f"There is no file {path}.{suggest(path.name, beside)} Check the path.")
    file = unpack(path)
    if is_workbook(file):
        reading = read_workbook(file, request)
    elif is_parquet(file):
        reading = read_parquet(file, request)
    else:
        reading = _read_text(file, request)
    reading.format = ", ".join([reading.format, *file.packings])
    return reading


def _read_text(unpacked: Unpacked, request: Request) -> Reading:
    file = decode_text(unpacked, request.encoding)
    if not file.sample() and (request.need_output or not unpacked.content):
        return Reading(file.name, "text", [])
    format_name = _format_of(file, request) if file.sample() else "text"
    if format_name != "json":
        file.check_line_lengths()
    reading = FORMATS[format_name].read(file, request)
    reading.format += f", {file.encoding}"
    return reading


def read_folder(folder: Path, request: Request) -> Reading:
    """One file per class, and one example a line."""
    entries = sorted(folder.iterdir())
    paths = [path for path in entries if path.is_file() and not INCIDENTAL.fullmatch(path.name)]
    if len(paths) < 2:
        raise TprogError(f"{folder} is a folder, and must hold a file for each of two or more classes. Or name a file.")
    files = [open_text(path, request.encoding) for path in paths]
    records = []
    for file, label in zip(files, _class_names([path.name for path in paths])):
        file.check_line_lengths()
        if not any(line.strip() for line in file.lines):
            raise TprogError(f"{file.name} is empty. Put the examples of its class in it, or remove it.")
        if _format_of(file, replace(request, need_output=False)) != "text":
            raise TprogError(
                f"{folder} was taken as one file per class, but {file.name} has columns or labels of its own. "
                "Name the training file itself, and the others with --validation and --test; or use --format text."
            )
        records += [Record(file.place(n), line, label) for n, line in enumerate(file.lines) if line.strip()]
    others = [path.name for path in entries if path not in paths and not path.name.startswith(".")]
    encodings = " and ".join(dict.fromkeys(file.encoding for file in files))
    notes = [f"Left out of {folder}, as not the files of a class: {listing(others)}."] if others else []
    return Reading(str(folder), f"one file per class, {encodings}", records, "label", True, notes)


def _class_names(file_names: Sequence[str]) -> list[str]:
    """The parts in which the names differ: `reviews.neg` and `reviews.pos` give `neg` and `pos`."""
    parts = [re.split(r"(?<=[._-])|(?=[._-])", name) for name in file_names]
    for end in (0, -1):
        while min(map(len, parts)) > 1 and len({name[end] for name in parts}) == 1:
            for name in parts:
                name.pop(end)
    return ["".join(name) for name in parts]
