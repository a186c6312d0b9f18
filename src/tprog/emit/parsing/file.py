"""A whole file: which of its statements are logic, which are settings, and whether the prelude is tprog's own."""

import ast
import builtins
import re
import warnings
from collections import ChainMap
from dataclasses import replace
from typing import Any

from tprog.emit.assembly import (
    CHECKSUM,
    FINGERPRINT_DIGITS,
    IMPORTS,
    MODULES,
    fingerprint,
    names_defined,
    names_in,
    prelude_names,
)
from tprog.emit.parsing.formulas import FUNCTION_WORDS, Definition, Names, ParseError, Word, errors_at, unsupported
from tprog.emit.parsing.logic import LogicReader
from tprog.emit.text import indented
from tprog.emit.words import DEFAULT_SETTINGS, FEATURE_WORDS, GENERATOR, IDENTITY, VARIABLE_WORDS
from tprog.errors import TprogError
from tprog.program import Mark, Program
from tprog.program.layout import GENERATING
from tprog.program.values import is_numeral, value_of

_TYPES: Any = {"VOCABULARY": tuple, "MAX_LENGTH": int, "VALUE_TYPE": str}  # of the settings whose default is None
_IMPORTED = {*MODULES, *re.split(" import |, ", ", ".join(IMPORTS.values()))}
_PRELUDE = (
    "tprog gives the prelude's words their usual meaning, and would not follow this. "
    "Undo it, and change the logic at the top instead. Your own names must differ from the prelude's and Python's."
)


class File:
    """The statements of a `program.py`, by their kind. Their comments do not matter."""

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
            elif defined and defined.isdisjoint({*prelude_names(), *vars(builtins)}):
                self.logic.append(statement)
            elif not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)):
                self.prelude.append(statement)
        self.prelude_line = next((each.lineno for each in self.prelude if names_defined(each)), len(text))

    def program(self, settings: tuple[Program, bool] | None = None) -> Program:
        """Raises `TprogError`, with the line, for anything that is not in the language.

        A file from before release 0.3 comes without its prelude, and with the `settings` that `_settings` would give.
        """
        words = (*VARIABLE_WORDS, *FUNCTION_WORDS, *FEATURE_WORDS.values(), "Fraction", "by_value")
        names: Names = ChainMap({}, {word: Word(word) for word in words}, dict(Mark.__members__))
        try:
            for statement in (*self.settings, *self.logic):
                _define(statement, names)
            if settings is None:
                self._check_prelude()
                self._check_orders()
            if not isinstance(run := names.get("run"), Definition):
                raise TprogError(f"{self.origin} defines no function `run`. It must begin with `def run(tokens):`.")
            base, sees_start = settings or self._settings(names)
            if "next_token" in names:
                if (f"def run({ast.unparse(run.node.args)}):", *indented(map(ast.unparse, run.body))) != GENERATOR:
                    usual = " ".join(map(str.strip, GENERATOR))
                    raise ParseError(run.node, f"Leave it as `{usual}`, and edit next_token or pass a limit instead.")
                base = replace(base, layout=replace(GENERATING, when_empty=base.layout.when_empty))
            return LogicReader(base, sees_start).program(names.get("next_token", run))
        except ParseError as error:
            raise TprogError(f"{self.origin}, line {error.line}: {error}") from error

    def _check_prelude(self) -> None:
        """Python must find the prelude as it was written, and each name defined by the time that it is used."""
        checksum = next((each for each in self.prelude if CHECKSUM in names_defined(each)), None)
        stated = re.findall(f".{{{FINGERPRINT_DIGITS}}}", "".join(ast.unparse(checksum or ast.Pass()).split("'")[1::2]))
        for statement in self.prelude:
            if isinstance(statement, ast.Import | ast.ImportFrom):
                if not _IMPORTED.issuperset(map(ast.unparse, statement.names)):
                    raise unsupported(statement, "The logic uses only the prelude's words, and imports nothing.")
            elif statement is not checksum and fingerprint(statement) not in stated:
                if not stated and self.prelude[3:]:
                    raise ParseError(statement, f"The line that sets {CHECKSUM} is missing, so the prelude is unknown.")
                if names_defined(statement):
                    raise ParseError(
                        statement, f"`{min(names_defined(statement))}` is not as tprog wrote it. {_PRELUDE}"
                    )
                raise unsupported(
                    statement, "Beside the prelude as tprog wrote it, a file has functions and constants."
                )
        for statement in (*self.settings, *self.logic):
            if checksum and statement.lineno > checksum.lineno:
                raise unsupported(
                    statement, f"Python would read it too late. Move it above the line that sets {CHECKSUM}."
                )
            value = getattr(statement, "value", None)
            early = names_in(value) & prelude_names() if value and not isinstance(value, ast.Lambda) else None
            if early and statement.lineno < self.prelude_line:
                raise unsupported(statement, f"Python does not know `{min(early)}` yet. Move this into a function.")

    def _check_orders(self) -> None:
        """Refuses a comparison with a constant such as "9.5", which Python orders as text and tprog by its value."""
        for node in (node for statement in self.logic for node in ast.walk(statement)):
            match node:
                case ast.Compare(first, [ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE(), *_], rest) | ast.Call(
                    ast.Name("min" | "max"), [first, *rest], []
                ) if any(is_numeral(getattr(part, "value", 0)) for part in (first, *rest)):
                    raise unsupported(node, "To order a numeral, write by_value(a) < by_value(b), or key=by_value.")

    def _settings(self, names: Names) -> tuple[Program, bool]:
        """A program with these settings and no operations, and whether its selections see position 0."""
        base = IDENTITY
        for statement in self.settings:
            (name,) = names_defined(statement)
            value, kind = names[name], _TYPES.get(name, type(DEFAULT_SETTINGS[name]))
            if value == DEFAULT_SETTINGS[name] or name == "SEES_START":
                continue
            if not isinstance(value, int if kind is bool else kind):
                raise ParseError(statement, f"{name} must be of type {kind.__name__}.")
            with errors_at(statement):
                change: Any = {name.lower(): tuple(map(value_of, names[name])) if name == "VOCABULARY" else kind(value)}
                for part in ("layout", "input_format", "output_format"):
                    if hasattr(getattr(base, part), name.lower()):
                        change = {part: replace(getattr(base, part), **change)}
                base = replace(base, **change)
        return base, bool(names.get("SEES_START"))


def _define(statement: ast.stmt, names: Names) -> None:
    if twice := names_defined(statement) & names.maps[0].keys():
        raise ParseError(statement, f"`{min(twice)}` is defined twice. Delete one of the two.")
    match statement:
        case ast.FunctionDef(name, decorator_list=[]):
            names[name] = Definition(statement, names)
        case ast.Assign([ast.Name(name)], value):
            names[name] = LogicReader(IDENTITY, False).read(value, names)
        case _:
            raise unsupported(statement, "The logic has plain functions, and constants that are set one at a time.")
