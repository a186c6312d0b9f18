"""The emitted file: `run`, its tables, the prelude, then word lists."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

from tprog.emit.assembly import CHECKSUM, Prelude, source_checksum, write_prelude
from tprog.emit.output import write_output
from tprog.emit.scope import Scope
from tprog.emit.statements import write_operation
from tprog.emit.text import WIDTH, collection, comment, docstring, indented, literal, names_used
from tprog.emit.words import GENERATOR
from tprog.program import POSITIONS, TOKENS, Head, Operation, Program

OUTPUT = "<output>"
"""The entry of `Source.lines` for the return statement and, with a readout, its scores."""

VOIDED_BY_EDIT = "An edit voids this."


@dataclass(frozen=True)
class Source:
    """The text of `program.py`, and which of its lines compute what."""

    text: str
    lines: dict[str, list[int]]  # for each variable and for OUTPUT, the lines that compute it, counted from 1
    logic_lines: int  # how many lines stand above the prelude
    words: frozenset[str]  # the names that those lines and the word lists use


def emit_python(program: Program) -> Source:
    """The program as one Python file that defines `run(tokens)` and needs only the standard library."""
    scope, lines = Scope(program), list[str]()
    owned: dict[str, list[int]] = {name: [] for name in (*scope.identifiers, OUTPUT)}

    def add(code: list[str], *owners: str, gap: int = 0) -> None:
        lines.extend([""] * gap)
        for owner in owners:
            owned[owner] += range(len(lines) + 1, len(lines) + len(code) + 1)
        lines.extend(code)

    if program.layout.generates:
        add([GENERATOR[0], *_heading(program), GENERATOR[1]])
        add(["def next_token(tokens, positions):"], TOKENS, POSITIONS, gap=2)
        add(docstring("The token that follows START, the prompt, END and the completion so far. A mark ends it."))
    else:
        add(["def run(tokens):", *_heading(program)])
        add(indented(["tokens, positions = start(tokens)"]), TOKENS, POSITIONS)
        if empty := program.layout.when_empty:
            answer = collection("return [", list(map(literal, empty)), "]", 2)
            add(indented(["if tokens == [START]:", *indented(answer)]), OUTPUT)
    for operation in program.operations:
        scope.owner, returned = operation.name, _is_returned(operation, program)
        add(indented(write_operation(operation, scope, returned)), operation.name, *[OUTPUT] * returned)
        if returned:
            break
    else:
        scope.owner = OUTPUT
        add(indented(write_output(program.output, scope)), OUTPUT)
    for block in scope.definitions:
        add(*block, gap=2)
    logic_lines, words = len(lines), names_used("\n".join(lines))
    words |= {"by_member"} if scope.word_lists else set()
    prelude = write_prelude(program, words, scope.usually_sees_start)
    add(prelude.lines, gap=2)
    for block in scope.word_lists:
        add(*block, gap=2)
    return Source(
        finished(lines, prelude, not (program.checked and program.checked.is_void)), owned, logic_lines, words
    )


def finished(lines: Iterable[str], prelude: Prelude, is_checked: bool) -> str:
    """The whole file. Unless it `is_checked`, it fails its own checksum, and so says that it was edited."""
    above = "\n".join(lines)
    pieces = map(literal, textwrap.wrap(prelude.fingerprints, WIDTH - 12))
    stated = collection(f"{CHECKSUM} = (", [str(source_checksum(above.encode()) * is_checked), *pieces], ")", 0)
    return "\n".join([above, *stated, *prelude.ending, ""])


def rule_comment(rule: str | None) -> list[str]:
    return comment(f"rule: {rule}") if rule else []


def _heading(program: Program) -> list[str]:
    if (checked := program.checked) is None or checked.is_void or not program.description:
        return docstring(program.description)
    return [*docstring(f"{program.description} {VOIDED_BY_EDIT}"), *rule_comment(checked.rule)]


def _is_returned(operation: Operation, program: Program) -> bool:
    """A final head named `output` needs no line of its own."""
    is_output = operation is program.operations[-1] and operation.name == program.output == "output"
    return is_output and isinstance(operation, Head) and not program.layout.generates
