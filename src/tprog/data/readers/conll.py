"""CoNLL columns and CoNLL-U: one token a line, with its tag, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, groupby, islice, pairwise

from tprog.data.entities import OUTSIDE, are_entity_tags, is_entity_tag, typed_spelling_of
from tprog.data.readers.columns import Cells, Table
from tprog.data.readers.conll_lines import DOCUMENT_START, OTHER_COMMENTS, token_lines
from tprog.data.readers.headers import header_of
from tprog.data.readers.records import (
    SAMPLED_LINES,
    Reading,
    Request,
    Row,
    Rows,
    commonest,
    excerpt,
    left_out,
    mostly,
    whole_number,
)
from tprog.data.readers.tables import find_header, is_table
from tprog.data.readers.text_file import TextFile
from tprog.data.readers.token_rows import NONE, TOKEN_NAMES, names_token_rows, read_sentences, read_token_rows
from tprog.errors import TprogError, counted

Column = Sequence[Cells]
"""A column's cells, by sentence."""

_CONLLU_NAMES = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
_LONGEST_USUAL_SENTENCE, _SAMPLED_SENTENCES = 200, 500
_INDEX = re.compile(r"(?:\w+[-_.:])??(\d{1,9})\.?")
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # the index of a multiword token or an empty node


def _declared_columns(file: TextFile) -> list[str]:
    """Those that CoNLL-U Plus names in a comment at its top."""
    declaration = re.match(r"(?i)(#.*\n)*?#\s*global\.columns\s*=(.*)", "\n".join(file.sample))
    return declaration[2].split() if declaration else []


def is_conllu(file: TextFile, request: Request) -> bool:
    first = next((line for line in file.sample if line[0] != "#"), "")
    return bool(_declared_columns(file) or re.fullmatch(r"\d+([-.]\d+)?(\t[^\t]*){9}", first.rstrip()))


def read_conllu(file: TextFile, request: Request) -> Reading:
    names = (declared := _declared_columns(file)) or _CONLLU_NAMES
    lines = token_lines(file, replace(request, comments=names[0].upper() == "ID" or None))[0]
    table = Table("CoNLL-U" + " Plus" * bool(declared), names, [], request, file.place(0))
    if not (table.named(["form"]) or table.requested.inputs):
        raise TprogError(f"{file.name} declares no column FORM. Name the tokens' column with --input-column.")
    usual = [*table.named(["form"]), 0][0], [*table.named(["upos"]), len(names) - 1][0]
    return _read(table, _sentences(file, lines, len(names)), *usual)


def is_conll(file: TextFile, request: Request) -> bool:
    """A header makes the file a table instead, unless it has tabs and names no column of inputs or of sentences."""
    top = file.sample[0]
    if "\t" in top and (names_token_rows(top.split("\t")) or request.sentence_column == NONE):
        return False
    if file.suffix != ".csv" and _has_token_lines(file, request.need_output):
        if (header := find_header(file, request)) is None or header[0].startswith("#"):
            return True
        return header[1] == "\t" and not re.search("(?i)input|text", header[0])
    return file.suffix == ".conll" and not is_table(file, request)


def _has_token_lines(file: TextFile, need_output: bool) -> bool:
    """Lines of equally many one-word fields that end in entity tags, or that blank lines group into sentences."""
    head = [line for line in file.lines[:SAMPLED_LINES] if not line.startswith(("#", *OTHER_COMMENTS))]
    lines = list(filter(str.strip, head))
    if _has_compounds(lines):
        lines = [re.sub(r"(?<=\S) (?=\S)", "_", line) for line in lines]
    rows = [[line[0], *line.split()] if re.match(r"[^\S\t]+\t", line) else line.split() for line in lines]
    if not rows or any(row[0] == DOCUMENT_START for row in rows):
        return bool(rows)
    width, last = commonest(map(len, rows)), {row[-1] for row in rows}
    if not mostly((len(row) == width for row in rows), 0.7) or any(
        all(mark in line for line in lines) for mark in ",;"
    ):
        return False
    is_usual = last != {OUTSIDE} and mostly((is_entity_tag(row[-1]) for row in rows), 0.7)
    if width > 1 and (is_usual or (OUTSIDE in last and typed_spelling_of(last))):
        # Sentences followed by all their tags have this shape too, but not an index.
        are_sequences = width >= 5 and mostly(len(row) > 2 and is_entity_tag(row[-2]) for row in rows)
        return not are_sequences or all(_index(row[0]) is not None for row in rows)
    cells = _tabbed(lines[:20])
    if any(" " in row[0] for row in cells) or mostly(" " in row[-1] for row in cells):
        return False
    sentences = sum(filled for filled, _ in groupby(head, lambda line: bool(line.strip())))
    is_grouped = sentences >= 3 - need_output and 1.5 < len(rows) / sentences < _LONGEST_USUAL_SENTENCE
    if need_output:  # a word list may have a stray blank line
        return is_grouped and width > 1 and (sentences > 3 or len(last) <= max(4, 0.9 * len(rows)))
    # Paragraphs of equally long inputs have this shape too, but their lines end in the tokens that they start with.
    return is_grouped and (width == 1 or len(last - {row[0] for row in rows}) > len(last) / 2)


def _tabbed(lines: Cells) -> list[list[str]]:
    return [line.strip().split("\t") for line in lines if "\t" in line.strip()]


def _has_compounds(lines: Cells) -> bool:
    """Whether, before a tab and a tag, a minority of words have spaces in them, as in Vietnamese."""
    rows = _tabbed(lines)
    spaces, tags = [row[0].count(" ") for row in rows if " " in row[0]], [row[-1] for row in rows]
    is_ended = sum(row[0] in ".?!" for row in rows) > 1 or typed_spelling_of(tags) is not None
    return is_ended and 0 < len(spaces) < len(rows) / 2 and max(spaces) < 6 and " " not in "".join(tags)


def read_conll(file: TextFile, request: Request) -> Reading:
    lines, width, notes = token_lines(file, request)
    head = [(file.place(index), fields) for index, fields in islice(lines.items(), SAMPLED_LINES) if fields]
    if not head:
        return Reading(file.name, "CoNLL columns")
    top, remarks = header_of(head, request, usual=False)
    table = Table("CoNLL columns", top or [""] * width, [], request, head[0][0])
    if top:
        del lines[table.where.number - 1]
    if request.need_output and len(table.names) < 2:
        raise TprogError(f"{table.where} has a token and no tag. Put each token's tag after it.")
    sentences = _sentences(file, lines, len(table.names))
    table.rows = list(chain(*sentences))
    has_key = sentences and (request.sentence_column is not None or (len(sentences) == 1 and width > 2))
    reading = (has_key and read_token_rows(table)) or _read(table, sentences, *_usual_columns(table, sentences))
    reading.notes[:0] = notes + remarks
    return reading


def _sentences(file: TextFile, lines: dict[int, list[str]], width: int) -> list[list[Row]]:
    """The sentences that lines without fields part. `lines` are by their index in the file."""
    sentences: list[list[Row]] = [[]]
    for index, fields in lines.items():
        if not fields:
            sentences.append([])
        elif len(fields) == width:
            sentences[-1].append((file.place(index), fields))
        else:
            raise TprogError(
                f"{file.place(index)} has {counted(len(fields), 'column')}, and other lines have {width}: "
                f"{excerpt(file.lines[index])!r}. Correct it; only a blank line ends a sentence."
            )
    return list(filter(None, sentences))


def _usual_columns(table: Table, sentences: Sequence[Rows]) -> tuple[int, int]:
    """The token is the first column that numbers neither tokens nor sentences. The tag is the last, as a rule."""
    indices, sample, last = range(len(table.names)), sentences[:_SAMPLED_SENTENCES], len(table.names) - 1
    columns = [[[fields[index] for _, fields in sentence] for sentence in sample] for index in indices]
    values = [list(chain(*column)) for column in columns]
    if last == 1 and not table.request.need_output and _counts(columns[0]) and len(set(values[1])) > len(values[1]) / 2:
        return 1, 0
    offsets = [n for i in indices[:-2] if last > 2 and _are_offsets(*columns[i : i + 2]) for n in (i, i + 1)]
    if last and OUTSIDE in values[0] and typed_spelling_of(values[0]) and not are_entity_tags(values[last]):
        return next(index for index in indices[1:] if index not in offsets), 0
    numbering = offsets + [i for i in indices[:-2] if _counts(columns[i]) or _names_sentences(columns[i])]
    numbering += [i for i in indices[1:-2] if all(map(_NOT_A_WORD.fullmatch, values[i]))]  # as `0-4`
    token = [*sorted(table.named(TOKEN_NAMES, last)), *(index for index in indices if index not in numbering)][0]
    tag, after = last, indices[:token:-1]
    if token or table.plain[last] == "misc":  # the last columns are often empty, or name the annotator
        entities = [index for index in after if set(values[index]) == {OUTSIDE} or are_entity_tags(values[index])]
        tag = [*entities, *(index for index in after if set(values[index]) - {"_", "-"}), last][0]
    return token, tag - (tag - 1 > token and _are_nested(values[tag - 1], values[tag]))


def _are_nested(outer: Cells, inner: Cells) -> bool:
    """Whether the `inner` tags mark only a few entities, within those of the `outer` ones and of like types."""
    if OUTSIDE not in outer or "B-NP" in outer or not all(map(is_entity_tag, {*outer, *inner})):
        return False
    outer_types, inner_types = ([tag[2:5] for tag in tags if tag != OUTSIDE] for tags in (outer, inner))
    return len(inner_types) < len(outer_types) / 2 and not (inner_types and set(inner_types).isdisjoint(outer_types))


def _index(cell: str) -> int | None:
    """The number in `7`, `7.0`, `7.` or `3-7`."""
    number = whole_number(cell)
    return int(match[1]) if number is None and (match := _INDEX.fullmatch(cell)) else number


def _are_offsets(starts: Column, ends: Column) -> bool:
    """Whether two columns say where in a text each token starts and ends."""
    rows = [map(whole_number, chain(*zip(*cells))) for cells in zip(starts, ends)]
    rise = all(a is not None and b is not None and a <= b for row in rows for a, b in pairwise(row))
    return rise and any(len(cells) > 1 for cells in starts)


def _counts(column: Column) -> bool:
    """Whether the cells count up within each sentence, but for a few slips."""
    if mostly((_index(cell) is None for cell in chain(*column)), 0.1):
        return False
    if mostly(map(str.isdecimal, chain(*column))):
        column = [list(filter(str.isdecimal, cells)) for cells in column]
    numbers = [[number for number in map(_index, cells) if number is not None] for cells in column]
    steps = [b - a for row in numbers for a, b in pairwise(row)]
    return steps.count(1) >= 0.85 * len(steps) > 0


def _names_sentences(column: Column) -> bool:
    return all(len(set(cells)) == 1 for cells in column) and sum(map(len, column)) > 2 * len(column) > 2


def _read(table: Table, sentences: list[list[Row]], token: int, tag: int) -> Reading:
    """With these columns of tokens and tags, unless the request names others."""
    inputs, named_tag, _ = table.requested
    token, tag = (*inputs, token)[0], tag if named_tag is None else named_tag
    extra, breaks = list[Row](), []
    if token and all(any(fields[0].isdecimal() for _, fields in sentence) for sentence in sentences):
        starts = Counter(sentence[0][1][0] for sentence in sentences)
        is_numbered_anew = max(starts["0"], starts["1"]) >= 0.75 * len(sentences)
        joined: list[list[Row]] = []
        before = ""  # the number of the line before
        for sentence in sentences:
            place, (number, *_) = sentence[0]
            if is_numbered_anew and before.isdecimal() and number == str(int(before) + 1) != "1":
                breaks.append(place._replace(number=place.number - 1))
            else:
                joined.append([])
            for row in sentence:
                (extra if _NOT_A_WORD.fullmatch(before := row[1][0]) else joined[-1]).append(row)
        sentences = joined
    reading = read_sentences(table, sentences, token, tag)
    reading.notes += left_out([place for place, _ in extra], "line", "of multiword tokens and empty nodes")
    reading.notes += left_out(breaks, "blank line", "inside a numbered sentence")
    return reading
