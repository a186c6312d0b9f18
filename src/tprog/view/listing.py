"""The emitted program as highlighted lines, each knowing the variables that it defines."""

import re
from dataclasses import dataclass
from itertools import takewhile

from markupsafe import Markup, escape
from pygments.lexers.python import PythonLexer
from pygments.token import Token, is_token_subtype

from tprog.budget import spend
from tprog.emit import OUTPUT, Source, emit_python
from tprog.program import Program
from tprog.view.wording import visible

_INPUTS_HEADING = "# Inputs as people hold them, and outputs as text."
_HIGHLIGHTED_CHARACTERS = 120_000  # past these come only tables and scores, which would be slow to colour
_RIGHT_TO_LEFT_WORD = re.compile("(?:[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]\u200c?)+")
_STYLES = (
    (Token.Comment, "c"),
    (Token.String.Doc, "c"),
    (Token.String, "s"),
    (Token.Number, "d"),
    (Token.Keyword, "k"),
    (Token.Operator.Word, "k"),
    (Token.Name.Function, "f"),
)


@dataclass(frozen=True)
class Listing:
    lines: list[Markup]
    logic_lines: int  # those above the prelude
    definitions: dict[str | None, list[int]]  # line numbers from 1, by variable, and under None for the output
    folded: frozenset[int]  # the numbers of the lines in the tables of minor operations


def listing_of(program: Program) -> Listing:
    """It stops at the code that reads inputs, which may list the tokens of the user's examples. Pages are shared."""
    source = emit_python(program)
    plain = [visible(line) for line in takewhile(_INPUTS_HEADING.__ne__, source.text.split("\n"))]
    coloured = "\n".join(plain)[:_HIGHLIGHTED_CHARACTERS].count("\n") + 1
    listed = {name: [number for number in numbers if number <= len(plain)] for name, numbers in source.lines.items()}
    definitions = {None if name == OUTPUT else name: numbers for name, numbers in listed.items() if numbers}
    lines = [*_highlight("\n".join(plain[:coloured])), *map(_escaped, plain[coloured:])]
    return Listing(lines, source.logic_lines, definitions, _folded(program, source))


def _folded(program: Program, source: Source) -> frozenset[int]:
    """The bodies of the functions that only a minor operation, or its term of the readout, calls."""
    minor = program.ranking.minor if program.ranking else frozenset()
    owned, folded, folds = {number for name in minor for number in source.lines[name]}, set(), False
    for number, line in enumerate(source.text.split("\n")[: source.logic_lines], 1):
        if line.startswith("def "):
            folds = number in owned or line.removeprefix("def ").removesuffix("_scores():") in minor
        elif folds and line:
            folded.add(number)
    return frozenset(folded)


def _escaped(code: str) -> Markup:
    """Each right-to-left word is set apart, or a list of them would be shown backwards."""
    return Markup(_RIGHT_TO_LEFT_WORD.sub(r"<bdi>\g<0></bdi>", str(escape(code))))


def _highlight(text: str) -> list[Markup]:
    spans: list[tuple[str, list[str]]] = []
    for _, token, piece in PythonLexer().get_tokens_unprocessed(text):
        spend()
        style = next((style for kind, style in _STYLES if is_token_subtype(token, kind)), "")
        if not spans or spans[-1][0] != style:
            spans.append((style, []))
        spans[-1][1].append(piece)
    html = "".join(
        "\n".join(
            f'<span class="{style}">{_escaped(line)}</span>' if style and line else _escaped(line)
            for line in "".join(pieces).split("\n")
        )
        for style, pieces in spans
    )
    return [Markup(line) for line in html.split("\n")]
