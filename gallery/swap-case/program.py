def run(tokens):
    """Right on all 20,000 examples of 1 to 15 tokens, 2,000 of them held out."""
    tokens, positions = start(tokens)
    output = [output_of(t) for t in tokens]
    return finish(output)


def output_of(token):
    return {
        "A": "a", "B": "b", "C": "c", "D": "d", "E": "e", "F": "f", "G": "g", "a": "A", "b": "B", "c": "C", "d": "D",
        "e": "E", "f": "F", "g": "G",
    }.get(token, "A")  # fmt: skip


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


VOCABULARY = {"A", "B", "C", "D", "E", "F", "G", "a", "b", "c", "d", "e", "f", "g"}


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


def spell(value):
    return str(int(value) if isinstance(value, bool) else value)


def run_from_shell(text):
    """Prints the output, with control characters spelled out. Pipes and files get UTF-8."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        output = " ".join(run(text.encode(errors="surrogateescape").decode()))
    except ValueError as error:
        print(error, file=sys.stderr)
        sys.exit(2)
    print("".join(char if char.isprintable() else ascii(char)[1:-1] for char in output))


if __name__ == "__main__":
    run_from_shell(" ".join(sys.argv[1:]))
