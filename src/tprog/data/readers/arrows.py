"""Lines that each hold an input and its output, with an arrow between them."""

import re
from collections import Counter
from itertools import filterfalse, pairwise, starmap

from tprog.data.readers.columns import Cells, Columns, Table, choose_columns
from tprog.data.readers.headers import COMMENT, header_of
from tprog.data.readers.records import Place, Reading, Request, excerpt, left_out, mostly
from tprog.data.readers.rows import read_columns
from tprog.data.readers.tables import constant_separators, find_header
from tprog.data.readers.text_file import TextFile
from tprog.errors import TprogError, counted

_ARROW = re.compile(r"(?<![<=-])(?:\|?-{1,3}>|={1,3}>|[~–—]>)(?!>)|[→⇒⟶⟹↦⟼➔➜➝➞⇨⇾]|➡\ufe0f?|(?<!\S)\|\|\|(?!\S)")
_LINE_NUMBER = re.compile(r"\(?(\d{1,9})(?:[.):]\s|\t)\s*\S")
_ARGUMENTS = re.compile(r".* \| .*|\[.*\]\s*|[-\d. ]+([,;|][-\d. ]+)+")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")


def _is_comment(line: str) -> bool:
    return bool(COMMENT.match(line.strip())) and not _ARROW.search(line)


def _arrows(lines: Cells, share: float, request: Request) -> list[str]:
    """The arrows that are once on at least this share of the lines, and are not the program's own tokens."""
    once = Counter(arrow for found in map(_ARROW.findall, lines) for arrow in found if found.count(arrow) == 1)
    usual = (arrow for arrow, count in once.most_common() if count >= share * len(lines))
    return [arrow for arrow in usual if arrow not in request.vocabulary and not request.vocabulary.issuperset(arrow)]


def is_arrows(file: TextFile, request: Request) -> bool:
    """An arrow can also be a token in a table's cell. Where nothing tells which it is, the file is refused."""
    lines = list(filterfalse(_is_comment, file.sample[:300]))
    arrows = _arrows(lines, 0.8 if request.need_output else 1, request)
    if not arrows or find_header(file, request):
        return False
    sides = [line.split(arrows[0], 1) for line in lines if arrows[0] in line]
    if mostly("\t" in before.strip() + after.strip() for before, after in sides):
        return False
    one_sided = [mark for mark in constant_separators(lines) if any((mark in a) != (mark in b) for a, b in sides)]
    if one_sided and file.suffix == ".csv":
        return False
    if arrows[1:] or (one_sided not in ([], ["\t"]) and not all(starmap(_is_pair, sides))):
        raise TprogError(
            f"The lines of {file.name} could be split at any of {arrows + one_sided}: {excerpt(lines[0])!r}. Put a "
            "tab between each input and its output, or say which with --format arrows or --format csv."
        )
    return True


def _is_pair(before: str, after: str) -> bool:
    """Whether these can only be an input and its output: it has arguments, or the output is made of its words."""
    words, written = (set(re.findall(r"[^\W\d]\w+", side.casefold())) for side in (before, after))
    return bool(_ARGUMENTS.fullmatch(before) or (written and written <= words))


def read_arrows(file: TextFile, request: Request) -> Reading:
    arrow = [*_arrows(file.sample, 0, request), "->"][0]
    comments = [place for place, line in file.filled if _is_comment(line)]
    rows = [(place, _sides(line, arrow, place)) for place, line in file.filled if not _is_comment(line)]
    if not rows:
        return Reading(file.name, "text")
    numbers = [int(match[1]) for _, sides in rows if (match := _LINE_NUMBER.match(sides[0]))]
    if not request.format and sum(b == a + 1 for a, b in pairwise(numbers)) > max(1, len(rows) / 2):
        raise TprogError(
            f"The lines of {file.name} are numbered. Remove the numbers, or keep them "
            "in the inputs with --format arrows."
        )
    if all(_QUOTED.fullmatch(side) for _, sides in rows for side in sides):
        rows = [(place, [side[1:-1] for side in sides]) for place, sides in rows]
    top, notes = header_of(rows, request, usual=False)
    table = Table(f"lines split at {arrow}", top or ["", ""], rows[bool(top) :], request, rows[0][0])
    # Bars point neither way, and some corpora put the label before them.
    chosen = choose_columns(table, True) if arrow == "|||" or table.requested.used else Columns((0,), 1)
    reading = read_columns(table, chosen, printed=True)
    reading.notes += notes + left_out(comments, "comment", "without an arrow")
    return reading


def _sides(line: str, arrow: str, place: Place) -> list[str]:
    found = [match.span() for match in _ARROW.finditer(line) if match[0] == arrow]
    if len(found) != 1:
        raise TprogError(
            f"{place} has {counted(len(found), 'arrow')}: {excerpt(line)!r}. Write it as `input {arrow} output`."
        )
    [(start, end)] = found
    return [line[:start].strip(), line[end:].strip()]
