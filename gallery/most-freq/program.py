def run(tokens):
    """Right on all 20,000 examples of 1 to 15 tokens, 2,000 of them held out."""
    tokens, positions = start(tokens)
    earlier_same_count = count(all_of(select(tokens, tokens, equal), before(positions)))
    same_count = count(select(tokens, tokens, equal))
    no_earlier_same = [c == 0 for c in earlier_same_count]
    rank = aggregate_sum(
        any_of(
            select(same_count, same_count, greater),
            all_of(select(same_count, same_count, equal), so_far(positions)),
        ),
        no_earlier_same,
    )
    return finish(aggregate(closest(select(rank, positions, equal), where(no_earlier_same)), tokens))


# The prelude: what the words above mean. A variable has a value for each position. `tprog evaluate` adds new words.
import ast, contextlib, functools, io, json, numbers, operator, pathlib, re, sys, zlib
from operator import eq as equal, ge as at_least, gt as greater, le as at_most, lt as less, ne as unequal

class Mark:  # A value that no token can spell. It is false, unordered, and turns arithmetic into BLANK.
    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = lambda *_: False
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __floordiv__ = __mod__ = __abs__ = lambda *_: BLANK
START, END, BLANK = Mark(), Mark(), Mark()

def select(keys, queries, predicate, sees_start=False):  # Per query, the positions whose key matches, as bits.
    found = {}
    for i in range(0 if sees_start else 1, len(keys)):
        found[keys[i]] = found.get(keys[i], 0) | 1 << i
    if predicate in (unequal, less, at_most, greater, at_least):
        found = sweep(found, set(queries), predicate)
    elif predicate is not equal:
        found = {query: sum(found[key] for key in found if predicate(key, query)) for query in set(queries)}
    return [found.get(query, 0) for query in queries]

def sweep(found, queries, relation):  # Each query's matches, from the positions of each key, without trying every pair.
    if relation is unequal:
        everywhere = sum(found.values())
        return {query: everywhere - found.get(query, 0) for query in queries}
    matches, passed = {}, 0
    for value in in_order({*found, *queries}, reverse=relation(1, 0)):
        matches[value] = passed | found.get(value, 0) if relation(0, 0) else passed
        passed |= found.get(value, 0)
    return matches

def in_order(values, reverse):
    return sorted((value for value in values if not isinstance(value, Mark)), key=None, reverse=reverse)

def select_all(tokens, sees_start=False):  # Every position.
    return [(1 << len(tokens)) - (1 if sees_start else 2)] * len(tokens)

def before(positions, sees_start=False):  # The positions before the query's own.
    return [max(0, (1 << i) - (1 if sees_start else 2)) for i in range(len(positions))]

def so_far(positions, sees_start=False):  # The positions up to the query's own.
    return [(2 << i) - (1 if sees_start else 2) for i in range(len(positions))]

def where(flags, sees_start=False):  # The positions at which a flag holds.
    flagged = sum(1 << i for i, flag in enumerate(flags) if flag)
    return [row & flagged for row in select_all(flags, sees_start)]

def all_of(*selections):  # The positions that are in every one of the selections.
    return functools.reduce(lambda a, b: list(map(operator.and_, a, b)), selections)

def any_of(*selections):  # The positions that are in at least one of the selections.
    return functools.reduce(lambda a, b: list(map(operator.or_, a, b)), selections)

def closest(*selections):  # Per query, the closest position that is in every one of the selections.
    return [closest_to(i, row) for i, row in enumerate(all_of(*selections))]

def closest_to(i, matches):  # The first of i-1, i+1, i-2, i+2, ..., and i itself, that matches; or else 0.
    early, late = matches & (1 << i) - 1, matches >> i + 1
    left, right = early.bit_length() - 1, i + (late & -late).bit_length()
    return right if late and (not early or right - i < i - left) else left if early else i if matches else 0

def aggregate(chosen, values):  # The value at each query's chosen position.
    return [values[position] for position in chosen]

def count(selection):  # How many positions each query matches.
    return [matches.bit_count() for matches in selection]

def aggregate_sum(selection, values):  # The total of the values at each query's matches. Marks add nothing.
    having = {}
    for i, value in enumerate(values):
        for part in binary_parts(value) if value else ():
            having[part] = having.get(part, 0) | 1 << i
    totals = [0] * len(selection)
    for part, found in having.items():
        totals = [total + part * (matches & found).bit_count() for total, matches in zip(totals, selection)]
    return totals

@functools.lru_cache
def binary_parts(number):  # Powers of two that add up to the number: 5 is 1 + 4, and -3/7 is -1/7 - 2/7.
    size = abs(number.numerator)
    unit = number // size if number.denominator == 1 else number / size
    return [unit * 2**digit for digit in range(size.bit_length()) if size >> digit & 1]

# Inputs as people hold them, and outputs as text.
note = functools.cache(lambda message: print("Note:", message, file=sys.stderr))

def start(tokens):  # The tokens laid out over positions, with START at position 0, and the positions.
    items = unpack_list(str(tokens), str(tokens).split(), set()) if isinstance(tokens, str | numbers.Real) else tokens
    texts = [token_text(item, set()) for item in items]
    row = [START, *(int(text) if re.fullmatch("0|-?[1-9][0-9]{0,17}", text) else text for text in texts)]
    return row, list(range(len(row)))

def finish(values):  # The output slots, spelled out, without marks.
    return [str(int(v) if isinstance(v, bool) else v) for v in values[1:] if not isinstance(v, Mark)]

def token_text(token, known):  # An item as a string. 1 and 1.0 are the same, unless both are known.
    if not isinstance(token := token.tolist() if hasattr(token, "tolist") else token, (str, numbers.Real)):
        raise ValueError(f"The token {token!r} is neither a string nor a number. Pass one flat list of tokens.")
    if isinstance(token, (str, bool)) or token % 1 or str(token) in known:
        return str(token).lower() if isinstance(token, bool) and str(token) not in known else str(token)
    whole = str(round(token))
    return f"{whole}.0" if f"{whole}.0" in known or ("0.0" in known and whole not in known) else whole

def unpack_list(text, tokens, known):  # The items of a printed list, such as [1, 2] or ["a", "b"]; or else the tokens.
    item = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,;|'"()[\]{}]+"""
    literal = r"""['"]|(True|False|(0|-?[1-9]\d*)(\.0?)?)$"""
    items, outline = re.findall(item, text), re.sub(item, "x", text).strip()
    is_list = re.fullmatch(r"\[\]|\[ *(x,?\s*)*x\]|\((x, *)+x?\)|(x[,;|] *)+x", outline) and not known >= set(tokens)
    is_list = is_list and all(x in known or re.match(literal + r"|-?[\d.]+$", x) for x in items)
    if is_list and (outline.lstrip("x")[0] not in known or re.match(r"\W?\s*['\"]", text) if known else "[" in outline):
        with contextlib.suppress(ValueError, SyntaxError):
            return [json.loads(x) if x[0] == '"' else ast.literal_eval(x) if re.match(literal, x) else x for x in items]
    return tokens
CHECKSUM = (
    1219626932, "7164a84985fe03610bdbf8a25f6ef5e76c1697c4daed18d47a04230dbeb7cdeb7d383303370a42cd24cef60f8c7e8a41",
)  # fmt: skip
with contextlib.suppress(NameError, OSError):
    above = pathlib.Path(__file__).read_bytes().rpartition(b"\nCHECKSUM")[0]
    if above and zlib.crc32(b"".join(above.split())) != CHECKSUM[0]:
        note("This file was edited, so its figures and its prelude may be out of date. Run `tprog evaluate` on it.")
if __name__ == "__main__":
    try:
        printed = " ".join(run(" ".join(text.encode(errors="surrogateescape").decode() for text in sys.argv[1:])))
    except (ValueError, NameError) as error:
        sys.exit(print(error, file=sys.stderr) or 2)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    print("".join(char if char.isprintable() else ascii(char)[1:-1] for char in printed))
