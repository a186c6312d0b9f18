"""Expressions as text with Python's operators. `program.py`, RASP and the views each adapt the one printer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache, partial
from typing import assert_never

from tprog.emit.scope import Scope
from tprog.emit.tables import define_lookup
from tprog.emit.text import literal
from tprog.emit.words import DIVISIONS, OPERATORS, Binding
from tprog.program import Call, Constant, Expression, Lookup, Value, Variable
from tprog.program.expressions import ORDERS, TESTS, Function
from tprog.program.kinds import expression_kinds, may_be_numeral

Code = tuple[str, Binding]
Arguments = tuple[Expression, ...]


class Printer(ABC):
    """A subclass says how names and tables are written, and any values or functions that it writes in another way."""

    @abstractmethod
    def variable(self, name: str) -> str: ...

    def value(self, value: Value) -> str:
        return literal(value)

    @abstractmethod
    def table(self, lookup: Lookup) -> str: ...

    def write(self, expression: Expression, least: int = Binding.CONDITIONAL) -> str:
        """The text, in brackets unless it binds at least as tightly as `least`."""
        match expression:
            case Variable(name):
                return self.variable(name)
            case Constant(value):
                return self.value(value)
            case Lookup():
                return self.table(expression)
            case Call(function, arguments):
                return _bracketed(*self.function(function, arguments), least)
        assert_never(expression)

    def test(self, expression: Expression, least: int) -> str:
        """The text of an expression that need only be true or false."""
        return self.write(expression, least)

    def function(self, function: Function, arguments: Arguments) -> Code:
        first, last = arguments[0], arguments[-1]
        if function == "if":
            then, test = self.write(arguments[1], Binding.OR), self.test(first, Binding.OR)
            return f"{then} if {test} else {self.write(last)}", Binding.CONDITIONAL
        if function == "not":
            return f"not {self.test(first, Binding.NOT)}", Binding.NOT
        if function not in OPERATORS:
            return self.applied(function, arguments)
        binding = OPERATORS[function][1]
        if binding < Binding.NOT:
            return f"{self.test(first, binding)} {function} {self.test(last, binding)}", binding
        left = self.write(first, max(binding, Binding.SUM))
        return f"{left} {function} {self.write(last, binding + 1)}", binding

    def applied(self, word: str, arguments: Arguments) -> Code:
        return f"{word}({', '.join(map(self.write, arguments))})", Binding.ATOM


class PythonPrinter(Printer):
    """`elements` names each variable's value at one position. A table becomes a function of the file.

    The prelude's marks make Python's own operators agree with the interpreter's.
    """

    def __init__(self, elements: Mapping[str, str], scope: Scope) -> None:
        self.elements, self.kinds = elements, scope.kinds
        self.function_of = cache(partial(define_lookup, scope))

    def variable(self, name: str) -> str:
        return self.elements[name]

    def table(self, lookup: Lookup) -> str:
        return self.applied(self.function_of(lookup), lookup.keys)[0]

    def test(self, expression: Expression, least: int) -> str:
        match expression:
            case Call("and" | "or" as function, arguments):  # needs no `bool` around it
                return _bracketed(*super().function(function, arguments), least)
        return self.write(expression, least)

    def function(self, function: Function, arguments: Arguments) -> Code:
        if function in ORDERS and any(may_be_numeral(expression_kinds(part, self.kinds, "")) for part in arguments):
            left, right = map(self.write, arguments)
            if function in TESTS:
                return f"by_value({left}) {function} by_value({right})", Binding.COMPARISON
            return f"{function}({left}, {right}, key=by_value)", Binding.ATOM
        if needs_word(function, arguments[-1]):
            return self.applied(DIVISIONS[function], arguments)
        code = super().function(function, arguments)
        is_plain = function not in ("and", "or") or all(map(is_boolean, arguments))
        return code if is_plain else (f"bool({code[0]})", Binding.ATOM)


def _bracketed(text: str, binding: Binding, least: int) -> str:
    return text if binding >= least else f"({text})"


def needs_word(function: Function, divisor: Expression) -> bool:
    """Whether it is a division for which Python's operator will not do."""
    return function == "/" or (function in DIVISIONS and not (isinstance(divisor, Constant) and divisor.value))


def is_boolean(expression: Expression) -> bool:
    """Whether its code as a test is true or false. Python's `and` and `or` give one of their operands."""
    match expression:
        case Call("and" | "or", arguments):
            return all(map(is_boolean, arguments))
    return isinstance(expression, Call) and expression.function in TESTS
