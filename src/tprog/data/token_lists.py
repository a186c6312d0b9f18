"""`listed_tokens`: the one reading of a flag or keyword that lists tokens."""

import re
from collections.abc import Iterable, Set

from tprog.errors import TprogError
from tprog.program.inputs import token_text, unpack_list

_ITEM = re.compile(r"[^\s,;|()[\]]+")
_RANGE = re.compile(r"(?<![^\s,[])(((\d+|[a-zA-Z])(-|–|\.\.+| to )(\d+|[a-zA-Z]))+(?![^\s,\]])|range\(|\.\.\.|…)")


def listed_tokens(given: str | Iterable[object], name: str, *, by_character: bool = False) -> tuple[str, ...]:
    """The distinct tokens of a collection, or of text that parts them by spaces or prints a list, as `0,1,2` does.

    With `by_character`, one plain word stands for its characters. Text that may mean something else is refused, under
    the `name` of its flag.
    """
    if not isinstance(given, Iterable):
        raise TprogError(f"{name} is {given!r}. List the tokens, as in 'a b c'.")
    items = _items_in(given, name, by_character) if isinstance(given, str) else given
    try:
        tokens = [token_text(item, frozenset()) for item in items]
    except ValueError as error:
        raise TprogError(f"{name}: {error}") from error
    if not tokens or "" in tokens:
        raise TprogError(f"{name} is empty, or lists an empty token. List the tokens, as in 'a b c'.")
    return tuple(dict.fromkeys(sorted(tokens) if isinstance(given, Set) else tokens))


def _items_in(text: str, name: str, by_character: bool) -> Iterable[object]:
    words, items = text.split(), _ITEM.findall(text)
    is_plain = all(len(item) == 1 for item in items) or all(re.search(r"\w", item) for item in items)
    alone = [word for word in words if len(word) == 1]
    listed = unpack_list(text, words, frozenset(items + alone if is_plain else alone))
    if listed is not words and re.search("['\"]", text):
        return listed
    if not (_RANGE.search(text) or re.fullmatch("[2-9]", text)):  # that may be meant as a count
        if listed is not words and len(listed) > 1:
            return listed
        if by_character and words == [text] and all(text.count(separator) < 2 for separator in ",;|"):
            return text
        if not any(len(word) > 1 and (len(words) == 1 or re.search("[,;]", word)) for word in words):
            return words
    raise TprogError(
        f"{name} is {text!r}, which can be read in more than one way. Write out every token, with spaces between "
        """them, as in 'a b c'; or quote each in a list, as in '["ab", "0-9"]'."""
    )
