"""`FORMATS`: every format of data file, with how to recognise it and how to read it."""

from pathlib import Path

from tprog.data.readers import arrows, conll, line_formats, objects, parquet, sheets, tables
from tprog.data.readers.packing import Unpacked, unpack
from tprog.data.readers.records import Reading, Request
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
    "arrows": (arrows.is_arrows, arrows.read_arrows),
    "conll": (conll.is_conll, conll.read_conll),
    "csv": (tables.is_table, tables.read_table),
    "tsv": (tables.is_table, tables.read_table),
    "text": (lambda file, request: True, line_formats.read_text),
}
_VERBATIM_FORMATS = ("json", "csv", "text")


def read_file(path: Path, request: Request) -> Reading:
    if not path.exists():
        beside = [other.name for other in path.parent.glob("*")]
        raise TprogError(f"There is no file {path}.{suggest(path.name, beside)} Check the path.")
    file = unpack(path)
    read = sheets.read_workbook if sheets.is_workbook(file) else _read_text
    reading = (parquet.read_parquet if parquet.is_parquet(file) else read)(file, request)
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
