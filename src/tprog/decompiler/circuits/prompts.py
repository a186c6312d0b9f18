"""Rows of text as token ids, each with its expected answer and a corrupt prompt."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from random import Random
from typing import Any

from tprog.data.readers.records import excerpt, listing
from tprog.decompiler.circuits.model import Ids, Prompt
from tprog.decompiler.networks.inputs import Fields
from tprog.decompiler.networks.network import SET_SEPARATOR
from tprog.decompiler.networks.token_names import ids_by_text
from tprog.errors import TprogError

_COLUMNS = {
    "prompt": ("prompt", "clean", "clean_prompt", "text", "input"),
    "corrupt": ("corrupt", "corrupted", "corrupt_prompt", "corrupted_prompt"),
    "answer": ("answer", "answers"),
    "wrong": ("wrong", "wrong_answers"),
}
_ROW = 'A row looks like {"prompt": "Ann met Bob, and Bob thanked", "answer": " Ann"}.'


def are_prompts(rows: Sequence[Fields]) -> bool:
    """Whether the first row is text, as opposed to a list of ids or of tokens."""
    fields = rows[0][1]
    return not any(isinstance(fields.get(key), list) for key in ("input", "input_ids")) and any(
        isinstance(cell, str) for cell in fields.values()
    )


def read_prompts(rows: Sequence[Fields], tokenizer: Any, longest: int) -> list[Prompt]:
    """The distinct ones. `longest` leaves room for the start token."""
    by_text = cache(lambda: ids_by_text(tokenizer.backend_tokenizer))

    def encoded(place: object, text: object) -> Ids:
        if not isinstance(text, str) or not text:
            raise TprogError(f"{place} has {excerpt(repr(text))} where the text of a prompt belongs. {_ROW}")
        ids = tuple(tokenizer.encode(text, add_special_tokens=False))
        ids = ids[1:] if ids[:1] == (tokenizer.bos_token_id,) else ids
        if not 0 < len(ids) <= longest:
            raise TprogError(f"{place} has a prompt of {len(ids):,} tokens, and it may have 1 to {longest}. Change it.")
        return ids

    def token(place: object, text: str, is_in_set: bool) -> int:
        if is_in_set and SET_SEPARATOR in text:
            raise TprogError(f"{place} lists {text!r}, but {SET_SEPARATOR} joins the tokens of a set. Leave it out.")
        if text not in by_text():
            parts = [tokenizer.decode(number) for number in tokenizer.encode(text, add_special_tokens=False)]
            raise TprogError(
                f"{place} has the answer {excerpt(repr(text))}, which is not one token but {excerpt(repr(parts))}. "
                "Only the next token is explained, so give the first, with any space that stands before it."
            )
        return by_text()[text]

    def tokens(place: object, cell: Any) -> Ids:
        texts = cell if isinstance(cell, list) else [] if cell is None else [cell]
        return tuple(dict.fromkeys(token(place, str(text), len(texts) > 1) for text in texts))

    prompts: dict[Ids, Prompt] = {}
    for place, written in rows:
        fields = {str(key).lower(): cell for key, cell in written.items()}
        text, corrupt, answer, wrong = (
            next((fields[key] for key in keys if fields.get(key) not in (None, "")), None) for keys in _COLUMNS.values()
        )
        if text is None:
            raise TprogError(f'{place} has no "prompt" among its columns, {listing(fields)}. Rename one. {_ROW}')
        ids, other = encoded(place, text), () if corrupt is None else encoded(place, corrupt)
        if other and len(other) != len(ids):
            raise TprogError(
                f"{place} has a prompt of {len(ids)} tokens, and a corrupt one of {len(other)}. Patching needs as many "
                "in both. Change it, or leave it out to have one made."
            )
        prompt = Prompt(ids, other, tokens(place, answer), tokens(place, wrong), str(place))
        if set(prompt.answer) & set(prompt.wrong):
            raise TprogError(f'{place} has the same token as its "answer" and as "wrong". Take it out of one.')
        prompts.setdefault(ids, prompt)
    return list(prompts.values())


def with_corrupt_prompts(prompts: Sequence[Prompt], random: Random) -> list[Prompt]:
    """Those that lack one get it by drawing anew each token that varies between prompts, given its two neighbours.

    That fills the slots of a template again. A prompt that has no such slot gets the tokens of any others.
    """

    def slots(ids: Ids) -> list[tuple[int | None, int | None]]:
        return list(zip((None, *ids), (*ids[1:], None)))

    fillers, anywhere = defaultdict(list), [token for prompt in prompts for token in prompt.ids]
    for prompt in prompts:
        for slot, token in zip(slots(prompt.ids), prompt.ids):
            fillers[slot].append(token)

    def corrupted(ids: Ids) -> Ids:
        others = ([other for other in fillers[slot] if other not in ids] for slot in slots(ids))
        drawn = (*(random.choice(some or [token]) for some, token in zip(others, ids[:-1])), ids[-1])
        return drawn if drawn != ids else tuple(random.choices(anywhere, k=len(ids)))

    return [prompt if prompt.corrupt else prompt._replace(corrupt=corrupted(prompt.ids)) for prompt in prompts]
