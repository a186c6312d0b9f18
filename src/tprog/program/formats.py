"""How a program's examples wrote their inputs and their outputs. Neither format changes what a program computes."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from tprog.program.inputs import spaced


@dataclass(frozen=True)
class InputFormat:
    """What an input must look like.

    Args:
        fields: How many arguments it has, with `|` between them.
        ending: A word that ended every example's text, such as `###`, and is no token.
        numeric: The arguments, counted from 1, that are one number each.
    """

    fields: int = 1
    ending: str = ""
    numeric: tuple[int, ...] = field(default=(), metadata={"omit_default": True})


@dataclass(frozen=True)
class OutputFormat:
    """How output tokens are printed, and which Python type they stand for.

    Args:
        separator: What stands between two tokens: a space, nothing for the characters of a text, or `", "`.
        opening, closing: What stands around them all, such as a list's brackets.
        value_type: What the examples' outputs were, or None if nothing says.
        tight_before, tight_after: The tokens that have no separator before them, or after them.
    """

    separator: str = " "
    opening: str = ""
    closing: str = ""
    value_type: Literal["text", "integer", "float", "boolean"] | None = None
    tight_before: tuple[str, ...] = field(default=(), metadata={"omit_default": True})
    tight_after: tuple[str, ...] = field(default=(), metadata={"omit_default": True})

    def text(self, tokens: Iterable[str]) -> str:
        return self.opening + spaced([*tokens], self.separator, self.tight_before, self.tight_after) + self.closing
