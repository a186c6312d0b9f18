"""The source of the prelude's helpers that are the same in every program."""

HELPERS = '''
class Mark:
    """A value that no token can spell. It is false, unordered, and turns arithmetic into BLANK."""

    __bool__ = __lt__ = __le__ = __gt__ = __ge__ = lambda *_: False
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = lambda *_: BLANK
    __floordiv__ = __mod__ = __abs__ = lambda *_: BLANK


START, END, BLANK = Mark(), Mark(), Mark()


def spell(value):
    return str(int(value) if isinstance(value, bool) else value)


def is_numeral(value):
    return isinstance(value, str) and bool(re.fullmatch(NUMERAL, value))


def by_value(value):
    """Numbers and numerals, such as 9.5 or 07, are ordered by their value. Other symbols follow, as text."""
    if isinstance(value, Mark):
        return value
    return (0, Fraction(value)) if is_numeral(value) else (isinstance(value, str), value)


def sort_key(value):
    """The same order, with 9 before 9.0."""
    return value if isinstance(value, Mark) else (by_value(value), value if isinstance(value, str) else "")


def as_text(value):
    """A numeral as a symbol that is ordered as text, and such a symbol as the numeral again."""
    numeral = value.removesuffix(chr(0)) if isinstance(value, str) else value
    return numeral + chr(0) * (numeral == value) if is_numeral(numeral) else value


def as_number(value):
    return value if getattr(value, "denominator", None) == 1 else BLANK


def upper(value):
    return value.upper() if isinstance(value, str) else value


def lower(value):
    return value.lower() if isinstance(value, str) else value


def char_class(value):
    """By a symbol's first character: digit, upper, lower, letter (without case), space, punctuation or other."""
    if not isinstance(value, str):
        return BLANK if isinstance(value, Mark) else "digit"
    if value[:1].isspace():
        return "space"
    kind = category(value[:1] or chr(0))
    classes = {"Nd": "digit", "Lu": "upper", "Lt": "upper", "Ll": "lower", "So": "other"}
    broad = {"L": "letter", "M": "letter", "P": "punctuation", "S": "punctuation"}
    return classes.get(kind) or broad.get(kind[0], "other")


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


def any_of(first, *others):
    return [a | b for a, b in zip(first, any_of(*others))] if others else first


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


def select_closest(keys, queries, predicate, **options):
    return closest(select(keys, queries, predicate, **options))


def aggregate(chosen, values):
    """The value at each position's chosen key."""
    return [values[key] for key in chosen]


def count(selection):
    return [matches.bit_count() for matches in selection]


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


def aggregate_mean(selection, values, default=BLANK):
    totals = aggregate_sum(selection, values)
    return [Fraction(total, size) if size else default for total, size in zip(totals, count(selection))]


def aggregate_min(selection, values, reverse=False):
    """The least of the values at each position's matches. Marks are passed over."""
    places = places_of(values)
    order = sorted([value for value in places if not isinstance(value, Mark)], reverse=reverse)
    reached = list(accumulate([places[value] for value in order], int.__or__))
    results = [*order, BLANK]
    return [results[bisect_left(reached, 1, key=matches.__and__)] for matches in selection]


def aggregate_max(selection, values):
    return aggregate_min(selection, values, reverse=True)


def scan(step, state, *inputs, backward=False):
    """The state after each position, carried from the first token on or from the last back. Position 0 keeps it."""
    states = [state] * len(inputs[0])
    for position in range(len(states) - 1, 0, -1) if backward else range(1, len(states)):
        states[position] = state = step(state, *[values[position] for values in inputs])
    return states


def scan_parts(step, state, *inputs, backward=False):
    """A scan whose state has several parts. Each position gets the first."""
    states = scan(lambda parts, *values: step(*parts, *values), state, *inputs, backward=backward)
    return [parts[0] for parts in states]


def divide(a, b):
    return Fraction(a, b) if b and not isinstance(a, Mark) else BLANK


def quotient(a, b):
    return a // b if b else BLANK


def remainder(a, b):
    return a % b if b else BLANK


def join(a, b):
    return BLANK if isinstance(a, Mark) or isinstance(b, Mark) else read(spell(a) + spell(b))


def by_member(classes):
    return {member: number for number, members in classes.items() for member in members}


def classify(tokens, feature, classes, default):
    """The number of the class that lists this feature of each token. Marks stay marks."""
    return [token if isinstance(token, Mark) else classes.get(feature(str(token)), default) for token in tokens]


def votes(values, scores):
    return [scores.get(value) for value in values]


def class_votes(values, scores):
    """For each position, the votes that its value gives to each class."""
    tables = [scores.get(label, {}) for label in output_classes()]
    return [[table.get(value, 0) for table in tables] for value in values]


def slope(values, scores):
    return [[value * score for score in scores] if value else None for value in values]


def add_scores(positions, bias, *terms):
    """For each position, the total score of each class. A term of None adds nothing."""
    return [list(map(sum, zip(bias, *filter(None, rows)))) for _, *rows in zip(positions, *terms)]


def best(classes, scores):
    """For each position, the class with the highest score; of equal scores, the first."""
    return [classes[row.index(max(row))] for row in scores]
'''

STOPPED = """def stopped(completion, why):
    print(f"Note: It was stopped after token {len(completion):,}, before its end mark: {why}.", file=sys.stderr)
    return completion"""

NOTE = 'note = cache(lambda message: print("Note:", message, file=sys.stderr))  # once for each message'

MAIN = """
if __name__ == "__main__":
    for stream in filter(lambda stream: hasattr(stream, "reconfigure"), (sys.stdout, sys.stderr)):
        stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        arguments = [text.encode(errors="surrogateescape").decode() for text in sys.argv[1:]]
        printed = {printed}
    except ValueError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    print("".join(char if char.isprintable() else ascii(char)[1:-1] for char in printed))
"""
