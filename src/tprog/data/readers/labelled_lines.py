"""Lines of text that each carry their label: TREC's and fastText's."""

import re

from tprog.data.readers.records import Reading, Record, Request, excerpt, listing
from tprog.data.readers.tables import find_header
from tprog.data.readers.text_file import TextFile
from tprog.errors import TprogError

_TREC_LINE = re.compile(r"([A-Z]+):([a-z]+)\s+(\S.*)")
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__([^\s,;]+)(?:\s*,)?(?!\S)")


def is_trec(file: TextFile, request: Request) -> bool:
    lines = file.sample()
    return sum(bool(_TREC_LINE.fullmatch(line.strip())) for line in lines) > len(lines) / 2


def read_trec(file: TextFile, request: Request) -> Reading:
    records = []
    for place, line in file.filled():
        if not (match := _TREC_LINE.fullmatch(line)):
            raise TprogError(f"{place} is {excerpt(line)!r}. Write it as `COARSE:fine question`.")
        records.append(Record(place, match[3], f"{match[1]}:{match[2]}" if request.keep_labels else match[1]))
    notes = [] if request.keep_labels else ["Used the coarse labels; --keep-labels keeps the fine ones."]
    return Reading(file.name, "TREC lines", records, "label", True, notes)


def is_fasttext(file: TextFile, request: Request) -> bool:
    lines = file.sample()
    labelled = sum(line.count("\t") < 2 and bool(_FASTTEXT_LABEL.search(line)) for line in lines)
    return labelled > len(lines) / 2 and ("__label__" in lines[0] or not find_header(file, request))


def read_fasttext(file: TextFile, request: Request) -> Reading:
    records = []
    for place, line in file.filled():
        labels = list(dict.fromkeys(_FASTTEXT_LABEL.findall(line)))
        if request.need_output and not labels:
            raise TprogError(f"{place} has no label: {excerpt(line)!r}. Write it as `__label__NAME text`.")
        if request.need_output and len(labels) > 1:
            raise TprogError(f"{place} has several labels ({listing(labels)}), and a program gives one. Keep one.")
        records.append(Record(place, _FASTTEXT_LABEL.sub("", line).strip(), labels[0] if labels else None))
    return Reading(file.name, "fastText lines", records, "label", True)
