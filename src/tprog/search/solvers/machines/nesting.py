"""What the places of symbols among numbers show: which two are brackets, and which also stand before an operand."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from tprog.program import POSITIONS, Constant, Copy, Expression, Lookup, Map, Operation, Relation, Variable, call

Row = tuple[str | int, ...]


@dataclass(frozen=True)
class Nesting:
    """A symbol that sometimes follows no operand, as `-` does in `2*-3`, counts there as another symbol."""

    brackets: tuple[str, str] | None
    prefixes: tuple[str, ...]

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "Nesting":
        symbols = sorted({token for row in rows for token in row if isinstance(token, str)})
        pairs = itertools.permutations(symbols, 2)
        plain = cls(next((pair for pair in pairs if all(_is_balanced(row, *pair) for row in rows)), None), ())
        uses = {use for row in rows for use in zip(row, plain._follows_operand(row))}
        both = (s for s in symbols if {(s, False), (s, True)} <= uses and s not in (plain.brackets or ()))
        return cls(plain.brackets, tuple(both) if plain.brackets else ())

    def renamed(self, row: Row) -> Row:
        pairs = zip(row, self._follows_operand(row))
        return tuple(_as_prefix(token) if token in self.prefixes and not follows else token for token, follows in pairs)

    def renaming(self, token: Variable, numbers: Sequence[int]) -> tuple[list[Operation], Variable]:
        """The operations that do what `renamed` does, and their result."""
        if self.brackets is None or not self.prefixes:
            return [], token
        renamed: Expression = token
        for symbol in self.prefixes:
            is_prefix = call("and", call("==", token, Constant(symbol)), call("not", Variable("follows")))
            renamed = call("if", is_prefix, Constant(_as_prefix(symbol)), renamed)
        operand_ends: Row = (*numbers, self.brackets[1])
        ends = Lookup((token,), tuple(((end,), 1) for end in operand_ends), 0)
        follows = Copy("follows", Relation(POSITIONS, POSITIONS, "==", -1), "ends")
        return [Map("ends", ends), follows, Map("role", renamed)], Variable("role")

    def _follows_operand(self, row: Row) -> list[bool]:
        return [False, *(isinstance(token, int) or token in (self.brackets or ())[1:] for token in row)]


def _as_prefix(symbol: str | int) -> str:
    return f"prefix {symbol}"


def _is_balanced(row: Row, opening: str, closing: str) -> bool:
    depths = [0, *itertools.accumulate((token == opening) - (token == closing) for token in row)]
    return min(depths) == depths[-1] == 0
