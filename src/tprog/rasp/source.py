"""Any `Program` as RASP source that a person can edit and load back."""

import keyword
import re
from collections.abc import Iterable
from dataclasses import fields
from fractions import Fraction
from typing import assert_never

from tprog import program as core
from tprog.emit.expressions import Arguments, Code, Printer
from tprog.emit.text import filled, indented
from tprog.emit.words import OPERATORS, Binding, head_word
from tprog.program import POSITIONS, TOKENS, Call, Constant, Lookup, Mark, Program, Value, Variable
from tprog.program.checked import EDITED
from tprog.program.expressions import TESTS, Function
from tprog.program.selectors import Predicate
from tprog.program.variables import unused_name

_CHECKED = "# Before any edit, it was checked on inputs of {}.\n"
_WIDTH = 100
_RELATIONS = {"==": "EQ", "!=": "NEQ", "<": "LT", "<=": "LEQ", ">": "GT", ">=": "GEQ"}
_WORDS = {"if": "where", "min": "minimum", "max": "maximum"}
_SIGNS = {"and": "&", "or": "|", "not": "~"}
_ALSO_TAKEN = ("program", "globals", "abs", "Fraction")


def rasp_source(program: Program) -> str:
    """Python source in `tprog.rasp` that defines the same program as `program`."""
    # A first pass finds the words that the source imports, which its variables must not shadow.
    draft = _Writer(program, set())
    draft.source()
    return _Writer(program, draft.words).source()


class _Writer(Printer):
    """Writes the source, and collects in `words` what it must import."""

    def __init__(self, program: Program, imported: set[str]) -> None:
        self.program = program
        self.words: set[str] = set()
        self.booleans: set[str] = set()
        self.names: dict[str, str] = {}
        taken = {*imported, *_ALSO_TAKEN, *keyword.kwlist}
        for operation in program.operations:
            name = re.sub(r"^(?=\d|__|$)", "v", re.sub(r"\W", "_", operation.name, flags=re.ASCII))
            while name in taken:
                name += "_"
            taken.add(name)
            self.names[operation.name] = name

    def source(self) -> str:
        program = self.program
        lines = [f"{self.names[operation.name]} = {self.operation(operation)}" for operation in program.operations]
        settings = [self.output(), *self.settings(), "names=globals()"]
        body = "".join(f"    {_indented(setting)},\n" for setting in settings)
        lines.append(f"\nprogram = {self.word('to_program')}(\n{body})")
        imports = _listing("()", sorted(self.words - {"Fraction"}), limit=_WIDTH - len("from tprog.rasp import "))
        checked = program.checked
        header = [
            '"""A program in RASP. Edit it, then pass FILE.py:program to tprog evaluate, verify or compile."""\n',
            *([f"# {EDITED}\n" if checked.is_void else _CHECKED.format(checked.lengths)] if checked else []),
            *(["from fractions import Fraction\n"] if "Fraction" in self.words else []),
            f"from tprog.rasp import {imports if chr(10) in imports else imports[1:-1]}\n",
        ]
        return "\n".join([*header, *lines]) + "\n"

    def settings(self) -> Iterable[str]:
        program, plain = self.program, core.Layout()
        if program.vocabulary is not None:
            yield f"vocabulary={self.values(program.vocabulary)}"
        if program.max_length is not None:
            yield f"max_length={program.max_length}"
        if program.layout != plain:
            chosen = {field.name: getattr(program.layout, field.name) for field in fields(plain)}
            listed = ", ".join(f"{name}={item!r}" for name, item in chosen.items() if item != getattr(plain, name))
            yield f"layout={self.word('Layout')}({listed})"
        if program.tokenizer != "spaces":
            yield f"tokenizer={program.tokenizer!r}"

    def output(self) -> str:
        output = self.program.output
        if isinstance(output, str):
            name = self.variable(output)
            return self.call("number", name) if output in self.booleans else name
        parts = [self.values(output.classes), self.values(output.bias)]
        for term in output.terms:
            if isinstance(term, core.Slope):
                scores = self.values(term.scores)
            else:
                scores = _listing("{}", [f"{self.value(value)}: {list(row)}" for value, row in term.rows])
            parts.append(f"({self.variable(term.variable)}, {scores})")
        return f"{self.word('readout')}(\n" + "".join(f"    {_indented(part)},\n" for part in parts) + ")"

    def may_be_boolean(self, expression: core.Expression) -> bool:
        """Whether RASP could show its 0s and 1s as False and True, which the program does not."""
        match expression:
            case Call("if" | "min" | "max", arguments):
                return any(map(self.may_be_boolean, arguments[-2:]))
            case Call(function):
                return function in TESTS
            case Variable(name):
                return name in self.booleans
            case Constant() | Lookup():
                return False
            case _:
                assert_never(expression)

    def word(self, word: str) -> str:
        self.words.add(word)
        return word

    def call(self, word: str, *arguments: str) -> str:
        return f"{self.word(word)}({', '.join(arguments)})"

    def variable(self, name: str) -> str:
        return self.word(name) if name in (TOKENS, POSITIONS) else self.names[name]

    def value(self, value: Value) -> str:
        if isinstance(value, Fraction):
            return f"{self.word('Fraction')}({value.numerator}, {value.denominator})"
        return self.word(value.name) if isinstance(value, Mark) else repr(value)

    def values(self, values: Iterable[Value]) -> str:
        return _listing("[]", [self.value(value) for value in values])

    def cell(self, values: Iterable[Value]) -> str:
        return _tuple([self.value(value) for value in values])

    def operation(self, operation: core.Operation) -> str:
        """The source of its expression. If RASP could show its values as booleans, it joins `booleans`."""
        match operation:
            case core.Map(name, expression):
                self.booleans |= {name} if self.may_be_boolean(expression) else set()
                return self.lifted(expression)
            case core.WordClass(_, feature, classes, number):
                listed = "".join(f"    {_indented(self.values(members))},\n" for members in classes)
                return self.call("word_class", repr(feature), f"[\n{listed}]", f"default={number}")
            case core.Copy(name, selector, values, sees_start):
                self.booleans |= {name} if values in self.booleans else set()
                inside = self.comparison(selector) if isinstance(selector, Predicate) else self.selector(selector)
                closest = self.call("select_closest", inside) + ".with_start()" * sees_start
                return self.call("aggregate", closest, self.variable(values))
            case core.Sum(values=None):
                return self.call("selector_width", self.matches(operation))
            case core.Sum(name, values=values) | core.Mean(name, values=values) | core.Extreme(name, values=values):
                self.booleans |= {name} if values in self.booleans and isinstance(operation, core.Extreme) else set()
                default = [f"default={self.value(operation.default)}"] if isinstance(operation, core.Mean) else []
                return self.call(head_word(operation), self.matches(operation), self.variable(str(values)), *default)
            case core.Scan():
                return self.scan(operation)
            case _:
                assert_never(operation)

    def scan(self, scan: core.Scan) -> str:
        for part in scan.part_names:
            self.names[part] = unused_name("state", [name for key, name in self.names.items() if key != part])
        parameters = ", ".join(self.names[part] for part in scan.part_names)
        steps, initial = [self.write(part) for part in scan.transition], [self.value(v) for v in scan.initial]
        step, first = (_tuple(items) if len(items) > 1 else items[0] for items in (steps, initial))
        return self.call("scan", f"lambda {parameters}: {step}", first, *["backward=True"] * scan.backward)

    def matches(self, head: core.Head) -> str:
        return self.selector(head.selector, bracketed=head.sees_start) + ".with_start()" * head.sees_start

    def selector(self, selector: core.Selector, bracketed: bool = False) -> str:
        match selector:
            case core.Relation() | core.Pairs():
                return self.call("select", self.comparison(selector))
            case core.And(()):
                return self.word("select_all")
            case core.Or(()):
                text = f"~{self.word('select_all')}"
            case core.Not(part):
                text = f"~{self.selector(part, bracketed=True)}"
            case core.And(parts) | core.Or(parts):
                sign = " & " if isinstance(selector, core.And) else " | "
                text = sign.join(self.selector(part, bracketed=not isinstance(part, core.Not)) for part in parts)
            case _:
                assert_never(selector)
        return f"({text})" if bracketed else text

    def comparison(self, predicate: Predicate) -> str:
        """The three arguments of `select`."""
        sides = f"{self.variable(predicate.keys)}, {self.variable(predicate.queries)}"
        if isinstance(predicate, core.Pairs):
            return f"{sides}, {_listing('[]', [self.cell(pair) for pair in predicate.pairs])}"
        return f"{sides}{predicate.signed_offset}, {self.word(_RELATIONS[predicate.comparison])}"

    def lifted(self, expression: core.Expression) -> str:
        """Source whose value is a RASP expression, even for a constant."""
        text = self.write(expression)
        return self.call("constant", text) if isinstance(expression, Constant) else text

    def function(self, function: Function, arguments: Arguments) -> Code:
        """Python's `&`, `|` and `~` bind more tightly than a comparison, so their operands stand in brackets."""
        if function not in (*OPERATORS, "not", "abs"):
            return self.applied(self.word(_WORDS.get(function, function)), arguments)
        is_logic, binding = function in _SIGNS, OPERATORS.get(function, (None, Binding.ATOM))[1]
        least = Binding.ATOM if is_logic else Binding.CONDITIONAL if function == "abs" else max(binding, Binding.SUM)
        is_constant = all(isinstance(argument, Constant) for argument in arguments)
        first = self.lifted(arguments[0]) if is_constant else self.write(arguments[0], least)
        if function in ("not", "abs"):
            return f"~{first}" if is_logic else f"abs({first})", Binding.ATOM
        second = self.write(arguments[1], Binding.ATOM if is_logic else binding + 1)
        return f"{first} {_SIGNS.get(function, function)} {second}", binding

    def table(self, lookup: Lookup) -> str:
        keys = [self.write(key) for key in lookup.keys]
        single = len(keys) == 1
        rows = [
            f"{self.value(cell[0]) if single else self.cell(cell)}: {self.value(item)}" for cell, item in lookup.rows
        ]
        listed = keys[0] if single else _tuple(keys)
        return self.call("table", listed, _listing("{}", rows), f"default={self.value(lookup.default)}")


def _tuple(items: list[str]) -> str:
    return f"({', '.join(items)})"


def _indented(text: str) -> str:
    return text.replace("\n", "\n    ")


def _listing(brackets: str, items: list[str], limit: int = 60) -> str:
    """On one line if that is short, and otherwise on filled lines of its own."""
    if len(text := ", ".join(items)) <= limit:
        return f"{brackets[0]}{text}{brackets[1]}"
    return "\n".join([brackets[0], *indented(filled((item + "," for item in items), 1, _WIDTH)), brackets[1]])
