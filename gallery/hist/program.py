def run(tokens):
    """Right on all 20,000 examples of 1 to 15 tokens, 2,000 of them held out."""
    tokens, positions = start(tokens)
    return finish(count(select(tokens, tokens, equal)))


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
    """For each query, the positions of the keys that match it."""
    places = places_of(keys, first=0 if sees_start else 1)
    if predicate is equal:
        matches = {query: places.get(query, 0) for query in set(queries)}
    else:
        matches = {query: sum(places[key] for key in places if predicate(key, query)) for query in set(queries)}
    return [matches[query] for query in queries]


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


def count(selection):
    return [matches.bit_count() for matches in selection]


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
