"""CoNLL columns: one token a line, with its tag, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, groupby, islice, pairwise

from tprog.data.entities import OUTSIDE, are_entity_tags, is_entity_tag, typed_spelling_of
from tprog.data.readers.columns import Columns, describe_columns, plain_name, requested_columns
from tprog.data.readers.conll_lines import (
    DOCUMENT_START,
    OTHER_COMMENTS,
    comment_lines,
    heading_lines,
    mended,
    split_fields,
    unquoted,
    uses_tabs,
)
from tprog.data.readers.headers import TextRow, header_of
from tprog.data.readers.records import Place, Reading, Request, excerpt, left_out, whole_number
from tprog.data.readers.sentences import read_sentences
from tprog.data.readers.tables import find_header, is_table
from tprog.data.readers.text_file import SAMPLED_LINES, TextFile
from tprog.data.readers.token_rows import NONE, TOKEN_NAMES, names_token_rows, read_token_rows
from tprog.errors import TprogError, counted

Sentence = list[TextRow]

_NAME = "CoNLL columns"
_LONGEST_USUAL_SENTENCE = 200
_INDEX = re.compile(r"(?:\w+[-_.:])??(\d{1,9})\.?")
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # the index of a multiword token or an empty node


def is_conll(file: TextFile, request: Request) -> bool:
    """A header makes the file a table instead, unless it has tabs and names no column of inputs or of sentences."""
    top = file.sample()[0]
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
    lines = [line for line in head if line.strip()]
    if _has_compounds(lines):
        lines = [re.sub(r"(?<=\S) (?=\S)", "_", line) for line in lines]
    rows = [[line[0], *line.split()] if re.match(r"[^\S\t]+\t", line) else line.split() for line in lines]
    if not rows or any(row[0] == DOCUMENT_START for row in rows):
        return bool(rows)
    width, agreeing = Counter(map(len, rows)).most_common(1)[0]
    if agreeing <= 0.7 * len(rows) or any(all(mark in line for line in lines) for mark in ",;"):
        return False
    last = {row[-1] for row in rows}
    usual = last != {OUTSIDE} and sum(is_entity_tag(row[-1]) for row in rows) > 0.7 * len(rows)
    if width > 1 and (usual or (OUTSIDE in last and typed_spelling_of(last))):
        # Sentences followed by all their tags have this shape too, but not an index.
        sequences = width >= 5 and sum(is_entity_tag(row[-2]) for row in rows if len(row) > 2) > len(rows) / 2
        return not sequences or all(_index(row[0]) is not None for row in rows)
    cells = [line.strip().split("\t") for line in lines[:20] if "\t" in line]
    if any(" " in row[0] for row in cells) or sum(" " in row[-1] for row in cells) > len(cells) / 2:
        return False
    sentences = len(re.findall("x+", "".join("x" if line.strip() else " " for line in head)))
    if need_output and sentences <= 3 and len(last) > max(4, 0.9 * len(rows)):  # a word list with a stray blank line
        return False
    grouped = sentences >= (2 if need_output else 3) and 1.5 < len(rows) / sentences < _LONGEST_USUAL_SENTENCE
    if need_output or width == 1:
        return grouped and (width > 1 or not need_output)
    # Paragraphs of equally long inputs have this shape too, but their lines end in the tokens that they start with.
    return grouped and len(last - {row[0] for row in rows}) > len(last) / 2


def _has_compounds(lines: Sequence[str]) -> bool:
    """Whether, before a tab and a tag, a minority of words have spaces in them, as in Vietnamese."""
    rows = [line.strip().split("\t") for line in lines if "\t" in line.strip()]
    spaces = [row[0].count(" ") for row in rows if " " in row[0]]
    tags = [row[-1] for row in rows]
    ended = sum(row[0] in ".?!" for row in rows) > 1 or typed_spelling_of(tags) is not None
    return ended and 0 < len(spaces) < len(rows) / 2 and max(spaces) < 6 and " " not in "".join(tags)


def read_conll(file: TextFile, request: Request) -> Reading:
    sentences, width, notes = _split(unquoted(file), request)
    if not sentences:
        return Reading(file.name, _NAME, [])
    where = sentences[0][0][0]
    top, remarks = header_of(list(islice(chain(*sentences), SAMPLED_LINES)), request, usual=False)
    names, sentences = top or [""] * width, list(filter(None, [sentences[0][bool(top) :], *sentences[1:]]))
    if request.need_output and len(names) < 2:
        raise TprogError(f"{where} has a token and no tag. Put each token's tag after it.")
    if not sentences:
        return Reading(file.name, _NAME, [])
    check_widths(file, sentences, len(names))
    reading = None
    if request.sentence_column is not None or (len(sentences) == 1 and width > 2):
        reading = read_token_rows(file.name, _NAME, names, list(chain(*sentences)), request, where)
    reading = reading or read_token_lines(_NAME, sentences, names, _usual_columns(sentences, names, request), request)
    reading.notes[:0] = notes + remarks
    return reading


def _split(file: TextFile, request: Request) -> tuple[list[Sentence], int, list[str]]:
    """The sentences without comments and with slips mended, the usual number of fields, and notes."""
    tabs = uses_tabs(file.sample())
    rows = [split_fields(line, tabs) for line in file.lines]
    plain = [fields for fields in rows if fields and not fields[0].startswith("#")] or list(filter(None, rows))
    if not plain:
        return [], 0, []
    width = Counter(map(len, plain)).most_common(1)[0][0]
    if request.comments is None:
        comments = comment_lines(file, rows, width)
    else:
        comments = {index for index, line in enumerate(file.lines) if request.comments and line.startswith("#")}
    if request.comments is not False:
        comments |= heading_lines(file, rows, width, comments, ask=request.comments is None)
    lines = [line for line in enumerate(rows) if line[0] not in comments]
    slips = []
    if width > 1 and (odd := [line for line in lines if len(line[1]) not in (0, width)]):
        tags = {fields[-1] for fields in plain if len(fields) == width}
        characters = all(len(fields[0]) == 1 for fields in plain if len(fields) == width)
        for index, fields in odd:
            fields[:] = mended(file.lines[index], width, tags, tabs, characters) or fields
            slips += [file.place(index)] * all(map(str.strip, fields))
    starts = [file.place(index) for index, line in enumerate(file.lines) if line.startswith(DOCUMENT_START)]
    notes = left_out(starts, f"{DOCUMENT_START} line", "between documents")
    for note in left_out([file.place(index) for index in sorted(comments)], "comment", "among the tokens"):
        notes.append(f"{note} --no-comments reads such lines as tokens.")
    if slips:
        notes.append(f"Split {counted(len(slips), 'line')} at another separator than the rest: check {slips[0]}.")
    return grouped(file, lines), width, notes


def grouped(file: TextFile, lines: Sequence[tuple[int, list[str]]]) -> list[Sentence]:
    """The sentences that lines without fields part. Each line comes with its index in the file."""
    groups = groupby(lines, lambda line: bool(line[1]))
    return [[(file.place(index), fields) for index, fields in group] for filled, group in groups if filled]


def check_widths(file: TextFile, sentences: Sequence[Sentence], width: int) -> None:
    for place, fields in chain(*sentences):
        if len(fields) != width:
            raise TprogError(
                f"{place} has {counted(len(fields), 'column')}, and other lines have {width}: "
                f"{excerpt(file.lines[place.number - 1])!r}. Correct it; only a blank line ends a sentence."
            )


def _usual_columns(sentences: Sequence[Sentence], names: Sequence[str], request: Request) -> tuple[int, int]:
    """The token is the first column that numbers neither tokens nor sentences. The tag is the last, as a rule."""
    sample = sentences[:SAMPLED_LINES]

    def column(index: int) -> list[list[str]]:
        return [[fields[index] for _, fields in sentence] for sentence in sample]

    def values(index: int) -> list[str]:
        return [cell for cells in column(index) for cell in cells]

    last = len(names) - 1
    if last == 1 and not request.need_output and _counts(column(0)) and len(set(values(1))) > len(values(1)) / 2:
        return 1, 0
    offsets = [n for i in range(last - 1) if last > 2 and _are_offsets(column(i), column(i + 1)) for n in (i, i + 1)]
    if last > 0 and OUTSIDE in values(0) and typed_spelling_of(values(0)) and not are_entity_tags(values(last)):
        return next(index for index in range(1, last + 1) if index not in offsets), 0
    numbering = offsets + [
        index for index in range(last - 1) if _counts(column(index)) or _names_sentences(column(index))
    ]
    numbering += [index for index in range(1, last - 1) if all(map(_NOT_A_WORD.fullmatch, values(index)))]  # as `0-4`
    token = next(index for index in range(len(names)) if index not in numbering)
    token = next((index for index in range(last) if plain_name(names[index]) in TOKEN_NAMES), token)
    tag = last
    if token > 0 or plain_name(names[last]) == "misc":  # the last columns are often empty, or name the annotator
        after = {index: set(values(index)) for index in range(last, token, -1)}
        entities = [index for index, tags in after.items() if tags == {OUTSIDE} or are_entity_tags(tags)]
        tag = [*entities, *(index for index, tags in after.items() if not tags <= {"_", "-"}), last][0]
    return token, tag - 1 if tag - 1 > token and _are_nested(values(tag - 1), values(tag)) else tag


def _are_nested(outer: Sequence[str], inner: Sequence[str]) -> bool:
    """Whether the `inner` tags mark only a few entities, within those of the `outer` ones and of like types."""
    if OUTSIDE not in outer or "B-NP" in outer or not all(map(is_entity_tag, {*outer, *inner})):
        return False
    outer_types, inner_types = ([tag[2:5] for tag in tags if tag != OUTSIDE] for tags in (outer, inner))
    return len(inner_types) < len(outer_types) / 2 and not (inner_types and set(inner_types).isdisjoint(outer_types))


def _index(cell: str) -> int | None:
    """The number in `7`, `7.0`, `7.` or `3-7`."""
    number = whole_number(cell)
    return int(match[1]) if number is None and (match := _INDEX.fullmatch(cell)) else number


def _are_offsets(starts: Sequence[Sequence[str]], ends: Sequence[Sequence[str]]) -> bool:
    """Whether two columns say where in a text each token starts and ends."""
    rows = [[whole_number(cell) for pair in zip(*cells) for cell in pair] for cells in zip(starts, ends)]
    steps = [step for row in rows for step in pairwise(row)]
    return len(steps) > len(rows) and all(a is not None and b is not None and a <= b for a, b in steps)


def _counts(column: Sequence[Sequence[str]]) -> bool:
    """Whether the cells count up within each sentence, but for a few slips."""
    if sum(_index(cell) is not None for cells in column for cell in cells) < 0.9 * sum(map(len, column)):
        return False
    if sum(cell.isdecimal() for cells in column for cell in cells) > sum(map(len, column)) / 2:
        column = [[cell for cell in cells if cell.isdecimal()] for cells in column]
    numbers = [[number for number in map(_index, cells) if number is not None] for cells in column]
    steps = [b - a for row in numbers for a, b in pairwise(row)]
    return bool(steps) and steps.count(1) >= 0.85 * len(steps)


def _names_sentences(column: Sequence[Sequence[str]]) -> bool:
    return all(len(set(cells)) == 1 for cells in column) and sum(map(len, column)) > 2 * len(column) > 2


def read_token_lines(
    format_name: str, sentences: Sequence[Sentence], names: Sequence[str], usual: tuple[int, int], request: Request
) -> Reading:
    """A record for each sentence. `usual` is the token's and the tag's column, unless the request names others."""
    where = sentences[0][0][0]
    inputs, tag = requested_columns(names, request, where)
    token, tag = (*inputs, usual[0])[0], usual[1] if tag is None else tag
    chosen = Columns((token,), tag if request.need_output else None).checked(where)
    notes = []
    if token > 0 and all(any(fields[0].isdecimal() for _, fields in sentence) for sentence in sentences):
        sentences, breaks = _rejoined(sentences)
        extra = [place for place, fields in chain(*sentences) if _NOT_A_WORD.fullmatch(fields[0])]
        sentences = [[line for line in sentence if not _NOT_A_WORD.fullmatch(line[1][0])] for sentence in sentences]
        notes += left_out(extra, "line", "of multiword tokens and empty nodes")
        notes += left_out(breaks, "blank line", "inside a numbered sentence")
    if len(names) > 2 or token > 0:
        notes.append(describe_columns(where.origin, names, chosen))
    reading = read_sentences(where.origin, format_name, names, sentences, chosen)
    reading.notes += notes
    return reading


def _rejoined(sentences: Sequence[Sentence]) -> tuple[Sequence[Sentence], list[Place]]:
    """The sentences, joined where their tokens' numbers run on over a blank line; and the places of those lines."""
    starts = Counter(sentence[0][1][0] for sentence in sentences)
    if max(starts["0"], starts["1"]) < 0.75 * len(sentences):
        return sentences, []
    joined, breaks = [sentences[0]], []
    for sentence in sentences[1:]:
        (place, fields), (_, before) = sentence[0], joined[-1][-1]
        if fields[0] != "1" and before[0].isdecimal() and fields[0] == str(int(before[0]) + 1):
            joined[-1] = joined[-1] + sentence
            breaks.append(place._replace(number=place.number - 1))
        else:
            joined.append(sentence)
    return joined, breaks
