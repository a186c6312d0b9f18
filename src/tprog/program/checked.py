"""`Checked`: the inputs on which a learned program's figures were measured, and the notes for any others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from tprog.program.ranking import Ranking
from tprog.program.values import Value

EDITED = "The program was edited after it was checked, so its figures no longer hold. See tprog evaluate."
UNSEEN_TOKEN = "The program was not checked on some of these tokens, so this output may be wrong."


@dataclass(frozen=True)
class Checked:
    shortest: int
    longest: int
    tokens: frozenset[str | int] | None = None  # those of the examples, unless they are natural language
    edited: bool = False
    ranking: Ranking | None = None  # of a trained program that is unedited
    digest: str | None = None  # of the program that all this is about; None from an edit until its evaluation
    rule: str | None = None  # the term that the search found it as, unless it was edited
    leaves_empty_open: bool = False  # it gives a label, but knows none for the empty input

    @property
    def is_void(self) -> bool:
        """Whether the program was edited, and has not been evaluated since."""
        return self.edited and self.digest is None

    @property
    def lengths(self) -> str:
        """`1 to 7 tokens`"""
        span = f"{self.shortest:,} to {self.longest:,}" if self.shortest < self.longest else f"{self.longest:,}"
        return f"{span} token{'s' * (self.longest != 1)}"

    @property
    def length_note(self) -> str:
        return f"The program was checked only on inputs of {self.lengths}, so this may be wrong."

    def notes_on(self, tokens: Sequence[Value]) -> list[str]:
        """Why the program's figures may not hold for this input."""
        notes = [EDITED] * self.is_void
        if (tokens or self.leaves_empty_open) and not self.shortest <= len(tokens) <= self.longest:
            notes.append(self.length_note)
        return notes if self.tokens is None or self.tokens.issuperset(tokens) else [*notes, UNSEEN_TOKEN]


def shareable_checks(checked: Checked | None, vocabulary: Sequence[str | int] | None) -> Checked | None:
    """For files that people share: it knows no token of the examples that the program does not list itself.

    An alphabet of characters and small numbers tells nothing about anyone, so that stays.
    """
    if checked is None or checked.tokens is None:
        return checked
    if vocabulary is not None:
        return replace(checked, tokens=checked.tokens.intersection(vocabulary))
    is_alphabet = all(re.fullmatch(r"[\x00-\x7f]|-?[0-9][0-9]?", str(token)) for token in checked.tokens)
    return checked if is_alphabet else replace(checked, tokens=None)
