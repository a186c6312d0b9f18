"""Any `Program` as RASP source that a person can edit and load back."""

import keyword
import re
from collections.abc import Iterable
from dataclasses import fields
from fractions import Fraction

from tprog import program as core
from tprog.program import POSITIONS, TOKENS, Call, Constant, Lookup, Mark, Program, Value, Variable
from tprog.program.expressions import ARITHMETIC

_WIDTH = 100
_RELATIONS = {"==": "EQ", "!=": "NEQ", "<": "LT", "<=": "LEQ", ">": "GT", ">=": "GEQ"}
_WORDS = {"if": "where", "min": "minimum", "max": "maximum", "join": "join"}
_SIGNS = {"and": "&", "or": "|"}
_PRECEDENCE = {"+": 1, "-": 1, "*": 2, "/": 2, "//": 2, "%": 2}
_ALSO_TAKEN = ("program", "globals", "abs", "Fraction")


def rasp_source(program: Program) -> str:
    """Python source in `tprog.rasp` that defines the same program as `program`."""
    # A first pass finds the words that the source imports, which its variables must not shadow.
    draft = _Writer(program, set())
    draft.source()
    return _Writer(program, draft.words).source()


class _Writer:
    def __init__(self, program: Program, imported: set[str]) -> None:
        self.program = program
        self.words: set[str] = set()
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
        header = [
            '"""A program in RASP. Edit it, then pass FILE.py:program to tprog evaluate, verify or compile."""\n',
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
            return f"{self.word('number')}({name})" if self.may_be_boolean(Variable(output)) else name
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
        if isinstance(expression, Call):
            if expression.function in ("if", "min", "max"):
                return any(map(self.may_be_boolean, expression.arguments[-2:]))
            return expression.function not in (*ARITHMETIC, "join")
        if isinstance(expression, Variable):
            writer = next((known for known in self.program.operations if known.name == expression.name), None)
            if isinstance(writer, core.Map | core.Copy):
                return self.may_be_boolean(
                    writer.expression if isinstance(writer, core.Map) else Variable(writer.values)
                )
        return False

    def word(self, word: str) -> str:
        self.words.add(word)
        return word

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
        if isinstance(operation, core.Map):
            return self.lifted(operation.expression)
        if isinstance(operation, core.WordClass):
            classes = "".join(f"    {_indented(self.values(members))},\n" for members in operation.classes)
            return f"{self.word('word_class')}({operation.feature!r}, [\n{classes}], default={operation.default})"
        simple = isinstance(operation.selector, core.Relation | core.Pairs)
        if isinstance(operation, core.Copy):
            inside = self.comparison(operation.selector) if simple else self.selector(operation.selector)  # type: ignore[arg-type]
            selector = f"{self.word('select_closest')}({inside})"
        else:
            selector = self.selector(operation.selector, bracketed=operation.sees_start)
        selector += ".with_start()" * operation.sees_start
        if operation.values is None:
            return f"{self.word('selector_width')}({selector})"
        word = {core.Copy: "aggregate", core.Sum: "aggregate_sum", core.Mean: "aggregate_mean"}[type(operation)]
        default = f", default={self.value(operation.default)}" if isinstance(operation, core.Mean) else ""
        return f"{self.word(word)}({selector}, {self.variable(operation.values)}{default})"

    def selector(self, selector: core.Selector, bracketed: bool = False) -> str:
        if isinstance(selector, core.Relation | core.Pairs):
            return f"{self.word('select')}({self.comparison(selector)})"
        if isinstance(selector, core.Not):
            text = f"~{self.selector(selector.part, bracketed=True)}"
        elif selector.parts:
            sign = " & " if isinstance(selector, core.And) else " | "
            text = sign.join(self.selector(part, bracketed=not isinstance(part, core.Not)) for part in selector.parts)
        elif isinstance(selector, core.And):
            return self.word("select_all")
        else:
            text = f"~{self.word('select_all')}"
        return f"({text})" if bracketed else text

    def comparison(self, predicate: core.Relation | core.Pairs) -> str:
        sides = f"{self.variable(predicate.keys)}, {self.variable(predicate.queries)}"
        if isinstance(predicate, core.Pairs):
            return f"{sides}, {_listing('[]', [self.cell(pair) for pair in predicate.pairs])}"
        offset = f" {'+' if predicate.offset > 0 else '-'} {abs(predicate.offset)}" if predicate.offset else ""
        return f"{sides}{offset}, {self.word(_RELATIONS[predicate.comparison])}"

    def lifted(self, expression: core.Expression) -> str:
        """Source whose value is a RASP expression, even for a constant."""
        text = self.expression(expression)
        return f"{self.word('constant')}({text})" if isinstance(expression, Constant) else text

    def expression(self, expression: core.Expression) -> str:
        if isinstance(expression, Variable):
            return self.variable(expression.name)
        if isinstance(expression, Constant):
            return self.value(expression.value)
        if isinstance(expression, Lookup):
            return self.table(expression)
        function, arguments = expression.function, expression.arguments
        if function in _WORDS:
            return f"{self.word(_WORDS[function])}({', '.join(map(self.expression, arguments))})"
        if function == "abs":
            return f"abs({self.lifted(arguments[0])})"
        level = _PRECEDENCE.get(function)
        alone = all(isinstance(argument, Constant) for argument in arguments)
        first = self.lifted(arguments[0]) if alone else self.operand(arguments[0], function, level)
        if function == "not":
            return f"~{first}"
        return f"{first} {_SIGNS.get(function, function)} {self.operand(arguments[1], function, level and level + 1)}"

    def operand(self, expression: core.Expression, outer: str, least: int | None) -> str:
        """In brackets, unless it is arithmetic that binds tightly enough for any reader to see so."""
        text = self.expression(expression)
        if not isinstance(expression, Call) or expression.function in (*_WORDS, "abs", "not"):
            return text
        level = _PRECEDENCE.get(expression.function, 0)
        return text if level and (level >= least if least else outer in _RELATIONS) else f"({text})"

    def table(self, lookup: Lookup) -> str:
        keys = [self.expression(key) for key in lookup.keys]
        single = len(keys) == 1
        rows = [
            f"{self.value(cell[0]) if single else self.cell(cell)}: {self.value(item)}" for cell, item in lookup.rows
        ]
        listed = keys[0] if single else _tuple(keys)
        return f"{self.word('table')}({listed}, {_listing('{}', rows)}, default={self.value(lookup.default)})"


def _tuple(items: list[str]) -> str:
    return f"({', '.join(items)})"


def _indented(text: str) -> str:
    return text.replace("\n", "\n    ")


def _listing(brackets: str, items: list[str], limit: int = 60) -> str:
    """On one line if that is short, and otherwise on filled lines of its own."""
    if len(text := ", ".join(items)) <= limit:
        return f"{brackets[0]}{text}{brackets[1]}"
    lines = ["   "]
    for item in items:
        if len(lines[-1]) + len(item) >= _WIDTH and lines[-1].strip():
            lines.append("   ")
        lines[-1] += f" {item},"
    return "\n".join([brackets[0], *lines, brackets[1]])
