"""The refusal of rows that were made for language models: conversations, scored choices, and instructions."""

import json
import re
from collections.abc import Sequence

from tprog.data.readers.character_spans import refuse_spans
from tprog.data.readers.columns import Columns, Row, plain_name
from tprog.data.readers.records import excerpt
from tprog.errors import TprogError

_SPEAKER = re.compile(r"""(?i)['"](role|from|speaker|author)['"]: ['"](user|human|assistant|gpt|model|bot)['"]""")
_TURN = re.compile(r"""['"](?:content|value|text)['"]: (['"])(.*?)\1[,}]""")
_SCORE = re.compile(r"""['"]([^'"]+)['"]: ['"]?(-?\d+(?:\.\d+)?)['"]?[,}]""")
_PARTS_OF_PROMPTS = ("instruction", "instructions", "choices", "options", "endings")


def refuse_conversation(place: object, printed: str) -> None:
    """Raises if what is printed holds the turns of a conversation, and shows its last two as an example."""
    if printed.startswith(("[", "{")) and _SPEAKER.search(printed):
        asked, answered = ["a b", "b a", *(excerpt(text) for _, text in _TURN.findall(printed))][-2:]
        raise TprogError(
            f"{place} is a conversation. Give the user's turn as the input and the assistant's as the output, "
            f"one example a row: {json.dumps({'input': asked, 'output': answered}, ensure_ascii=False)}"
        )


def refuse_structures(rows: Sequence[Row], columns: Sequence[int]) -> None:
    """Raises if one of these columns holds conversations, character spans, or a score for each of several choices."""
    refuse_spans(rows, columns)
    place, cells = rows[0]
    shown = [str(cells[index]) for index in columns]
    refuse_conversation(place, " ".join(printed for printed in shown if printed.startswith(("[", "{"))))
    for printed in shown:
        if printed.startswith("{") and len(scores := _SCORE.findall(printed)) == printed.count(": ") > 1:
            best = max(scores, key=lambda score: float(score[1]))[0]
            raise TprogError(
                f"{place} scores several choices: {excerpt(printed)}. Give the choice with the top score as its "
                f'label instead: "label": {json.dumps(best, ensure_ascii=False)}'
            )


def refuse_partial_input(names: Sequence[str], rows: Sequence[Row], chosen: Columns) -> None:
    """Raises if a column that is not used holds the instruction or the choices, or the text that all inputs lack."""
    is_empty = all(str(cells[chosen.inputs[0]]) in ("", "None") for _, cells in rows)
    for index, name in sorted(enumerate(names), key=lambda column: plain_name(column[1]) not in _PARTS_OF_PROMPTS):
        is_part = index not in chosen.used and (is_empty or plain_name(name) in _PARTS_OF_PROMPTS)
        if name and is_part and len({str(cells[index]) for _, cells in rows}) > 1:
            used = ",".join(names[other] or str(other + 1) for other in chosen.inputs)
            raise TprogError(
                f"{rows[0][0]}: {name!r} differs from row to row, and is not in the input. Take it alone with "
                f"--input-column {name}, join it with --input-column {name},{used}, or leave it out with "
                f"--input-column {used}."
            )
