def run(tokens):
    """Right on all 20,000 examples of 3 to 13 tokens, 2,000 of them held out."""
    tokens, positions = start(tokens)
    number = [number_of(t) for t in tokens]
    is_plus_sign = [t == "+" for t in tokens]
    running_plus_sign_count = aggregate_sum(so_far(positions), is_plus_sign)
    count_sum = aggregate_sum(select_all(tokens), running_plus_sign_count)
    wanted_position = [i - s for i, s in zip(positions, count_sum)]
    other_number = [0 if c else n for c, n in zip(running_plus_sign_count, number)]
    moved_other_number = aggregate(select_closest(positions, wanted_position, equal), other_number)
    kept_number = [n if c else 0 for c, n in zip(running_plus_sign_count, number)]
    carry = scan(lambda state, n, k: (state + n + k) // 10, 0, moved_other_number, kept_number, backward=True)
    next_carry = aggregate(select_closest(positions, [i + 1 for i in positions], equal), carry)
    rest = [(c + n + k) % 10 for c, n, k in zip(next_carry, moved_other_number, kept_number)]
    running_rest_sum = aggregate_sum(so_far(positions), rest)
    length = count(select_all(tokens))
    output = [r if s or i == n else BLANK for s, i, n, r in zip(running_rest_sum, positions, length, rest)]
    return finish(output)


def number_of(token):
    return {1: 1, 2: 2, 3: 3, 4: 4, 5: 5, 6: 6, 7: 7, 8: 8, 9: 9}.get(token, 0)


# The prelude: what the words above mean. A variable has a value for each position. `tprog evaluate` adds new words.
import ast, contextlib, functools, io, json, numbers, pathlib, re, sys, zlib
from operator import eq as equal, ge as at_least, gt as greater, le as at_most, lt as less, ne as unequal

class Mark:  # A value that no token can spell. It is false, unordered, and turns arithmetic into BLANK.
    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = lambda *_: False
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __floordiv__ = __mod__ = __abs__ = lambda *_: BLANK
START, END, BLANK = Mark(), Mark(), Mark()

def select(keys, queries, predicate, sees_start=False):  # Per query, the positions whose key matches, as bits.
    found = {}
    for i in range(0 if sees_start else 1, len(keys)):
        found[keys[i]] = found.get(keys[i], 0) | 1 << i
    if predicate is not equal:
        found = {query: sum(found[key] for key in found if predicate(key, query)) for query in set(queries)}
    return [found.get(query, 0) for query in queries]

def select_all(tokens, sees_start=False):  # Every position.
    return [(1 << len(tokens)) - (1 if sees_start else 2)] * len(tokens)

def so_far(positions, sees_start=False):  # The positions up to the query's own.
    return [(2 << i) - (1 if sees_start else 2) for i in range(len(positions))]

def select_closest(keys, queries, predicate, sees_start=False):  # Per query, the closest matching position.
    return [closest_to(i, row) for i, row in enumerate(select(keys, queries, predicate, sees_start))]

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

def scan(step, initial, *inputs, backward=False):  # The state after each position, from the first on or the last back.
    states = [state := initial] * len(inputs[0])
    for i in range(len(states) - 1, 0, -1) if backward else range(1, len(states)):
        states[i] = state = step(state, *[values[i] for values in inputs])
    return states

# Inputs as people hold them, and outputs as text.
VOCABULARY = (0, 1, 2, 3, 4, 5, 6, 7, 8, 9, "+")  # the tokens that it takes
KNOWN = set(map(str, VOCABULARY or ()))
note = functools.cache(lambda message: print("Note:", message, file=sys.stderr))

def start(tokens):  # The tokens laid out over positions, with START at position 0, and the positions.
    items = unpack_list(str(tokens), str(tokens).split(), KNOWN) if isinstance(tokens, str | numbers.Real) else tokens
    texts = [token_text(item, KNOWN) for item in items]
    row = [START, *(int(text) if re.fullmatch("0|-?[1-9][0-9]{0,17}", text) else text for text in texts)]
    if (refused := [token for token in row[1:] if not is_taken(token, row[1])]):
        raise ValueError("Unknown token {!r}. Use those of VOCABULARY.".format(str(refused[0])))
    return row, list(range(len(row)))

def is_taken(token, first):  # Whether the token may stand in an input that begins with `first`.
    return str(token) in KNOWN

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
CHECKSUM = (129338923, "7164a849109af8a2f5e7bbcf7a04230dbeb7cdeb7d38c374af883303f12ead0b42cd24cef60f8c7e8a41")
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
