"""Counts of any size as finitely many values, which is exact for as long as a program only asks what those can tell."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, assert_never

from tprog.program import BLANK, Call, Constant, Expression, Lookup, Mark, Program, Relation, Value, Variable
from tprog.program.expressions import COMPARISONS, FUNCTIONS, Function, subexpressions
from tprog.program.operations import values_in
from tprog.program.selectors import Predicate
from tprog.program.values import is_number, is_numeral
from tprog.verification.proof.question import GaveUp


@dataclass(frozen=True)
class Large:
    """Any of `least`, `least + period`, and so on. If it is not `bounded`, any number with that remainder."""

    least: int
    period: int
    bounded: bool = True

    def exceeds(self, value: Any) -> bool:
        """Whether it is sure to be above the value, or at least to differ from one that is no number."""
        if isinstance(value, Large):
            return False
        return not (is_number(value) or is_numeral(value)) or (
            self.bounded and bool(COMPARISONS["<"](value, self.least))
        )


Abstract = Value | Large


class NotFinite(GaveUp):
    """The programs need more memory than these counters have."""


@dataclass(frozen=True)
class Counters:
    """Tells counts apart below a `threshold`, and beyond it only by their remainder."""

    threshold: int
    period: int

    @classmethod
    def candidates(cls, programs: Sequence[Program]) -> list["Counters"]:
        """From the coarsest that may do, to one that is past every number in the programs."""
        parts = [part for program in programs for step in program.operations for part in step.parts]
        inner = [each for part in parts if not isinstance(part, Predicate) for each in subexpressions(part)]
        moduli = [e.arguments[1] for e in inner if isinstance(e, Call) and e.function == "%"]
        period = math.lcm(
            *(m.value for m in moduli if isinstance(m, Constant) and isinstance(m.value, int) and m.value)
        )
        largest = max(
            [1, *(abs(value) for program in programs for value in values_in(*program.parts) if type(value) is int)]
        )
        return [cls(threshold, period) for threshold in sorted({1, 3, min(largest, 6) + 2, largest + 4})]

    def plus(self, total: Abstract, added: Abstract, *, may_fall: bool = False) -> Abstract:
        """The sum, as one of finitely many values. Of one that `may_fall`, only the remainder is kept."""
        result = applied("+", total, 0 if isinstance(added, Mark) else added)
        least = result.least if isinstance(result, Large) else result
        if not isinstance(least, int) or (isinstance(result, Large) and result.period != self.period):
            raise NotFinite
        if may_fall or (isinstance(result, Large) and not result.bounded):
            return Large(least % self.period, self.period, bounded=False)
        if least >= self.threshold:
            return Large(self.threshold + (least - self.threshold) % self.period, self.period)
        return result


def abstract_value(expression: Expression, variables: Mapping[str, Abstract]) -> Abstract:
    match expression:
        case Variable(name):
            return variables[name]
        case Constant(value):
            return value
        case Call("if", (condition, then, otherwise)):
            return abstract_value(then if _truth(abstract_value(condition, variables)) else otherwise, variables)
        case Call(function, arguments):
            return applied(function, *(abstract_value(argument, variables) for argument in arguments))
        case Lookup(keys, _, default):
            cell: tuple[Any, ...] = tuple(abstract_value(key, variables) for key in keys)
            for index, key in enumerate(cell):
                check_unlisted(key, (row[index] for row in expression.results))
            return expression.results.get(cell, default)
        case _:
            assert_never(expression)


def abstract_match(predicate: Predicate, key: Any, query: Any) -> bool:
    if not isinstance(key, Large) and not isinstance(query, Large):
        return predicate.holds(key, query)
    if isinstance(predicate, Relation):
        return bool(
            applied(predicate.comparison, key, applied("+", query, predicate.offset) if predicate.offset else query)
        )
    check_unlisted(key, (listed for listed, _ in predicate.pairs))
    check_unlisted(query, (listed for _, listed in predicate.pairs))
    return False


def check_unlisted(value: Abstract, listed: Iterable[Value]) -> None:
    if isinstance(value, Large) and not all(map(value.exceeds, listed)):
        raise NotFinite


def exact(value: Abstract) -> Value:
    if isinstance(value, Large):
        raise NotFinite
    return value


def _truth(value: Abstract) -> bool:
    return bool(applied("!=", value, 0) if isinstance(value, Large) else value)


def applied(function: Function, *arguments: Any) -> Abstract:
    if not any(isinstance(argument, Large) for argument in arguments):
        return FUNCTIONS[function](*arguments)
    if function in ("and", "or", "not"):
        return FUNCTIONS[function](*map(_truth, arguments))
    first, second = arguments[0], arguments[-1]
    large, other = (first, second) if isinstance(first, Large) else (second, first)
    if (function in COMPARISONS or function in ("min", "max")) and large.exceeds(other):
        result = FUNCTIONS[function](*(large.least if argument is large else argument for argument in arguments))
        return large if function in ("min", "max") and result == large.least else result
    if isinstance(other, Mark):
        return BLANK
    if function == "+" and isinstance(other, Large):
        return Large(large.least + other.least, math.gcd(large.period, other.period), large.bounded and other.bounded)
    if function == "-" and isinstance(second, Large):
        return applied("+", first, Large(-second.least, second.period, bounded=False))
    if type(other) is not int:
        raise NotFinite
    if function in ("+", "-"):
        return Large(large.least + (other if function == "+" else -other), large.period, large.bounded)
    if function == "*":
        return Large(large.least * other, large.period * abs(other), large.bounded and other > 0) if other else 0
    if function == "%" and large is first and other and not large.period % other:
        return large.least % other
    raise NotFinite
