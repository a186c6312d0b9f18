"""The emitted program as highlighted lines, each knowing the variables that it defines."""

import html
import keyword
import re
from itertools import takewhile
from types import SimpleNamespace

from markupsafe import Markup

from tprog.budget import spend
from tprog.emit import OUTPUT, Source, emit_python
from tprog.emit.assembly import INPUTS_HEADING
from tprog.program import Program
from tprog.view.wording import visible

_MOST_COLOURED = 20_000  # words; past these come only tables and scores, whose colours would swell the page
_RIGHT_TO_LEFT_WORD = re.compile("(?:[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]\u200c?)+")
_SYNTAX = re.compile(  # enough for the Python that tprog writes; Pygments takes longer to load than a page to render
    rf"""(?P<comment>\#.*|"{{3}}(?s:\\.|[^\\])*?"{{3}})
    |(?P<string>(?P<quote>["'])(?:\\.|[^\\\n])*?(?P=quote))
    |(?P<keyword>\b(?:{"|".join(keyword.kwlist)})\b)
    |(?P<function>(?<=\bdef\ )\w+)
    |(?P<number>\b\d+)""",
    re.VERBOSE,
)


def listing_of(program: Program) -> SimpleNamespace:
    """Its `definitions` are line numbers from 1, by variable, and under None for the output.

    It stops at the code that reads inputs, which may list the tokens of the user's examples: people share reports.
    """
    source = emit_python(program)
    plain = [visible(line) for line in takewhile(INPUTS_HEADING.__ne__, source.text.split("\n"))]
    spend()
    coloured = _SYNTAX.sub(_span, html.escape("\n".join(plain), quote=False), _MOST_COLOURED)
    listed = {name: [number for number in numbers if number <= len(plain)] for name, numbers in source.lines.items()}
    definitions = {None if name == OUTPUT else name: numbers for name, numbers in listed.items() if numbers}
    # Each right-to-left word is set apart, or a list of them would be shown backwards.
    lines = list(map(Markup, _RIGHT_TO_LEFT_WORD.sub(r"<bdi>\g<0></bdi>", coloured).split("\n")))
    return SimpleNamespace(
        lines=lines, logic_lines=source.logic_lines, definitions=definitions, folded=_folded(program, source)
    )


def _span(word: re.Match[str]) -> str:
    return "\n".join(f'<span class="{word.lastgroup}">{line}</span>' for line in word[0].split("\n"))


def _folded(program: Program, source: Source) -> frozenset[int]:
    """The lines in the functions that only a minor operation, or its term of the readout, calls."""
    minor = program.ranking.minor if program.ranking else frozenset()
    owned, folded, folds = {number for name in minor for number in source.lines[name]}, set(), False
    for number, line in enumerate(source.text.split("\n")[: source.logic_lines], 1):
        if line.startswith("def "):
            folds = number in owned or line.removeprefix("def ").removesuffix("_scores():") in minor
        elif folds and line:
            folded.add(number)
    return frozenset(folded)
