"""`FORMATS`, and the reading of a path: a file in one of those, or a folder with a file for each split or class."""

import re
from dataclasses import replace
from pathlib import Path

from tprog.data.readers import conll, in_memory, line_formats, objects, sheets, tables
from tprog.data.readers.packing import INCIDENTAL, Unpacked, unpack
from tprog.data.readers.records import Reading, Request, listing
from tprog.data.readers.text_file import decode_text
from tprog.errors import TprogError, suggest

# By its name for --format. Without that flag, a text file has the first format that recognises it.
FORMATS = {
    "json": (objects.is_json, objects.read_json),
    "conllu": (conll.is_conllu, conll.read_conllu),
    "trec": (line_formats.is_trec, line_formats.read_trec),
    "fasttext": (line_formats.is_fasttext, line_formats.read_fasttext),
    "scan": (line_formats.is_scan, line_formats.read_scan),
    "abbadingo": (line_formats.is_abbadingo, line_formats.read_abbadingo),
    "cmudict": (line_formats.is_cmudict, line_formats.read_cmudict),
    "arrows": (line_formats.is_arrows, line_formats.read_arrows),
    "conll": (conll.is_conll, conll.read_conll),
    "csv": (tables.is_table, tables.read_table),
    "tsv": (tables.is_table, tables.read_table),
    "text": (lambda file, request: True, line_formats.read_text),
}
_VERBATIM_FORMATS = ("json", "csv", "text")

_ROLES = {
    "train": "train|training",
    "validation": "validation|valid|val|dev|development|eval|testa",
    "test": "test|testing|testb",  # CoNLL's shared tasks have testa and testb
}


def read_file(path: Path, request: Request) -> Reading:
    if not path.exists():
        beside = [other.name for other in path.parent.glob("*")]
        raise TprogError(f"There is no file {path}.{suggest(path.name, beside)} Check the path.")
    file = unpack(path)
    read = sheets.read_workbook if sheets.is_workbook(file) else _read_text
    reading = (in_memory.read_parquet if in_memory.is_parquet(file) else read)(file, request)
    reading.format = ", ".join([reading.format, *file.packings])
    return reading


def _read_text(file: Unpacked, request: Request) -> Reading:
    text = decode_text(file, request.encoding)
    if not text.sample and (request.need_output or not file.content):
        return Reading(text.name, "text")
    fitting = (name for name in (_VERBATIM_FORMATS if request.verbatim else FORMATS) if FORMATS[name][0](text, request))
    format_name = (request.format or next(fitting)) if text.sample else "text"
    if format_name != "json":
        text.check_line_lengths()
    reading = FORMATS[format_name][1](text, request)
    reading.format += f", {text.encoding}"
    return reading


def role_of(name: object) -> str | None:
    """The split that a name stands for."""
    return next((role for role, names in _ROLES.items() if re.fullmatch(names, str(name).lower())), None)


def read_folder(folder: Path, role: str, request: Request) -> dict[str, Reading]:
    """By role, if one file is named for training and each other for a different split. Otherwise all under `role`."""
    entries = sorted(folder.iterdir())
    paths = [path for path in entries if path.is_file() and not INCIDENTAL.fullmatch(path.name)]
    if len(paths) < 2:
        raise TprogError(f"{folder} is a folder, and must hold a file for each of two or more classes. Or name a file.")
    roles = [set(filter(None, map(role_of, re.findall("[a-z]+", path.name.lower())))) for path in paths]
    splits = {min(own): path for own, path in zip(roles, paths) if len(own) == 1}
    if "train" in splits and len(splits) == len(paths) and request.format != "text":
        return {name: read_file(path, request) for name, path in splits.items()}
    readings = [read_file(path, replace(request, need_output=False)) for path in paths]
    records = []
    for reading, label in zip(readings, _class_names(paths)):
        if not reading.format.startswith("text"):
            raise TprogError(
                f"{folder} was taken as one file per class, but {reading.origin} has columns or labels of its own. "
                "Name the training file itself, and the others with --validation and --test; or use --format text."
            )
        if not (filled := [record._replace(output=label) for record in reading.records if record.input.strip()]):
            raise TprogError(f"{reading.origin} is empty. Put the examples of its class in it, or remove it.")
        records += filled
    others = [path.name for path in entries if path not in paths and not path.name.startswith(".")]
    formats = " and ".join(dict.fromkeys(reading.format for reading in readings))
    notes = [f"Left out of {folder}, as not the files of a class: {listing(others)}."] * bool(others)
    return {role: Reading(str(folder), f"one file per class, as {formats}", records, "label", True, notes)}


def _class_names(paths: list[Path]) -> list[str]:
    """The parts in which the names differ: `reviews.neg` and `reviews.pos` give `neg` and `pos`."""
    parts = [re.split(r"(?<=[._-])|(?=[._-])", path.name) for path in paths]
    for end in (0, -1):
        while min(map(len, parts)) > 1 and len({name[end] for name in parts}) == 1:
            for name in parts:
                name.pop(end)
    return list(map("".join, parts))
