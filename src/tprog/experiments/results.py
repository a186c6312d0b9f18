"""A sweep's results: one row for each run, as CSV and JSON, and the page."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tprog.errors import TprogError
from tprog.experiments.keys import KEYS
from tprog.experiments.specs import Spec
from tprog.experiments.store import FIGURES, Record
from tprog.experiments.sweep_file import SweepFile
from tprog.store.atomic import write_atomically
from tprog.store.stamps import is_stamped, read_stamped, stamp

CSV, JSON, PAGE, PLOTS = "results.csv", "results.json", "results.html", "plots"
VERSION = 1
COLUMNS = (*KEYS, "status", *FIGURES, "error", "folder")

Row = dict[str, Any]

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def row_of(spec: Spec, record: Record | None) -> Row:
    record = record or {"status": "pending"}
    known = spec.values | record.get("figures", {})
    known |= {"name": spec.name, "status": record["status"], "error": record.get("error"), "folder": spec.folder_name}
    return {column: known.get(column) for column in COLUMNS}


def check_results_folder(out: Path) -> None:
    """Results are made again from the runs at every call, so only a user's own files need guarding."""
    if out.exists() and not out.is_dir():
        raise TprogError(f"{out} is a file. Give --out a folder.")
    if is_stamped(out / JSON):
        read_stamped(out / JSON, "sweep", VERSION)
    elif taken := [name for name in (JSON, CSV, PAGE, PLOTS) if (out / name).exists()]:
        raise TprogError(
            f"{out} holds {taken[0]!r}, which tprog did not write and the results would replace. "
            "Use another --out, or move that away."
        )


def write_results(out: Path, file: SweepFile, specs: Sequence[Spec], records: Mapping[str, Record]) -> None:
    from tprog.experiments.page import write_page

    done = [spec for spec in specs if spec.folder_name in records]
    rows = [row_of(spec, records[spec.folder_name]) for spec in done]
    by_length = {spec.folder_name: records[spec.folder_name].get("by_length", {}) for spec in done}
    write_atomically(out / JSON, _json_text(file.title, len(specs), rows))
    write_atomically(out / CSV, _csv_text(rows))
    write_page(out / PAGE, out / PLOTS, file, len(specs), rows, by_length)


def _json_text(title: str, planned: int, rows: Sequence[Row]) -> str:
    """A line for each run, without its empty fields."""
    head = json.dumps(stamp("sweep", VERSION, {"title": title, "planned": planned}))
    lines = ",\n".join(json.dumps({key: value for key, value in row.items() if value is not None}) for row in rows)
    return f'{head[:-1]}, "runs": [\n{lines}\n]}}\n'


def _csv_text(rows: Sequence[Row]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows([COLUMNS, *([_cell(row[column]) for column in COLUMNS] for row in rows)])
    content = text.getvalue()
    return content if content.isascii() else f"\ufeff{content}"  # Excel reads UTF-8 only after that mark


def _cell(value: object) -> object:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if not isinstance(value, str):
        return value
    text = value.encode(errors="backslashreplace").decode()
    return f"'{text}" if text.startswith(_FORMULA_STARTS) or text.lstrip().startswith(_FORMULA_STARTS) else text
