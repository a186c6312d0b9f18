"""The lines of CoNLL columns as fields: which are comments, and what a line with a slip in it means."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

from tprog.budget import spend
from tprog.data.entities import OUTSIDE, are_entity_tags, is_entity_tag
from tprog.data.readers.text_file import TextFile
from tprog.errors import TprogError

DOCUMENT_START = "-DOCSTART-"
OTHER_COMMENTS = ("// ", "%% ", ";; ")

Fields = list[str]

_KEY_AND_VALUE = re.compile(r"#+ ?(newdoc|newpar|[\w.:-]+ ?=)|# [\w-]+: ")
_MARK = re.compile(r"[#%/;*<!@=-]+|[^\W\d_]+")
_QUOTED = re.compile(r'(?<!\S)"((?:["\\]"|[^"])*)"(?!\S)')
_TABS, _SPACES = re.compile(" *\t[ \t]*"), re.compile("[ \t]+")


def uses_tabs(lines: Sequence[str]) -> bool:
    lines = [line for line in lines if not line.startswith("#")] or lines
    return sum("\t" in line for line in lines) > len(lines) / 2


def unquoted(file: TextFile) -> TextFile:
    """The file without the quotation marks that R and spreadsheets can put around every field."""
    if not all(re.search(r'(^|\s)"[^"]*"\s*$', line) for line in file.sample() if line[0] != "#"):
        return file
    lines = [_QUOTED.sub(lambda field: re.sub(r'["\\]"', '"', field[1]), line) for line in file.lines]
    return replace(file, lines=lines)


def split_fields(line: str, tabs: bool) -> Fields:
    """No fields for a line that parts sentences. A space before the first tab is a token."""
    spend(2e-6)
    if not line.strip().strip("\u200b") or line.startswith(DOCUMENT_START):
        return []
    fields = (_TABS if tabs else _SPACES).split(line.strip(" \t"))
    return [" ", *fields] if tabs and line[0] == " " and line.lstrip(" ")[0] == "\t" else fields


def mended(line: str, width: int, tags: Collection[str], tabs: bool, characters: bool) -> Fields | None:
    """The fields of a line that has too few or too many, if it has one plain meaning. A missing token is ""."""
    words = line.split()
    readings = [[field.strip(" ") or field[:1] for field in line.rstrip().split("\t" if tabs else " ")], words]
    if line[0].isspace():
        readings.append([" " if characters and line.startswith("  ") else "", *words])
    if len(words) == 1 and (joined := re.fullmatch("(.+)[,;|/]([^,;|/]+)", words[0])):
        readings.append(list(joined.groups()))
    return next((f for f in readings if len(f) == width and (f[-1] in tags or is_entity_tag(f[-1]))), None)


def comment_lines(file: TextFile, rows: Sequence[Fields], width: int) -> set[int]:
    """The indices of the lines that start with `#` and cannot be a token with its tag."""
    marked = [index for index, line in enumerate(file.lines) if line.startswith("#")]
    if not marked:
        return set()
    leading: set[int] = set()  # above a sentence's first other line
    for index in marked:
        if index == 0 or not rows[index - 1] or index - 1 in leading:
            leading.add(index)
    words = [fields for index, fields in enumerate(rows) if len(fields) == width and index not in leading]
    tags = _Tags({fields[-1] for fields in words})
    sentences = sum(bool(fields) and (index == 0 or not rows[index - 1]) for index, fields in enumerate(rows))
    comments = _recurring_openers(file, rows, sorted(leading), width, tags, sentences)
    second = {fields[1] for fields in words} if width > 1 else set()
    for index in marked:
        line, fields = file.lines[index], rows[index]
        keyed, apart = bool(_KEY_AND_VALUE.match(line)), line[1:2].isspace() and bool(line[1:].strip())
        if len(fields) == width > 1:
            opens = index in leading and apart
            is_comment = (keyed or opens) and (not tags.admits(fields[-1]) or (keyed and apart) or " " in fields[0])
        elif len(fields) == width:
            is_comment = keyed or apart
        elif index in leading:
            words_of = line.split()
            slip = len(words_of) <= width and (words_of[1] in second | tags.known if words_of[1:] else line[1:2] != "#")
            is_comment = keyed or not slip
        else:
            is_comment = keyed or (apart and len(line.split()) > width and not tags.admits(line.split()[-1]))
        if is_comment:
            comments.add(index)
    return comments


def heading_lines(file: TextFile, rows: Sequence[Fields], width: int, taken: Collection[int], ask: bool) -> set[int]:
    """The indices of lines such as `// 7` or `Sentence 7`, which open sentences with one mark and all differ.

    `taken` are the comments that are already known. With `ask`, lines that could as well be tokens are refused.
    """
    starts = [index for index, fields in enumerate(rows) if fields and (index == 0 or not rows[index - 1])]
    mark = _heading_mark([file.lines[index] for index in starts if index not in taken], len(starts))
    if width < 2 or not mark:
        return set()
    leading: set[int] = set()
    for index in starts:
        while index < len(rows) and file.lines[index].startswith(mark):
            leading.add(index)
            index += 1
    others = (fields for index, fields in enumerate(rows) if index not in leading and index not in taken)
    tags = _Tags({fields[-1] for fields in others if len(fields) == width})

    def is_token(index: int) -> bool:
        words = file.lines[index].split()
        fits = len(rows[index]) == width or len(words) == width
        return fits and (words[-1] in tags.known or (tags.entities and tags.admits(words[-1])))

    opening = {index: file.lines[index] for index in starts if index in leading}
    odd = [index for index in opening if not is_token(index)]
    if not tags.known or len(odd) <= len(opening) / 2 or len(set(opening.values())) < 0.9 * len(opening):
        return set()
    fitting = [index for index in odd if len(rows[index]) == width]
    # Without a number, `<s> question` is a start token that carries its sentence's label.
    number, numbered = (r"\d\W*$", odd) if mark.isalpha() else (r"\d", fitting)
    if not all(re.search(number, file.lines[index]) for index in numbered):
        return set()
    ends = {rows[index][-1] for index in fitting}
    if ask and len(fitting) == len(odd) > len(ends) and all(map(tags.admits, ends)):
        raise _comment_or_token(file, odd[0])
    return {index for index in leading if not is_token(index) or (index in opening and rows[index][-1].isdecimal())}


def _heading_mark(lines: Sequence[str], sentences: int) -> str:
    """What most of these first lines start with, or else a usual comment's mark that any does."""
    marks = Counter(match[0] for line in lines if (match := _MARK.match(line)))
    usual = [mark for mark, count in marks.items() if count >= max(3, 0.8 * sentences)]
    return [*usual, *(line[:3] for line in lines if line.startswith(OTHER_COMMENTS)), ""][0]


def _comment_or_token(file: TextFile, index: int) -> TprogError:
    return TprogError(
        f"{file.place(index)} is {file.lines[index]!r}, and so every sentence starts. It could be a "
        "comment, or a token and its tag. Say which, with --comments or --no-comments."
    )


class _Tags:
    """The tags of the file's words."""

    def __init__(self, known: set[str]) -> None:
        self.known = known
        self.entities = known == {OUTSIDE} or are_entity_tags(known)
        self.shapes = {frozenset(), *map(_shape, known)}

    def admits(self, tag: str) -> bool:
        """Whether this is one of them, or is spelled as they are."""
        if tag in self.known:
            return True
        return are_entity_tags({*self.known, tag}) if self.entities else _shape(tag) in self.shapes


def _shape(tag: str) -> frozenset[str]:
    kinds = ("A" if c.isupper() else "a" if c.isalpha() else "0" if c.isdigit() else c for c in tag)
    return frozenset(kinds).intersection("Aa0=")


def _recurring_openers(
    file: TextFile, rows: Sequence[Fields], leading: Sequence[int], width: int, tags: _Tags, sentences: int
) -> set[int]:
    """Lines of one kind that open most sentences, and have the wrong width or end in what no word has as its tag."""
    kinds: dict[str | None, list[int]] = defaultdict(list)
    for index in leading:
        kinds[rows[index][0] if len(rows[index]) == width else None].append(index)
    comments: set[int] = set()
    for first, indices in kinds.items():
        if len(indices) < max(2, sentences / 2) or (first is not None and width == 1):
            continue
        ends = Counter(rows[index][-1] for index in indices)
        strange = [end for end in ends if end not in tags.known and not (tags.entities and tags.admits(end))]
        numbered = len(ends) == len(indices) and all(map(str.isdecimal, ends)) and bool(strange)
        if first is None or numbered or len(strange) > max(1, len(ends) / 2):
            comments.update(indices)
        elif (
            first == "#" and len(strange) == len(ends) and len(indices) >= max(3, sentences) and tags.admits(strange[0])
        ):
            raise _comment_or_token(file, indices[0])
    return comments
