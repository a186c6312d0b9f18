"""A folder of data files: one for each split, or one for each class."""

import re
from dataclasses import replace
from pathlib import Path

from tprog.data.readers.formats import read_file
from tprog.data.readers.packing import INCIDENTAL
from tprog.data.readers.records import Reading, Request, listing
from tprog.errors import TprogError

_ROLES = {
    "train": "train|training",
    "validation": "validation|valid|val|dev|development|eval|testa",
    "test": "test|testing|testb",  # CoNLL's shared tasks have testa and testb
}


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
