"""`OutputFormat`: how a program's examples wrote their outputs."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class OutputFormat:
    """How output tokens are printed, and which Python type they stand for. It changes no token.

    Args:
        separator: What stands between two tokens: a space, nothing for the characters of a text, or `", "`.
        opening, closing: What stands around them all, such as a list's brackets.
        value_type: Whether the examples' outputs were text, integers or booleans.
    """

    separator: str = " "
    opening: str = ""
    closing: str = ""
    value_type: Literal["text", "integer", "boolean"] = "text"

    def text(self, tokens: Iterable[str]) -> str:
        return self.opening + self.separator.join(tokens) + self.closing
