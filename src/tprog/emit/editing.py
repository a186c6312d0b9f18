"""What an edit to `program.py` changed, and how the rest of the file is brought up to date with it."""

import ast
import io
import re
import tokenize

from tprog.emit.assembly import PRELUDE_SOURCE, names_defined, names_in, source_checksum, write_prelude
from tprog.emit.parsing.file import File
from tprog.emit.source import VOIDED_BY_EDIT, emit_python, finished, rule_comment
from tprog.emit.text import docstring
from tprog.emit.words import settings_of
from tprog.program import Program

EVALUATED = "Edited. Right on "  # how the description of an edit that was evaluated begins
_REMOVED = "\0"  # which no line of Python can be
_INTO_DOCSTRING = r'(?m)^(def run\(.*\s*"""[^"]*?)'


def parse_python(text: str, origin: object = "program.py") -> Program:
    """The program that the logic and the settings state. It has no description, and knows of no checks."""
    return File(text, origin).program()


def changes(stored: Program, parsed: Program) -> list[str]:
    """How a parsed program differs from the stored one, as that would be parsed. Empty if there is no edit."""
    if parsed == stored:
        return []
    before = parse_python(emit_python(stored).text)
    return [
        f"{'added' if name not in old else 'changed' if name in new else 'removed'} {name}"
        for old, new in zip(_named_parts(before), _named_parts(parsed))
        for name in old | new
        if old.get(name) != new.get(name)
    ]


def _named_parts(program: Program) -> tuple[dict[str, object], ...]:
    """Its operations, and all the rest."""
    output = program.output, program.layout.answer, program.layout.when_empty
    return {operation.name: operation for operation in program.operations}, {
        "the output": output,
        **settings_of(program),
    }


def is_touched(text: str) -> bool:
    """Whether it fails its own checksum, or has lost its prelude. No checksum from before release 0.3 is read."""
    stated = re.search(r"\nCHECKSUM = \(\s*(\d{1,10})", text)
    return int(stated[1]) != source_checksum(text[: stated.start()].encode()) if stated else "def start(" not in text


def with_current_prelude(text: str, program: Program, is_evaluated: bool = False) -> str:
    """The file with the prelude that its `program` needs. Until that is evaluated, the file says so when it is run.

    The logic, the user's comments and the words that it had stay. Comments inside the prelude move to its end.
    """
    if not is_touched(text):
        return text
    file, lines = File(text, ""), dict(enumerate(text.split("\n"), 1))
    sees_start = any(re.fullmatch("SEES_START = (True|1)", ast.unparse(setting)) for setting in file.settings)
    words = names_in(*file.logic, *file.settings).union(emit_python(program).words, *map(names_defined, file.prelude))
    prelude = write_prelude(program, words, sees_start)
    for statement in (*file.prelude, *file.settings):
        first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
        lines |= dict.fromkeys(range(first, (statement.end_lineno or 0) + 1), _REMOVED)
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        if token.type == tokenize.COMMENT and lines[number := token.start[0]] in (_REMOVED, token.string):
            is_ours = f"{token.string}\n" in PRELUDE_SOURCE or f'"""{token.string[2:]}"""' in PRELUDE_SOURCE
            lines[number] = _REMOVED if is_ours else token.string
    kept = [(number < file.prelude_line, line) for number, line in lines.items() if line != _REMOVED]
    above, below = ("\n".join(line for at, line in kept if at == side).strip("\n") for side in (True, False))
    return finished([above, "", "", *prelude.lines, *["", "", below] * bool(below)], prelude, is_evaluated)


def restated(text: str, old: str, new: str, rule: str | None) -> str:
    """The file with a `new` claim in place of the `old` one or of an earlier evaluation's, and without this `rule`.

    Only tprog's own sentences are replaced. If the user has reworded them, they are `disclaimed`.
    """
    known, ending = (r"\s+".join(map(re.escape, _as_written(part).split())) for part in (old, VOIDED_BY_EDIT))
    pattern = rf"{_INTO_DOCSTRING}(?:{known or '(?!)'}|{EVALUATED}(?s:.){{,200}}?(?=\s+{ending}))(\s+{ending})?"
    if not re.search(pattern, text):
        return disclaimed(text) if old else text
    text = re.sub(pattern, lambda found: found[1] + _as_written(f"{new} {VOIDED_BY_EDIT}"), text, count=1)
    return text.replace("\n".join(["", *rule_comment(rule), ""]), "\n", 1)


def disclaimed(text: str) -> str:
    """The file, whose claim and rule are marked as those of an earlier program."""
    text, count = re.subn(r'(?m)^(def run\(.*\s*""")(?=Right on|Not exact|Edited\.)', r"\1Before an edit: ", text)
    return text.replace("    # rule: ", "    # rule before an edit: ", count)


def _as_written(description: str) -> str:
    return "\n".join(docstring(description)).strip()[3:-3].strip()
