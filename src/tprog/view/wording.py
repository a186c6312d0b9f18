"""How values, operations and positions are put into words, the same in every view."""

import itertools
import unicodedata
from collections.abc import Iterable, Iterator

from rich.cells import cell_len

from tprog.program import (
    EVERYTHING,
    And,
    Call,
    Constant,
    Copy,
    Expression,
    Head,
    Lookup,
    Map,
    Mark,
    Mean,
    Not,
    Operation,
    Or,
    Pairs,
    Relation,
    Selector,
    Value,
    Variable,
    WordClass,
)

_JOINERS = "\u200c\u200d"  # parts of emoji and of Persian words, as are the tag characters in flags
_LEFT_TO_RIGHT_MARK = "\u200e"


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


def runs(numbers: Iterable[int]) -> Iterator[tuple[int, int]]:
    """The first and last of each stretch of consecutive numbers."""
    for _, group in itertools.groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0]):
        members = [number for _, number in group]
        yield members[0], members[-1]


def ranges(numbers: Iterable[int]) -> str:
    """`1–3, 7`"""
    return ", ".join(str(first) if first == last else f"{first}–{last}" for first, last in runs(numbers))


def kind_of(operation: Operation) -> str:
    if isinstance(operation, WordClass):
        return "word class"
    if isinstance(operation, Map):
        return "table" if isinstance(operation.expression, Lookup) else "map"
    if isinstance(operation, Copy | Mean):
        return type(operation).__name__.lower()
    return "count" if operation.values is None else "sum"


def describe(operation: Operation) -> str:
    """What an operation computes, in a line."""
    if isinstance(operation, Map):
        return expression_text(operation.expression)
    if isinstance(operation, WordClass):
        return f"the class of the token's {feature_name(operation)}"
    return " ".join(filter(None, head_words(operation)))


def feature_name(operation: WordClass) -> str:
    return {"word": "spelling", "lowercase": "lowercase spelling"}.get(operation.feature, operation.feature)


def head_words(head: Head) -> tuple[str, str]:
    """What a head computes, and the predicate that ends the sentence. A head that takes every key has none."""
    values = isolated(visible(head.values or ""))
    if isinstance(head, Copy):
        action = f"{values} at the closest key"
    else:
        action = "the number of keys" if head.values is None else f"the {kind_of(head)} of {values} over the keys"
    return (action, "") if head.selector == EVERYTHING else (f"{action} where", selector_text(head.selector))


def selector_text(selector: Selector, nested: bool = False) -> str:
    match selector:
        case Relation(keys, queries, comparison, offset):
            shift = f" {'+' if offset > 0 else '-'} {abs(offset)}" if offset else ""
            return f"{visible(keys)}[key] {comparison} {visible(queries)}[query]{shift}"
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


def expression_text(expression: Expression, nested: bool = False) -> str:
    match expression:
        case Variable(name):
            return visible(name)
        case Constant(value):
            return f'"{isolated(visible(value))}"' if isinstance(value, str) else show(value)
        case Lookup(keys):
            return f"table({', '.join(map(expression_text, keys))})"
        case Call("abs" | "min" | "max" | "join" as function, arguments):
            return f"{function}({', '.join(map(expression_text, arguments))})"
    parts = [expression_text(argument, True) for argument in expression.arguments]
    if expression.function == "if":
        text = f"{parts[1]} if {parts[0]} else {parts[2]}"
    else:
        text = f"not {parts[0]}" if expression.function == "not" else f" {expression.function} ".join(parts)
    return f"({text})" if nested else text
