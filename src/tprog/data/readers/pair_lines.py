"""Lines that each hold an input and its output: `IN: … OUT: …`, as in SCAN, or with an arrow between them."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise

from tprog.data.readers.columns import Columns, choose_columns, read_columns
from tprog.data.readers.headers import COMMENT, header_of
from tprog.data.readers.printed_lists import with_lists
from tprog.data.readers.records import Place, Reading, Record, Request, excerpt, left_out, listing
from tprog.data.readers.tables import constant_separators, find_header
from tprog.data.readers.text_file import TextFile
from tprog.errors import TprogError, counted

_SCAN_LINE = re.compile(r"(?:IN|INPUT):(.*?)(?:\s(?:OUT|OUTPUT):(.*))?", re.IGNORECASE)
_ARROW = re.compile(r"(?<![<=-])(?:\|?-{1,3}>|={1,3}>|[~–—]>)(?!>)|[→⇒⟶⟹↦⟼➔➜➝➞⇨⇾]|➡\ufe0f?|(?<!\S)\|\|\|(?!\S)")
_LINE_NUMBER = re.compile(r"\(?(\d{1,9})(?:[.):]\s|\t)\s*\S")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")


def is_scan(file: TextFile, request: Request) -> bool:
    matches = [_SCAN_LINE.fullmatch(line.strip()) for line in file.sample()]
    fitting = [match for match in matches if match and (match[2] is not None or match[0].startswith("IN:"))]
    return len(fitting) > len(matches) / 2


def read_scan(file: TextFile, request: Request) -> Reading:
    records = []
    for place, line in file.filled():
        match = _SCAN_LINE.fullmatch(line)
        if not match or (request.need_output and match[2] is None):
            raise TprogError(f"{place} is {excerpt(line)!r}. Write it as `IN: input OUT: output`.")
        records.append(Record(place, match[1].strip(), (match[2] or "").strip()))
    return Reading(file.name, "IN: and OUT: lines", records)


def _is_comment(line: str) -> bool:
    return bool(COMMENT.match(line)) and not _ARROW.search(line)


def _sample(file: TextFile) -> list[str]:
    return [line for line in file.sample()[:300] if not _is_comment(line.strip())] or file.sample()


def _arrows(lines: list[str], share: float) -> list[str]:
    """The arrows that are once on at least this share of the lines."""
    once: Counter[str] = Counter()
    for line in lines:
        once.update(arrow for arrow, count in Counter(_ARROW.findall(line)).items() if count == 1)
    return [arrow for arrow, count in once.most_common() if count >= share * len(lines)]


def _unknown(arrows: list[str], request: Request) -> list[str]:
    """Those that are not tokens of the program's own."""
    return [a for a in arrows if a not in request.vocabulary and not request.vocabulary.issuperset(a)]


def is_arrows(file: TextFile, request: Request) -> bool:
    """An arrow can also be a token in a table's cell. Where nothing tells which it is, the file is refused."""
    lines = _sample(file)
    arrows = _unknown(_arrows(lines, 0.8 if request.need_output else 1), request)
    if not arrows or find_header(file, request):
        return False
    sides = [line.partition(arrows[0])[::2] for line in lines if arrows[0] in line]
    if sum(any("\t" in side.strip() for side in pair) for pair in sides) > len(sides) / 2:
        return False
    if all(before.startswith("[") and before.rstrip().endswith("]") for before, _ in sides):
        return True
    one_sided = [mark for mark in constant_separators(lines) if any((mark in a) != (mark in b) for a, b in sides)]
    if one_sided and file.suffix == ".csv":
        return False
    if one_sided and one_sided != ["\t"]:
        raise TprogError(
            f"The lines of {file.name} could be split at {arrows[0]!r} or at {one_sided[0]!r}: {excerpt(lines[0])!r}. "
            "Say which, with --format arrows or --format csv."
        )
    return True


def read_arrows(file: TextFile, request: Request) -> Reading:
    lines = _sample(file)
    arrows = _unknown(_arrows(lines, 0.8), request) or _arrows(lines, 0)[:1] or ["->"]
    if len(arrows) > 1:
        raise TprogError(
            f"The lines of {file.name} could be split at any of {listing(arrows)}. "
            "Put a tab between each input and its output instead."
        )
    comments = [place for place, line in file.filled() if _is_comment(line)]
    rows = [(place, _sides(line, arrows[0], place)) for place, line in file.filled() if not _is_comment(line)]
    if not rows:
        return Reading(file.name, "text", [])
    numbers = [int(match[1]) for _, sides in rows if (match := _LINE_NUMBER.match(sides[0]))]
    if not request.format and sum(b == a + 1 for a, b in pairwise(numbers)) > max(1, len(rows) / 2):
        raise TprogError(
            f"The lines of {file.name} are numbered, as in {excerpt(lines[-1])!r}. Remove the numbers, or keep them "
            "in the inputs with --format arrows."
        )
    if all(_QUOTED.fullmatch(side) for _, sides in rows for side in sides):
        rows = [(place, [side[1:-1] for side in sides]) for place, sides in rows]
    top, notes = header_of(rows, request, usual=False)
    where, rows, names, chosen = rows[0][0], rows[bool(top) :], top or ["", ""], Columns((0,), 1)
    # Bars point neither way, and some corpora put the label before them.
    if arrows[0] == "|||" or request.input_column is not None or request.output_column is not None:
        chosen = choose_columns(names, rows, replace(request, need_output=True), where)
    reading = read_columns(file.name, f"lines split at {arrows[0]}", names, with_lists(rows, chosen), chosen)
    reading.notes += notes + left_out(comments, "comment", "without an arrow")
    return reading


def _sides(line: str, arrow: str, place: Place) -> list[str]:
    found = [match for match in _ARROW.finditer(line) if match[0] == arrow]
    if len(found) != 1:
        raise TprogError(
            f"{place} has {counted(len(found), 'arrow')}: {excerpt(line)!r}. Write it as `input {arrow} output`."
        )
    return [line[: found[0].start()].strip(), line[found[0].end() :].strip()]
