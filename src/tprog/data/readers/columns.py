"""`Table`: anything that has columns or keys, with its values as cells; and the choice of the columns to read."""

import ast
import contextlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import islice, pairwise
from typing import Any, NamedTuple

from tprog.data.readers.records import (
    RUN_INSTEAD,
    SAMPLED_LINES,
    Cell,
    OutputKind,
    Place,
    Request,
    Row,
    Rows,
    excerpt,
    listing,
    mostly,
    spread,
    whole_number,
)
from tprog.errors import TprogError, counted, suggest
from tprog.program.values import token_of

PROSE_NAMES = ("text", "sentence", "words", "question", "review", "tweet", "message", "content")
INPUT_NAMES = ("input", "inputs", "tokens", *PROSE_NAMES, "input_ids")
OUTPUT_NAMES: dict[str, OutputKind] = {
    **dict.fromkeys(("output", "outputs"), "any"),
    "label": "label",
    **dict.fromkeys(("ner_tags", "tags", "upos", "pos_tags"), "tags"),
    **dict.fromkeys(("labels", "target"), "any"),
    **dict.fromkeys(("coarse_label", "class", "category", "sentiment"), "label"),
}
PROMPTED = ("prompt", "completion")
ID_NAME = re.compile(r"(.*_)?(id|idx|index|doc|document|docid)")
_ROW_NUMBER_NAME = re.compile(rf"{ID_NAME.pattern}|no\.?|nr\.?|#|row|line|unnamed.*|")
_TURNED = re.compile("(tgt|trg|answer|completion|response|result|y|out) (src|source|prompt|x|in)")
_WORD = re.compile(r"[^\W\d_]{2}|[\u0900-\u0eff]")  # two letters, or a script whose vowels are marks
_FEWEST_TO_SHOW_AN_INDEX = 8  # rows; fewer may well have an argument that happens to rise

Cells = Sequence[str]

ABSENT = object()  # the cell of a key that an example lacks

_VALUE = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+(?:\.\d*)?|None|null|[Tt]rue|[Ff]alse"""
_ITEM = re.compile(rf"{_VALUE}|(?:np\.\w+|tensor)\((?:{_VALUE})\)")
_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM.pattern})(?:(?:\s*,\s*|\s+)(?:{_ITEM.pattern}))*\s*)?\]")


class Columns(NamedTuple):
    """The indices of the columns to read. Several inputs are fields, unless they are parts of one text."""

    inputs: tuple[int, ...]
    output: int | None
    is_one_text: bool = False

    @property
    def used(self) -> tuple[int, ...]:
        return self.inputs if self.output is None else (*self.inputs, self.output)


def plain_name(name: object) -> str:
    return re.sub(r"[\s_-]+", "_", str(name).strip().casefold())


def column_of(rows: Rows, index: int) -> list[str]:
    """Its cells as they are printed, with "" for a missing one."""
    return ["" if cells[index] is None else str(cells[index]) for _, cells in rows]


@dataclass
class Table:
    """A column without a name has "" in `names`. `where` is the place of the header, or of the first row."""

    format: str
    names: Cells
    rows: Rows
    request: Request
    where: Place

    @cached_property
    def plain(self) -> list[str]:
        return list(map(plain_name, self.names))

    @cached_property
    def sample(self) -> list[list[str]]:
        """For each column, some of its cells as they are printed."""
        return [column_of(spread(self.rows), index) for index in range(len(self.names))]

    def find(self, wanted: str | int) -> int:
        """The index of a column given by name, or by number from 1."""
        name, names = plain_name(wanted), self.names
        if self.plain.count(name) > 1:
            raise TprogError(f"{self.where}: two columns are named {wanted!r}. Rename one, or choose it by number.")
        if name in self.plain:
            return self.plain.index(name)
        if name.isdecimal() and 1 <= int(name) <= len(names):
            return int(name) - 1
        choices = f"{listing(filter(None, names))}, or " * any(names)
        raise TprogError(
            f"{self.where}: there is no column {str(wanted)!r}.{suggest(str(wanted), names)} "
            f"Choose {choices}a number from 1 to {len(names)}."
        )

    def named(self, usual: Any, *taken: int | None) -> list[int]:
        """The columns that have one of these names and are not taken, in the names' order."""
        return [index for name in usual for index, own in enumerate(self.plain) if own == name and index not in taken]

    def columns(self, inputs: tuple[int, ...], output: int | None) -> Columns:
        if output in inputs:
            raise TprogError(f"{self.where}: the input and the output are the same column. Choose two different ones.")
        return Columns(inputs, output)

    @property
    def requested(self) -> Columns:
        """The columns that options name. There are no inputs, or no output, where none does."""
        wanted, output = self.request.input_column, self.request.output_column
        parts = [] if wanted is None else [wanted] if plain_name(wanted) in self.plain else str(wanted).split(",")
        return self.columns(tuple(map(self.find, parts)), None if output is None else self.find(output))

    @property
    def has_prompts(self) -> bool:
        """Whether the rows are a generator's. Any option or usual name that chooses a column comes first."""
        is_open = not (self.requested.used or self.named([*INPUT_NAMES, *OUTPUT_NAMES]))
        return is_open and set(PROMPTED) <= set(self.plain)

    def shown(self, index: int) -> str:
        return repr(self.names[index]) if self.names[index] else f"column {index + 1}"

    def describe(self, chosen: Columns) -> str:
        unused = [self.shown(index) for index in range(len(self.names)) if index not in chosen.used]
        output = "" if chosen.output is None else f", and the output {self.shown(chosen.output)}"
        rest = f"; not used: {listing(unused)}" * bool(unused)
        inputs = " followed by ".join(map(self.shown, chosen.inputs))
        return (
            f"In {self.where.origin} the input is {inputs}{output}{rest}. "
            "--input-column and --output-column choose others."
        )


def choose_columns(table: Table, need_output: bool) -> Columns:
    """The columns that the request names, else those with the usual names, else those whose content fits."""
    inputs, output, _ = table.requested
    if table.has_prompts:
        inputs, output = (table.find(PROMPTED[0]),), table.find(PROMPTED[1])
    inputs = inputs or tuple(table.find(table.names[index]) for index in table.named(INPUT_NAMES, output)[:1])
    if output is None and (named := table.named(OUTPUT_NAMES, *inputs)):
        output = table.find(table.names[named[0]])
    chosen, names = _by_content(table, inputs, output), table.names
    if chosen.inputs and chosen.output is None and need_output and table.request.labels:
        raise TprogError(
            f"{table.where}: found no labels. If there are any, name them with --output-column. {RUN_INSTEAD}"
        )
    if not chosen.inputs or (need_output and chosen.output is None):
        known = f"The columns are {listing(names)}" if any(names) else f"It has {counted(len(names), 'unnamed column')}"
        raise TprogError(
            f"{table.where}: cannot tell which column is the input and which the output. {known}. "
            "Name them `input` and `output` (or `label`), or choose with --input-column and --output-column."
        )
    return chosen if need_output else chosen._replace(output=None)


def _by_content(table: Table, inputs: tuple[int, ...], output: int | None) -> Columns:
    """Fills in what is not yet chosen. A column of a few short values is the label; of two, the first is the input.

    Beside an output that is named, all other columns are the input's fields.
    """
    sample, fields, is_named = table.sample, table.request.fields, output is not None
    free = [index for index in range(len(sample)) if index not in (*inputs, output)]
    if len(sample) > 2 or inputs or is_named:
        is_doubtful = len(table.rows) < _FEWEST_TO_SHOW_AN_INDEX and not inputs and (is_named or fields > 1)
        numbering = [index for index in free if not is_doubtful or _ROW_NUMBER_NAME.fullmatch(table.plain[index])]
        free = [i for i in free if any(sample[i]) and not (i in numbering and _is_row_index(sample[i]))]
    if not inputs and 1 < fields <= len(free) and "|" not in sample[free[0]][0]:
        inputs, free = tuple(free[:fields]), free[fields:]
    classes = [index for index in free if holds_classes(sample[index])]
    if output is None and len(classes) == 1 and (inputs or len(free) > 1):
        output = classes[0]
    elif output is None and len(free) == (1 if inputs else 2):
        output = free[0] if _TURNED.fullmatch(f"{table.plain[free[0]]} {table.plain[free[-1]]}") else free[-1]
    rest = tuple(index for index in free if index != output)
    if inputs or len(rest) < 2:
        return Columns(inputs or rest, output)
    labels = [] if output is None else sample[output]
    is_labelled = holds_classes(labels) and not all(";" in cell for cell in labels)  # `V;PST` may well be an input
    is_one_text = is_labelled and _are_texts([sample[index] for index in rest])
    return Columns(rest * (is_one_text or (is_named and table.request.takes_bars)), output, is_one_text)


def _are_texts(columns: Sequence[Cells]) -> bool:
    """Whether the columns are parts of one text, as a title and a body are, and not forms, sounds or meanings."""
    worded = all(mostly(map(_WORD.search, " ".join(cells).split()), 0.6) for cells in columns)
    long = any(mostly(cell.count(" ") > 3 or len(cell.encode()) > 40 for cell in cells) for cells in columns)
    spaced = any(mostly(" " in cell for cell in cells) for cells in columns)
    alike = (SequenceMatcher(None, a[:50], b[:50]).ratio() > 0.7 for a, b in islice(zip(*columns[:2]), 100))
    return worded and (long or (spaced and not mostly(alike)))


def _is_row_index(cells: Cells) -> bool:
    numbers = [number for number in map(whole_number, cells) if number is not None]
    return len(numbers) == len(cells) > 2 and all(a < b for a, b in pairwise(numbers))


def holds_classes(cells: Cells) -> bool:
    distinct = set(cells)
    return 1 < len(distinct) <= min(len(cells) / 2, 200) and all(cell.count(" ") < 3 for cell in distinct)


def plain_value(value: Any) -> Any:
    """With Python's lists and numbers in place of an array, a tensor or their items."""
    return value.tolist() if hasattr(value, "tolist") else value


def cell_at(table: Table, row: Row, index: int) -> Cell | None:
    """None where the value is missing."""
    place, cells = row
    if type(value := cells[index]) is str:
        return value
    if value is ABSENT:
        raise TprogError(f"{place} has no {table.names[index]!r}, which other examples have. Add it.")
    if isinstance(value := plain_value(value), list | tuple):
        return tuple([str(item) if type(item) in (str, int) else _spelled(item, place) for item in value])
    return _spelled(value, place)


def _spelled(value: Any, place: Place) -> str | None:
    try:
        token = None if value is None else token_of(value)
    except TprogError as error:
        raise TprogError(f"{place}: {error}") from error
    return None if token == "nan" and not isinstance(value, str) else token


def parse_lists(table: Table, index: int) -> None:
    """Makes lists of a column of text, if it prints them.

    Most cells decide, so that a damaged list is an error. `[]` could be either, and `[ 1 ]` is three tokens.
    """
    telling = [cells[index] for _, cells in table.rows[:SAMPLED_LINES] if cells[index].strip("[ ]")]
    if mostly((_LIST.fullmatch(cell) and not cell.endswith(" ]") for cell in telling), 0.9):
        for place, cells in table.rows:
            cells[index] = _items(cells[index], place) if cells[index] else None


def _items(cell: str, place: Place) -> list[str | None]:
    with contextlib.suppress(ValueError, SyntaxError):
        if _LIST.fullmatch(cell):
            return list(map(_item, _ITEM.findall(cell)))
    raise TprogError(f"{place} has {excerpt(cell)!r} in a column of lists. Write it like the others, as in ['a', 'b'].")


def _item(text: str) -> str | None:
    """The token that an item of a list stands for. Numbers stay as they were spelled."""
    text = text.partition("(")[2][:-1] if text.endswith(")") else text
    if text[0] not in "'\"":
        return None if text in ("None", "null") else text.lower()
    if "\\" not in text:
        return text[1:-1]
    with contextlib.suppress(ValueError):  # JSON writes an emoji as two escapes, which Python would keep apart
        return str(json.loads(text))
    return str(ast.literal_eval(text))
