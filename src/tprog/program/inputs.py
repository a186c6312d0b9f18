"""Inputs as people hold them. Emitted programs carry the source of these functions, so they use nothing of tprog's.

`known` is a program's known tokens as strings, and may be empty.
"""

import ast
import contextlib
import itertools
import json
import numbers
import re
from collections.abc import Sequence
from typing import Any


def token_text(token: Any, known: frozenset[str]) -> str:
    """An item as a string. 1 and 1.0 are the same, unless both are known."""
    if not isinstance(token := token.tolist() if hasattr(token, "tolist") else token, (str, numbers.Real)):
        raise ValueError(f"The token {token!r} is neither a string nor a number. Pass one flat list of tokens.")
    if isinstance(token, (str, bool)) or token % 1 or str(token) in known:
        return str(token).lower() if isinstance(token, bool) and str(token) not in known else str(token)
    whole = str(round(token))
    return f"{whole}.0" if f"{whole}.0" in known or ("0.0" in known and whole not in known) else whole


def characters_of(arguments: Sequence[str], known: frozenset[str]) -> Sequence[str]:
    """A command's arguments, for a program that reads characters. They are one text, unless they are tokens already."""
    if any(len(text) > 1 and text in known for text in arguments):
        return [token for text in arguments for token in ([text] if text in known else text)]
    are_tokens = " " in arguments or (" " not in known and all(len(text) == 1 for text in arguments))
    return ("" if are_tokens else " ").join(arguments)


def unpack_list(text: str, tokens: Sequence[str], known: frozenset[str]) -> Sequence[Any]:
    """The items of a printed list, such as [1, 2] or ["a", "b"]; or else the tokens."""
    item = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,;|'"()[\]{}]+"""
    literal = r"""['"]|(True|False|(0|-?[1-9]\d*)(\.0?)?)$"""
    items, outline = re.findall(item, text), re.sub(item, "x", text).strip()
    is_list = re.fullmatch(r"\[\]|\[ *(x,?\s*)*x\]|\((x, *)+x?\)|(x[,;|] *)+x", outline) and not known >= set(tokens)
    is_list = is_list and all(x in known or re.match(literal + r"|-?[\d.]+$", x) for x in items)
    if is_list and (outline.lstrip("x")[0] not in known or re.match(r"\W?\s*['\"]", text) if known else "[" in outline):
        with contextlib.suppress(ValueError, SyntaxError):
            return [json.loads(x) if x[0] == '"' else ast.literal_eval(x) if re.match(literal, x) else x for x in items]
    return tokens


def without_ending(text: str, ending: str) -> str:
    return text.rstrip().removesuffix(ending).rstrip() if ending else text


def with_fields(text: str, tokenizer: str) -> str:
    """The text of several arguments, with the `|` between them spaced as the examples had it."""
    return ("|" if tokenizer == "characters" else " | ").join(part.strip() for part in text.split("|"))


def check_fields(tokens: Sequence[Any], fields: int, numeric: Sequence[int], tokenizer: str) -> None:
    """Refuses another number of arguments, and a `numeric` one that is not one number."""
    given = ("" if tokenizer == "characters" else " ").join(map(str, tokens)).split("|")
    if fields > 1 and len(given) != fields:
        wanted = f"This program takes {fields} arguments with | between them"
        raise ValueError(f"{wanted}, and the input has {len(given)}. No argument can hold a |.")
    for number, text in enumerate(map(str.strip, given), 1):
        if fields > 1 and number in numeric and not re.fullmatch(r"[-+.]*\d[-+./\deE]*", text):
            raise ValueError(f"Argument {number} is {text!r}, and this program takes one number there.")


def spaced(tokens: Sequence[str], separator: str, tight_before: Sequence[str], tight_after: Sequence[str]) -> str:
    """The tokens as one text, with the separator between them, but not before or after those that are tight."""
    gaps = ("" if a in tight_after or b in tight_before else separator for a, b in itertools.pairwise(tokens))
    return "".join(map(str.__add__, tokens, [*gaps, ""]))


SHARED = (token_text, characters_of, unpack_list, without_ending, with_fields, check_fields, spaced)
