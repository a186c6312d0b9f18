"""What every reader is given, a `Request`, and returns: a `Reading` of examples as they were written."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from tprog.data.readers.options import ReadOptions
from tprog.errors import counted
from tprog.program import Program
from tprog.program.spelling import TOKENIZERS

Cell = str | tuple[str | None, ...]
"""Text that is still to be split, or tokens."""

OutputKind = Literal["label", "tags", "item", "any"]
"""One label for an input, one tag for each token, the only item of a list, or whatever the data turn out to hold."""

RUN_INSTEAD = "To get the program's outputs for it, use `tprog run DIR --file FILE`."
SAMPLED_LINES = 2000  # how many lines or rows decide a guess about a whole file

_COUNT = re.compile(r"\d{1,18}(\.0*)?|\d(\.\d+)?[eE]\+?0?\d")


@dataclass(frozen=True)
class Request(ReadOptions):
    """The user's options, with whether the caller needs outputs or only inputs, and what it expects to find."""

    need_output: bool = True
    program: Program | None = None  # that the examples are for
    labels: Collection[str] = ()  # of that program, or of the training data that the examples go with
    verbatim: bool = False  # each record's input is to be its whole row, as a dict of untouched cells

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(map(str, self.program.known_tokens if self.program else ()))

    @property
    def input_tokenizer(self) -> str:
        own = self.program.tokenizer if self.program else ""
        return self.tokenizer or (own if own in TOKENIZERS else "spaces")

    @property
    def fields(self) -> int:
        """How many arguments the program takes."""
        return self.program.input_format.fields if self.program else 1

    @property
    def takes_bars(self) -> bool:
        return not self.vocabulary or "|" in self.vocabulary


class Place(NamedTuple):
    """Where something was read, such as `a.csv, line 3`."""

    origin: str
    unit: str
    number: int

    def __str__(self) -> str:
        return f"{self.origin}, {self.unit} {self.number}"


Row = tuple[Place, Any]
"""The cells of a line or a row, or an item of a list, and where it was read."""

Rows = Sequence[Row]


class Record(NamedTuple):
    place: Place
    input: Any  # a `Cell`, unless the request is `verbatim`
    output: Cell | None = None
    parts: tuple[Cell, ...] = ()  # the cells that were joined into the input, if there were several


Records = Sequence[Record]


@dataclass
class Reading:
    """The records of one file or object. `format` and `notes` are for telling the user what was read."""

    origin: str
    format: str
    records: list[Record] = field(default_factory=list)
    output: OutputKind = "any"
    prose: bool = False  # the format, or a column's name, says that this is natural language
    notes: list[str] = field(default_factory=list)
    has_prompts: bool = False  # the columns are `prompt` and `completion`, and no option chose them
    has_strings: bool = False  # outputs are strings in a format that also has numbers, so `"3"` is no number


def text_of(cell: Cell | None) -> str:
    return cell.strip() if isinstance(cell, str) else " ".join(token or "_" for token in cell or ())


def excerpt(text: str, limit: int = 60) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def whole_number(cell: str) -> int | None:
    """The count that a cell spells, as `7` does, or as `7.0` and `7E+00` do when it was exported as a float."""
    if not _COUNT.fullmatch(cell):
        return None
    return int(cell) if cell.isdecimal() else int(float(cell)) if float(cell).is_integer() else None


def mostly(truths: Iterable[object], share: float = 0.5) -> bool:
    """Whether more than this share of them are true. It is false of none."""
    flags = list(map(bool, truths))
    return sum(flags) > share * len(flags)


def commonest(items: Iterable[Any], default: Any = None) -> Any:
    """The first of those that occur most often."""
    counts = Counter(items)
    return max(counts, key=counts.__getitem__, default=default)


def spread(items: Sequence[Any], count: int = SAMPLED_LINES) -> Sequence[Any]:
    """At most so many, from all over."""
    return items[:: 1 + len(items) // count]


def few_values(cells: Sequence[object]) -> bool:
    """Whether values recur as classes do."""
    return len(set(cells)) <= max(2, len(cells) / 4)


def listing(items: Iterable[object]) -> str:
    shown = [excerpt(str(item), 30) for item in items]
    return ", ".join(shown[:12]) + ", …" * (len(shown) > 12)


def left_out(places: Sequence[Place], noun: str, reason: str, advice: str = "") -> list[str]:
    """A list of one note, on what was left out at these places and why; or of none, if nothing was."""
    first = "the first at " * (len(places) > 1)
    return [f"Left out {counted(len(places), noun)} {reason} ({first}{place}).{advice}" for place in places[:1]]
