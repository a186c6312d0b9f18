def run(tokens):
    """Right on all 20,000 examples of 15 tokens, 2,000 of them held out."""
    tokens, positions = start(tokens)
    sign = [1 if t == "(" else -1 for t in tokens]
    running_sign_sum = aggregate_sum(so_far(tokens), sign)
    sum_is_negative = [s < 0 for s in running_sign_sum]
    running_negative_count = aggregate_sum(so_far(tokens), sum_is_negative)
    output = ["F" if c else "T" if s == 0 else "P" for c, s in zip(running_negative_count, running_sign_sum)]
    return finish(output)


# The prelude: what the words above mean. A variable has a value for each position. `tprog evaluate` adds new words.
import ast, contextlib, functools, io, json, numbers, pathlib, re, sys, zlib

class Mark:  # A value that no token can spell. It is false, unordered, and turns arithmetic into BLANK.
    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = lambda *_: False
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __floordiv__ = __mod__ = __abs__ = lambda *_: BLANK
START, END, BLANK = Mark(), Mark(), Mark()
CAUSAL = True  # whether it holds no position after the query's own

def so_far(positions, sees_start=False):  # The positions up to the query's own.
    return [(2 << i) - (1 if sees_start else 2) for i in range(len(positions))]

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
CHECKSUM = (710135966, "7164a849f5e7cdeb7d383303370a42cd24cef60f8c7e8a41")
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
