def run(tokens):
    """Right on all 20,000 examples of 15 tokens, 2,000 of them held out."""
    tokens, positions = start(tokens)
    step = [1 if t == "(" else -1 for t in tokens]
    running_step_sum = aggregate_sum(select_all(tokens), step)
    sum_below_zero = [s < 0 for s in running_step_sum]
    sum_below_zero_count = aggregate_sum(select_all(tokens), sum_below_zero)
    output = ["F" if c else "T" if s == 0 else "P" for c, s in zip(sum_below_zero_count, running_step_sum)]
    return finish(output)


# The prelude: what the words above mean. A variable is a list with one value for each position.

import re
import sys
from numbers import Integral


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


VOCABULARY = {"(", ")"}


def split_on_spaces(text: str) -> list[str]:
    return text.split()


def read(token):
    """A token as the program sees it: "12" and 12 are the integer, "007" stays a symbol."""
    if not isinstance(token, (str, Integral)) or isinstance(token, bool):
        raise ValueError(f"The token {token!r} is neither a string nor an integer. Pass it as a string.")
    return int(token) if re.fullmatch("0|-?[1-9][0-9]{0,17}", str(token)) else str(token)


def start(tokens):
    """The tokens laid out over positions, with START at position 0, and the positions."""
    tokens = [read(token) for token in (split_on_spaces(tokens) if isinstance(tokens, str) else tokens)]
    for token in tokens:
        if token not in VOCABULARY:
            raise ValueError(f"Unknown token {str(token)!r}. Use the tokens in this program's VOCABULARY.")
    row = [START, *tokens]
    return row, list(range(len(row)))


def finish(values):
    """The output slots, spelled out, without marks."""
    return [spell(value) for value in values[1:] if not isinstance(value, Mark)]


def select_all(keys, sees_start=False):
    return [range(0 if sees_start else 1, i + 1) for i in range(len(keys))]


def spell(value):
    return str(int(value) if isinstance(value, bool) else value)


def aggregate_sum(selection, values):
    numbers = [0 if isinstance(value, Mark) else value for value in values]
    return [sum([numbers[key] for key in matches]) for matches in selection]


if __name__ == "__main__":
    try:
        print(*run(" ".join(sys.argv[1:])))
    except ValueError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
