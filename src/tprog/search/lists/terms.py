"""Terms: expressions over lists and single values, of which the input `x` is the only variable.

Indices count from 1. A single value can be *missing*, as the fifth item of three is; a list has no missing items.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum, auto

from tprog.search.core.codes import BLANK, FIRST_SYMBOL


class Op(IntEnum):
    """The order matters: the kernels tell the groups apart by their first and last members."""

    # Item by item, on lists of one length. A single value stands for a list of its copies.
    ADD = 0
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    MODULO = auto()
    LESSER = auto()
    GREATER = auto()
    EQUAL = auto()
    UNEQUAL = auto()
    BELOW = auto()
    AT_MOST = auto()
    AND = auto()
    OR = auto()
    NOT = auto()
    ODD = auto()
    EVEN = auto()
    ABS = auto()
    EACH = auto()  # the second argument, for each item of the first
    # On two lists of one length, where again a single value stands for its copies.
    FILTER = auto()
    REPEAT = auto()  # each item so many times
    INTERLEAVE = auto()
    SORT_BY = auto()
    SORT_BY_FALLING = auto()
    LATEST = auto()  # the item at the last flag up to here, or 0
    SOONEST = auto()
    REVERSE_RUNS = auto()  # within each run of equal items in the second list
    SORT_RUNS = auto()
    RUN_SUM = auto()
    # A value for each item of one list.
    INDEX = auto()
    INDEX_FROM_END = auto()
    COUNT = auto()  # of the items that equal it
    COUNT_SO_FAR = auto()
    COUNT_BELOW = auto()
    IS_FIRST = auto()  # occurrence
    IS_LAST = auto()
    IS_MAX = auto()
    IS_MIN = auto()
    RUN_STARTS = auto()
    RUN_ENDS = auto()
    RUN_LENGTH = auto()
    RUN_OFFSET = auto()
    RUN_NUMBER = auto()
    SUM_SO_FAR = auto()
    MAX_SO_FAR = auto()
    MIN_SO_FAR = auto()
    ANY_SO_FAR = auto()
    ANY_BEFORE = auto()
    ANY_ONWARD = auto()
    ANY_AFTER = auto()
    UNCLOSED = auto()  # where flags open and other items close, as on a stack: the flags that nothing closes
    NEIGHBOUR_MAX = auto()  # of the item and the two beside it
    NEIGHBOUR_MIN = auto()
    # The same, with a single number as the second argument.
    WINDOW_SUM = auto()  # of so many items up to here
    SHIFT = auto()  # to the right, with 0 moving in
    SHIFT_LEFT = auto()
    REFLECT = auto()  # about the item at this index, with 0 moving in
    ROTATE = auto()  # to the left
    ROTATE_RIGHT = auto()
    # Other lists.
    TAKE = auto()
    DROP = auto()
    TAKE_LAST = auto()
    DROP_LAST = auto()
    TILE = auto()  # the whole list so many times
    KEEP_ABOVE = auto()  # these six are the commonest filters, which thus need their list only once
    KEEP_BELOW = auto()
    WITHOUT = auto()
    EVERY = auto()  # so many items, from the first on
    KEEP_ODD = auto()
    KEEP_EVEN = auto()
    REVERSE = auto()
    SORT = auto()
    UNIQUE = auto()
    RUNS = auto()  # one item for each run
    CONCAT = auto()  # of lists and single values
    RANGE = auto()  # from one number to another, both included
    GATHER = auto()  # the items at some indices, or at one
    OCCURRENCES = auto()  # how often each of the second's items, or one value, occurs in the first
    # Single values.
    FIRST = auto()
    LAST = auto()
    LENGTH = auto()
    SUM = auto()
    MAX = auto()
    MIN = auto()
    MODE = auto()  # the first of the commonest items
    FIND = auto()  # the index of the first flag
    FIND_LAST = auto()
    ANY = auto()
    ALL = auto()
    # Never enumerated: leaves, and what only inverses build.
    INPUT = auto()
    CONSTANT = auto()
    GIVEN = auto()  # its argument, at the price of a variable
    WHERE = auto()  # item by item: the flag, the value where it holds, and the value elsewhere
    BRANCH = auto()  # one flag chooses between two whole lists
    TABLE = auto()
    JOIN = auto()  # two values written as one token, with the symbol `code` between them


# A term's kind is one of these, plus SINGLE unless it is a list.
NUMBER, SYMBOL, FLAG, SINGLE = 0, 1, 2, 3
KINDS = 6

_SHARED_COST = 2  # of using a part again


@dataclass(frozen=True, slots=True)
class Term:
    """`cost` is in about bits, and includes that of the arguments. `code` is a constant's, or a table's default."""

    op: Op
    arguments: tuple["Term", ...]
    kind: int
    cost: float = field(compare=False)
    code: int = 0
    rows: tuple[tuple[int, int], ...] = ()  # of a table: the codes of a key and its result
    _hash: int = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_hash", hash((self.op.value, self.arguments, self.code, self.rows)))

    def __hash__(self) -> int:
        return self._hash

    @property
    def is_single(self) -> bool:
        return self.kind >= SINGLE

    @property
    def item_kind(self) -> int:
        return self.kind % SINGLE


def build(op: Op, kind: int, own_cost: float, *arguments: Term) -> Term:
    return Term(op, arguments, kind, own_cost + sum(argument.cost for argument in arguments))


def constant(code: int) -> Term:
    kind = NUMBER if BLANK < code < FIRST_SYMBOL else SYMBOL
    return Term(Op.CONSTANT, (), SINGLE + kind, constant_cost(int(code)), int(code))


def symbol(code: int, cost: float) -> Term:
    """A token as a constant that is only a name, even if it spells a number."""
    return Term(Op.CONSTANT, (), SINGLE + SYMBOL, cost, code)


def constant_cost(code: int) -> int:
    """Small and round numbers are the likeliest."""
    if not BLANK < code < FIRST_SYMBOL:
        return 5
    size = abs(code)
    plain = 2 if size < 2 else size + 1 if size < 4 else round(2.6 + 1.2 * math.log2(size))
    return plain - 2 * (size > 0 and size % 10 == 0) - 2 * (size > 0 and size % 100 == 0) + 2 * (code < 0)


def given(term: Term) -> Term:
    return Term(Op.GIVEN, (term,), term.kind, 1)


def shared_kind(*terms: Term) -> int:
    """The kind of the items in a mixture of these terms' items."""
    kinds = {term.item_kind for term in terms}
    return SYMBOL if SYMBOL in kinds else FLAG if kinds == {FLAG} else NUMBER


def without_given(term: Term) -> Term:
    """The same term, with each `GIVEN` part in its own place and at its own cost."""
    if term.op == Op.GIVEN:
        return without_given(term.arguments[0])
    arguments = tuple(map(without_given, term.arguments))
    return Term(term.op, arguments, term.kind, _own_cost(term) + sum(a.cost for a in arguments), term.code, term.rows)


def _own_cost(term: Term) -> float:
    return term.cost - sum(argument.cost for argument in term.arguments)


def description_cost(term: Term) -> float:
    """Its cost when a part that occurs again is only referred to."""
    seen: set[Term] = set()

    def visit(part: Term) -> float:
        if part in seen and part.arguments:
            return _SHARED_COST
        seen.add(part)
        return _own_cost(part) + sum(map(visit, part.arguments))

    return visit(term)


def subterms(term: Term) -> Iterator[Term]:
    """Its parts, repeats included, and then the term itself."""
    for argument in term.arguments:
        yield from subterms(argument)
    yield term


def spell_term(term: Term, spell_code: Callable[[int], str] = str) -> str:
    """Such as `reverse(filter(x, even(x)))`."""
    if term.op in (Op.INPUT, Op.CONSTANT):
        return "x" if term.op == Op.INPUT else spell_code(term.code)
    return f"{term.op.name.lower()}({', '.join(spell_term(argument, spell_code) for argument in term.arguments)})"
