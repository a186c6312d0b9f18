"""Programs written in RASP: the built-in tasks, and counterparts of Tracr's library."""

import functools
import operator
from collections.abc import Callable, Iterable, Sequence

from tprog.errors import TprogError
from tprog.program import END, Layout
from tprog.program.layout import GENERATING
from tprog.rasp.expression import Expression, Selector
from tprog.rasp.heads import (
    EQ,
    GT,
    LEQ,
    LT,
    aggregate,
    aggregate_sum,
    select,
    select_all,
    select_closest,
    selector_width,
)
from tprog.rasp.words import indices, join, length, scan, table, tokens, where

before = select(indices, indices, LT)
so_far = select(indices, indices, LEQ)


def keys_where(condition: Expression) -> Selector:
    """The selector of the keys at which `condition` holds.

    >>> rasp.library.keys_where(rasp.tokens == "a")("ab").rows
    [[True, False], [True, False]]
    """
    return select(condition, True, EQ)


def at_index(index: object, values: Expression = tokens) -> Expression:
    """The `values` at `index`, which counts from 0.

    >>> rasp.library.at_index(0)("abc")
    ['a', 'a', 'a']
    """
    return aggregate(select(indices, index, EQ), values)


def shift_by(offset: int, values: Expression = tokens) -> Expression:
    """The `values` moved right by `offset`, with None in the gap.

    >>> rasp.library.shift_by(1)("abc")
    [None, 'a', 'b']
    """
    return at_index(indices - offset, values).named(f"shifted_{offset}".replace("-", "minus_"))


def prefix_sum(values: Expression = tokens) -> Expression:
    """The sum of the `values` so far.

    >>> rasp.library.prefix_sum()([1, 2, 3])
    [1, 3, 6]
    """
    return aggregate_sum(so_far, values).named("prefix_sum")


def frac_prevs(condition: Expression) -> Expression:
    """The fraction of the positions so far at which `condition` holds.

    >>> rasp.library.frac_prevs(rasp.tokens == "a")("ab")
    [1, Fraction(1, 2)]
    """
    return aggregate(so_far, condition, default=0).named("frac_prevs")


def count(token: object, values: Expression = tokens) -> Expression:
    """How often `token` occurs among the `values`.

    >>> rasp.library.count("a")("aba")
    [2, 2, 2]
    """
    return selector_width(keys_where(values == token)).named("count")


def hist(values: Expression = tokens) -> Expression:
    """How often each of the `values` occurs.

    >>> rasp.library.hist()("aba")
    [2, 1, 2]
    """
    return selector_width(select(values, values, EQ)).named("hist")


def is_first(values: Expression = tokens) -> Expression:
    """Whether each of the `values` occurs here for the first time.

    >>> rasp.library.is_first()("aba")
    [True, True, False]
    """
    return (selector_width(select(values, values, EQ) & before).named("earlier") == 0).named("is_first")


def count_less_freq(most: int) -> Expression:
    """How many positions hold a token that occurs at most `most` times.

    >>> rasp.library.count_less_freq(1)("aba")
    [1, 1, 1]
    """
    return selector_width(keys_where(hist() <= most)).named("count_less_freq")


def double_hist() -> Expression:
    """How many distinct tokens occur as often as this one.

    >>> rasp.library.double_hist()("abac")
    [1, 2, 1, 2]
    """
    return selector_width(select(hist(), hist(), EQ) & keys_where(is_first())).named("double_hist")


def reverse(values: Expression = tokens) -> Expression:
    """The `values` from last to first.

    >>> rasp.library.reverse()("abc")
    ['c', 'b', 'a']
    """
    return at_index((length - 1 - indices).named("mirror"), values).named("reverse")


def shift() -> Expression:
    """The tokens, with the first moved to the end.

    >>> rasp.library.shift()("abc")
    ['b', 'c', 'a']
    """
    return at_index(where(indices == length - 1, 0, indices + 1).named("next_index")).named("shift")


def swap_case() -> Expression:
    """The tokens, with upper and lower case swapped.

    >>> rasp.library.swap_case()("aB")
    ['A', 'b']
    """
    return tokens.map(lambda token: str(token).swapcase()).named("swap_case")


def move_to(targets: Expression, values: Expression = tokens) -> Expression:
    """Each of the `values` at the index that `targets` gives it, and None where nothing lands.

    >>> rasp.library.move_to(rasp.indices * 2)("abc")
    ['a', None, 'b']
    """
    return aggregate(select_closest(targets, indices, EQ), values, default=None)


def sort_unique(values: Expression = tokens, keys: Expression = tokens) -> Expression:
    """The `values` in the rising order of `keys`, which must all differ.

    >>> rasp.library.sort_unique()("cab")
    ['a', 'b', 'c']
    """
    return move_to(selector_width(select(keys, keys, LT)).named("rank"), values).named("sort")


def sort(values: Expression = tokens, keys: Expression = tokens) -> Expression:
    """The `values` in the rising order of `keys`. Those with equal keys keep their order.

    >>> rasp.library.sort()("bab")
    ['a', 'b', 'b']
    """
    ahead = select(keys, keys, LT) | (select(keys, keys, EQ) & before)
    return move_to(selector_width(ahead).named("rank"), values).named("sort")


def sort_freq() -> Expression:
    """All the tokens, commonest first.

    >>> rasp.library.sort_freq()("abb")
    ['b', 'b', 'a']
    """
    return sort(tokens, -hist())


def most_freq() -> Expression:
    """The distinct tokens, commonest first.

    >>> rasp.library.most_freq()("abb")
    ['b', 'a', None]
    """
    counts, first = hist(), is_first()
    ahead = (select(counts, counts, GT) | (select(counts, counts, EQ) & before)) & keys_where(first)
    rank = selector_width(ahead).named("rank")
    return aggregate(select_closest(select(rank, indices, EQ) & keys_where(first)), tokens).named("most_freq")


def detect_pattern(pattern: Sequence[object], values: Expression = tokens) -> Expression:
    """Whether `pattern` ends here, in the `values`.

    >>> rasp.library.detect_pattern("ab")("aab")
    [False, False, True]
    """
    found = [shift_by(back, values == item) if back else values == item for back, item in enumerate(pattern[::-1])]
    return _every(found, "pattern").named("detect_pattern")


def _step(opening: object, closing: object, values: Expression) -> Expression:
    return table(values, {opening: 1, closing: -1}, default=0).named("step")


def pair_balance(opening: object, closing: object, values: Expression = tokens) -> Expression:
    """The fraction of the `values` so far that are `opening`, less the fraction that are `closing`.

    >>> rasp.library.pair_balance("(", ")")("()")
    [1, 0]
    """
    return aggregate(so_far, _step(opening, closing, values), default=0).named("pair_balance")


def shuffle_dyck(pairs: Iterable[Sequence[str]] = ("()", "{}")) -> Expression:
    """Whether each of the `pairs` of brackets is balanced over the whole input, however they interleave.

    >>> rasp.library.shuffle_dyck()("({)}")
    [True, True, True, True]
    """
    steps = [_step(opening, closing, tokens) for opening, closing in pairs]
    never_negative = _every([prefix_sum(step).named("depth") >= 0 for step in steps], "list of pairs")
    ends_closed = _every([aggregate_sum(select_all, step).named("final_depth") == 0 for step in steps], "list of pairs")
    return (ends_closed & (selector_width(keys_where(~never_negative)).named("negatives") == 0)).named("shuffle_dyck")


def dyck(pairs: Iterable[Sequence[str]] = ("()", "{}")) -> Expression:
    """For each prefix: T if its `pairs` of brackets are balanced, P if they can still be, F if they cannot.

    >>> rasp.library.dyck()("()}")
    ['P', 'T', 'F']
    """
    closer_of = {opening: closing for opening, closing in pairs}  # noqa: C416
    closes = (table(tokens, closer_of) == None).named("closes")  # noqa: E711
    depth = prefix_sum(where(closes, -1, 1).named("step")).named("depth")
    level = (depth + closes).named("level")
    opener = aggregate(select_closest(select(level, level, EQ) & before), tokens).named("opener")
    mismatch = (closes & (table(opener, closer_of) != tokens)).named("mismatch")
    return where(prefix_sum(mismatch).named("mismatches") > 0, "F", where(depth == 0, "T", "P")).named("dyck")


def induction() -> Expression:
    """The token that last followed this one, or `unk`.

    >>> rasp.library.induction()("aba")
    ['unk', 'unk', 'b']
    """
    followed = select_closest(select(shift_by(1), tokens, EQ) & so_far)
    return aggregate(followed, tokens, default="unk").named("induction")


def _run(wanted: Expression) -> tuple[Expression, Expression]:
    """The symbol and the length of the run with the wanted number, counted from 1; None and 0 past the last."""
    run = prefix_sum(tokens != shift_by(1)).named("run")
    members = select(run, wanted, EQ) & keys_where(tokens != None)  # noqa: E711
    return aggregate(select_closest(members), tokens).named("symbol"), selector_width(members).named("run_length")


def rle() -> Expression:
    """Each run of equal tokens as two: its symbol and its length.

    >>> rasp.library.rle()("aa")
    ['a', 2, None, None]
    """
    symbol, run_length = _run((indices // 2 + 1).named("wanted"))
    output = where(indices % 2 == 0, symbol, where(run_length > 0, run_length, None))
    return output.named("rle").with_layout(Layout(stretch=2))


def rle_runs() -> Expression:
    """Each run of equal tokens as one token, which spells its symbol and its length.

    >>> rasp.library.rle_runs()("aab")
    ['a2', 'b1', None]
    """
    return join(*_run(indices + 1)).named("rle_runs")


def addition() -> Expression:
    """The sum of the two decimal numerals on either side of `+`.

    >>> rasp.library.addition()("47+385")
    [None, None, None, 4, 3, 2]
    """
    digit = table(tokens, {number: number for number in range(10)}, 0).named("digit")
    plus = aggregate(select_closest(keys_where(tokens == "+")), indices).named("plus")
    first = aggregate(select(indices, indices + plus - length, EQ), digit, default=0).named("first_digit")
    second = where(indices > plus, digit, 0).named("second_digit")
    total = scan(lambda later: later // 10 + first + second, 0, backward=True).named("column_total")
    has_begun = prefix_sum(total % 10 > 0) > 0
    return where(has_begun | (indices == length - 1), total % 10, None).named("addition")


def parity() -> Expression:
    """One label: 1 if the number of ones is odd, and otherwise 0.

    >>> rasp.library.parity()("1011")
    [1]
    """
    return (aggregate_sum(select_all, tokens == 1) % 2).named("parity").with_layout(Layout("last", when_empty=("0",)))


def count_up() -> Expression:
    """A generator of the numbers from the prompt's first to its second.

    >>> rasp.to_program(rasp.library.count_up())("3 6")
    ['3', '4', '5', '6']
    """
    first, last = at_index(0).named("first"), at_index(1).named("last")
    number = (first + indices - 2).named("number")
    return where(number <= last, number, END).named("count").with_layout(GENERATING)


def _every(conditions: Sequence[Expression], what: str) -> Expression:
    if not conditions:
        raise TprogError(f"The {what} is empty. Give it at least one item.")
    return functools.reduce(operator.and_, conditions)


TASKS: dict[str, Callable[[], Expression]] = {
    "reverse": reverse,
    "hist": hist,
    "double-hist": double_hist,
    "sort": sort,
    "most-freq": most_freq,
    "dyck1": functools.partial(dyck, ["()"]),
    "dyck2": dyck,
    "induction": induction,
    "shift": shift,
    "swap-case": swap_case,
    "rle": rle,
    "rle-runs": rle_runs,
    "addition": addition,
    "parity": parity,
    "count": count_up,
}
