"""Expressions as Python. The prelude's marks make Python's own operators agree with the interpreter's."""

from collections.abc import Callable, Mapping
from enum import IntEnum
from typing import assert_never

from tprog.emit.text import literal
from tprog.program import Call, Constant, Expression, Lookup, Variable
from tprog.program.expressions import ORDERS, TESTS, Function
from tprog.program.kinds import Kinds, expression_kinds, may_be_numeral


class Binding(IntEnum):
    """Python's operator precedence, loosest first."""

    CONDITIONAL, OR, AND, NOT, COMPARISON, SUM, PRODUCT, ATOM = range(8)


class ExpressionWriter:
    """`elements` names each variable's value at one position. `define_table` adds a table's function and names it."""

    def __init__(
        self, elements: Mapping[str, str], kinds: Mapping[str, Kinds], define_table: Callable[[Lookup], str]
    ) -> None:
        self.elements, self.kinds, self.define_table = elements, kinds, define_table
        self._tables: dict[Lookup, str] = {}

    def write(self, expression: Expression, least: int = Binding.CONDITIONAL, as_test: bool = False) -> str:
        """The code, in brackets unless it binds at least as tightly as `least`. A test need only be true or false."""
        code, binding = self._code(expression, as_test)
        return code if binding >= least else f"({code})"

    def _code(self, expression: Expression, as_test: bool) -> tuple[str, Binding]:
        match expression:
            case Variable(name):
                return self.elements[name], Binding.ATOM
            case Constant(value):
                return literal(value), Binding.ATOM
            case Lookup(keys):
                if expression not in self._tables:
                    self._tables[expression] = self.define_table(expression)
                return self._call(self._tables[expression], keys)
            case Call(function, arguments):
                return self._function(function, arguments, as_test)
            case _:
                assert_never(expression)

    def _function(self, function: Function, arguments: tuple[Expression, ...], as_test: bool) -> tuple[str, Binding]:
        first, last = arguments[0], arguments[-1]
        if function in ORDERS and any(may_be_numeral(expression_kinds(part, self.kinds, "")) for part in arguments):
            left, right = map(self.write, arguments)
            if function in TESTS:
                return f"by_value({left}) {function} by_value({right})", Binding.COMPARISON
            return f"{function}({left}, {right}, key=by_value)", Binding.ATOM
        match function:
            case "if":
                test = self.write(first, Binding.OR, as_test=True)
                return f"{self.write(arguments[1], Binding.OR)} if {test} else {self.write(last)}", Binding.CONDITIONAL
            case "not":
                return f"not {self.write(first, Binding.NOT, as_test=True)}", Binding.NOT
            case "and" | "or":
                binding = Binding[function.upper()]
                code = f" {function} ".join(self.write(argument, binding, as_test=True) for argument in arguments)
                is_plain = as_test or all(map(_is_boolean, arguments))
                return (code, binding) if is_plain else (f"bool({code})", Binding.ATOM)
            case "==" | "!=" | "<" | "<=" | ">" | ">=":
                left, right = self.write(first, Binding.SUM), self.write(last, Binding.SUM)
                return f"{left} {function} {right}", Binding.COMPARISON
            case "//" | "%" if not (isinstance(last, Constant) and last.value):  # the divisor may be 0
                return self._call("quotient" if function == "//" else "remainder", arguments)
            case "+" | "-" | "*" | "//" | "%":
                binding = Binding.SUM if function in ("+", "-") else Binding.PRODUCT
                return f"{self.write(first, binding)} {function} {self.write(last, binding + 1)}", binding
            case "/":
                return self._call("divide", arguments)
            case "abs" | "min" | "max" | "join" | "as_text" | "as_number" | "upper" | "lower" | "char_class":
                return self._call(function, arguments)
            case _:
                assert_never(function)

    def _call(self, function: str, arguments: tuple[Expression, ...]) -> tuple[str, Binding]:
        return f"{function}({', '.join(map(self.write, arguments))})", Binding.ATOM


def _is_boolean(expression: Expression) -> bool:
    """Whether its code as a test is true or false. Python's `and` and `or` give one of their operands."""
    if not isinstance(expression, Call) or expression.function not in TESTS:
        return False
    return expression.function not in ("and", "or") or all(map(_is_boolean, expression.arguments))
