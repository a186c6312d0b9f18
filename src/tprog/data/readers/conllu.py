"""CoNLL-U, and CoNLL-U Plus, which names its own columns."""

import re
from itertools import takewhile

from tprog.budget import spend
from tprog.data.readers.conll import check_widths, grouped, read_token_lines
from tprog.data.readers.conll_lines import uses_tabs
from tprog.data.readers.records import Reading, Request
from tprog.data.readers.text_file import TextFile
from tprog.errors import TprogError

_COLUMNS = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
_LINE = re.compile(r"\d+([-.]\d+)?(\t[^\t]*){9}")
_DECLARATION = re.compile(r"#\s*global\.columns\s*=(.*)", re.IGNORECASE)


def _declared_columns(file: TextFile) -> list[str]:
    comments = takewhile(lambda line: line.startswith("#"), file.sample())
    return next((match[1].split() for line in comments if (match := _DECLARATION.match(line))), [])


def is_conllu(file: TextFile, request: Request) -> bool:
    first = next((line for line in file.sample() if line[0] != "#"), "")
    return bool(_declared_columns(file) or _LINE.fullmatch(first.rstrip()))


def read_conllu(file: TextFile, request: Request) -> Reading:
    declared = _declared_columns(file)
    names = declared or _COLUMNS
    upper = [name.upper() for name in names]
    if "FORM" not in upper and request.input_column is None:
        raise TprogError(f"{file.name} declares no column FORM. Name the tokens' column with --input-column.")
    separator = "\t" if uses_tabs(file.sample()) else None
    lines = []
    for index, line in enumerate(file.lines):
        spend(2e-6)
        fields = line.rstrip().split(separator) if line.strip() else []
        could_be_token = upper[0] != "ID" and len(fields) == len(names) and not re.match(r"# \S+ = ", line)
        if not line.startswith("#") or could_be_token:
            lines.append((index, fields if len(fields) == len(names) else line.split()))
    format_name = "CoNLL-U Plus" if declared else "CoNLL-U"
    if not (sentences := grouped(file, lines)):
        return Reading(file.name, format_name, [])
    check_widths(file, sentences, len(names))
    usual = (upper.index("FORM") if "FORM" in upper else 0, upper.index("UPOS") if "UPOS" in upper else len(names) - 1)
    return read_token_lines(format_name, sentences, names, usual, request)
