"""How values, positions, selectors, expressions and refinements are put into words, the same in every view."""

import itertools
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import assert_never

from rich.cells import cell_len, set_cell_size

from tprog.emit.expressions import Printer
from tprog.program import (
    And,
    Lookup,
    Mark,
    Not,
    Or,
    Pairs,
    Relation,
    Selector,
    Value,
)
from tprog.program.ranking import Ranked, Ranking

_JOINERS = "\u200c\u200d"  # parts of emoji and of Persian words, as are the tag characters in flags
_LEFT_TO_RIGHT_MARK = "\u200e"

_ORIGINS = {"added": "added", "edited": "edited", "trained": "left as trained"}


def visible(text: str) -> str:
    """The text with control characters spelled out, so that they are seen and never obeyed."""
    return text if text.isprintable() else "".join(c if _is_shown(c) else ascii(c)[1:-1] for c in text)


def _is_shown(char: str) -> bool:
    newer_emoji = "\U0001fa70" <= char <= "\U0001faff"
    return char.isprintable() or newer_emoji or char in _JOINERS or "\U000e0020" <= char <= "\U000e007f"


def isolated(text: str) -> str:
    """The text, kept from changing places with its neighbours if it runs from right to left."""
    turns = not text.isascii() and any(unicodedata.bidirectional(char) in ("R", "AL", "AN") for char in text)
    return f"{_LEFT_TO_RIGHT_MARK}{text}{_LEFT_TO_RIGHT_MARK}" if turns else text


def show(value: Value) -> str:
    """A value as it is drawn. A token is quoted only where it would pass for a mark or for nothing."""
    if isinstance(value, Mark):
        return value.name
    text = visible(str(value))
    return f'"{text}"' if text in Mark.__members__ or text != text.strip() or not cell_len(text) else text


def show_all(values: Iterable[Value], separator: str = " ") -> str:
    return separator.join(isolated(show(value)) for value in values)


def shortened(text: str, cells: int) -> str:
    if cell_len(text) <= cells:
        return text
    text = text[: 4 * cells]
    while cell_len(text) >= cells:
        text = text[:-1]
    return text + "…"


def column_widths(rows: Iterable[Sequence[str]]) -> list[int]:
    """Of each column, with the gap after it."""
    return [max(map(cell_len, column)) + 2 for column in zip(*rows)]


def aligned(rows: Iterable[Sequence[str]]) -> str:
    widths = column_widths(rows := list(rows))
    return "\n".join("".join(map(set_cell_size, row, widths)).rstrip() for row in rows)


def runs(numbers: Iterable[int]) -> Iterator[tuple[int, int]]:
    """The first and last of each stretch of consecutive numbers."""
    for _, group in itertools.groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
        members = [number for _, number in group]
        yield members[0], members[-1]


def ranges(numbers: Iterable[int]) -> str:
    """`1–3, 7`"""
    return ", ".join(str(first) if first == last else f"{first}–{last}" for first, last in runs(numbers))


def selector_text(selector: Selector, nested: bool = False) -> str:
    match selector:
        case Relation(keys, queries, comparison):
            return f"{visible(keys)}[key] {comparison} {visible(queries)}[query]{selector.signed_offset}"
        case Pairs(keys, queries, pairs) if set(pairs) == {(1, 0), (1, 1)}:  # as in a filter by a flag
            text = f"{visible(keys)}[key] == 1 and {visible(queries)}[query] is 0 or 1"
            return f"({text})" if nested else text
        case Pairs(keys, queries):
            return f"{visible(keys)}[key] in table({visible(queries)}[query])"
        case Not(part):
            return f"not ({selector_text(part)})"
        case And(parts) | Or(parts):
            both = isinstance(selector, And)
            if not parts:
                return "every key" if both else "no key"
            text = (" and " if both else " or ").join(selector_text(part, True) for part in parts)
            return f"({text})" if nested and len(parts) > 1 else text
        case _:
            assert_never(selector)


class _Wording(Printer):
    def variable(self, name: str) -> str:
        return visible(name)

    def value(self, value: Value) -> str:
        return f'"{isolated(visible(value))}"' if isinstance(value, str) else show(value)

    def table(self, lookup: Lookup) -> str:
        return self.applied("table", lookup.keys)[0]


expression_text = _Wording().write


def source_text(ranked: Ranked) -> str:
    """`attn_0_1, edited`"""
    return visible(", ".join(filter(None, (ranked.module, ranked.origin)))) or "-"


def origins_text(ranking: Ranking | None) -> str:
    """The operations of each origin, the most needed first. Empty unless the program was refined."""
    operations = ranking.operations if ranking else ()
    if not any(ranked.origin for ranked in operations):
        return ""
    groups = {verb: [each.name for each in operations if each.origin == origin] for origin, verb in _ORIGINS.items()}
    parts = (
        f"{verb} {len(names)} ({visible(', '.join(names))})" if names else f"{verb} none"
        for verb, names in groups.items()
    )
    return "Of its operations, refinement {}, {}, and {}.".format(*parts)


def origin_note(ranking: Ranking) -> str:
    note = "An edited operation's table or inputs changed in refinement, so its values are not the trained model's."
    return note if any(ranked.origin == "edited" for ranked in ranking.operations) else ""
