"""How a `program.py` reads its input, writes its output, and runs from a shell."""

# mypy: allow-untyped-defs
import contextlib
import functools
import io
import numbers
import pathlib
import re
import sys
import zlib
from typing import Any

from tprog.emit.prelude.operations import BLANK, END, PLACEHOLDER, START, Mark, Numeral, is_numeral, read, spell
from tprog.program.inputs import (
    characters_of,
    check_fields,
    spaced,
    token_text,
    unpack_list,
    with_fields,
    without_ending,
)

run = CHECKSUM = _split = _given = _write = _INTEGER = _LAST_SLOT = _SHORTEST = _LONGEST = _KINDS = PLACEHOLDER
_NUMERALS = _IS_PLAIN = _TAKES_LISTS = _REFUSES = _CHECKED = _MAY_BE_EMPTY = _IS_OPEN = _PADS = PLACEHOLDER
_REFUSAL = _NO_ROOM = _OTHER_LENGTH = _OTHER_TOKEN = PLACEHOLDER

# Inputs as people hold them, and outputs as text.
VOCABULARY: Any = None  # the tokens that it takes
MAX_LENGTH: Any = None  # the most tokens in an input
END_MARKER = False  # whether END follows the tokens
STRETCH = 1  # output slots for each token
EXTRA = 0  # further output slots
MAY_OVERFLOW = False  # whether an output that reaches the last slot is refused
WHEN_EMPTY = ()  # the completion of an empty prompt
TOKENIZER = "spaces"  # how text is split
FIELDS = 1  # arguments in an input, with | between them
NUMERIC = ()  # those that are one number each, counted from 1
ENDING = ""  # a word that may end a text, and is no token
SEPARATOR = " "  # is printed between output tokens
OPENING = ""  # is printed before them
CLOSING = ""  # is printed after them
TIGHT_BEFORE = ()  # tokens that are printed with no separator before them
TIGHT_AFTER = ()  # tokens that are printed with no separator after them
VALUE_TYPE = None  # of the examples' outputs
KNOWN: Any = set()
UNCHECKED: Any = set()
note = functools.cache(lambda message: print("Note:", message, file=sys.stderr))


def start(tokens):
    """The tokens laid out over positions, with START at position 0, and the positions."""
    if _IS_PLAIN:
        items = unpack_list(str(tokens), str(tokens).split(), KNOWN) if isinstance(tokens, str | numbers.Real) else tokens  # fmt: skip  # noqa: E501
    if not _IS_PLAIN:
        items = items_of(str(tokens)) if isinstance(tokens, str | numbers.Real) else tokens
    texts = [token_text(item, KNOWN) for item in items]
    if FIELDS > 1:
        check_fields(texts, FIELDS, NUMERIC, TOKENIZER)
    row = [START, *(int(text) if re.fullmatch(_INTEGER, text) else text for text in texts)]
    if _NUMERALS:
        row = [Numeral(token) if is_numeral(token) else token for token in row]
    if MAX_LENGTH and len(texts) > MAX_LENGTH:
        raise ValueError(f"The input has {len(texts)} tokens, and this program's limit is {MAX_LENGTH}. Shorten it.")
    if _REFUSES and (refused := [token for token in row[1:] if not is_taken(token, row[1])]):
        raise ValueError(_REFUSAL.format(str(refused[0])))
    if _CHECKED and (texts or _MAY_BE_EMPTY) and not _SHORTEST <= len(texts) <= _LONGEST:
        note(_OTHER_LENGTH)
    if _IS_OPEN and not KNOWN.issuperset(texts):
        note(_OTHER_TOKEN)
    if UNCHECKED and not UNCHECKED.isdisjoint(texts):
        note(_OTHER_TOKEN)
    if END_MARKER and texts:
        row.append(END)
    if _PADS and texts:
        row += [BLANK] * (1 + STRETCH * len(texts) + EXTRA - len(row))
    return row, list(range(len(row)))


def items_of(text):
    if ENDING:
        text = without_ending(text, ENDING)
    if FIELDS > 1:
        text = with_fields(text, TOKENIZER)
    tokens = _split(text)
    if _TAKES_LISTS:
        tokens = unpack_list(text, tokens, KNOWN)
    return tokens


def is_taken(token, first):  # noqa: RET503
    """Whether the token may stand in an input that begins with `first`."""
    if _KINDS:
        return any(type(token) in kinds and type(first) in kinds for kinds in _KINDS)
    if not _KINDS:
        return str(token) in KNOWN


def finish(values):
    """The output slots, spelled out, without marks."""
    if MAY_OVERFLOW and values[1:] and not isinstance(values[1:_LAST_SLOT][-1], Mark):
        raise ValueError(_NO_ROOM)
    return [str(int(v) if isinstance(v, bool) else v) for v in values[1:_LAST_SLOT] if not isinstance(v, Mark)]


def finish_last(values):
    """The last output slot alone, which is a label."""
    if MAY_OVERFLOW and values[1:] and isinstance(values[1:_LAST_SLOT][-1], Mark):
        raise ValueError(_NO_ROOM)
    return [spell(value) for value in values[1:_LAST_SLOT][-1:] if not isinstance(value, Mark)]


def generate(next_token, prompt, limit):
    """Reads back each token that it writes, until one is a mark."""
    row, completion = start(prompt)[0], list[str]()
    if row == [START]:
        return list(WHEN_EMPTY)
    while not isinstance(token := next_token(row, list(range(len(row)))), Mark):
        if len(completion) >= limit:
            return stopped(completion, "check the prompt, or raise the limit")
        if MAX_LENGTH and len(row) - 2 == MAX_LENGTH:
            return stopped(completion, f"a prompt and its completion may have {MAX_LENGTH} together")
        completion.append(spell(token))
        row.append(read(completion[-1]))
        if _REFUSES and not is_taken(row[-1], row[1]):
            return stopped(completion, "it cannot read back the last one")
    return completion


def stopped(completion, why):
    print(f"Note: It was stopped after token {len(completion)}, before its end mark: {why}.", file=sys.stderr)
    return completion


def characters_given(arguments):
    return characters_of(list(arguments), KNOWN)


def output_text(tokens):
    return OPENING + spaced(tokens, SEPARATOR, TIGHT_BEFORE, TIGHT_AFTER) + CLOSING


# The file's last lines.
with contextlib.suppress(NameError, OSError):
    above = pathlib.Path(__file__).read_bytes().rpartition(b"\nCHECKSUM")[0]
    if above and zlib.crc32(b"".join(above.split())) != CHECKSUM[0]:
        note("This file was edited, so its figures and its prelude may be out of date. Run `tprog evaluate` on it.")
if __name__ == "__main__":
    try:
        printed = _write(run(_given(text.encode(errors="surrogateescape").decode() for text in sys.argv[1:])))
    except (ValueError, NameError) as error:
        sys.exit(print(error, file=sys.stderr) or 2)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")
    print("".join(char if char.isprintable() else ascii(char)[1:-1] for char in printed))
