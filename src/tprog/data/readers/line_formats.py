"""Formats with one example a line: TREC, fastText, SCAN, Abbadingo, CMUdict, lines with an arrow, and plain text."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import filterfalse, pairwise, starmap

from tprog.data.readers.columns import Cells, Columns, Table, choose_columns
from tprog.data.readers.headers import COMMENT, header_of
from tprog.data.readers.records import Place, Reading, Record, Request, Rows, excerpt, left_out, listing, mostly
from tprog.data.readers.rows import read_columns
from tprog.data.readers.tables import constant_separators, find_header
from tprog.data.readers.text_file import TextFile
from tprog.errors import TprogError, counted

_TREC_LINE = re.compile(r"\s*(([A-Z]+):[a-z]+)\s+(\S.*)")
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__([^\s,;]+)(?:\s*,)?(?!\S)")
_ABBADINGO_COUNTS = re.compile(r"\s*(\d{1,12})\s+\d{1,12}\s*")
_STEP_AND_REPLY = re.compile(r"(\S+?)([/:|,])(\S+)")
_VOWEL, _CONSONANT = "(A[AEHOWXY]|E[HRY]|I[HY]|O[WY]|U[HW])[012]?", "[BDFGKLMNPRSTVWYZ]|[CDHJSTZ]H|NG"
_CMUDICT_LINE = re.compile(rf" *(?!{_VOWEL} )\S+( +({_CONSONANT}))* +{_VOWEL}( +({_VOWEL}|{_CONSONANT}))* *")
_CMUDICT_COMMENT = ";;;"

_ARROW = re.compile(r"(?<![<=-])(?:\|?-{1,3}>|={1,3}>|[~–—]>)(?!>)|[→⇒⟶⟹↦⟼➔➜➝➞⇨⇾]|➡\ufe0f?|(?<!\S)\|\|\|(?!\S)")
_LINE_NUMBER = re.compile(r"\(?(\d{1,9})(?:[.):]\s|\t)\s*\S")
_ARGUMENTS = re.compile(r".* \| .*|\[.*\]\s*|[-\d. ]+([,;|][-\d. ]+)+")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")


def _matches(lines: Rows, pattern: str | re.Pattern[str], form: str) -> Iterator[tuple[Place, re.Match[str]]]:
    """The pattern's match on each line. A line that it does not fit is refused, with the `form` to give it."""
    for place, line in lines:
        if not (match := re.fullmatch(pattern, line)):
            raise TprogError(f"{place} is {excerpt(line)!r}. Write it as {form}.")
        yield place, match


def is_trec(file: TextFile, request: Request) -> bool:
    return mostly(map(_TREC_LINE.fullmatch, file.sample))


def read_trec(file: TextFile, request: Request) -> Reading:
    lines = _matches(file.filled, _TREC_LINE, "`COARSE:fine question`")
    records = [Record(place, match[3], match[1 if request.keep_labels else 2]) for place, match in lines]
    notes = [] if request.keep_labels else ["Used the coarse labels; --keep-labels keeps the fine ones."]
    return Reading(file.name, "TREC lines", records, "label", True, notes)


def is_fasttext(file: TextFile, request: Request) -> bool:
    is_labelled = mostly(line.count("\t") < 2 and _FASTTEXT_LABEL.search(line) for line in file.sample)
    return is_labelled and not find_header(file, request)


def read_fasttext(file: TextFile, request: Request) -> Reading:
    records = []
    for place, line in file.filled:
        labels = list(dict.fromkeys(_FASTTEXT_LABEL.findall(line)))
        if request.need_output and len(labels) > 1:
            raise TprogError(f"{place} has several labels ({listing(labels)}), and a program gives one. Keep one.")
        records.append(Record(place, _FASTTEXT_LABEL.sub("", line).strip(), *labels[:1]))
    return Reading(file.name, "fastText lines", records, "label", True)


def is_scan(file: TextFile, request: Request) -> bool:
    return mostly(re.match(r"\s*(IN:|(?i:IN(PUT)?:.*\sOUT(PUT)?:))", line) for line in file.sample)


def read_scan(file: TextFile, request: Request) -> Reading:
    pattern = r"(?i)IN(?:PUT)?:\s*(.*?)(?:\s+OUT(?:PUT)?:\s*(.*))" + ("" if request.need_output else "?")
    lines = _matches(file.filled, pattern, "`IN: input OUT: output`")
    return Reading(file.name, "IN: and OUT: lines", [Record(place, match[1], match[2]) for place, match in lines])


def _states_its_length(line: str) -> bool:
    fields = line.split()
    return fields[1:2] == [str(len(fields) - 2)]


def is_abbadingo(file: TextFile, request: Request) -> bool:
    """The lengths confirm it. Lines of inputs could fit by chance, so there the count of words must agree too."""
    first, *rest = file.sample
    if not (counts := _ABBADINGO_COUNTS.fullmatch(first)) or not mostly(map(_states_its_length, rest), 0.8):
        return False
    is_varied = len({len(line.split()) for line in rest}) > 1
    return (request.need_output and is_varied) or int(counts[1]) == len(file.filled) - 1


def read_abbadingo(file: TextFile, request: Request) -> Reading:
    [(where, counts)] = _matches(file.filled[:1], _ABBADINGO_COUNTS, "the number of words and of symbols")
    records = []
    for place, line in file.filled[1:]:
        if not _states_its_length(line):
            raise TprogError(f"{place} is {excerpt(line)!r}. Write a label, a length, and that many symbols.")
        label, _, *symbols = line.split()
        records.append(Record(place, tuple(symbols), (label,)))
    if int(counts[1]) != len(records):
        raise TprogError(
            f"{where} promises {counted(int(counts[1]), 'word')}, and there are {len(records):,}. "
            "Correct the count, or fetch the file again if it was cut short."
        )
    if request.need_output and not request.labels and len({record.output for record in records}) == 1:
        _refuse_replies(max(records[:10], key=lambda record: len(record.input)))
    return Reading(file.name, "Abbadingo", records, "label")


def _refuse_replies(trace: Record) -> None:
    """Raises if each symbol is an input and its reply, as in the traces of a Mealy machine."""
    steps = _STEP_AND_REPLY.findall(" ".join(trace.input))
    if len(steps) == len(trace.input) > 0:
        inputs, marks, replies = zip(*steps)
        row = json.dumps({"input": inputs, "output": replies})
        raise TprogError(
            f"Every label is the same, and {marks[0]!r} seems to part each input from its reply. "
            f"Give {trace.place} and the others as JSON Lines: {row}"
        )


def is_cmudict(file: TextFile, request: Request) -> bool:
    lines = [line for line in file.sample[:300] if not line.startswith(_CMUDICT_COMMENT)]
    return mostly(map(_CMUDICT_LINE.fullmatch, lines), 0.9) and not all(re.search("[,;|>]", line) for line in lines)


def read_cmudict(file: TextFile, request: Request) -> Reading:
    records, variants = [], []
    for place, line in file.filled:
        word, *phones = line.partition(" #")[0].split()
        if re.fullmatch(r".+\(\d+\)", word):
            variants.append(place)
        elif not word.startswith(_CMUDICT_COMMENT):
            records.append(Record(place, word, tuple(phones) or None))
    notes = left_out(variants, "line", "with a word's further pronunciation")
    return Reading(file.name, "CMUdict", records, notes=notes)


def read_text(file: TextFile, request: Request) -> Reading:
    """Plain text has inputs only."""
    if request.need_output:
        place, line = file.filled[0]
        raise TprogError(
            f"{place} is {excerpt(line)!r}: plain text, with no outputs that can be told from it. "
            "Give each line an input, a tab or an arrow, and its output, as in "
            "`a b c -> c b a`. Or name a folder with one file per class, or the file's format with --format."
        )
    records = [Record(file.place(index), line) for index, line in enumerate(file.lines)]
    as_table = ["Took each whole line as one input; --header or --input-column reads a table."]
    return Reading(file.name, "text", records, notes=as_table * (file.suffix in (".csv", ".tsv")))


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
