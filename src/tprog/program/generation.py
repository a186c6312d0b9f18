"""Greedy decoding, which is the same for every form of a generator that runs inside tprog."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Protocol

from tprog.errors import TprogError, counted
from tprog.program.interpreter import Slots
from tprog.program.layout import Layout
from tprog.program.values import END, Value, value_of

DEFAULT_LIMIT = 2_000
"""The most tokens that a generator writes, unless its caller says otherwise."""

NextTokens = Callable[[Mapping[int, list[Value]]], Sequence[str | None]]
"""The token after each row of a prompt, `END` and a completion so far. Rows are keyed by the number of their prompt."""


class Reader(Protocol):
    @property
    def layout(self) -> Layout: ...
    @property
    def max_length(self) -> int | None: ...
    def read(self, tokens: Collection[Any] | str, /) -> list[str | int]: ...


def generate(next_tokens: NextTokens, reader: Reader, prompts: Sequence[Sequence[Value]], limit: int) -> list[Slots]:
    """Each prompt's completion, then None if it ended by itself. `note_on_stop` says why else it may stop."""
    if not isinstance(limit, int) or limit < 1:
        raise TprogError(f"--limit is {limit}. Use a whole number, 1 or more.")
    completions: list[Slots] = [[] if prompt else [*reader.layout.when_empty, None] for prompt in prompts]
    rows = {number: [*prompt, END] for number, prompt in enumerate(prompts) if prompt}
    while rows:
        for (number, row), token in zip(list(rows.items()), next_tokens(rows)):
            has_room = len(completions[number]) < limit and len(row) - 1 != reader.max_length
            if token is None or has_room:
                completions[number].append(token)
            if token is not None and has_room and _can_follow(reader, row[0], token):
                row.append(value_of(token))
            else:
                del rows[number]
    return completions


def note_on_stop(reader: Reader, prompt: Sequence[Value], slots: Slots) -> list[str]:
    """Why a completion was stopped before its end mark, if it was."""
    if not reader.layout.generates or slots[-1:] == [None]:
        return []
    stopped = f"It was stopped after {counted(len(slots), 'token')}, before its end mark"
    if slots and not _can_follow(reader, prompt[0], str(slots[-1])):
        return [f"{stopped}: it cannot read back the last one."]
    if len(prompt) + len(slots) == reader.max_length:
        return [f"{stopped}: a prompt and its completion may have {reader.max_length:,} together."]
    return [f"{stopped}. Check the prompt, or raise the limit."]


def _can_follow(reader: Reader, first: Value, token: str) -> bool:
    try:
        return bool(reader.read([first, token]))
    except TprogError:
        return False
