"""CoNLL columns and CoNLL-U: one token a line, with its tag, and a blank line after each sentence."""

import re
from collections import Counter
from dataclasses import replace
from itertools import chain, groupby, islice, takewhile
from typing import Any

from tprog.budget import spend
from tprog.data.entities import OUTSIDE, are_entity_tags, is_entity_tag, typed_spelling_of
from tprog.data.readers.columns import Table
from tprog.data.readers.headers import header_of
from tprog.data.readers.records import SAMPLED_LINES, Reading, Request, Row, Rows, commonest, excerpt, left_out, mostly
from tprog.data.readers.tables import find_header, is_table
from tprog.data.readers.text_file import TextFile
from tprog.data.readers.token_rows import NONE, names_token_rows, read_sentences, read_token_rows, token_and_tag
from tprog.errors import TprogError, counted
from tprog.program.spelling import shape

_CONLLU_NAMES = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
_LONGEST_USUAL_SENTENCE = 200
_NOT_A_WORD = re.compile(r"\d+[-.]\d+")  # the index of a multiword token or an empty node

_DOCUMENT_START = "-DOCSTART-"
_COMMENT_MARKS = ("#", "// ", "%% ", ";; ")

_METADATA = re.compile(r"#+ ?(newdoc|newpar|[\w.:-]+ ?=)|# [\w-]+: ")  # as in `# sent_id = 1`
_HEADING_MARK = re.compile(r"[#%/;*<!@=-]+|[^\W\d_]+(?=\D*\d+\W*$)")  # as in `; some text` and `Sentence 7`
_QUOTED = re.compile(r'(?<!\S)"((?:["\\]"|[^"])*)"(?!\S)')
_TABS, _SPACES = re.compile(" *\t[ \t]*"), re.compile("[ \t]+")


def _declared_columns(file: TextFile) -> list[str]:
    """Those that CoNLL-U Plus names in a comment at its top."""
    declaration = re.match(r"(?i)(#.*\n)*?#\s*global\.columns\s*=(.*)", "\n".join(file.sample))
    return declaration[2].split() if declaration else []


def is_conllu(file: TextFile, request: Request) -> bool:
    first = next((line for line in file.sample if line[0] != "#"), "")
    return bool(_declared_columns(file) or re.fullmatch(r"\d+([-.]\d+)?(\t[^\t]*){9}", first.rstrip()))


def read_conllu(file: TextFile, request: Request) -> Reading:
    names = (declared := _declared_columns(file)) or _CONLLU_NAMES
    lines = _token_lines(file, replace(request, comments=names[0].upper() == "ID" or None))[0]
    table = Table("CoNLL-U" + " Plus" * bool(declared), names, [], request, file.place(0))
    token = table.find(request.input_column or "form")
    tag = table.find(request.output_column or ("upos" if "upos" in table.plain else len(names)))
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
    head = [line for line in file.lines[:SAMPLED_LINES] if not line.startswith(_COMMENT_MARKS)]
    lines = list(filter(str.strip, head))
    if not lines or any(line.startswith(_DOCUMENT_START) for line in lines):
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
    lines, width, notes = _token_lines(file, request)
    head = [(file.place(index), fields) for index, fields in islice(lines.items(), SAMPLED_LINES) if fields]
    if not head:
        return Reading(file.name, "CoNLL columns")
    top, remarks = header_of(head, request, usual=False)
    table = Table("CoNLL columns", top or [""] * width, [], request, head[0][0])
    if top:
        del lines[table.where.number - 1]
    sentences = _sentences(file, lines, len(table.names))
    table.rows = list(chain(*sentences))
    has_key = sentences and (request.sentence_column is not None or (len(sentences) == 1 and width > 2))
    reading = (has_key and read_token_rows(table)) or _read(table, sentences, *token_and_tag(table, sentences))
    reading.notes[:0] = notes + remarks
    return reading


def _sentences(file: TextFile, lines: dict[int, list[str]], width: int) -> list[Rows]:
    """The sentences that lines without fields part. `lines` are by their index in the file."""
    for index, fields in lines.items():
        if len(fields) not in (0, width):
            raise TprogError(
                f"{file.place(index)} has {counted(len(fields), 'column')}, and other lines have {width}: "
                f"{excerpt(file.lines[index])!r}. Correct it; only a blank line ends a sentence."
            )
    runs = groupby(lines, lambda index: bool(lines[index]))
    return [[(file.place(index), lines[index]) for index in run] for is_filled, run in runs if is_filled]


def _read(table: Table, sentences: list[Rows], token: int, tag: int | None) -> Reading:
    """Where a first column numbers the tokens, it shows lines that are no token, and blank lines that part nothing."""
    extra, breaks = list[Row](), []
    if token and all(any(fields[0].isdecimal() for _, fields in sentence) for sentence in sentences):
        is_numbered_anew = mostly((sentence[0][1][0] in ("0", "1") for sentence in sentences), 0.7)
        joined, previous = list[Any](), ""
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


def _token_lines(file: TextFile, request: Request) -> tuple[dict[int, list[str]], int, list[str]]:
    """The fields of each line that is no comment, by the line's index; their usual number; and notes."""
    lines, sample = file.lines, [line for line in file.sample if line[0] != "#"] or file.sample
    spend(2e-6 * len(lines))
    if all(re.search(r'(^|\s)"[^"]*"\s*$', line) for line in sample):  # as R quotes every field
        lines = [_QUOTED.sub(lambda field: re.sub(r'["\\]"', '"', field[1]), line) for line in lines]
    separator = "\t" if mostly("\t" in line for line in sample) else " "
    rows = [_fields(line, separator) for line in lines]
    width = commonest((len(fields) for fields in rows if fields and fields[0][0] != "#"), 1)
    comments = [] if request.comments is False else _comments(file, rows, width, request.comments)
    tags, repaired = {fields[-1] for fields in rows if len(fields) == width}, []
    kept = dict(enumerate(rows))
    for index in comments:
        del kept[index]
    for index, fields in kept.items():
        if width > 1 and len(fields) not in (0, width):
            splits = (other for other in _other_splits(lines[index], separator) if len(other) == width)
            kept[index] = next((other for other in splits if other[-1] in tags or is_entity_tag(other[-1])), fields)
            repaired += [file.place(index)] * all(kept[index])
    starts = [file.place(index) for index, line in enumerate(lines) if line.startswith(_DOCUMENT_START)]
    notes = left_out(starts, f"{_DOCUMENT_START} line", "between documents")
    places = list(map(file.place, comments))
    notes += left_out(places, "comment", "among the tokens", " --no-comments reads such lines as tokens.")
    if repaired:
        notes.append(f"Split {counted(len(repaired), 'line')} at another separator than the rest: check {repaired[0]}.")
    return kept, width, notes


def _fields(line: str, separator: str) -> list[str]:
    """There are none in a line that parts sentences. A space before the first tab is a token."""
    if not line.strip().strip("\u200b") or line.startswith(_DOCUMENT_START):
        return []
    if (fields := line.split()) == line.split(separator):
        return fields  # as nearly all lines are, and quicker than a pattern
    fields = (_TABS if separator == "\t" else _SPACES).split(line.strip(" \t"))
    return [" ", *fields] if separator == "\t" and re.match(" +\t", line) else fields


def _other_splits(line: str, separator: str) -> list[list[str]]:
    """What a line with too few or too many fields may mean. A missing token is "", and an indented one a space."""
    indent = [" " * line.startswith("  ")] * line[0].isspace()
    return [line.rstrip().split(separator), line.split(), indent + line.split(), re.split("[,;|/]", line.strip())]


def _comments(file: TextFile, rows: list[list[str]], width: int, given: bool | None) -> list[int]:
    """The indices of the comments. `given` is what the user said of doubtful lines.

    A comment stands above its sentence, starts with a mark, and does not end in a tag. The mark is a usual one, or
    that of headings: lines that all differ, and open most sentences.
    """
    lines, starts = file.lines, {index for index, row in enumerate(rows) if row and not (index and rows[index - 1])}
    counts = Counter(match[0] for match in map(_HEADING_MARK.match, {lines[index] for index in starts}) if match)
    headings = tuple(mark for mark, count in counts.items() if width > 1 and count >= max(3, 0.8 * len(starts)))
    marks = _COMMENT_MARKS + headings
    marked = {index for index, line in enumerate(lines) if line.startswith("# ") and len(line.split()) > width}
    for start in starts:
        marked.update(takewhile(lambda index: lines[index].startswith(marks), range(start, len(lines))))
    tags = {fields[-1] for index, fields in enumerate(rows) if len(fields) == width and index not in marked}
    shapes = set() if tags == {OUTSIDE} or are_entity_tags(tags) else {frozenset(), *map(_shape, tags)}

    comments = {i for i, line in enumerate(lines) if line.startswith("#") and (given or _METADATA.match(line))}
    doubtful = []
    for index in sorted(marked - comments):
        line, words = lines[index], lines[index].split()
        is_heading, is_wide = line.startswith(headings), len(rows[index]) == width
        fits = (is_wide or len(words) == width) and not (words[0].rstrip(":") in headings and index in starts)
        is_hashtag = re.match(r"#\w", line) and not is_heading and (is_wide or len(words) == 1)
        if is_hashtag or (fits and (width == 1 or words[-1] in tags or is_entity_tag(words[-1]))):
            continue
        if given or not fits or " " in rows[index][0] or _shape(words[-1]) not in shapes:
            comments.add(index)
        elif index in starts and (is_heading or line[0] == "#"):
            doubtful.append(index)
    if len(doubtful) > max(2, len(starts) / 2):
        raise TprogError(
            f"{file.place(doubtful[0])} is {lines[doubtful[0]]!r}, and so most sentences start. It could be a "
            "comment, or a token and its tag. Say which, with --comments or --no-comments."
        )
    return sorted(comments)


def _shape(tag: str) -> frozenset[str]:
    """Which of capitals, small letters, digits and `=` it has. A rare tag is told by having a common one's shape."""
    return frozenset(shape(tag)).intersection("Xx0=")
