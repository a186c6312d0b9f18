"""Inputs as people hold them. Emitted programs carry the source of these functions, so they use nothing of tprog's.

`known` is a program's known tokens as strings, and may be empty.
"""

import itertools
import json
import re
from ast import literal_eval
from collections.abc import Sequence
from contextlib import suppress
from numbers import Real
from typing import Any


def token_text(token: Any, known: frozenset[str]) -> str:
    """A token of a list, an array or a tensor, as a string. 1 and 1.0 are the same unless both are known."""
    token = token.tolist() if hasattr(token, "tolist") else token
    if isinstance(token, str) or str(token) in known:
        return str(token)
    if not isinstance(token, Real):
        raise ValueError(f"The token {token!r} is neither a string nor a number. Pass one flat list of tokens.")
    if isinstance(token, bool) or token % 1:
        return str(token).lower() if str(token).lower() in known or not known else str(token)
    whole = str(round(token))
    return f"{whole}.0" if f"{whole}.0" in known or ("0.0" in known and whole not in known) else whole


def characters_of(arguments: Sequence[str], known: frozenset[str]) -> Sequence[str]:
    """A command's arguments, for a program that reads characters. They are one text, unless they are tokens already."""
    if any(len(text) > 1 and text in known for text in arguments):
        return [token for text in arguments for token in ([text] if text in known else text)]
    are_tokens = " " in arguments or (" " not in known and all(len(text) == 1 for text in arguments))
    return ("" if are_tokens else " ").join(arguments)


def unpack_list(text: str, tokens: Sequence[str], known: frozenset[str]) -> Sequence[Any]:
    """The items of a printed list, such as [1, 2] or ["a", "b"]. Text that could be meant as `tokens` gives those."""
    pattern = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\s,;|'"()[\]{}]+"""
    items, outline = re.findall(pattern, text), re.sub(pattern, "x", text).strip()
    if known.issuperset(tokens) or not re.fullmatch(r"\[\]|\[ *(x,?\s*)*x\]|\((x, *)+x?\)|(x[,;|] *)+x", outline):
        return tokens
    ambiguous = not all(item in known or re.match(r"""['"]|-?[\d.]+$|True$|False$""", item) for item in items)
    if known:
        ambiguous |= outline.lstrip("x")[0] in known and not (items and items[0][0] in "'\"")
    else:
        ambiguous |= outline[0] != "["
    with suppress(ValueError, SyntaxError):
        return tokens if ambiguous else list(map(unpack_item, items))
    return tokens


def unpack_item(item: str) -> Any:
    if item[0] == '"':
        return json.loads(item)
    return literal_eval(item) if re.fullmatch(r"'.*|True|False|(0|-?[1-9]\d*)(\.0?)?", item) else item


def without_ending(text: str, ending: str) -> str:
    return text.rstrip().removesuffix(ending).rstrip() if ending else text


def with_fields(text: str, fields: int, tokenizer: str) -> str:
    """The text of several arguments, with the `|` between them spaced as the examples had it."""
    if (given := text.count("|") + 1) != fields:
        wanted = f"This program takes {fields} arguments with | between them"
        raise ValueError(f"{wanted}, and the input has {given}. No argument can hold a |.")
    return ("|" if tokenizer == "characters" else " | ").join(part.strip() for part in text.split("|"))


def spaced(tokens: Sequence[str], separator: str, tight_before: Sequence[str], tight_after: Sequence[str]) -> str:
    """The tokens as one text, with the separator between them, but not before or after those that are tight."""
    gaps = ("" if a in tight_after or b in tight_before else separator for a, b in itertools.pairwise(tokens))
    return "".join(map(str.__add__, tokens, [*gaps, ""]))
