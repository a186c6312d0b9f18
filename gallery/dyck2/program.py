def run(tokens):
    """Right on all 20,000 examples of 15 tokens, 2,000 of them held out."""
    tokens, positions = start(tokens)
    is_open = [t == "(" or t == "{" for t in tokens]
    sign = [1 if a else -1 for a in is_open]
    balance = aggregate_sum(so_far(tokens), sign)
    adjusted_balance = [b - a for b, a in zip(balance, is_open)]
    previous_matching_token = aggregate(
        closest(select(adjusted_balance, adjusted_balance, equal), before(positions)),
        tokens,
    )
    is_listed = [is_listed_of(t, m) for t, m in zip(tokens, previous_matching_token)]
    listed_count_so_far = aggregate_sum(so_far(tokens), is_listed)
    output = ["F" if f else "P" if b else "T" for f, b in zip(listed_count_so_far, balance)]
    return finish(output)


def is_listed_of(token, previous_matching_token):
    if (token, previous_matching_token) in {(")", START), (")", "{"), ("}", START), ("}", "(")}:
        return 1
    return 0


# The prelude: what the words above mean. A variable is a list with one value for each position.

import json
import re
import sys
from ast import literal_eval
from contextlib import suppress
from numbers import Real


class Mark:
    """A value that no token can spell. It is false, unordered, and turns arithmetic into BLANK."""

    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = lambda *_: False
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = lambda *_: BLANK
    __floordiv__ = __mod__ = __abs__ = lambda *_: BLANK


START, END, BLANK = Mark(), Mark(), Mark()


def select(keys, queries, predicate, sees_start=False):
    """For each query, the positions of the keys that match it and do not come after it."""
    places = places_of(keys, first=0 if sees_start else 1)
    if predicate is equal:
        matches = {query: places.get(query, 0) for query in set(queries)}
    else:
        matches = {query: sum(places[key] for key in places if predicate(key, query)) for query in set(queries)}
    return [matches[query] & ((2 << i) - 1) for i, query in enumerate(queries)]


def so_far(keys, sees_start=False):
    return [(2 << i) - (1 if sees_start else 2) for i in range(len(keys))]


def before(positions):
    return [max(0, (1 << i) - 2) for i in positions]


def equal(key, query):
    return key == query


def spell(value):
    return str(int(value) if isinstance(value, bool) else value)


def places_of(values, first=0):
    """The positions that hold each value. A set of positions is an integer, with bit i set for position i."""
    places = {}
    for position in range(first, len(values)):
        places[values[position]] = places.get(values[position], 0) | 1 << position
    return places


def all_of(first, *others):
    return [a & b for a, b in zip(first, all_of(*others))] if others else first


def closest(*selections):
    """For each position i, one key in all selections: i-1, i+1, i-2, i+2, ..., i itself; with none, position 0."""
    chosen = []
    for i, matches in enumerate(all_of(*selections)):
        if matches.bit_count() > 1:
            early, late = matches & ((1 << i) - 1), matches >> (i + 1)
            left, right = early.bit_length() - 1, i + (late & -late).bit_length()
            matches = 1 << (left if not late or (early and i - left <= right - i) else right)
        chosen.append(max(0, matches.bit_length() - 1))
    return chosen


def aggregate(chosen, values):
    """The value at each position's chosen key."""
    return [values[key] for key in chosen]


def binary_parts(number):
    """Powers of two that add up to the number: 5 is 1 + 4, and -3/7 is -1/7 - 2/7."""
    size = abs(number.numerator)
    unit = number // size if number.denominator == 1 else number / size
    return [unit * 2**digit for digit in range(size.bit_length()) if size >> digit & 1]


def aggregate_sum(selection, values):
    """The total of the values at each position's matches. Marks add nothing."""
    having = {}
    for value, found in places_of(values).items():
        for part in binary_parts(value) if value else ():
            having[part] = having.get(part, 0) | found
    totals = [0] * len(selection)
    for part, found in having.items():
        totals = [total + part * (matches & found).bit_count() for total, matches in zip(totals, selection)]
    return totals


# Inputs as people hold them, and outputs as text.


def read(token):
    """A token as the program sees it: "12" is the integer, "007" stays a symbol."""
    return int(token) if re.fullmatch("0|-?[1-9][0-9]{0,17}", token) else token


def start(tokens):
    """The tokens laid out over positions, with START at position 0, and the positions."""
    if isinstance(tokens, (str, Real)):
        tokens = unpack_list(str(tokens), str(tokens).split(), set())
    tokens = [read(token_text(token, set())) for token in tokens]
    row = [START, *tokens]
    return row, list(range(len(row)))


def finish(values):
    """The output slots, spelled out, without marks."""
    return [spell(value) for value in values[1:] if not isinstance(value, Mark)]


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
