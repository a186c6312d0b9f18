"""The emitted program as highlighted lines, each knowing the variables that it defines."""

import re
from dataclasses import dataclass
from itertools import takewhile

from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexers.python import PythonLexer

from tprog.budget import spend
from tprog.emit import OUTPUT, Source, emit_python
from tprog.emit.assembly import INPUTS_HEADING
from tprog.program import Program
from tprog.view.wording import visible

_HIGHLIGHTED_CHARACTERS = 120_000  # past these come only tables and scores, which would be slow to colour
_RIGHT_TO_LEFT_WORD = re.compile("(?:[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]\u200c?)+")
_UNCOLOURED = re.compile(r'<span class="(?:[npow]|n[^f]|bp)">([^<]*)</span>')


@dataclass(frozen=True)
class Listing:
    lines: list[Markup]
    logic_lines: int  # those above the prelude
    definitions: dict[str | None, list[int]]  # line numbers from 1, by variable, and under None for the output
    folded: frozenset[int]  # the numbers of the lines in the tables of minor operations


def listing_of(program: Program) -> Listing:
    """It stops at the code that reads inputs, which may list the tokens of the user's examples. Pages are shared."""
    source = emit_python(program)
    plain = [visible(line) for line in takewhile(INPUTS_HEADING.__ne__, source.text.split("\n"))]
    coloured = "\n".join(plain)[:_HIGHLIGHTED_CHARACTERS].count("\n") + 1
    spend()
    spans = highlight("\n".join(plain[:coloured]), PythonLexer(stripnl=False), HtmlFormatter(nowrap=True))
    escaped = [*_UNCOLOURED.sub(r"\1", spans).split("\n")[:coloured], *map(escape, plain[coloured:])]
    listed = {name: [number for number in numbers if number <= len(plain)] for name, numbers in source.lines.items()}
    definitions = {None if name == OUTPUT else name: numbers for name, numbers in listed.items() if numbers}
    # Each right-to-left word is set apart, or a list of them would be shown backwards.
    lines = [Markup(_RIGHT_TO_LEFT_WORD.sub(r"<bdi>\g<0></bdi>", str(line))) for line in escaped]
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
