"""The lines of CoNLL columns as fields: which are comments, and what a line with a mistyped separator means."""

import re
from collections import Counter
from itertools import takewhile

from tprog.budget import spend
from tprog.data.entities import OUTSIDE, are_entity_tags, is_entity_tag
from tprog.data.readers.records import Request, commonest, left_out, mostly
from tprog.data.readers.text_file import TextFile
from tprog.errors import TprogError, counted
from tprog.program.spelling import shape

DOCUMENT_START = "-DOCSTART-"
COMMENT_MARKS = ("#", "// ", "%% ", ";; ")

_METADATA = re.compile(r"#+ ?(newdoc|newpar|[\w.:-]+ ?=)|# [\w-]+: ")  # as in `# sent_id = 1`
_HEADING_MARK = re.compile(r"[#%/;*<!@=-]+|[^\W\d_]+(?=\D*\d+\W*$)")  # as in `; some text` and `Sentence 7`
_QUOTED = re.compile(r'(?<!\S)"((?:["\\]"|[^"])*)"(?!\S)')
_TABS, _SPACES = re.compile(" *\t[ \t]*"), re.compile("[ \t]+")


def token_lines(file: TextFile, request: Request) -> tuple[dict[int, list[str]], int, list[str]]:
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
    starts = [file.place(index) for index, line in enumerate(lines) if line.startswith(DOCUMENT_START)]
    notes = left_out(starts, f"{DOCUMENT_START} line", "between documents")
    places = list(map(file.place, comments))
    notes += left_out(places, "comment", "among the tokens", " --no-comments reads such lines as tokens.")
    if repaired:
        notes.append(f"Split {counted(len(repaired), 'line')} at another separator than the rest: check {repaired[0]}.")
    return kept, width, notes


def _fields(line: str, separator: str) -> list[str]:
    """There are none in a line that parts sentences. A space before the first tab is a token."""
    if not line.strip().strip("\u200b") or line.startswith(DOCUMENT_START):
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
    marks = COMMENT_MARKS + headings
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
