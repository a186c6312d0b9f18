def run(tokens):
    """Right on all 20,000 examples of 1 to 15 tokens, 2,000 of them held out."""
    tokens, positions = start(tokens)
    nearest_position = aggregate(
        closest(all_of(select(tokens, tokens, unequal), select(positions, positions, less))),
        positions,
    )
    next_token = aggregate(select_closest(positions, positions, lambda key, query: key == query + 1), tokens)
    output = [
        join(t, i - p) if t != n else BLANK for t, n, i, p in zip(tokens, next_token, positions, nearest_position)
    ]
    return finish(output)


# The prelude: what the words above mean. A variable is a list with one value for each position.

import operator
import re
import sys
from functools import reduce
from numbers import Integral


class Mark:
    """A value that no token can spell. It is false, unordered, and turns arithmetic into BLANK."""

    def __init__(self, name):
        self.name = name

    def __repr__(self):
        return self.name

    def never(self, other=None):
        return False

    def blank(self, other=None):
        return BLANK

    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = never
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __floordiv__ = __mod__ = __abs__ = blank


START, END, BLANK = Mark("START"), Mark("END"), Mark("BLANK")


VOCABULARY = {"a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l", "m", "n"}


def split_on_spaces(text: str) -> list[str]:
    return text.split()


def read(token):
    """A token as the program sees it: "12" and 12 are the integer, "007" stays a symbol."""
    if not isinstance(token, (str, Integral)) or isinstance(token, bool):
        raise ValueError(f"The token {token!r} is neither a string nor an integer. Pass it as a string.")
    return int(token) if re.fullmatch("0|-?[1-9][0-9]{0,17}", str(token)) else str(token)


def start(tokens):
    """The tokens laid out over positions, with START at position 0, and the positions."""
    tokens = [read(token) for token in (split_on_spaces(tokens) if isinstance(tokens, str) else tokens)]
    for token in tokens:
        if token not in VOCABULARY:
            raise ValueError(f"Unknown token {str(token)!r}. Use the tokens in this program's VOCABULARY.")
    row = [START, *tokens]
    return row, list(range(len(row)))


def finish(values):
    """The output slots, spelled out, without marks."""
    return [spell(value) for value in values[1:] if not isinstance(value, Mark)]


def select(keys, queries, predicate, sees_start=False):
    """For each query, the positions of the keys that match it."""
    if code_of(predicate) in SHORTCUTS:
        relation, offset = SHORTCUTS[code_of(predicate)]
        return select(keys, [query + offset for query in queries], relation, sees_start)
    places = places_of(keys, first=0 if sees_start else 1)
    if predicate is equal:
        matches = {query: places.get(query, 0) for query in set(queries)}
    elif predicate is unequal:
        everywhere = sum(places.values())
        matches = {query: everywhere - places.get(query, 0) for query in set(queries)}
    elif predicate is less:
        matches = sweep(places, queries, predicate, descending=False)
    else:
        matches = {query: sum(places[key] for key in places if predicate(key, query)) for query in set(queries)}
    return [matches[query] for query in queries]


def equal(key, query):
    return key == query


def unequal(key, query):
    return key != query


def less(key, query):
    return key < query


def spell(value):
    return str(int(value) if isinstance(value, bool) else value)


def places_of(values, first=0):
    """The positions that hold each value. A set of positions is an integer, with bit i set for position i."""
    places = {}
    for position in range(first, len(values)):
        places[values[position]] = places.get(values[position], 0) | 1 << position
    return places


def sweep(places, queries, predicate, descending):
    """The matches of an order. Taken in that order, each query matches all that the one before it did."""
    waiting = sorted([key for key in places if not isinstance(key, Mark)], reverse=not descending)
    matches, found = dict.fromkeys(queries, 0), 0
    for query in sorted([query for query in matches if not isinstance(query, Mark)], reverse=descending):
        while waiting and predicate(waiting[-1], query):
            found |= places[waiting.pop()]
        matches[query] = found
    return matches


def code_of(function):
    """The same for two functions that are written alike."""
    return hasattr(function, "__code__") and (function.__code__.co_code, function.__code__.co_consts)


def all_of(*selections):
    return [reduce(operator.and_, rows) for rows in zip(*selections)]


def closest(selection):
    """For each position i, one matching key, in the order i-1, i+1, i-2, i+2, ..., i itself; with none, position 0."""
    chosen = []
    for i, matches in enumerate(selection):
        if matches.bit_count() < 2:
            chosen.append(matches.bit_length() - 1 if matches else 0)
            continue
        before, after = matches & ((1 << i) - 1), matches >> (i + 1)
        left, right = before.bit_length() - 1, i + (after & -after).bit_length()
        chosen.append(left if not after or (before and i - left <= right - i) else right)
    return chosen


def select_closest(keys, queries, predicate, **options):
    return closest(select(keys, queries, predicate, **options))


def aggregate(chosen, values):
    """The value at each position's chosen key."""
    return [values[key] for key in chosen]


def join(a, b):
    return BLANK if isinstance(a, Mark) or isinstance(b, Mark) else read(spell(a) + spell(b))


def run_from_shell(text):
    """Prints the output, with control characters spelled out. Pipes and files get UTF-8."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        output = " ".join(run(text.encode(errors="surrogateescape").decode()))
    except ValueError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    print("".join(char if char.isprintable() else ascii(char)[1:-1] for char in output))


# What the lambdas above say, so that `select` need not try them on every key. Any other works too.
SHORTCUTS = {
    code_of(lambda key, query: key == query + 1): (equal, 1),
}


if __name__ == "__main__":
    run_from_shell(" ".join(sys.argv[1:]))
