"""CoNLL columns and CoNLL-U: one token a line, with its tag, and a blank line after each sentence."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, groupby, islice, pairwise

from tprog.data.entities import OUTSIDE, are_entity_tags, is_entity_tag, typed_spelling_of
from tprog.data.readers.columns import Cells, Table
from tprog.data.readers.conll_lines import COMMENT_MARKS, DOCUMENT_START, token_lines
from tprog.data.readers.headers import header_of
from tprog.data.readers.records import (
    SAMPLED_LINES,
    Reading,
    Request,
    Row,
    Rows,
    commonest,
    excerpt,
    few_values,
    left_out,
    mostly,
)
from tprog.data.readers.tables import find_header, is_table
from tprog.data.readers.text_file import TextFile
from tprog.data.readers.token_rows import NONE, TOKEN_NAMES, names_token_rows, read_sentences, read_token_rows
from tprog.errors import TprogError, counted

_CONLLU_NAMES = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
_LONGEST_USUAL_SENTENCE, _SAMPLED_SENTENCES = 200, 500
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
    token, tag = table.find(request.input_column or "form"), [*table.named(["upos"]), len(names) - 1][0]
    return _read(table, _sentences(file, lines, len(names)), token, tag)


def is_conll(file: TextFile, request: Request) -> bool:
    """A header makes the file a table instead, unless it has tabs and names no column of inputs or of sentences."""
    top = file.sample[0]
    if "\t" in top and (names_token_rows(top.split("\t")) or request.sentence_column == NONE):
        return False
    if file.suffix == ".csv" or not _has_token_lines(file, request.need_output):
        return file.suffix == ".conll" and not is_table(file, request)
    header = find_header(file, request)
    return not header or bool(re.fullmatch("(?i)#.*|(?!.*(input|text)).*\t.*", header[0]))


def _has_token_lines(file: TextFile, need_output: bool) -> bool:
    """Lines of equally many one-word fields that end in entity tags, or that blank lines group into sentences."""
    head = [line for line in file.lines[:SAMPLED_LINES] if not line.startswith(COMMENT_MARKS)]
    lines = list(filter(str.strip, head))
    if not lines or any(line.startswith(DOCUMENT_START) for line in lines):
        return bool(lines)
    tabbed = [line.strip().split("\t") for line in lines if "\t" in line.strip()]
    rows = tabbed if _has_compounds(tabbed) else [line.split() for line in lines]
    width, last = commonest(map(len, rows)), {row[-1] for row in rows}
    is_csv = any(all(mark in line for line in lines) for mark in ",;")
    if is_csv or not mostly((len(row) == width for row in rows), 0.7):
        return False
    is_usual = last != {OUTSIDE} and mostly((is_entity_tag(row[-1]) for row in rows), 0.7)
    if width > 1 and (is_usual or (OUTSIDE in last and typed_spelling_of(last))):
        # Sentences followed by all their tags have this shape too, but not an index.
        return width < 5 or not mostly(is_entity_tag(row[-2]) and not row[0].isdecimal() for row in rows if row[1:])
    if rows is not tabbed and (any(" " in row[0] for row in tabbed[:20]) or mostly(" " in row[-1] for row in tabbed)):
        return False
    sentences = sum(filled for filled, _ in groupby(head, lambda line: bool(line.strip())))
    is_grouped = sentences >= 3 - need_output and 1.5 < len(rows) / sentences < _LONGEST_USUAL_SENTENCE
    if need_output:  # a word list may have a stray blank line
        return is_grouped and width > 1 and (sentences > 3 or len(last) <= max(4, 0.9 * len(rows)))
    # Paragraphs of equally long inputs have this shape too, but their lines end in the tokens that they start with.
    return is_grouped and (width == 1 or len(last - {row[0] for row in rows}) > len(last) / 2)


def _has_compounds(rows: list[list[str]]) -> bool:
    """Whether a minority of these tokens have spaces in them, as in Vietnamese, and no tag has."""
    tags = [row[-1] for row in rows]
    is_ended = sum(row[0] in ".?!" for row in rows) > 1 or typed_spelling_of(tags) is not None
    return is_ended and 0 < sum(" " in row[0] for row in rows) < len(rows) / 2 and " " not in "".join(tags)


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
    indices, last = range(len(table.names)), len(table.names) - 1
    sample = sentences[:_SAMPLED_SENTENCES]
    values = [[fields[index] for _, fields in chain(*sample)] for index in indices]
    words = [index for index in indices if not _is_numbering(sample, index)]
    if words == [1] == [last] and not table.request.need_output and not few_values(values[1]):  # numbered tokens
        return 1, 0
    if any(words) and OUTSIDE in values[0] and typed_spelling_of(values[0]) and not are_entity_tags(values[last]):
        return next(filter(None, words)), 0
    token = min(table.named(TOKEN_NAMES, last) or [*words, max(0, last - 1)])
    tag, after = last, indices[:token:-1]
    if token or table.plain[last] == "misc":  # the last columns are often empty, or name the annotator
        entities = [index for index in after if set(values[index]) == {OUTSIDE} or are_entity_tags(values[index])]
        tag = [*entities, *(index for index in after if set(values[index]) - {"_", "-"}), last][0]
    return token, tag - (tag - 1 > token and _are_nested(values[tag - 1], values[tag]))


def _is_numbering(sentences: Sequence[Rows], column: int) -> bool:
    """Whether it holds indices or offsets, which rise within a sentence, or else the sentence's own name."""
    steps = [pair for sentence in sentences for pair in pairwise(fields[column] for _, fields in sentence)]
    return mostly(([] < _numbers(a) < _numbers(b) for a, b in steps), 0.75) or mostly((a == b for a, b in steps), 0.99)


def _numbers(cell: str) -> list[float]:
    return list(map(float, re.findall(r"\d+(?:\.\d+)?(?:[eE]\+\d+)?", cell)))


def _are_nested(outer: Cells, inner: Cells) -> bool:
    """Whether the `inner` tags mark only a few entities, within those of the `outer` ones and of like types."""
    if OUTSIDE not in outer or "B-NP" in outer or not all(map(is_entity_tag, {*outer, *inner})):
        return False
    outer_types, inner_types = ([tag[2:5] for tag in tags if tag != OUTSIDE] for tags in (outer, inner))
    return len(inner_types) < len(outer_types) / 2 and not (inner_types and set(inner_types).isdisjoint(outer_types))


def _read(table: Table, sentences: list[list[Row]], token: int, tag: int) -> Reading:
    """With these columns of tokens and tags, unless the request names others. A first column may number the tokens."""
    inputs, named_tag, _ = table.requested
    token, tag = (*inputs, token)[0], tag if named_tag is None else named_tag
    extra, breaks = list[Row](), []
    if token and all(any(fields[0].isdecimal() for _, fields in sentence) for sentence in sentences):
        is_numbered_anew = mostly((sentence[0][1][0] in ("0", "1") for sentence in sentences), 0.7)
        joined, previous = list[list[Row]](), ""
        for sentence in sentences:
            place, (number, *_) = sentence[0]
            if is_numbered_anew and previous.isdecimal() and number == str(int(previous) + 1) != "1":
                breaks.append(place._replace(number=place.number - 1))
            else:
                joined.append([])
            for row in sentence:
                (extra if _NOT_A_WORD.fullmatch(previous := row[1][0]) else joined[-1]).append(row)
        sentences = joined
    reading = read_sentences(table, sentences, token, tag)
    reading.notes += left_out([place for place, _ in extra], "line", "of multiword tokens and empty nodes")
    reading.notes += left_out(breaks, "blank line", "inside a numbered sentence")
    return reading
