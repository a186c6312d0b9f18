"""The lines of CoNLL columns as fields: which are comments, and what a line with a slip in it means."""

import re
from collections import Counter
from dataclasses import replace
from itertools import chain, takewhile

from tprog.budget import spend
from tprog.data.entities import OUTSIDE, are_entity_tags, is_entity_tag
from tprog.data.readers.records import Request, commonest, left_out, mostly
from tprog.data.readers.text_file import TextFile
from tprog.errors import TprogError, counted
from tprog.program.spelling import shape

DOCUMENT_START = "-DOCSTART-"
OTHER_COMMENTS = ("// ", "%% ", ";; ")

_KEY_AND_VALUE = re.compile(r"#+ ?(newdoc|newpar|[\w.:-]+ ?=)|# [\w-]+: ")
_MARK = re.compile(r"[#%/;*<!@=-]+|[^\W\d_]+")
_QUOTED = re.compile(r'(?<!\S)"((?:["\\]"|[^"])*)"(?!\S)')
_TABS, _SPACES = re.compile(" *\t[ \t]*"), re.compile("[ \t]+")


def uses_tabs(lines: list[str]) -> bool:
    return mostly("\t" in line for line in [line for line in lines if line[0] != "#"] or lines)


def token_lines(file: TextFile, request: Request) -> tuple[dict[int, list[str]], int, list[str]]:
    """The fields of each line that is no comment, by its index and with slips mended; their usual number; and notes."""
    if all(re.search(r'(^|\s)"[^"]*"\s*$', line) for line in file.sample if line[0] != "#"):  # as R quotes every field
        unquoted = [_QUOTED.sub(lambda field: re.sub(r'["\\]"', '"', field[1]), line) for line in file.lines]
        file = replace(file, lines=unquoted)
    spend(2e-6 * len(file.lines))
    tabs = uses_tabs(file.sample)
    rows = [_fields(line, tabs) for line in file.lines]
    plain = [fields for fields in rows if fields and fields[0][0] != "#"] or list(filter(None, rows))
    width = commonest(map(len, plain), 0)
    comments = set() if request.comments is False else _comments(file, rows, width, request.comments)
    lines, slips = {index: fields for index, fields in enumerate(rows) if index not in comments}, []
    if width > 1 and (odd := [index for index, fields in lines.items() if len(fields) not in (0, width)]):
        fitting = [fields for fields in plain if len(fields) == width]
        tags, are_characters = {fields[-1] for fields in fitting}, all(len(fields[0]) == 1 for fields in fitting)
        for index in odd:
            readings = (each for each in _readings(file.lines[index], tabs, are_characters) if len(each) == width)
            lines[index] = next((each for each in readings if each[-1] in tags or is_entity_tag(each[-1])), rows[index])
            slips += [file.place(index)] * all(map(str.strip, lines[index]))
    starts = [file.place(index) for index, line in enumerate(file.lines) if line.startswith(DOCUMENT_START)]
    notes = left_out(starts, f"{DOCUMENT_START} line", "between documents")
    places = list(map(file.place, sorted(comments)))
    notes += left_out(places, "comment", "among the tokens", " --no-comments reads such lines as tokens.")
    if slips:
        notes.append(f"Split {counted(len(slips), 'line')} at another separator than the rest: check {slips[0]}.")
    return lines, width, notes


def _fields(line: str, tabs: bool) -> list[str]:
    """There are none in a line that parts sentences. A space before the first tab is a token."""
    if not line.strip().strip("\u200b") or line.startswith(DOCUMENT_START):
        return []
    if ("\t", " ")[tabs] not in line and "" not in (fields := line.split("\t" if tabs else " ")):
        return fields  # as nearly all lines are, and quicker than a pattern
    fields = (_TABS if tabs else _SPACES).split(line.strip(" \t"))
    return [" ", *fields] if tabs and re.match(" +\t", line) else fields


def _readings(line: str, tabs: bool, are_characters: bool) -> list[list[str]]:
    """What a line with too few or too many fields may mean. A missing token is ""."""
    words = line.split()
    readings = [[field.strip(" ") or field[:1] for field in line.rstrip().split("\t" if tabs else " ")], words]
    if line[0].isspace():
        readings.append([" " * (are_characters and line.startswith("  ")), *words])
    if joined := re.fullmatch(r"(\S+)[,;|/]([^\s,;|/]+)", line.strip()):
        readings.append(list(joined.groups()))
    return readings


def _comments(file: TextFile, rows: list[list[str]], width: int, given: bool | None) -> set[int]:
    """The indices of the comments, told mostly by how they end. `given` is what the user said of doubtful lines.

    They start with `#`, or are headings such as `// 7` and `Sentence 7`, which open most sentences with one mark.
    """
    lines, starts = file.lines, [index for index, row in enumerate(rows) if row and not (index and rows[index - 1])]

    def leading_with(mark: str) -> set[int]:
        """The lines with this mark above each sentence's first other line."""
        below = (takewhile(lambda index: lines[index].startswith(mark), range(start, len(lines))) for start in starts)
        return set(chain(*below))

    def words_without(indices: set[int]) -> list[list[str]]:
        return [fields for index, fields in enumerate(rows) if len(fields) == width and index not in indices]

    def is_comment(index: int) -> object:
        line, fields = lines[index], rows[index]
        parts, is_keyed, is_apart = line.split(), _KEY_AND_VALUE.match(line), re.match(r"#\s+\S", line)
        if len(fields) == width > 1:
            is_odd = not tags.admits(fields[-1]) or (is_keyed and is_apart) or " " in fields[0]
            return is_odd and (is_keyed or (is_apart and index in leading))
        if is_keyed or len(fields) == width:
            return is_keyed or is_apart
        if index in leading:
            return len(parts) > width or (parts[1] not in tags.beside_tokens if parts[1:] else line[:2] in ("#", "##"))
        return is_apart and len(parts) > width and not tags.admits(parts[-1])

    comments = {index for index, line in enumerate(lines) if line.startswith("#")}
    if comments and not given:
        tags = _Tags(words_without(leading := leading_with("#")))
        comments = set(filter(is_comment, comments))
    firsts = [lines[index] for index in starts if index not in comments]
    counts = Counter(match[0] for match in map(_MARK.match, firsts) if match)
    marks = [mark for mark, count in counts.items() if count >= max(3, 0.8 * len(starts))]
    marks += [line[:3] for line in firsts if line.startswith(OTHER_COMMENTS)]
    if width < 2 or not marks:
        return comments
    leading = leading_with(mark := marks[0])
    tags, opening = _Tags(words_without(leading | comments)), leading.intersection(starts)
    tokens = {i for i in leading if width in (len(rows[i]), len(lines[i].split())) and tags.has(lines[i].split()[-1])}
    odd = opening - tokens
    fitting = {index for index in odd if len(rows[index]) == width}
    # Without a number, `<s> question` is a start token that carries its sentence's label.
    number, numbered = (r"\d\W*$", odd) if mark.isalpha() else (r"\d", fitting)
    all_differ = len({lines[index] for index in opening}) >= 0.9 * len(opening)
    are_headings = all_differ and all(re.search(number, lines[index]) for index in numbered)
    are_headings |= mark == "#" and all(rows[index][0] == "#" for index in fitting)
    if not (are_headings and tags.known and len(odd) > len(opening) / 2):
        return comments
    ends = {rows[index][-1] for index in fitting}
    if not given and len(fitting) == len(odd) > len(ends) and all(map(tags.admits, ends)):
        raise TprogError(
            f"{file.place(min(odd))} is {lines[min(odd)]!r}, and so every sentence starts. It could be a "
            "comment, or a token and its tag. Say which, with --comments or --no-comments."
        )
    return comments | (leading - tokens) | {index for index in opening if rows[index][-1].isdecimal()}


class _Tags:
    """The tags of the file's words."""

    def __init__(self, words: list[list[str]]) -> None:
        self.known = {fields[-1] for fields in words}
        self.beside_tokens = self.known.union(*(fields[1:2] for fields in words))
        self._are_entities = self.known == {OUTSIDE} or are_entity_tags(self.known)
        self._shapes = {frozenset(), *map(_shape, self.known)}

    def has(self, tag: str) -> bool:
        """Whether this is one of them, or an entity tag like them."""
        return tag in self.known or (self._are_entities and are_entity_tags({*self.known, tag}))

    def admits(self, tag: str) -> bool:
        """Whether it is at least spelled as they are."""
        return self.has(tag) or (not self._are_entities and _shape(tag) in self._shapes)


def _shape(tag: str) -> frozenset[str]:
    """Which of capitals, small letters, digits and `=` it has."""
    return frozenset(shape(tag)).intersection("Xx0=")
