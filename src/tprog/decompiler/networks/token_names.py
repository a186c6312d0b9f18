"""The names of a network's ids, as a user or a tokenizer gives them."""

import json
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from numbers import Integral
from pathlib import Path
from typing import Any

from tprog.data.readers.text_file import open_text
from tprog.errors import TprogError
from tprog.hugging_face import token_text
from tprog.program.values import token_of
from tprog.store.runs import PathLike

Names = Mapping[int, str]
Tokens = PathLike | Sequence[str] | Mapping[str, int] | Mapping[int, str]

_FORMS = "List the names in id order, one a line or as a .json list, or map each name to its id."


def read_token_names(tokens: Tokens) -> Names:
    """From a list, a mapping in either direction, a tokenizer, or a file. A line is a name, spaces and all."""
    listed: Any
    origin, listed = "The token list", tokens.get_vocab() if hasattr(tokens, "get_vocab") else tokens
    if isinstance(tokens, str | os.PathLike):
        if not Path(tokens).is_file():
            raise TprogError(f"There is no file {tokens}. Check the path after --tokens.")
        origin, file = str(tokens), open_text(Path(tokens), None)
        text = "\n".join(file.lines).rstrip("\n")
        try:
            listed = json.loads(text) if file.suffix == ".json" else text.split("\n")
        except (ValueError, RecursionError) as error:
            raise TprogError(f"{origin} is not valid JSON. {_FORMS}") from error
        if file.suffix != ".json" and all(re.search(r"\S\s+-?\d[\d.]*$", line) for line in listed):
            raise TprogError(f"{origin} has a number after each token. {_FORMS}")
    if isinstance(listed, Mapping):
        are_ids = all(isinstance(value, Integral) for value in listed.values())
        pairs = [(value, key) if are_ids else (key, value) for key, value in listed.items()]
    else:
        pairs = [] if isinstance(listed, Set | str | int | float | None) else list(enumerate(listed))
    if not pairs or not all(str(number).isdecimal() for number, _ in pairs):
        raise TprogError(f"{origin} does not say which id each token has. {_FORMS}")
    named = [(int(number), token_of(name)) for number, name in pairs]
    if empty := [number for number, name in named if not name]:
        raise TprogError(f"{origin} has no token for the id {empty[0]}. {_FORMS}")
    if repeated := [item for item, count in Counter(item for pair in named for item in pair).items() if count > 1]:
        raise TprogError(f"{origin} lists {repeated[0]!r} twice. Give each id a name of its own.")
    return dict(named)


def ids_by_text(tokenizer: Any) -> dict[str, int]:
    """By what a token decodes to within a text, such as ` Cleo` for `ĠCleo`, unless another does too."""
    texts = {number: token_text(tokenizer, number) for number in tokenizer.get_vocab().values()}
    counts = Counter(texts.values())
    return {text: number for number, text in texts.items() if counts[text] == 1}


def listed_names(names: Names | None, size: int) -> list[str]:
    return [str(number) if names is None else names.get(number, f"<id:{number}>") for number in range(size)]
