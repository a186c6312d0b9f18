def run(prompt, limit=2000):
    """Right on all 448 examples of 2 tokens, 44 of them held out."""
    return generate(next_token, prompt, limit)


def next_token(tokens, positions):
    """The token that follows START, the prompt, END and the completion so far. A mark ends it."""
    next_larger = aggregate_min(select(tokens, tokens, lambda key, query: not key <= query), tokens)
    earlier_larger_count = count(all_of(select(tokens, tokens, greater), before(positions)))
    output = [n if c == 0 else t + 1 for c, n, t in zip(earlier_larger_count, next_larger, tokens)]
    return output[-1]


# The prelude: what the words above mean. A variable is a list with one value for each position.

import json
import re
import sys
from ast import literal_eval
from bisect import bisect_left
from contextlib import suppress
from itertools import accumulate
from numbers import Real


class Mark:
    """A value that no token can spell. It is false, unordered, and turns arithmetic into BLANK."""

    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = lambda *_: False
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = lambda *_: BLANK
    __floordiv__ = __mod__ = __abs__ = lambda *_: BLANK


START, END, BLANK = Mark(), Mark(), Mark()


def select(keys, queries, predicate, sees_start=False):
    """For each query, the positions of the keys that match it and do not come after it."""
    if code_of(predicate) in SHORTCUTS:
        relation, offset, negated = SHORTCUTS[code_of(predicate)]
        rows = select(keys, [query + offset for query in queries] if offset else queries, relation, sees_start)
        return [seen - row for seen, row in zip(select_all(keys, sees_start), rows)] if negated else rows
    places = places_of(keys, first=0 if sees_start else 1)
    if predicate is at_most:
        matches = sweep(places, queries, predicate, descending=False)
    elif predicate is greater:
        matches = sweep(places, queries, predicate, descending=True)
    else:
        matches = {query: sum(places[key] for key in places if predicate(key, query)) for query in set(queries)}
    return [matches[query] & ((2 << i) - 1) for i, query in enumerate(queries)]


def select_all(keys, sees_start=False):
    return [(2 << i) - (1 if sees_start else 2) for i in range(len(keys))]


def before(positions):
    return [max(0, (1 << i) - 2) for i in positions]


def at_most(key, query):
    return key <= query


def greater(key, query):
    return key > query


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


def all_of(first, *others):
    return [a & b for a, b in zip(first, all_of(*others))] if others else first


def count(selection):
    return [matches.bit_count() for matches in selection]


def aggregate_min(selection, values, reverse=False):
    """The least of the values at each position's matches. Marks are passed over."""
    places = places_of(values)
    order = sorted([value for value in places if not isinstance(value, Mark)], reverse=reverse)
    reached = list(accumulate([places[value] for value in order], int.__or__))
    results = [*order, BLANK]
    return [results[bisect_left(reached, 1, key=matches.__and__)] for matches in selection]


# What the lambdas above say, so that `select` need not try them on every key. Any other works too.
SHORTCUTS = {
    code_of(lambda key, query: not key <= query): (at_most, 0, True),
}


# Inputs as people hold them, and outputs as text.


def read(token):
    """A token as the program sees it: "12" is the integer, "007" stays a symbol."""
    return int(token) if re.fullmatch("0|-?[1-9][0-9]{0,17}", token) else token


def start(tokens):
    """The tokens laid out over positions, with START at position 0, and the positions."""
    if isinstance(tokens, (str, Real)):
        tokens = unpack_list(str(tokens), str(tokens).split(), set())
    tokens = [read(token_text(token, set())) for token in tokens]
    for token in tokens:
        if not isinstance(token, int):
            raise ValueError(f"No answer for {str(token)!r}. It takes any whole number of up to 18 digits.")
    row = [START, *tokens, END] if tokens else [START]
    return row, list(range(len(row)))


def generate(next_token, prompt, limit):
    """Reads back each token that it writes, until one is a mark."""
    row, completion = start(prompt)[0], []
    if row == [START]:
        return []
    while not isinstance(token := next_token(row, list(range(len(row)))), Mark):
        if len(completion) >= limit:
            return stopped(completion, "check the prompt, or raise the limit")
        completion.append(spell(token))
        row.append(token := read(spell(token)))
        if not isinstance(token, int):
            return stopped(completion, "it cannot read back the last one")
    return completion


def token_text(token, known):
    """A token of a list, an array or a tensor, as a string. 1 and 1.0 are the same unless both are known."""
    token = token.tolist() if hasattr(token, "tolist") else token
    if isinstance(token, str) or str(token) in known:
        return str(token)
    if not isinstance(token, Real):
        raise ValueError(f"The token {token!r} is neither a string nor a number. Pass one flat list of tokens.")
    if isinstance(token, bool) or token % 1:
        return str(token).lower() if str(token).lower() in known or not known else str(token)
    whole = str(round(token))
    return f"{whole}.0" if f"{whole}.0" in known or ("0.0" in known and whole not in known) else whole


def unpack_list(text, tokens, known):
    """The items of a printed list, such as [1, 2] or ["a", "b"]. Text that could be meant as `tokens` gives those."""
    pattern = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,;|'"()[\]{}]+"""
    items, outline = re.findall(pattern, text), re.sub(pattern, "x", text).strip()
    if known.issuperset(tokens) or not re.fullmatch(r"\[\]|\[ *(x,?\s*)*x\]|\((x, *)+x?\)|(x[,;|] *)+x", outline):
        return tokens
    ambiguous = not all(item in known or re.match(r"""['"]|-?[\d.]+$|True$|False$""", item) for item in items)
    if known:
        ambiguous |= outline.lstrip("x")[0] in known and not (items and items[0][0] in "'\"")
    else:
        ambiguous |= outline[0] != "["
    with suppress(ValueError, SyntaxError):
        return tokens if ambiguous else list(map(unpack_item, items))
    return tokens


def unpack_item(item):
    if item[0] == '"':
        return json.loads(item)
    return literal_eval(item) if re.fullmatch(r"'.*|True|False|(0|-?[1-9]\d*)(\.0?)?", item) else item


def stopped(completion, why):
    print(f"Note: It was stopped after token {len(completion):,}, before its end mark: {why}.", file=sys.stderr)
    return completion


if __name__ == "__main__":
    for stream in filter(lambda stream: hasattr(stream, "reconfigure"), (sys.stdout, sys.stderr)):
        stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        arguments = [text.encode(errors="surrogateescape").decode() for text in sys.argv[1:]]
        printed = " ".join(run(" ".join(arguments)))
    except ValueError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    print("".join(char if char.isprintable() else ascii(char)[1:-1] for char in printed))
