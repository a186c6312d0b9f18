"""The refusal of entities that are given as offsets into a text, as annotation tools export them."""

import json
import re
from collections.abc import Sequence

from tprog.data.readers.columns import Row
from tprog.data.readers.records import excerpt
from tprog.errors import TprogError

_SAMPLED_ROWS = 100
_SHOWN_TOKENS = 12
_OFFSET = r"""['"]?(\d{1,9})['"]?"""
_TYPE = r"""['"]([^\W\d][^'"]*)['"]"""
_TRIPLE = re.compile(rf"[\[(]\s*{_OFFSET},\s*{_OFFSET},\s*{_TYPE}\s*[\])]")
_KEYED = [
    re.compile(rf"""(?i)['"]\w*{key}\w*['"]:\s*\[?{value}""")
    for key, value in (("(?:start|begin)", _OFFSET), ("end", _OFFSET), ("(?:label|type|tag|entity)", _TYPE))
]


def refuse_spans(rows: Sequence[Row], columns: Sequence[int]) -> None:
    """Raises if one of these columns holds spans, and shows that example as tokens and tags."""
    for place, cells in rows[:_SAMPLED_ROWS]:
        for index in columns:
            if spans := _spans(str(cells[index])):
                texts = [cell for other, cell in enumerate(cells) if other != index and isinstance(cell, str)]
                raise TprogError(
                    f"{place} gives its entities as character spans: {excerpt(str(cells[index]))}. Give tokens, "
                    f"and one tag for each, instead: {_as_tags(max(texts, key=len, default=''), spans)}"
                )


def _spans(printed: str) -> list[tuple[int, int, str]]:
    if not re.match(r"[\[(]\s*[\[({]|\{", printed):
        return []
    found = _TRIPLE.findall(printed) or zip(*(pattern.findall(printed) for pattern in _KEYED))
    return [(int(start), int(end), kind) for start, end, kind in found]


def _as_tags(text: str, spans: Sequence[tuple[int, int, str]]) -> str:
    if not text:
        text, spans = "Ada sings", [(0, 3, "PER")]
    words = list(re.finditer(r"\w+|\S", text))[:_SHOWN_TOKENS]
    tags = ["O"] * len(words)
    for start, end, kind in spans:
        inside = [position for position, word in enumerate(words) if word.start() < end and start < word.end()]
        for position in inside:
            tags[position] = f"{'B' if position == inside[0] else 'I'}-{kind}"
    return json.dumps({"tokens": [word[0] for word in words], "tags": tags}, ensure_ascii=False)
