"""The emitted file: `run`, its tables, the prelude, then word lists."""

from collections.abc import Iterable
from dataclasses import dataclass

from tprog.emit.assembly import Prelude, source_checksum, write_checksum, write_prelude
from tprog.emit.output import write_output
from tprog.emit.scope import Passage, Scope
from tprog.emit.statements import write_operation
from tprog.emit.text import collection, comment, docstring, indented, literal, names_used
from tprog.emit.words import GENERATOR
from tprog.program import POSITIONS, TOKENS, Head, Program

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
    scope = Scope(program)
    passages = _passages(program, scope)
    file = _File({name: [] for name in (*scope.identifiers, OUTPUT)})
    if program.layout.generates:
        file.add([GENERATOR[0], *_heading(program), GENERATOR[1]])
        file.add_apart(["def next_token(tokens, positions):"], TOKENS, POSITIONS)
        file.add(docstring("The token that follows START, the prompt, END and the completion so far. A mark ends it."))
    else:
        file.add(["def run(tokens):", *_heading(program)])
        file.add(indented(["tokens, positions = start(tokens)"]), TOKENS, POSITIONS)
    if (empty := program.layout.when_empty) and not program.layout.generates:
        answer = collection("return [", list(map(literal, empty)), "]", 2)
        file.add(indented(["if tokens == [START]:", *indented(answer)]), OUTPUT)
    for owners, passage in passages:
        file.add(indented(passage.statement), *owners)
    for owners, passage in passages:
        for definition in passage.definitions:
            file.add_apart(definition, *owners)
    logic_lines = len(file.lines)
    words = names_used("\n".join(file.lines))
    words |= {"by_member"} if "classify" in words else set()
    prelude = write_prelude(program, words, scope.usually_sees_start)
    file.add_apart(prelude.lines)
    for owners, passage in passages:
        if passage.word_list:
            file.add_apart(passage.word_list, *owners)
    text = finished(file.lines, prelude, not (program.checked and program.checked.is_void))
    return Source(text, file.owned, logic_lines, words)


def finished(lines: Iterable[str], prelude: Prelude, is_checked: bool) -> str:
    """The whole file. Unless it `is_checked`, it fails its own checksum, and so says that it was edited."""
    above = "\n".join(lines)
    stated = write_checksum(source_checksum(above.encode()) * is_checked, prelude.fingerprints)
    return "\n".join([above, *stated, *prelude.ending, ""])


def rule_comment(rule: str | None) -> list[str]:
    return comment(f"rule: {rule}") if rule else []


def _heading(program: Program) -> list[str]:
    if (checked := program.checked) is None or checked.is_void or not program.description:
        return docstring(program.description)
    return [*docstring(f"{program.description} {VOIDED_BY_EDIT}"), *rule_comment(checked.rule)]


def _passages(program: Program, scope: Scope) -> list[tuple[tuple[str, ...], Passage]]:
    """Each piece of code with the variables that it computes. A final head named `output` needs no line of its own."""
    passages: list[tuple[tuple[str, ...], Passage]] = []
    for operation in program.operations:
        is_result = operation is program.operations[-1] and operation.name == program.output == "output"
        if is_result and isinstance(operation, Head) and not program.layout.generates:
            return [*passages, ((operation.name, OUTPUT), write_operation(operation, scope, returned=True))]
        passages.append(((operation.name,), write_operation(operation, scope)))
    return [*passages, ((OUTPUT,), write_output(program.output, scope))]


class _File:
    """Lines of code, with the numbers of those that each variable owns."""

    def __init__(self, owned: dict[str, list[int]]) -> None:
        self.lines: list[str] = []
        self.owned = owned

    def add(self, lines: list[str], *owners: str) -> None:
        for owner in owners:
            self.owned[owner] += range(len(self.lines) + 1, len(self.lines) + len(lines) + 1)
        self.lines += lines

    def add_apart(self, lines: list[str], *owners: str) -> None:
        self.add(["", ""])
        self.add(lines, *owners)
