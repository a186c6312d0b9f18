"""`Draft`: the operations of a program that is being written, with short ways to state expressions and selectors."""

from dataclasses import replace

from tprog import program as p
from tprog.program import Constant, Expression, Relation, Selector, Variable, call
from tprog.program.expressions import Comparison, children, expression_size, split_offset, with_children
from tprog.program.variables import unused_name

POSITION, TRUE, ZERO = Variable(p.POSITIONS), Constant(1), Constant(0)

_LONGEST_EXPRESSION = 14


class Draft:
    """An operation that is asked for again is written once."""

    def __init__(self) -> None:
        self._operations: dict[p.Operation, p.Operation] = {}  # by the same operation without its name

    @property
    def operations(self) -> tuple[p.Operation, ...]:
        return tuple(self._operations.values())

    def name(self, expression: Expression) -> str:
        """The variable that holds the expression."""
        expression = self._with_known_parts(expression)
        return expression.name if isinstance(expression, Variable) else self.add(p.Map("", expression))

    def short(self, expression: Expression) -> Expression:
        """The expression, or its variable if it is too long to read as a part of another."""
        expression = self._with_known_parts(expression)
        return expression if expression_size(expression) <= _LONGEST_EXPRESSION else Variable(self.name(expression))

    def copy(self, selector: Selector, value: Expression) -> Variable:
        return Variable(self.add(p.Copy("", selector, self.name(value))))

    def total(self, selector: Selector, amount: Expression = TRUE) -> Variable:
        return Variable(self.add(p.Sum("", selector, None if amount == TRUE else self.name(amount))))

    def where(self, key: Expression, comparison: Comparison, query: Expression | None = None) -> Selector:
        """Selects by a key against the query, or against its own value there."""
        return Relation(self.name(key), self.name(key if query is None else query), comparison)

    def flagged(self, flag: Expression) -> Selector:
        return p.EVERYTHING if flag == TRUE else p.Pairs(name := self.name(flag), name, ((1, 0), (1, 1)))

    def add(self, operation: p.Operation, name: str = "") -> str:
        """The operation's variable, whatever it was called before."""
        name = unused_name(name or f"v{len(self._operations) + 1}", [each.name for each in self.operations])
        return self._operations.setdefault(replace(operation, name=""), replace(operation, name=name)).name

    def named(self, expression: Expression) -> p.Operation | None:
        """The operation whose variable this is."""
        return next((each for each in self.operations if Variable(each.name) == expression), None)

    def selector_of(self, place: Expression) -> Selector | None:
        """That of the head that found this position, if one did."""
        head = self.named(place)
        return head.selector if isinstance(head, p.Copy) and head.values == p.POSITIONS else None

    def _with_known_parts(self, expression: Expression) -> Expression:
        expression = with_children(expression, map(self._with_known_parts, children(expression)))
        known = self._operations.get(p.Map("", expression))
        return expression if known is None or not children(expression) else Variable(known.name)


def every(*parts: Selector) -> Selector:
    needed = tuple(part for part in parts if part != p.EVERYTHING)
    return needed[0] if len(needed) == 1 else p.And(needed)


def both(first: Expression, second: Expression) -> Expression:
    return second if first == TRUE else first if second == TRUE else call("and", first, second)


def choose(flag: Expression, then: Expression, otherwise: Expression) -> Expression:
    return then if flag == TRUE or then == otherwise else call("if", flag, then, otherwise)


def plus(first: Expression, second: Expression | int, sign: int = 1) -> Expression:
    """The sum, or with a `sign` of -1 the difference, with its constants gathered at the end."""
    (left, a), (right, b) = _split(first), _split(Constant(second) if isinstance(second, int) else second)
    number = a + sign * b
    if right is not None and left is None and sign < 0:
        return call("-", Constant(number), right)
    base = left if right is None else right if left is None else call("+" if sign > 0 else "-", left, right)
    if base is None or not number:
        return base or Constant(number)
    return call("+" if number > 0 else "-", base, Constant(abs(number)))


def minus(first: Expression, second: Expression | int) -> Expression:
    return plus(first, second, -1)


def _split(expression: Expression) -> tuple[Expression | None, int]:
    match expression:
        case Constant(int(number)):
            return None, number
    return split_offset(expression)
