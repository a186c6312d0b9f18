"""Inverses of the operators that take their items from another list: filter, repeat, sort, gather, take and shift."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice

import numpy as np

from tprog.search.codes import UNSCORED, Codes
from tprog.search.examples.lists import Items, Lists
from tprog.search.kernels import rows as bank_rows
from tprog.search.language.joins import REPEAT, TILE
from tprog.search.language.moves import REFLECT, ROTATE, SHIFT, SORT_BY, SORT_BY_FALLING
from tprog.search.language.slices import DROP, DROP_LAST, FILTER, GATHER, TAKE, TAKE_LAST
from tprog.search.language.terms import Term, applied, build
from tprog.search.solvers.inverses.problem import Problem
from tprog.search.term_types import FLAG, NUMBER, SINGLE, SYMBOL

_MOST_SOURCES = 3  # lists that an inverse takes items from,
_INSPECTED_SOURCES = 12  # of so many that it inspects
_LARGEST_PARAMETER = 120


def repetition(problem: Problem) -> Iterator[Term]:
    """Each item of a list so many times, which for a filter is once or never."""
    goal, bank = problem.goal, problem.bank
    for row, source in islice(_in_order(problem), _MOST_SOURCES):
        leftmost = goal.beside(source, _times)
        rightmost = goal.beside(source, lambda wanted, items: _times(wanted[::-1], items[::-1])[::-1])
        op = FILTER if leftmost.items.max() <= 1 else REPEAT
        guesses = {
            times.items.tobytes(): times.items for times in (goal.beside(source, sure_times), leftmost, rightmost)
        }
        for times in guesses.values():
            bound = problem.bound - bank.costs[row] - op.price
            solver = problem.items(leftmost)
            options = [solver.solve(times, bound, problem.rows, problem.depth - 1)]
            # A number that is 0 or 1 on the examples, such as `x // 20`, may be 2 on the next input.
            if op == FILTER and options[0] and options[0].term.item_type != FLAG:
                options.append(solver.flag(times, bound, problem.rows))
            for found in filter(None, options):
                kept = np.repeat(source.only(goal.active).items, np.clip(found.values, 0, len(goal.items) + 1))
                if np.array_equal(kept, goal.items) and found.values.min() >= 0:
                    chosen = FILTER if found.term.item_type == FLAG else REPEAT
                    yield applied(chosen, bank.term(row).type, bank.term(row), found.term)


def _in_order(problem: Problem) -> Iterator[tuple[int, Lists]]:
    """Lists that hold the goal's items in its order, but for its repeats."""
    goal = problem.goal
    for row in problem.sources(bank_rows.SOURCE, _INSPECTED_SOURCES) if UNSCORED not in goal.items else ():
        source = problem.bank.value(row)
        pairs = [(wanted, iter(items or ())) for wanted, items in zip(goal.lists, source.lists) if wanted]
        if all(item in items for wanted, items in pairs for item, _ in groupby(wanted)) and not goal.allows(source):
            yield row, source


def _times(wanted: Items, items: Items) -> Items:
    """How often each item is written, if each run of the output comes from the earliest items that it can."""
    times, place, runs = [0] * len(items), 0, [(item, len(list(run))) for item, run in groupby(wanted)]
    for number, (item, length) in enumerate(runs):
        place = items.index(item, place)
        end = len(items)
        for later, _ in runs[:number:-1]:
            end = end - 1 - items[:end][::-1].index(later)
        users = [index for index in range(place, end) if items[index] == item][:length]
        for turn, index in enumerate(users):
            times[index] = length // len(users) + (turn < length % len(users))
        place = users[-1] + 1
    return times


def sure_times(wanted: Items, items: Items) -> Items:
    """The same, for the items whose copies must all be written equally often."""
    written, present = Counter(wanted), Counter(items)
    return [UNSCORED if written[item] % present[item] else written[item] // present[item] for item in items]


def sorting(problem: Problem) -> Iterator[Term]:
    """A list in the stable order of some key."""
    goal, bank = problem.goal, problem.bank
    sources = (
        (row, bank.value(row).only(goal.active)) for row in problem.sources(bank_rows.SOURCE, _INSPECTED_SOURCES)
    )
    contents = goal.map(sorted)
    for row, source in islice((pair for pair in sources if contents.allows(pair[1].map(sorted))), _MOST_SOURCES):
        example = goal.example
        places = np.empty(len(example), dtype=np.intp)
        places[np.lexsort((goal.items, example))] = np.lexsort((source.items, example))
        earlier, later = (places[cut][example[1:] == example[:-1]] for cut in (slice(-1), slice(1, None)))
        columns = problem.items(goal).columns
        keys = columns.values[
            : min(columns.count_below(problem.bound - 5), np.searchsorted(columns.rows, problem.rows))
        ]
        rises = keys[:, later].astype(np.int32) - keys[:, earlier]
        for op, ahead in ((SORT_BY, rises), (SORT_BY_FALLING, -rises)):
            fits = (ahead >= (later < earlier)).all(axis=1) & (columns.types[: len(keys)] != SYMBOL)
            for index in np.flatnonzero(fits)[:1].tolist():
                yield applied(op, bank.term(row).type, bank.term(row), columns.column(index).term)


def gathering(problem: Problem) -> Iterator[Term]:
    """The items of a list at some indices. Only an item that occurs there once tells its index."""
    goal, bank = problem.goal, problem.bank
    for row in problem.sources(bank_rows.SOURCE, 2):
        source, cost = bank.value(row).only(goal.active), 2 if goal.lengths.max() == 1 else 5
        indices = goal.beside(source, lambda wanted, items: [only_index(item, items) for item in wanted])
        bound = problem.bound - bank.costs[row] - cost
        if found := problem.items(goal).solve(indices.items, bound, problem.rows, problem.depth - 1):
            taken = source.at(goal.example, found.values.astype(np.intp) - 1)
            if goal.allows(goal.having(taken)):
                type = bank.term(row).type + SINGLE * found.term.is_single
                yield build(GATHER, type, cost, bank.term(row), found.term)


def only_index(item: int, items: Items) -> int:
    return items.index(item) + 1 if items.count(item) == 1 else UNSCORED


def parameters(problem: Problem) -> Iterator[Term]:
    """A list cut, moved or repeated by a number. Trying every number tells which ones each example allows."""
    goal, bank = problem.goal, problem.bank
    longest = min(_LARGEST_PARAMETER, int(bank.inputs.lengths.max()))
    cuts = (TAKE, DROP, TAKE_LAST, DROP_LAST, ROTATE, TILE)
    moves = (SHIFT, REFLECT)
    options = [(op, row) for row in problem.sources(bank_rows.SOURCE, _MOST_SOURCES) for op in cuts]
    for op, row in [*options, *((op, row) for row in problem.sources(bank_rows.AS_LONG, 4) for op in moves)]:
        numbers = range(-longest if op == SHIFT else 0, longest + 1)
        allowed = bank.numbers_giving(goal, op, row, numbers)[:, goal.active]
        if allowed.any(axis=0).all() and not allowed.all(axis=1).any():
            like, bound = goal.constant(0), problem.bound - bank.costs[row] - op.price
            for number in _allowed_numbers(problem, like, allowed, numbers, bound):
                yield applied(op, bank.term(row).type, bank.term(row), number)


def _allowed_numbers(
    problem: Problem, like: Lists, allowed: np.ndarray, numbers: range, bound: float
) -> Iterator[Term]:
    def permitted(values: Codes) -> np.ndarray:
        places = np.clip(values.astype(np.intp) - numbers.start, -1, len(numbers) - 1)
        return (allowed[places, np.arange(allowed.shape[1])] & (places >= 0)).all(axis=-1)

    solver = problem.items(like)
    columns = solver.columns
    count = columns.count_below(bound)
    for index in np.flatnonzero(permitted(columns.values[:count]) & (columns.types[:count] == NUMBER))[:1].tolist():
        yield columns.column(index).term
    sure = np.where(allowed.sum(axis=0) == 1, numbers.start + allowed.argmax(axis=0), UNSCORED).astype(np.int16)
    if (found := solver.solve(sure, bound, problem.rows, problem.depth - 1)) and permitted(found.values):
        yield found.term
