"""What an edit to `program.py` changed, and the prelude that the edit needs."""

import ast
from collections.abc import Iterator
from typing import Any

from tprog.emit.assembly import HEADING, INPUTS_HEADING, fingerprint, names_in, source_checksum, write_prelude
from tprog.emit.parsing.file import File
from tprog.emit.source import emit_python, finished
from tprog.emit.words import settings_of
from tprog.program import Program


def parse_python(text: str, origin: object = "program.py") -> Program:
    """The program that the logic and the settings state. It has no description, and knows of no checks."""
    return File(text, origin).program()


def changes(stored: Program, parsed: Program) -> list[str]:
    """How a parsed program differs from the stored one, as that would be parsed. Empty if there is no edit."""
    if parsed == stored:
        return []
    before = parse_python(emit_python(stored).text)
    old, new = ({operation.name: operation for operation in each.operations} for each in (before, parsed))
    return [*_differences(old, new), *_differences(_frame(before), _frame(parsed))]


def _frame(program: Program) -> dict[str, object]:
    return {"the output": (program.output, program.layout.answer, program.layout.when_empty), **settings_of(program)}


def _differences(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for name in old | new:
        if old.get(name) != new.get(name):
            yield f"{'added' if name not in old else 'changed' if name in new else 'removed'} {name}"


def with_current_prelude(text: str, program: Program) -> str:
    """An edited file with the prelude that its `program` needs. The logic and the comments stay as they are."""
    file, lines = File(text, ""), text.split("\n")
    checksum = file.checksum[0]
    if checksum in (None, source_checksum(text.rpartition("\nCHECKSUM")[0].encode())):
        return text
    sees_start = any(ast.unparse(setting) == "SEES_START = True" for setting in file.settings)
    prelude = write_prelude(program, names_in(*file.logic) | emit_python(program).words, sees_start)
    if set(prelude.fingerprints) <= set(map(fingerprint, file.prelude)):
        return text
    spans = [(min(_starts(each)), each.end_lineno or 0) for each in (*file.prelude, *file.settings)]
    replaced = {number for first, last in spans for number in range(first, last + 1)}
    kept = [(n, line) for n, line in enumerate(lines, 1) if n not in replaced and line not in (HEADING, INPUTS_HEADING)]
    first = min(each.lineno for each in file.prelude)
    above, below = ("\n".join(line for n, line in kept if (n < first) == side).strip("\n") for side in (True, False))
    return finished([above, "", "", *prelude.lines, *["", "", below] * bool(below)], prelude, checksum)


def _starts(statement: ast.stmt) -> list[int]:
    return [node.lineno for node in (statement, *getattr(statement, "decorator_list", ()))]
