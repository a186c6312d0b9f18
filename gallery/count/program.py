def run(prompt, limit=2000):
    """Right on all 448 examples of 2 tokens, 44 of them held out."""
    return generate(next_token, prompt, limit)


def next_token(tokens, positions):
    """The token that follows START, the prompt, END and the completion so far. A mark ends it."""
    least_matching_token = aggregate_min(none_of(select(tokens, tokens, at_most)), tokens)
    earlier_larger_count = count(all_of(select(tokens, tokens, greater), before(positions)))
    output = [t + 1 if c else m for c, t, m in zip(earlier_larger_count, tokens, least_matching_token)]
    return output[-1]


# The prelude: what the words above mean. A variable has a value for each position. `tprog evaluate` adds new words.
import ast, bisect, contextlib, functools, io, itertools, json, numbers, operator, pathlib, re, sys, zlib
from operator import eq as equal, ge as at_least, gt as greater, le as at_most, lt as less, ne as unequal

class Mark:  # A value that no token can spell. It is false, unordered, and turns arithmetic into BLANK.
    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = lambda *_: False
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __floordiv__ = __mod__ = __abs__ = lambda *_: BLANK
START, END, BLANK = Mark(), Mark(), Mark()
CAUSAL = True  # whether it holds no position after the query's own

def select(keys, queries, predicate, sees_start=False):  # Per query, the positions whose key matches, as bits.
    found = {}
    for i in range(0 if sees_start else 1, len(keys)):
        found[keys[i]] = found.get(keys[i], 0) | 1 << i
    if predicate in (unequal, less, at_most, greater, at_least):
        found = sweep(found, set(queries), predicate)
    elif predicate is not equal:
        found = {query: sum(found[key] for key in found if predicate(key, query)) for query in set(queries)}
    if CAUSAL:
        return [found.get(query, 0) & (2 << i) - 1 for i, query in enumerate(queries)]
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
    if CAUSAL:
        return so_far(tokens, sees_start)
    return [(1 << len(tokens)) - (1 if sees_start else 2)] * len(tokens)

def before(positions, sees_start=False):  # The positions before the query's own.
    return [max(0, (1 << i) - (1 if sees_start else 2)) for i in range(len(positions))]

def so_far(positions, sees_start=False):  # The positions up to the query's own.
    return [(2 << i) - (1 if sees_start else 2) for i in range(len(positions))]

def all_of(*selections):  # The positions that are in every one of the selections.
    return functools.reduce(lambda a, b: list(map(operator.and_, a, b)), selections)

def none_of(selection, sees_start=False):  # The positions that are not in the selection.
    return [every & ~row for every, row in zip(select_all(selection, sees_start), selection)]

def count(selection):  # How many positions each query matches.
    return [matches.bit_count() for matches in selection]

def aggregate_min(selection, values):  # The least of the values at each query's matches that is no mark, or BLANK.
    return first_of(selection, values, in_order(set(values), reverse=False))

def first_of(selection, values, order):
    found = dict.fromkeys(values, 0)
    for i, value in enumerate(values):
        found[value] |= 1 << i
    reached, results = list(itertools.accumulate(map(found.get, order), operator.or_)), [*order, BLANK]
    return [results[bisect.bisect_left(reached, 1, key=matches.__and__)] for matches in selection]

def read(text):  # A token as the program sees it: "12" is the integer, and "007" stays a symbol.
    return int(text) if re.fullmatch("0|-?[1-9][0-9]{0,17}", text) else text

def spell(value):
    return str(int(value) if isinstance(value, bool) else value)

# Inputs as people hold them, and outputs as text.
END_MARKER = True  # whether END follows the tokens
note = functools.cache(lambda message: print("Note:", message, file=sys.stderr))

def start(tokens):  # The tokens laid out over positions, with START at position 0, and the positions.
    items = unpack_list(str(tokens), str(tokens).split(), set()) if isinstance(tokens, str | numbers.Real) else tokens
    texts = [token_text(item, set()) for item in items]
    row = [START, *(int(text) if re.fullmatch("0|-?[1-9][0-9]{0,17}", text) else text for text in texts)]
    if (refused := [token for token in row[1:] if not is_taken(token, row[1])]):
        raise ValueError("No answer for {!r}. It takes any whole number of up to 18 digits.".format(str(refused[0])))
    if END_MARKER and texts:
        row.append(END)
    return row, list(range(len(row)))

def is_taken(token, first):  # Whether the token may stand in an input that begins with `first`.
    return any(type(token) in kinds and type(first) in kinds for kinds in [[int]])

def generate(next_token, prompt, limit):  # Reads back each token that it writes, until one is a mark.
    row, completion = start(prompt)[0], list[str]()
    if row == [START]:
        return list(())
    while not isinstance(token := next_token(row, list(range(len(row)))), Mark):
        if len(completion) >= limit:
            return stopped(completion, "check the prompt, or raise the limit")
        completion.append(spell(token))
        row.append(read(completion[-1]))
        if not is_taken(row[-1], row[1]):
            return stopped(completion, "it cannot read back the last one")
    return completion

def stopped(completion, why):
    print(f"Note: It was stopped after token {len(completion)}, before its end mark: {why}.", file=sys.stderr)
    return completion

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
    2908143615, "7164a849293703610bdb58ed5f6ef5e797c45cb8beb7fa21363e726d828d33032a08e17bda4f739d24cef60f8c7e8a41",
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
