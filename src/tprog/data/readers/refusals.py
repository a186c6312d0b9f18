"""Rows that would be misread as examples: conversations, scored choices, character spans, and parts of prompts."""

import json
import re
from collections.abc import Iterable

from tprog.data.readers.columns import ABSENT, Columns, Table
from tprog.data.readers.records import excerpt
from tprog.errors import TprogError

_SPEAKER = re.compile(r"""(?i)['"](role|from|speaker|author)['"]: ['"](user|human|assistant|gpt|model|bot)['"]""")
_TURN = re.compile(r"""['"](?:content|value|text)['"]: (['"])(.*?)\1[,}]""")
_SCORE = re.compile(r"""['"]([^'"]+)['"]: ['"]?(-?\d+(?:\.\d+)?)['"]?[,}]""")
_PARTS_OF_PROMPTS = ("instruction", "instructions", "choices", "options", "endings")
_OFFSET, _TYPE = r"""['"]?(\d{1,9})['"]?""", r"""['"]([^\W\d][^'"]*)['"]"""
_SPAN = re.compile(rf"[\[(]\s*{_OFFSET},\s*{_OFFSET},\s*{_TYPE}\s*[\])]")
_KEYS_OF_A_SPAN = {"(?:start|begin)": _OFFSET, "end": _OFFSET, "(?:label|type|tag|entity)": _TYPE}


def refuse_conversation(place: object, printed: str) -> None:
    """Raises if what is printed holds the turns of a conversation, and shows its last two as an example."""
    if printed.startswith(("[", "{")) and _SPEAKER.search(printed):
        asked, answered = ["a b", "b a", *(excerpt(text) for _, text in _TURN.findall(printed))][-2:]
        raise TprogError(
            f"{place} is a conversation. Give the user's turn as the input and the assistant's as the output, "
            f"one example a row: {json.dumps({'input': asked, 'output': answered}, ensure_ascii=False)}"
        )


def refuse_structures(table: Table, columns: Iterable[int]) -> None:
    """Raises if one of these columns holds character spans, conversations, or a score for each of several choices."""
    for place, cells in table.rows[:100]:
        structures = [printed for index in columns if (printed := str(cells[index])).startswith(("[", "{", "("))]
        refuse_conversation(place, " ".join(structures))
        for printed in structures:
            if spans := _spans(printed):
                text = max((cell for cell in cells if isinstance(cell, str) and cell != printed), key=len, default="")
                raise TprogError(
                    f"{place} gives its entities as character spans: {excerpt(printed)}. Give tokens, "
                    f"and one tag for each, instead: {_as_tags(text, spans)}"
                )
            if printed[0] == "{" and len(scores := _SCORE.findall(printed)) == printed.count(": ") > 1:
                best = max(scores, key=lambda score: float(score[1]))[0]
                raise TprogError(
                    f"{place} scores several choices: {excerpt(printed)}. Give the choice with the top score as its "
                    f'label instead: "label": "{best}"'
                )


def _spans(printed: str) -> list[tuple[str, ...]]:
    """The start, end and type of each, as annotation tools export them."""
    if not re.match(r"[\[(]\s*[\[({]|\{", printed):
        return []
    keyed = (
        re.findall(rf"""(?i)['"]\w*{key}\w*['"]:\s*\[?{value}""", printed) for key, value in _KEYS_OF_A_SPAN.items()
    )
    return _SPAN.findall(printed) or list(zip(*keyed))


def _as_tags(text: str, spans: list[tuple[str, ...]]) -> str:
    def tag(word: re.Match[str]) -> str:
        for start, end, kind in spans:
            if word.start() < int(end) and int(start) < word.end():
                return f"{'I' if text[int(start) : word.start()].strip() else 'B'}-{kind}"
        return "O"

    words = list(re.finditer(r"\w+|\S", text))[:12]
    return json.dumps({"tokens": [word[0] for word in words], "tags": list(map(tag, words))}, ensure_ascii=False)


def refuse_partial_input(table: Table, chosen: Columns) -> None:
    """Raises if a column that is not used holds the instruction, the choices, the speaker, or all of the text."""
    names, is_empty = table.names, not any(table.sample[chosen.inputs[0]])
    for index in table.named([*_PARTS_OF_PROMPTS, *filter(None, table.plain * is_empty)], *chosen.used):
        if len(set(table.sample[index])) > 1:
            name, used = names[index], ",".join(names[other] or str(other + 1) for other in chosen.inputs)
            raise TprogError(
                f"{table.rows[0][0]}: {name!r} differs from row to row, and is not in the input. Take it alone with "
                f"--input-column {name}, join it with --input-column {name},{used}, or leave it out with "
                f"--input-column {used}."
            )
    if "role" in table.plain:
        refuse_conversation(table.where, str([dict(zip(names, cells)) for _, cells in table.rows[:3]]))


def refuse_mixed_rows(table: Table) -> None:
    """Among a generator's rows, one without a completion or with an input instead."""
    if "prompt" not in table.plain or (table.names[1:] and "completion" not in table.plain):
        return
    for place, cells in table.rows:
        given = {name for name, cell in zip(table.plain, cells) if cell is not None and cell is not ABSENT}
        if "input" in given and "prompt" not in given:
            raise TprogError(
                f"{place} has an input, but other rows have a prompt. "
                "Use prompt and completion in every row, or input and output."
            )
        if given.isdisjoint(["input", "completion"]):
            raise TprogError(f"{place} has a prompt without a completion. Add one; it may be empty.")
