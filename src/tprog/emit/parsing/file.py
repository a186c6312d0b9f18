"""A whole file: which of its statements are logic, which are settings, and whether the prelude is tprog's own."""

import ast
import textwrap
import warnings
from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from tprog.emit.assembly import (
    CHECKSUM,
    FINGERPRINT_DIGITS,
    IMPORTS,
    MODULES,
    fingerprint,
    names_defined,
    prelude_names,
)
from tprog.emit.parsing.formulas import FUNCTION_WORDS, Definition, Names, Refusal, Word, blaming, outside
from tprog.emit.parsing.logic import WORDS, LogicReader
from tprog.emit.words import DEFAULT_SETTINGS, FEATURE_WORDS, GENERATOR
from tprog.errors import TprogError
from tprog.program import TOKENS, Mark, Program
from tprog.program.layout import GENERATING
from tprog.program.values import value_of

_TYPES = {"VOCABULARY": tuple, "MAX_LENGTH": int, "VALUE_TYPE": str}  # of the settings whose default is None
_ALL_IMPORTS = (f"import {', '.join(MODULES)}", *IMPORTS.values())
_PRELUDE = (
    "tprog gives the prelude's words their usual meaning, and would not follow this. "
    "Undo it, and change the logic at the top instead. Your own functions need other names than the prelude's."
)


class File:
    """The statements of a `program.py`, by their kind. Their order and their comments do not matter."""

    def __init__(self, text: str, origin: object) -> None:
        self.origin = origin
        self.logic: list[ast.stmt] = []
        self.settings: list[ast.stmt] = []
        self.prelude: list[ast.stmt] = []
        try:
            with warnings.catch_warnings(action="ignore"):
                module = ast.parse(text)
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            line, reason = getattr(error, "lineno", None) or 1, getattr(error, "msg", error)
            raise TprogError(f"{origin}, line {line}: This is not valid Python ({reason}). Correct it.") from error
        for statement in module.body:
            defined = names_defined(statement)
            if defined and defined <= DEFAULT_SETTINGS.keys():
                self.settings.append(statement)
            elif defined and defined.isdisjoint(prelude_names()):
                self.logic.append(statement)
            elif not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)):
                self.prelude.append(statement)

    @property
    def checksum(self) -> tuple[int | None, str]:
        """The checksum that the file states, and the fingerprints of its prelude."""
        for statement in self.prelude:
            match statement:
                case ast.Assign([ast.Name(name)], ast.Tuple([ast.Constant(int(number)), *rest])) if name == CHECKSUM:
                    return number, "".join(str(getattr(piece, "value", "")) for piece in rest)
        return None, ""

    def program(self, settings: tuple[Program, bool] | None = None) -> Program:
        """Raises `TprogError`, with the line, for anything that is not in the language. See `_frame` for `settings`."""
        with self._naming_lines():
            words = (*WORDS, *FUNCTION_WORDS, *FEATURE_WORDS.values(), "Fraction", "by_value")
            names: Names = ChainMap({}, {word: Word(word) for word in words}, dict(Mark.__members__))
            constants = LogicReader(Program((), TOKENS, None), False)
            for statement in (*self.settings, *self.logic):
                _define(statement, names, constants)
            self._check_prelude()
            if not isinstance(run := names.get("run"), Definition):
                raise TprogError(f"{self.origin} defines no function `run`. It must begin with `def run(tokens):`.")
            frame, sees_start = settings or self._frame(names)
            if "next_token" in names:
                stated = [f"def run({ast.unparse(run.node.args)}):", *(f"    {ast.unparse(x)}" for x in run.body)]
                if tuple(stated) != GENERATOR:
                    usual = " ".join(map(str.strip, GENERATOR))
                    raise Refusal(run.node, f"Leave it as `{usual}`, and edit next_token or pass a limit instead.")
                frame = replace(frame, layout=replace(GENERATING, when_empty=frame.layout.when_empty))
            return LogicReader(frame, sees_start).program(names.get("next_token", run))

    @contextmanager
    def _naming_lines(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            raise TprogError(f"{self.origin}, line {refusal.line}: {refusal}") from refusal

    def _check_prelude(self) -> None:
        stated = textwrap.wrap(self.checksum[1], FINGERPRINT_DIGITS)
        for statement in self.prelude:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                if not _imported(statement) <= _imported(*ast.parse("\n".join(_ALL_IMPORTS)).body):
                    raise outside(statement, "The logic uses only the prelude's words, and imports nothing.")
            elif CHECKSUM not in names_defined(statement) and fingerprint(statement) not in stated:
                if not stated and self.prelude[3:]:
                    raise Refusal(statement, f"The line that sets {CHECKSUM} is missing, so the prelude is unknown.")
                if names_defined(statement):
                    raise Refusal(statement, f"`{min(names_defined(statement))}` is not as tprog wrote it. {_PRELUDE}")
                raise outside(statement, "Beside the prelude as tprog wrote it, a file has functions and constants.")

    def _frame(self, names: Names) -> tuple[Program, bool]:
        """A program with these settings and no operations, and whether its selections see position 0."""
        frame = Program((), TOKENS, None)
        for statement in self.settings:
            (name,) = names_defined(statement)
            kind: Any = _TYPES.get(name, type(DEFAULT_SETTINGS[name]))
            if (value := names[name]) == DEFAULT_SETTINGS[name] or name == "SEES_START":
                continue
            if not isinstance(value, int if kind is bool else kind):
                raise Refusal(statement, f"{name} must be of type {kind.__name__}.")
            with blaming(statement):
                change: Any = {name.lower(): kind(map(value_of, names[name]) if name == "VOCABULARY" else value)}
                for part in ("layout", "input_format", "output_format"):
                    if hasattr(getattr(frame, part), name.lower()):
                        change = {part: replace(getattr(frame, part), **change)}
                frame = replace(frame, **change)
        return frame, bool(names.get("SEES_START"))


def _imported(*statements: Any) -> set[tuple[str | None, str, str | None]]:
    return {(getattr(each, "module", None), name.name, name.asname) for each in statements for name in each.names}


def _define(statement: ast.stmt, names: Names, reader: LogicReader) -> None:
    if twice := names_defined(statement) & names.maps[0].keys():
        raise Refusal(statement, f"`{min(twice)}` is defined twice. Delete one of the two.")
    match statement:
        case ast.FunctionDef(name, decorator_list=[]):
            names[name] = Definition(statement, names)
        case ast.Assign([ast.Name(name)], value):
            names[name] = reader.read(value, names)
        case _:
            raise outside(statement, "The logic has plain functions, and constants that are set one at a time.")
