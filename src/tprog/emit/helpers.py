"""The source of the prelude's helpers that are the same in every program."""

HELPERS = '''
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


NOTED = set()


def note(message):
    """Says once, on standard error, why an output may be wrong."""
    if message not in NOTED:
        NOTED.add(message)
        print("Note:", message, file=sys.stderr)


def checksum(path):
    """Of the file above its last block, whatever the spacing."""
    return zlib.crc32(b"".join(Path(path).read_bytes().rpartition(b"\\nif __name__")[0].split()))


def spell(value):
    return str(int(value) if isinstance(value, bool) else value)


def all_of(*selections):
    return [sorted(set(rows[0]).intersection(*rows[1:])) for rows in zip(*selections)]


def any_of(*selections):
    return [sorted(set().union(*rows)) for rows in zip(*selections)]


def closest(selection):
    """For each position i, one matching key, in the order i-1, i+1, i-2, i+2, ..., i itself; with none, position 0."""
    chosen = []
    for i, matches in enumerate(selection):
        if len(matches) < 2:
            chosen.append(matches[0] if matches else 0)
            continue
        left, right = bisect_left(matches, i) - 1, bisect_right(matches, i)
        left_wins = right == len(matches) or (left >= 0 and i - matches[left] <= matches[right] - i)
        chosen.append(matches[left if left_wins else right])
    return chosen


def select_closest(keys, queries, predicate, **options):
    return closest(select(keys, queries, predicate, **options))


def aggregate(chosen, values):
    """The value at each position's chosen key."""
    return [values[key] for key in chosen]


def count(selection):
    return [len(matches) for matches in selection]


def aggregate_sum(selection, values):
    numbers = [0 if isinstance(value, Mark) else value for value in values]
    return [sum([numbers[key] for key in matches]) for matches in selection]


def aggregate_mean(selection, values, default=BLANK):
    totals = aggregate_sum(selection, values)
    return [Fraction(total, len(matches)) if matches else default for total, matches in zip(totals, selection)]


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


def slope(values, scores):
    return [[value * score for score in scores] if value else None for value in values]


def add_scores(positions, bias, *terms):
    """For each position, the total score of each class. A term of None adds nothing."""
    return [list(map(sum, zip(bias, *filter(None, rows)))) for _, *rows in zip(positions, *terms)]


def best(classes, scores):
    """For each position, the class with the highest score; of equal scores, the first."""
    return [classes[row.index(max(row))] for row in scores]
'''

MAIN = """
if __name__ == "__main__":
    try:
        print(*run({separator}.join(sys.argv[1:])))
    except ValueError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
"""
