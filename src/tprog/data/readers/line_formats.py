"""Formats with one example a line and no columns: TREC, fastText, SCAN, Abbadingo, CMUdict, and plain text."""

import json
import re

from tprog.data.readers.records import Place, Reading, Record, Request, excerpt, left_out, listing, mostly
from tprog.data.readers.tables import find_header
from tprog.data.readers.text_file import TextFile
from tprog.errors import TprogError, counted

_TREC_LINE = re.compile(r"\s*(([A-Z]+):[a-z]+)\s+(\S.*)")
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__([^\s,;]+)(?:\s*,)?(?!\S)")
_SCAN_LINE = re.compile(r"(?i)(?:IN|INPUT):\s*(.*?)(?:\s+(?:OUT|OUTPUT):\s*(.*))?")
_ABBADINGO_COUNTS = re.compile(r"\s*(\d{1,12})\s+\d{1,12}\s*")
_STEP_AND_REPLY = re.compile(r"(.+?)([/:|,])(.+)")
_VOWEL, _CONSONANT = "(A[AEHOWXY]|E[HRY]|I[HY]|O[WY]|U[HW])[012]?", "[BDFGKLMNPRSTVWYZ]|[CDHJSTZ]H|NG"
_CMUDICT_LINE = re.compile(rf" *(?!{_VOWEL} )\S+( +({_CONSONANT}))* +{_VOWEL}( +({_VOWEL}|{_CONSONANT}))* *")
_CMUDICT_COMMENT = ";;;"


def _malformed(place: Place, line: str, form: str) -> TprogError:
    return TprogError(f"{place} is {excerpt(line)!r}. Write it as {form}.")


def is_trec(file: TextFile, request: Request) -> bool:
    return mostly(map(_TREC_LINE.fullmatch, file.sample))


def read_trec(file: TextFile, request: Request) -> Reading:
    records = []
    for place, line in file.filled():
        if not (match := _TREC_LINE.fullmatch(line)):
            raise _malformed(place, line, "`COARSE:fine question`")
        records.append(Record(place, match[3], match[1 if request.keep_labels else 2]))
    notes = [] if request.keep_labels else ["Used the coarse labels; --keep-labels keeps the fine ones."]
    return Reading(file.name, "TREC lines", records, "label", True, notes)


def is_fasttext(file: TextFile, request: Request) -> bool:
    is_labelled = mostly(line.count("\t") < 2 and _FASTTEXT_LABEL.search(line) for line in file.sample)
    return is_labelled and ("__label__" in file.sample[0] or not find_header(file, request))


def read_fasttext(file: TextFile, request: Request) -> Reading:
    records = []
    for place, line in file.filled():
        labels = list(dict.fromkeys(_FASTTEXT_LABEL.findall(line)))
        if request.need_output and not labels:
            raise _malformed(place, line, "`__label__NAME text`")
        if request.need_output and len(labels) > 1:
            raise TprogError(f"{place} has several labels ({listing(labels)}), and a program gives one. Keep one.")
        records.append(Record(place, _FASTTEXT_LABEL.sub("", line).strip(), *labels[:1]))
    return Reading(file.name, "fastText lines", records, "label", True)


def is_scan(file: TextFile, request: Request) -> bool:
    matches = (_SCAN_LINE.fullmatch(line.strip()) for line in file.sample)
    return mostly(match and (match[2] is not None or match[0].startswith("IN:")) for match in matches)


def read_scan(file: TextFile, request: Request) -> Reading:
    records = []
    for place, line in file.filled():
        if not (match := _SCAN_LINE.fullmatch(line)) or (request.need_output and match[2] is None):
            raise _malformed(place, line, "`IN: input OUT: output`")
        records.append(Record(place, match[1], match[2] or ""))
    return Reading(file.name, "IN: and OUT: lines", records)


def _states_its_length(line: str) -> bool:
    fields = line.split()
    return fields[1:2] == [str(len(fields) - 2)]


def is_abbadingo(file: TextFile, request: Request) -> bool:
    """The lengths confirm it. Lines of inputs could fit by chance, so there the count of words must agree too."""
    first, *rest = file.sample
    if not (counts := _ABBADINGO_COUNTS.fullmatch(first)) or not mostly(map(_states_its_length, rest), 0.8):
        return False
    is_varied = len({len(line.split()) for line in rest}) > 1
    return (request.need_output and is_varied) or int(counts[1]) == len(list(file.filled())) - 1


def read_abbadingo(file: TextFile, request: Request) -> Reading:
    (where, first), *lines = file.filled()
    if not (counts := _ABBADINGO_COUNTS.fullmatch(first)):
        raise _malformed(where, first, "the number of words and of symbols, such as `31 2`")
    records = []
    for place, line in lines:
        if not _states_its_length(line):
            raise _malformed(place, line, "a label, a length, and that many symbols")
        label, _, *symbols = line.split()
        records.append(Record(place, tuple(symbols), (label,)))
    if int(counts[1]) != len(records):
        raise TprogError(
            f"{where} promises {counted(int(counts[1]), 'word')}, and there are {len(records):,}. "
            "Correct the count, or fetch the file again if it was cut short."
        )
    if request.need_output and not request.labels and len({record.output for record in records}) == 1:
        _refuse_replies(max(records[:10], key=lambda record: len(record.input)))
    return Reading(file.name, "Abbadingo", records, "label")


def _refuse_replies(trace: Record) -> None:
    """Raises if each symbol is an input and its reply, as in the traces of a Mealy machine."""
    steps = list(filter(None, map(_STEP_AND_REPLY.fullmatch, trace.input)))
    if len(steps) == len(trace.input) > 0:
        row = {"input": [step[1] for step in steps], "output": [step[3] for step in steps]}
        raise TprogError(
            f"Every label in {trace.place.origin} is the same, and {steps[0][2]!r} seems to part each input from its "
            f"reply. Give {trace.place.unit} {trace.place.number} and the others as JSON Lines: {json.dumps(row)}"
        )


def is_cmudict(file: TextFile, request: Request) -> bool:
    lines = [line for line in file.sample[:300] if not line.startswith(_CMUDICT_COMMENT)]
    return mostly(map(_CMUDICT_LINE.fullmatch, lines), 0.9) and not all(re.search("[,;|>]", line) for line in lines)


def read_cmudict(file: TextFile, request: Request) -> Reading:
    records, variants = [], []
    for place, line in file.filled():
        if line.startswith(_CMUDICT_COMMENT):
            continue
        word, *phones = line.partition(" #")[0].split()
        if request.need_output and not phones:
            raise _malformed(place, line, "a word and its phones, such as `CAT K AE1 T`")
        if re.fullmatch(r".+\(\d+\)", word):
            variants.append(place)
        else:
            records.append(Record(place, word, tuple(phones)))
    return Reading(
        file.name, "CMUdict", records, notes=left_out(variants, "line", "with a word's further pronunciation")
    )


def read_text(file: TextFile, request: Request) -> Reading:
    """Plain text has inputs only."""
    if request.need_output:
        place, line = next(file.filled())
        raise TprogError(
            f"{file.name} holds lines of text, and no outputs that can be told from them: {place.unit} {place.number} "
            f"is {excerpt(line)!r}. Give each line an input, a tab or an arrow, and its output, as in "
            "`a b c -> c b a`. Or name a folder with one file per class, or the file's format with --format."
        )
    records = [Record(file.place(index), line) for index, line in enumerate(file.lines)]
    as_table = ["Took each whole line as one input; --header or --input-column reads a table."]
    return Reading(file.name, "text", records, notes=as_table * (file.suffix in (".csv", ".tsv")))
