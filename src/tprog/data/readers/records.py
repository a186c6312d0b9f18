"""What every reader is given, a `Request`, and returns: a `Reading` of examples as they were written."""

import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

from tprog.data.readers.options import ReadOptions
from tprog.errors import TprogError, counted
from tprog.program import Program
from tprog.program.values import token_of

Cell = str | tuple[str | None, ...]
"""Text that is still to be split, or tokens."""

OutputKind = Literal["label", "tags", "any"]
"""One label for an input, one tag for each token, or whatever the data turn out to hold."""

RUN_INSTEAD = "To get the program's outputs for it, use `tprog run DIR --file FILE`."

_COUNT = re.compile(r"\d{1,18}(\.0*)?|\d(\.\d+)?[eE]\+?0?\d")


@dataclass(frozen=True)
class Request(ReadOptions):
    """The user's options, with whether the caller needs outputs or only inputs, and what it expects to find."""

    need_output: bool = True
    program: Program | None = None  # that the examples are for
    labels: Collection[str] = ()  # of that program, or of the training data that the examples go with

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(map(str, self.program.known_tokens if self.program else ()))

    @property
    def input_tokenizer(self) -> str:
        return self.tokenizer or (self.program.tokenizer if self.program else "spaces")


class Place(NamedTuple):
    """Where something was read, such as `a.csv, line 3`."""

    origin: str
    unit: str
    number: int

    def __str__(self) -> str:
        return f"{self.origin}, {self.unit} {self.number}"


class Record(NamedTuple):
    place: Place
    input: Cell
    output: Cell | None
    parts: tuple[Cell, ...] = ()  # the cells that were joined into the input, if there were several


@dataclass
class Reading:
    """The records of one file or object. `format` and `notes` are for telling the user what was read."""

    origin: str
    format: str
    records: list[Record]
    output: OutputKind = "any"
    prose: bool = False  # the format, or a column's name, says that this is natural language
    notes: list[str] = field(default_factory=list)
    has_prompts: bool = False  # the columns are `prompt` and `completion`, and no option chose them


def cell_of(value: Any, place: Place) -> Cell | None:
    """A value from JSON, Python or NumPy as a cell, or None where it is missing."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return tuple([item if type(item) is str else _spelled(item, place) for item in value])
    return _spelled(value, place)


def _spelled(value: Any, place: Place) -> str | None:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    try:
        return token_of(value)
    except TprogError as error:
        raise TprogError(f"{place}: {error}") from error


def excerpt(text: str, limit: int = 60) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def whole_number(cell: str) -> int | None:
    """The count that a cell spells, as `7` does, or as `7.0` and `7E+00` do when it was exported as a float."""
    if not _COUNT.fullmatch(cell):
        return None
    return int(cell) if cell.isdecimal() else int(float(cell)) if float(cell).is_integer() else None


def few_values(cells: Sequence[object]) -> bool:
    """Whether values recur as classes do."""
    return len(set(cells)) <= max(2, len(cells) / 4)


def listing(items: Iterable[object], limit: int = 12) -> str:
    shown = [excerpt(str(item), 30) for item in items]
    return ", ".join(shown[:limit]) + (", …" if len(shown) > limit else "")


def left_out(places: Sequence[Place], noun: str, reason: str) -> list[str]:
    """A list of one note, on what was left out at these places and why; or of none, if nothing was."""
    if not places:
        return []
    first = "" if len(places) == 1 else "the first at "
    return [f"Left out {counted(len(places), noun)} {reason} ({first}{places[0]})."]
