def run(tokens):
    """Right on all 20,000 examples of 15 tokens, 2,000 of them held out."""
    tokens, positions = start(tokens)
    previous_token = aggregate(select_closest(positions, [i - 1 for i in positions], equal), tokens)
    token_by_previous_token = aggregate(select_closest(previous_token, tokens, equal), tokens)
    earlier_same_count = count(all_of(select(tokens, tokens, equal), before(positions)))
    output = ["unk" if c == 0 else t for c, t in zip(earlier_same_count, token_by_previous_token)]
    return finish(output)


# The prelude: what the words above mean. A variable has a value for each position. `tprog evaluate` adds new words.
import ast, contextlib, functools, io, json, numbers, operator, pathlib, re, sys, zlib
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
    if predicate is not equal:
        found = {query: sum(found[key] for key in found if predicate(key, query)) for query in set(queries)}
    if CAUSAL:
        return [found.get(query, 0) & (2 << i) - 1 for i, query in enumerate(queries)]
    return [found.get(query, 0) for query in queries]

def before(positions, sees_start=False):  # The positions before the query's own.
    return [max(0, (1 << i) - (1 if sees_start else 2)) for i in range(len(positions))]

def all_of(*selections):  # The positions that are in every one of the selections.
    return functools.reduce(lambda a, b: list(map(operator.and_, a, b)), selections)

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
CHECKSUM = (3453776047, "7164a849ac635f6e97c4bbcf7a04230dbeb73303370a42cd24cef60f8c7e8a41")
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
