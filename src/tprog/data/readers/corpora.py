"""The formats of language corpora: CoNLL columns, CoNLL-U and TREC lines."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from tprog.data.entities import is_entity_tag
from tprog.data.readers.columns import find_column, plain_name, same_column
from tprog.data.readers.records import Place, Reading, Record, Request, excerpt, left_out
from tprog.data.readers.tables import find_header, is_table
from tprog.data.readers.text_file import SAMPLED_LINES, TextFile
from tprog.errors import TprogError, counted

_CONLLU_COLUMNS = ("ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC")
_CONLLU_LINE = re.compile(r"\d+([-.]\d+)?(\t[^\t]*){9}")
_TREC_LINE = re.compile(r"([A-Z]+):([a-z]+)\s+(\S.*)")
_COMMENT = re.compile(r"# ?(newdoc|newpar|[\w.]+ = |[\w.]+=)|# \w+: ")
_DOCUMENT_START = "-DOCSTART-"
_LONGEST_USUAL_SENTENCE = 200

_Line = tuple[int, list[str]]  # its index in the file, and its fields


def _sample(file: TextFile) -> list[str]:
    return [line for line in file.lines[:SAMPLED_LINES] if line.strip()]


def is_conllu(file: TextFile, request: Request) -> bool:
    return bool(_CONLLU_LINE.fullmatch(next((line for line in _sample(file) if line[0] != "#"), "").rstrip()))


def is_trec(file: TextFile, request: Request) -> bool:
    lines = _sample(file)
    return sum(bool(_TREC_LINE.fullmatch(line.strip())) for line in lines) > len(lines) / 2


def is_conll(file: TextFile, request: Request) -> bool:
    """A header makes the file a table instead, unless it has tabs and names no column of whole inputs."""
    if file.suffix != ".csv" and _has_token_lines(file, request.need_output):
        if (header := find_header(file, request)) is None:
            return True
        names, separator = file.lines[header[0]].lower(), header[1]
        return separator == "\t" and "input" not in names and "text" not in names
    return file.suffix == ".conll" and not is_table(file, request)


def _has_token_lines(file: TextFile, need_output: bool) -> bool:
    """Lines of equally many one-word fields that end in entity tags, or that blank lines group into sentences."""
    lines = [line for line in _sample(file) if not _COMMENT.match(line)]
    rows = [line.split() for line in lines]
    if not rows or any(row[0] == _DOCUMENT_START for row in rows):
        return bool(rows)
    width, agreeing = Counter(map(len, rows)).most_common(1)[0]
    if agreeing <= 0.7 * len(rows) or any(all(mark in line for line in lines) for mark in ",;"):
        return False
    if width > 1 and any(row[-1] != "O" for row in rows) and sum(is_entity_tag(r[-1]) for r in rows) > 0.7 * len(rows):
        return sum(is_entity_tag(row[-2]) for row in rows if len(row) > 2) <= len(rows) / 2 or width < 5
    if any("\t" in line and " " in line.strip().split("\t")[0] for line in lines[:20]):
        return False
    sentences = len(re.findall("x+", "".join("x" if line.strip() else " " for line in file.lines[:SAMPLED_LINES])))
    grouped = sentences >= (2 if need_output else 3) and 1.5 < len(rows) / sentences < _LONGEST_USUAL_SENTENCE
    if need_output or width == 1:
        return grouped and (width > 1 or not need_output)
    # Paragraphs of equally long inputs have this shape too, but their lines end in the tokens that they start with.
    last = {row[-1] for row in rows}
    return grouped and len(last - {row[0] for row in rows}) > len(last) / 2


def read_conll(file: TextFile, request: Request) -> Reading:
    """One token a line, first, with its tag last."""
    sample = _sample(file)
    tabs = sum("\t" in line for line in sample) > len(sample) / 2
    lines: list[_Line] = []
    starts: list[Place] = []
    comments: list[Place] = []
    for index, line in enumerate(file.lines):
        fields = re.split(" *\t[ \t]*" if tabs else "[ \t]+", line.strip(" \t")) if line.strip() else []
        if line.startswith(_DOCUMENT_START):
            starts.append(file.place(index))
            fields = []
        if line.startswith("#") and _COMMENT.match(line):
            comments.append(file.place(index))
        else:
            lines.append((index, fields))
    filled = [line for line in lines if line[1]]
    if not filled:
        return Reading(file.name, "CoNLL columns", [])
    names = [""] * Counter(len(fields) for _, fields in filled).most_common(1)[0][0]
    notes = left_out(starts, f"{_DOCUMENT_START} line", "between documents") + left_out(comments, "line", "of comment")
    first, top = filled[0]
    named = plain_name(top[0]) in ("token", "tokens", "word", "words", "form") and len(top) == len(names) > 1
    if named and all(fields[-1] != top[-1] for _, fields in filled[1:]):
        names, lines = top, [line for line in lines if line[0] > first]
        notes.append(f"Took {file.place(first)} as the names of the columns.")
    if request.need_output and len(names) < 2:
        raise TprogError(f"{file.place(first)} has a token and no tag. Put each token's tag after it.")
    records = _sentences(file, lines, names, request, (0, len(names) - 1))
    return Reading(file.name, "CoNLL columns", records, "tags", True, notes)


def read_conllu(file: TextFile, request: Request) -> Reading:
    lines = [
        (index, line.rstrip().split("\t") if line.strip() else [])
        for index, line in enumerate(file.lines)
        if not line.startswith("#")
    ]
    extra = {index for index, fields in lines if fields and re.fullmatch(r"\d+[-.]\d+", fields[0])}
    records = _sentences(file, [line for line in lines if line[0] not in extra], _CONLLU_COLUMNS, request, (1, 3))
    notes = left_out([file.place(index) for index in sorted(extra)], "line", "of multiword tokens and empty nodes")
    return Reading(file.name, "CoNLL-U", records, "tags", True, notes)


def _sentences(
    file: TextFile, lines: Sequence[_Line], names: Sequence[str], request: Request, usual: tuple[int, int]
) -> list[Record]:
    """A record for each run of filled lines. `usual` is the token's and the tag's column, unless others are named."""
    where = file.place(next((index for index, fields in lines if fields), 0))
    token, tag = (
        default if wanted is None else find_column(wanted, names, where)
        for wanted, default in zip((request.input_column, request.output_column), usual)
    )
    if token == tag and len(names) > 1:
        raise same_column(where)
    for index, fields in lines:
        if fields and len(fields) != len(names):
            raise TprogError(
                f"{file.place(index)} has {counted(len(fields), 'column')}, and other lines have {len(names)}: "
                f"{excerpt(file.lines[index])!r}. Correct it; only a blank line ends a sentence."
            )
    shared: dict[str, str] = {}  # one string for each word saves most of a large corpus's memory
    groups = (list(group) for filled, group in groupby(lines, lambda line: bool(line[1])) if filled)
    return [
        Record(
            file.place(group[0][0]),
            tuple([shared.setdefault(fields[token], fields[token]) for _, fields in group]),
            tuple([shared.setdefault(fields[tag], fields[tag]) for _, fields in group]),
        )
        for group in groups
    ]


def read_trec(file: TextFile, request: Request) -> Reading:
    records = []
    for index, line in enumerate(file.lines):
        if match := _TREC_LINE.fullmatch(line.strip()):
            label = f"{match[1]}:{match[2]}" if request.keep_labels else match[1]
            records.append(Record(file.place(index), match[3], label))
        elif line.strip():
            raise TprogError(f"{file.place(index)} is {excerpt(line)!r}. Write it as `COARSE:fine question`.")
    notes = [] if request.keep_labels else ["Used the coarse labels; --keep-labels keeps the fine ones."]
    return Reading(file.name, "TREC lines", records, "label", True, notes)
