"""Telling what a source is, and handing it to its reader."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tprog.data.readers import corpora, objects, tables
from tprog.data.readers.options import FORMATS, ReadOptions
from tprog.data.readers.records import Reading, Record, listing
from tprog.data.readers.text_file import TextFile, open_text
from tprog.errors import TprogError, suggest

Source = str | os.PathLike[str] | Iterable[Any]
"""A path, `hf:NAME`, pairs or dicts, a pandas frame or a Hugging Face data set."""

HUGGING_FACE = "hf:"
_SPLIT_NAMES = {
    "train": "train",
    "validation": "validation",
    "valid": "validation",
    "dev": "validation",
    "test": "test",
}
_NOT_A_CLASS = re.compile(r"\..*|(readme|licen[cs]e)(\..*)?|thumbs\.db|desktop\.ini", re.IGNORECASE)
_JSON_START = re.compile(r'\s*(\{\s*("|$)|\[\s*(\{\s*("|$)|\[*\s*"|\[*\s*-?\d+\s*[,\]]|$))')


def read_source(source: Source, role: str, options: ReadOptions, need_output: bool = True) -> dict[str, Reading]:
    """The source under the key `role`; or, if it comes in splits, each of those under its own."""
    origin, held = f"the {role} data", source
    if isinstance(source, str) and source.startswith(HUGGING_FACE):
        origin, held = source, objects.load_hugging_face(source.removeprefix(HUGGING_FACE))
    if isinstance(held, str | os.PathLike):
        path = Path(held).expanduser()
        return {role: _read_folder(path, options) if path.is_dir() else _read_file(path, options, need_output)}
    if isinstance(held, Mapping) and any(name in _SPLIT_NAMES for name in held):
        return _read_parts(held, origin if held is not source else "the data", options, need_output)
    if isinstance(held, Mapping) and held is not source:
        raise TprogError(f"{origin} has the splits {listing(held)}, and none named train. Pass one from Python.")
    return {role: objects.read_object(held, origin, options, need_output)}


def _read_parts(parts: Mapping[str, Any], origin: str, options: ReadOptions, need_output: bool) -> dict[str, Reading]:
    readings: dict[str, Reading] = {}
    notes = []
    for name, part in parts.items():
        if name not in _SPLIT_NAMES or _SPLIT_NAMES[name] in readings:
            notes.append(f"Left out the split {name!r} of {origin}.")
            continue
        reading = objects.read_object(part, f"{origin} ({name})", options, need_output)
        if need_output and name != "train" and all(record.output is None for record in reading.records):
            notes.append(f"Left out the split {name!r} of {origin}, which has no labels.")
        else:
            readings[_SPLIT_NAMES[name]] = reading
    if not readings:
        raise TprogError(f"No split of {origin} has labels. Choose their column with --output-column.")
    next(iter(readings.values())).notes += notes
    return readings


def _read_lines(file: TextFile, options: ReadOptions, need_output: bool) -> Reading:
    if need_output:
        raise TprogError(
            f"{file.name} holds lines of text, and no outputs that can be told from them. Save the examples as "
            f"JSON Lines or CSV, name a folder with one file per class, or choose --format from {', '.join(FORMATS)}."
        )
    return Reading(file.name, "text", [Record(file.place(n), line, None) for n, line in enumerate(file.lines)])


_READERS: dict[str, Callable[[TextFile, ReadOptions, bool], Reading]] = {
    "json": objects.read_json,
    "csv": tables.read_table,
    "tsv": tables.read_table,
    "conll": corpora.read_conll,
    "conllu": corpora.read_conllu,
    "trec": corpora.read_trec,
    "text": _read_lines,
}


def _read_file(path: Path, options: ReadOptions, need_output: bool) -> Reading:
    if not path.exists():
        beside = [other.name for other in path.parent.iterdir()] if path.parent.is_dir() else []
        raise TprogError(f"There is no file {path}.{suggest(path.name, beside)} Check the path.")
    file = open_text(path, options.encoding)
    if not any(line.strip() for line in file.lines):
        return Reading(file.name, "text", [])
    format_name = options.format or _detect_format(file, options, need_output)
    if format_name != "json":
        file.check_line_lengths()
    reading = _READERS[format_name](file, options, need_output)
    reading.format += f", {file.encoding}"
    return reading


def _detect_format(file: TextFile, options: ReadOptions, need_output: bool) -> str:
    """Without `need_output`, plain sentences are likely, and their commas do not make a table."""
    first = next(line for line in file.lines if line.strip())
    only_brackets = not any(re.search(r'["\d]', line) for line in file.lines[:100])
    if (_JSON_START.match(first[:1000]) and not only_brackets) or (
        file.suffix in (".json", ".jsonl") and any(line.lstrip().startswith(("[", "{")) for line in file.lines[:5])
    ):
        return "json"
    if corpora.is_conllu(file):
        return "conllu"
    if corpora.is_trec(file):
        return "trec"
    header = tables.find_header(file, options)
    if corpora.is_conll(file, need_output) and file.suffix != ".csv":
        names = "" if header is None else file.lines[header[0]].lower()
        if header is None or (header[1] == "\t" and "input" not in names and "text" not in names):
            return "conll"
    if header or file.suffix in (".csv", ".tsv") or (need_output and tables.guess_separator(file, options)):
        return "csv"
    return "conll" if file.suffix == ".conll" else "text"


def _read_folder(folder: Path, options: ReadOptions) -> Reading:
    """One file per class, and one example a line."""
    entries = sorted(folder.iterdir())
    paths = [path for path in entries if path.is_file() and not _NOT_A_CLASS.fullmatch(path.name)]
    if len(paths) < 2:
        raise TprogError(f"{folder} is a folder, and must hold a file for each of two or more classes. Or name a file.")
    files = [open_text(path, options.encoding) for path in paths]
    records = []
    for file, label in zip(files, _class_names([path.name for path in paths])):
        file.check_line_lengths()
        if not any(line.strip() for line in file.lines):
            raise TprogError(f"{file.name} is empty. Put the examples of its class in it, or remove it.")
        if (options.format or _detect_format(file, options, False)) != "text":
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
    """What tells the names apart: `reviews.neg` and `reviews.pos` give `neg` and `pos`."""
    parts = [re.split(r"(?<=[._-])|(?=[._-])", name) for name in file_names]
    for end in (0, -1):
        while min(map(len, parts)) > 1 and len({name[end] for name in parts}) == 1:
            for name in parts:
                name.pop(end)
    return ["".join(name) for name in parts]
