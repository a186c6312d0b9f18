"""Literals, docstrings and wrapped lines, laid out so that `ruff format` has nothing to change."""

import re
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tprog.errors import printable

WIDTH = 120
INDENT = "    "
KEEP_LAYOUT = "  # fmt: skip"

_NO_CODE = re.compile(r'''(?s:""".*?(?<!\\)""")|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|#.*''')
_WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\S)+""")


class Invocation(NamedTuple):
    """A call that is written on one line if it fits, and otherwise with one argument a line."""

    function: str
    arguments: Sequence["Invocation | str"]

    def __str__(self) -> str:
        return f"{self.function}({', '.join(map(str, self.arguments))})"


def names_used(code: str) -> frozenset[str]:
    """The words of some Python, without its attributes, strings and comments."""
    return frozenset(re.findall(r"(?<![.\w])\w+", _NO_CODE.sub("", code)))


def literal(value: object) -> str:
    """The code of a value. The `repr` of a mark is its name."""
    if not isinstance(value, str):
        return repr(value)
    quote = "'" if value.count('"') > value.count("'") else '"'
    return quote + printable(value.replace("\\", "\\\\").replace(quote, "\\" + quote)) + quote


def docstring(text: str) -> list[str]:
    escaped = [printable(line.replace("\\", "\\\\").replace('"', '\\"')) for line in text.strip().split("\n")]
    lines = [part.strip() for line in escaped for part in _wrapped(line, margin=6) or [""]]
    if len(lines) == 1:
        return [f'{INDENT}"""{lines[0]}"""'] if lines[0] else []
    return indented(['"""' + lines[0], *lines[1:], '"""'])


def comment(text: str) -> list[str]:
    return indented(f"# {line}" for line in _wrapped(printable(text), margin=2))


def _wrapped(text: str, margin: int) -> list[str]:
    return textwrap.wrap(text, WIDTH - len(INDENT) - margin, break_long_words=False, break_on_hyphens=False)


def indented(lines: Iterable[str]) -> list[str]:
    return [INDENT + line if line else "" for line in lines]


def fits(line: str, depth: int) -> bool:
    return len(INDENT) * depth + len(line) <= WIDTH


def filled(pieces: Iterable[str], depth: int, width: int = WIDTH) -> list[str]:
    """The pieces, as many to a line as fit at this depth."""
    lines: list[str] = []
    for piece in pieces:
        if lines and len(f"{INDENT * depth}{lines[-1]} {piece}") <= width:
            lines[-1] += " " + piece
        else:
            lines.append(piece)
    return lines


def collection(opening: str, items: Sequence[str], closing: str, depth: int) -> list[str]:
    """The lines of a tuple, set or dictionary that stands `depth` indents deep."""
    line = opening + ", ".join(items) + ("," if len(items) == 1 and opening.endswith("(") else "") + closing
    if fits(line, depth):
        return [line]
    return [opening, *indented(filled((item + "," for item in items), depth + 1)), closing + KEEP_LAYOUT]


def clause(keyword: str, expression: str, depth: int = 1) -> list[str]:
    """`return EXPRESSION` or `if EXPRESSION:`."""
    ending = ":" * (keyword == "if")
    if fits(line := f"{keyword} {expression}{ending}", depth):
        return [line]
    return [f"{keyword} (", *indented(filled(_WORD.findall(expression), depth + 1)), f"){ending}{KEEP_LAYOUT}"]


def comprehension(opening: str, element: str, loop: str) -> list[str]:
    """A statement of `run` that ends in a list comprehension."""
    if fits(line := f"{opening}[{element} {loop}]", 1):
        return [line]
    body = filled([*_WORD.findall(element), loop], 2)
    return [f"{opening}[", *indented(body), "]" + KEEP_LAYOUT * (len(body) > 1)]


def invocation(opening: str, code: Invocation | str, ending: str = "", depth: int = 1) -> list[str]:
    line = f"{opening}{code}{ending}"
    if isinstance(code, str) or fits(line, depth):
        return [line]
    body = [line for argument in code.arguments for line in invocation("", argument, ",", depth + 1)]
    return [f"{opening}{code.function}(", *indented(body), ")" + ending]
