"""Expressions as Python. The prelude's marks make Python's own operators agree with the interpreter's."""

from collections.abc import Callable, Mapping
from enum import IntEnum

from tprog.emit.text import literal
from tprog.program import Call, Constant, Expression, Lookup, Variable
from tprog.program.expressions import COMPARISONS


class Binding(IntEnum):
    """How tightly a piece of Python holds together."""

    CONDITIONAL, OR, AND, NOT, COMPARISON, SUM, PRODUCT, ATOM = range(8)


_OPERATORS = {"+": Binding.SUM, "-": Binding.SUM, "*": Binding.PRODUCT, "//": Binding.PRODUCT, "%": Binding.PRODUCT}
_DIVISIONS = {"/": "divide", "//": "quotient", "%": "remainder"}


class ExpressionWriter:
    def __init__(self, elements: Mapping[str, str], define_table: Callable[[Lookup], str]) -> None:
        self.elements, self.define_table = elements, define_table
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
            case Call("if", (condition, then, otherwise)):
                test = self.write(condition, Binding.OR, as_test=True)
                return f"{self.write(then, Binding.OR)} if {test} else {self.write(otherwise)}", Binding.CONDITIONAL
            case Call("not", (argument,)):
                return f"not {self.write(argument, Binding.NOT, as_test=True)}", Binding.NOT
            case Call("and" | "or" as function, arguments):
                binding = Binding[function.upper()]
                code = f" {function} ".join(self.write(argument, binding, as_test=True) for argument in arguments)
                return (
                    (code, binding) if as_test or all(map(_is_boolean, arguments)) else (f"bool({code})", Binding.ATOM)
                )
            case Call(function, (left, right)) if function in COMPARISONS:
                return (
                    f"{self.write(left, Binding.SUM)} {function} {self.write(right, Binding.SUM)}",
                    Binding.COMPARISON,
                )
            case Call(function, (left, right)) if function in _OPERATORS and not _may_divide_by_zero(function, right):
                binding = _OPERATORS[function]
                return f"{self.write(left, binding)} {function} {self.write(right, binding + 1)}", binding
        return self._call(_DIVISIONS.get(expression.function, expression.function), expression.arguments)

    def _call(self, function: str, arguments: tuple[Expression, ...]) -> tuple[str, Binding]:
        return f"{function}({', '.join(map(self.write, arguments))})", Binding.ATOM


def _is_boolean(expression: Expression) -> bool:
    return isinstance(expression, Call) and expression.function in (*COMPARISONS, "and", "or", "not")


def _may_divide_by_zero(function: str, divisor: Expression) -> bool:
    return function in _DIVISIONS and not (isinstance(divisor, Constant) and divisor.value)
