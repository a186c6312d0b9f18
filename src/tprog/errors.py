"""The one error that users are meant to see, and the wording that its messages share."""

import difflib
from collections.abc import Iterable


class TprogError(ValueError):
    """A mistake in what the user gave. The message says what is wrong, where, and what to do.

    Example:
        >>> tprog.load("nowhere")
        Traceback (most recent call last):
        tprog.errors.TprogError: There is no folder nowhere. Name one that `tprog learn --out` wrote.
    """


def suggest(word: str, known: Iterable[str]) -> str:
    """` Did you mean 'x'?` for the nearest known word, or nothing when none is near."""
    nearest = difflib.get_close_matches(word, list(known), n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""


def printable(text: str) -> str:
    """The text with control characters spelled out, so that a terminal shows them instead of obeying them."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def counted(number: int, noun: str, plural: str = "") -> str:
    """`1 token`, `2,000 tokens`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
