"""Any `Program` as RASP source that a person can edit and load back."""

import keyword
import re
import textwrap
from collections.abc import Iterable
from typing import assert_never

from tprog import rasp
from tprog.emit.expressions import Arguments, Code, Printer
from tprog.emit.text import INDENT, filled, indented, literal, names_used
from tprog.emit.words import OPERATORS, Binding, head_word
from tprog.program import (
    POSITIONS,
    TOKENS,
    And,
    Call,
    Constant,
    Copy,
    Expression,
    Extreme,
    Layout,
    Lookup,
    Map,
    Mean,
    Not,
    Operation,
    Or,
    Pairs,
    Program,
    Relation,
    Scan,
    Selector,
    Slope,
    Sum,
    Value,
    Variable,
    WordClass,
)
from tprog.program.checked import EDITED
from tprog.program.expressions import TESTS, Function
from tprog.program.selectors import Predicate
from tprog.program.variables import unused_name

_WIDTH = 100
_RELATIONS = {"==": "EQ", "!=": "NEQ", "<": "LT", "<=": "LEQ", ">": "GT", ">=": "GEQ"}
_WORDS = {"if": "where", "min": "minimum", "max": "maximum"}
_SIGNS = {"and": "&", "or": "|", "not": "~"}


def rasp_source(program: Program) -> str:
    """Python source in `tprog.rasp` that defines the same program as `program`."""
    # A first pass finds the words to import. Variables may have the names of all others.
    words, header = names_used(_Writer(program, rasp.__all__).body()), []
    imported = sorted(words.intersection(rasp.__all__))
    if checked := program.checked:
        header.append(
            f"# {EDITED}" if checked.is_void else f"# Before any edit, it was checked on inputs of {checked.lengths}."
        )
    if "Fraction" in words:
        header.append("from fractions import Fraction")
    imports = _listing("()", imported, limit=_WIDTH - len("from tprog.rasp import "))
    header.append(f"from tprog.rasp import {imports if chr(10) in imports else imports[1:-1]}")
    about = '"""A program in RASP. Edit it, then pass FILE.py:program to tprog evaluate, verify or compile."""'
    return "\n\n".join([about, *header, _Writer(program, imported).body()])


class _Writer(Printer):
    def __init__(self, program: Program, imported: list[str]) -> None:
        self.program, self.names = program, {TOKENS: TOKENS, POSITIONS: POSITIONS}
        taken = {*imported, *keyword.kwlist, "program", "globals", "abs", "Fraction"}
        for operation in program.operations:
            name = re.sub(r"^(?=\d|__|$)", "v", re.sub(r"\W", "_", operation.name, flags=re.ASCII))
            while name in taken:
                name += "_"
            taken.add(name)
            self.names[operation.name] = name

    def body(self) -> str:
        lines = [f"{self.names[each.name]} = {self.operation(each)}\n" for each in self.program.operations]
        arguments = _one_a_line([self.output(), *self.settings(), "names=globals()"])
        return f"{''.join(lines)}\nprogram = to_program({arguments})\n"

    def settings(self) -> Iterable[str]:
        program = self.program
        if program.vocabulary is not None:
            yield f"vocabulary={_values(program.vocabulary)}"
        if program.max_length is not None:
            yield f"max_length={program.max_length}"
        if chosen := [
            f"{name}={item!r}" for name, item in vars(program.layout).items() if item != getattr(Layout, name)
        ]:
            yield f"layout=Layout{_tuple(chosen)}"
        if program.tokenizer != "spaces":
            yield f"tokenizer={literal(program.tokenizer)}"

    def output(self) -> str:
        if isinstance(output := self.program.output, str):
            return f"number({self.names[output]})" if output in _booleans(self.program) else self.names[output]
        parts = [_values(output.classes), _values(output.bias)]
        for term in output.terms:
            if isinstance(term, Slope):
                scores = _values(term.scores)
            else:
                scores = _listing("{}", [f"{literal(value)}: {list(row)}" for value, row in term.rows])
            parts.append(f"({self.names[term.variable]}, {scores})")
        return f"readout({_one_a_line(parts)})"

    def variable(self, name: str) -> str:
        return self.names[name]

    def operation(self, operation: Operation) -> str:
        match operation:
            case Map(_, expression):
                return (
                    f"constant({self.write(expression)})"
                    if isinstance(expression, Constant)
                    else self.write(expression)
                )
            case WordClass(_, feature, classes, default):
                return f"word_class({literal(feature)}, [{_one_a_line(map(_values, classes))}], default={default})"
            case Copy(_, selector, values, sees_start):
                inside = self.comparison(selector) if isinstance(selector, Predicate) else self.selector(selector)
                return f"aggregate(select_closest({inside}){'.with_start()' * sees_start}, {self.names[values]})"
            case Sum() | Mean() | Extreme():
                matches = (
                    self.selector(operation.selector, operation.sees_start) + ".with_start()" * operation.sees_start
                )
                if operation.values is None:
                    return f"selector_width({matches})"
                option = f", default={literal(operation.default)}" if isinstance(operation, Mean) else ""
                return f"{head_word(operation)}({matches}, {self.names[operation.values]}{option})"
            case Scan(_, transition, initial, backward):
                for part in operation.part_names:
                    self.names[part] = unused_name("state", [name for key, name in self.names.items() if key != part])
                parameters = ", ".join(map(self.variable, operation.part_names))
                step, first = _one_or_tuple(map(self.write, transition)), _one_or_tuple(map(literal, initial))
                return f"scan(lambda {parameters}: {step}, {first}{', backward=True' * backward})"
        assert_never(operation)

    def selector(self, selector: Selector, bracketed: bool = False) -> str:
        match selector:
            case Relation() | Pairs():
                return f"select({self.comparison(selector)})"
            case And(()):
                return "select_all"
            case Or(()):
                text = "~select_all"
            case Not(part):
                text = f"~{self.selector(part, bracketed=True)}"
            case And(parts) | Or(parts):
                sign = " & " if isinstance(selector, And) else " | "
                text = sign.join(self.selector(part, bracketed=not isinstance(part, Not)) for part in parts)
            case _:
                assert_never(selector)
        return f"({text})" if bracketed else text

    def comparison(self, predicate: Predicate) -> str:
        """The three arguments of `select`."""
        sides = f"{self.names[predicate.keys]}, {self.names[predicate.queries]}"
        if isinstance(predicate, Pairs):
            return f"{sides}, {_listing('[]', [_tuple(map(literal, pair)) for pair in predicate.pairs])}"
        return f"{sides}{predicate.signed_offset}, {_RELATIONS[predicate.comparison]}"

    def function(self, function: Function, arguments: Arguments) -> Code:
        """Python's `&`, `|` and `~` bind more tightly than a comparison, so their operands stand in brackets."""
        if function not in (*OPERATORS, "not", "abs"):
            return self.applied(_WORDS.get(function, function), arguments)
        is_logic, binding = function in _SIGNS, OPERATORS.get(function, (None, Binding.ATOM))[1]
        least = Binding.ATOM if is_logic else Binding.CONDITIONAL if function == "abs" else max(binding, Binding.SUM)
        first = self.write(arguments[0], least)
        if all(isinstance(argument, Constant) for argument in arguments):  # or Python's own operator would apply
            first = f"constant({first})"
        if function in ("not", "abs"):
            return f"~{first}" if is_logic else f"abs({first})", Binding.ATOM
        second = self.write(arguments[1], Binding.ATOM if is_logic else binding + 1)
        return f"{first} {_SIGNS.get(function, function)} {second}", binding

    def table(self, lookup: Lookup) -> str:
        keys = _one_or_tuple(map(self.write, lookup.keys))
        rows = [f"{_one_or_tuple(map(literal, cell))}: {literal(result)}" for cell, result in lookup.rows]
        return f"table({keys}, {_listing('{}', rows)}, default={literal(lookup.default)})"


def _booleans(program: Program) -> set[str]:
    """The variables whose 0s and 1s RASP could show as False and True, which the program does not."""
    booleans: set[str] = set()

    def may_be_boolean(part: Operation | Expression) -> bool:
        match part:
            case Map(_, expression):
                return may_be_boolean(expression)
            case Copy(values=name) | Extreme(values=name) | Variable(name):
                return name in booleans
            case Call("if" | "min" | "max", arguments):
                return any(map(may_be_boolean, arguments[-2:]))
        return isinstance(part, Call) and part.function in TESTS

    for operation in program.operations:
        if may_be_boolean(operation):
            booleans.add(operation.name)
    return booleans


def _values(values: Iterable[Value]) -> str:
    return _listing("[]", list(map(literal, values)))


def _tuple(items: Iterable[str]) -> str:
    return f"({', '.join(items)})"


def _one_or_tuple(items: Iterable[str]) -> str:
    return listed[0] if len(listed := list(items)) == 1 else _tuple(listed)


def _one_a_line(items: Iterable[str]) -> str:
    return "\n" + "".join(textwrap.indent(f"{item},\n", INDENT) for item in items)


def _listing(brackets: str, items: list[str], limit: int = 60) -> str:
    """On one line if that is short, and otherwise on filled lines of its own."""
    if len(text := ", ".join(items)) <= limit:
        return f"{brackets[0]}{text}{brackets[1]}"
    return "\n".join([brackets[0], *indented(filled((item + "," for item in items), 1, _WIDTH)), brackets[1]])
