"""How a column of text becomes tokens. It is decided once, and every row is then split in that way."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from tprog.data.readers.records import Cell, Record, Request, few_values
from tprog.program.spelling import TOKENIZERS

Pair = tuple[str, str]
"""A row's cell in the column that is being judged, and its cell in the other one."""

_SEPARATORS = ",;|"
_THOUSANDS = re.compile(r"[-+]?\d{1,3}(,\d{3})+(\.\d+)?")
_TAG_BREAK = re.compile(r"[;|,\s]+")
_TAG_LIST = re.compile(r"[\w.+=/:()-]+([;|,][\w.+=/:()-]+)+")
# Scripts that are written without spaces, each with a length that its words stay under on average.
_UNSPACED_SCRIPTS = {
    re.compile("[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"): 3,
    re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]"): 9,
}


@dataclass(frozen=True)
class Splitter:
    tokenizer: str
    separator: str = ""  # a mark between the tokens that is not one of them, as in `12, 5`
    tag_parts: frozenset[int] = frozenset()  # of an input's joined cells, those that hold tags and not characters
    keeps_marks: bool = False  # the separator and any brackets are tokens after all

    def split(self, text: str, parts: Sequence[Cell] = ()) -> list[str]:
        if self.keeps_marks:
            return re.findall(rf"{_item(self.separator)}|\S", text)
        if self.separator:
            return _without_brackets(text).replace(self.separator, " ").split()
        if not (self.tag_parts and parts):
            return TOKENIZERS[self.tokenizer](text)
        tokens: list[str] = []
        for index, part in enumerate(parts):
            if index in self.tag_parts:
                tokens += _tags(part)
            else:
                tokens += [" "] * (index > 0 and index - 1 not in self.tag_parts) + list(_text(part))
        return tokens

    def __str__(self) -> str:
        if self.separator:
            return f"at {self.separator!r}, which is {'kept as a token' if self.keeps_marks else 'dropped'}"
        way = {"spaces": "at spaces", "characters": "into characters", "words": "into words and punctuation"}
        return way[self.tokenizer] + (", with each tag as one token" if self.tag_parts else "")


def _text(cell: Cell | None) -> str:
    return cell.strip() if isinstance(cell, str) else " ".join(token or "_" for token in cell or ())


def _tags(cell: Cell) -> list[str]:
    return list(filter(None, _TAG_BREAK.split(cell) if isinstance(cell, str) else cell))


def _without_brackets(text: str) -> str:
    return text[1:-1] if text[:1] + text[-1:] in ("[]", "()", "{}") else text


def _item(mark: str) -> str:
    return rf"[^\s{mark}\[\](){{}}]+"


def _list(mark: str) -> str:
    return rf"{_item(mark)}(?:[{mark}]\s*{_item(mark)})*"


def _most(truths: Sequence[bool], share: float = 0.5) -> bool:
    return sum(truths) > share * len(truths)


def _inputs(records: Sequence[Record]) -> list[Pair]:
    return [(record.input.strip(), _text(record.output)) for record in records if isinstance(record.input, str)]


def _outputs(records: Sequence[Record]) -> list[Pair]:
    return [(record.output.strip(), _text(record.input)) for record in records if isinstance(record.output, str)]


def input_splitter(records: Sequence[Record], named: str | None, prose: bool) -> Splitter:
    """The way to split training inputs, unless a tokenizer is `named`."""
    pairs = _inputs(records)
    tag_parts = _tag_parts(records, None)
    if named is not None:
        return Splitter(named, tag_parts=tag_parts if named == "characters" else frozenset())
    if not pairs:
        tokens = set[str | None]().union(*(record.input for record in records))
        return Splitter("characters" if " " in tokens and all(len(t or "") < 2 for t in tokens) else "spaces")
    texts = [text for text, _ in pairs]
    if (separator := _separator(texts)) and not _are_clauses(texts, separator, prose):
        return Splitter("spaces", separator)
    if tag_parts and _are_inflected(records, tag_parts):
        return Splitter("characters", tag_parts=tag_parts)
    if _are_numbers_of_outputs(pairs):
        return Splitter("spaces")
    unspaced = not _most([len(text.split()) > 1 for text, _ in pairs], 0.02) and any(len(text) > 1 for text, _ in pairs)
    if unspaced or (not _tag_words(pairs) and (_unsegmented(pairs) or _spelled_out(pairs) or _entries(pairs, prose))):
        return Splitter("characters", tag_parts=tag_parts)
    return Splitter("spaces")


def program_splitter(records: Sequence[Record], request: Request) -> Splitter:
    """The way to split inputs for the request's program, whose vocabulary is empty if it is open or not known."""
    tokenizer, vocabulary = request.input_tokenizer, request.vocabulary
    if tokenizer == "characters":
        return Splitter(tokenizer, tag_parts=_tag_parts(records, vocabulary or None))
    if request.tokenizer or tokenizer != "spaces":
        return Splitter(tokenizer)
    expected = "".join(mark for mark in _SEPARATORS if vocabulary and not any(mark in token for token in vocabulary))
    separator = _separator([text for text, _ in _inputs(records)], expected)
    return Splitter(tokenizer, separator if not vocabulary or separator in expected else "")


def output_splitter(records: Sequence[Record], inputs: Splitter, named: bool) -> Splitter:
    """The way to split outputs, if they are sequences. With a `named` tokenizer, no separator is looked for."""
    pairs = _outputs(records)
    texts = [text for text, _ in pairs]
    if not named and (separator := _separator(texts, inputs.separator)):
        aligned = _most([text.count(separator) + 1 == len(other.split()) > 1 for text, other in pairs])
        plain = inputs.tokenizer != "characters" or any(" " in text for text in texts)
        if plain and (inputs.separator or aligned or not few_values(texts)):
            return Splitter("spaces", separator)
    if inputs.tokenizer != "characters":
        words = len(set(texts)) > 2 / 3 * len(texts) and _spelled_out(pairs)  # and not the names of classes
        return Splitter("characters" if words and not named else "spaces")
    if _most([len(text) == len(other) and text.count(" ") <= other.count(" ") for text, other in pairs], 0.98):
        return Splitter("characters")
    more_spaces = [text.count(" ") > other.count(" ") for text, other in pairs if len(text) > 1]
    pieces = [piece for text in texts for piece in text.split()]
    short = any(more_spaces) and sum(map(len, pieces)) <= 2 * len(pieces)
    return Splitter(
        "spaces" if short or _most(more_spaces) or _most([_is_spaced_out(t) for t in texts]) else "characters"
    )


def known_output_splitter(records: Sequence[Record], usual: Splitter, known: Collection[str]) -> Splitter:
    """`usual`, unless another way gives more of the outputs that the program has."""
    texts = [text for text, _ in _outputs(records)]

    def share_known(splitter: Splitter) -> float:
        tokens = [token for text in texts for token in splitter.split(text)]
        return sum(token in known for token in tokens) / max(1, len(tokens))

    others = [Splitter("spaces"), *(Splitter("spaces", mark) for mark in _SEPARATORS)]
    # A number that the program never gave is still one token, though the program may know each of its digits.
    others += [] if all(re.fullmatch(r"[-\d\s]*", text) for text in texts) else [Splitter("characters")]
    return max([usual, *others], key=share_known)


def as_written(outputs: Splitter, records: Sequence[Record], inputs: Splitter) -> Splitter:
    """Keeps the separator and brackets of outputs, unless they only spell a list, just as they do in the inputs."""
    if not outputs.separator:
        return outputs

    def frames(pairs: Sequence[Pair]) -> set[str]:
        return {re.sub(_list(outputs.separator), "", text) for text, _ in pairs if text}

    around = frames(_outputs(records))
    alike = inputs.separator == outputs.separator and len(around) == 1 and around <= frames(_inputs(records))
    return replace(outputs, keeps_marks=not alike)


def _are_numbers_of_outputs(pairs: Sequence[Pair]) -> bool:
    """Whether inputs such as `12` are whole tokens of outputs that list numbers, and so not digits."""
    listed = {token for _, other in pairs if " " in other for token in other.split()}
    return _most([text.isdecimal() and text in listed for text, _ in pairs if len(text) > 1], 0.8)


def _is_spaced_out(text: str) -> bool:
    return len(text.split()) > 2 and len(text) < 2.5 * len(text.split())


def _separator(texts: Sequence[str], expected: str = "") -> str:
    """The mark that stands between all the tokens of these cells, if one does. An `expected` one needs less to show."""
    for mark in _SEPARATORS:
        marked = [text for text in texts if mark in text]
        if not marked or (mark not in expected and len(marked) < len(texts) / 3):
            continue
        listed = re.compile(f"{_list(mark)}[{mark}]?")
        spaced = _most([" " in text for text in marked])
        several = [_without_brackets(text) if spaced else text for text in texts if mark in text or " " in text]
        fitting = [bool(listed.fullmatch(text)) for text in several]
        if _most(fitting, 0.9) if spaced else all(fitting) and (mark in expected or _are_items(marked, mark)):
            return mark
    return ""


def _are_clauses(texts: Sequence[str], mark: str, prose: bool) -> bool:
    """Whether cells such as `well, fine` are short remarks, and not lists."""
    brief = prose or all(text.count(mark) < 2 for text in texts)
    return brief and f"{mark} " in "".join(texts) and _are_open_words([text.replace(mark, " ") for text in texts])


def _are_items(texts: Sequence[str], mark: str) -> bool:
    """Whether cells such as `12,5,12` are lists, and not numbers or strings in which the mark is a character."""
    items = [item for text in texts for item in text.split(mark)]
    if all(map(_THOUSANDS.fullmatch, texts)) or all(text.count(mark) < 2 for text in texts):
        return False
    if all(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", item) for item in items):
        return True
    return len(set(items)) <= len(items) / 2 and all(re.fullmatch(r"[\w.-]+", item) for item in items)


def _is_word(text: str) -> bool:
    return bool(text) and all(unicodedata.category(char)[0] in "LM" or char in "'’-.\u200c" for char in text)


def _are_open_words(texts: Collection[str]) -> bool:
    """Whether the texts are made of words, and of too many different ones for those to be a task's symbols."""
    words = [word for text in set(texts) for word in text.split()]
    if not _most([_is_word(word) for word in words], 0.8) or sum(map(len, words)) < 2 * len(words):
        return False
    return len(set(words)) >= min(len(words) / 2, 3 * len(set("".join(words))))


def _tag_words(pairs: Sequence[Pair]) -> bool:
    """Whether the other column gives each word of this one a tag."""
    tags = [tag for _, other in pairs for tag in other.split()]
    aligned = [len(text.split()) == len(other.split()) for text, other in pairs if " " in text]
    return _most(aligned, 0.9) and len(set(tags)) <= len(tags) / 2


def _unsegmented(pairs: Sequence[Pair]) -> bool:
    """Whether this is a script without spaces, in which any spaces part clauses and not words."""
    texts = [text for text, _ in pairs[:500]]
    letters = sum(map(str.isalpha, "".join(texts)))
    for script, word_length in _UNSPACED_SCRIPTS.items():
        runs = [
            count
            for text in texts
            if script.search(text)
            for run in text.split()
            if (count := len(script.findall(run)))
        ]
        if sum(runs) > 0.4 * letters:
            return sum(runs) > word_length * len(runs) or _most([" " not in text for text in texts], 2 / 3)
    return False


def _spelled_out(pairs: Sequence[Pair]) -> bool:
    """Whether the other column has about one short token for each letter of these words, as a pronunciation does."""

    def follows(text: str, other: str) -> bool:
        words, pieces = text.split(), other.split()
        letters = sum(map(len, words))
        in_step = len(words) < len(pieces) and 0.4 * letters <= len(pieces) <= 3 * letters + 2
        return in_step and len(other) <= 4 * len(pieces) and not any(len(word) > 3 and word in pieces for word in words)

    pairs = pairs[:: 1 + len(pairs) // 500]
    if few_values([other for _, other in pairs]) or not _most([follows(*pair) for pair in pairs], 0.8):
        return False
    pieces = {piece for _, other in pairs for piece in other.split()}
    words = [word for text, _ in pairs for word in text.split() if len(word) > 1]
    return _are_open_words([text for text, _ in pairs]) and not _most([word in pieces for word in words])


def _entries(pairs: Sequence[Pair], prose: bool) -> bool:
    """Whether these are a dictionary's entries: single words that seldom recur, and a few phrases."""
    labelled = few_values([other for _, other in pairs])
    single = _most([" " not in text for text, _ in pairs], 0.9 if labelled else 2 / 3)
    return single and not (labelled and prose) and _are_open_words([text for text, _ in pairs])


def _tag_parts(records: Sequence[Record], vocabulary: Collection[str] | None) -> frozenset[int]:
    """The joined cells that hold tags, such as `V;PST`, beside one that does not."""
    columns = list(zip(*(record.parts for record in records)))

    def holds_tags(index: int, cells: Sequence[Cell]) -> bool:
        if _most([isinstance(cell, tuple) or bool(_TAG_LIST.fullmatch(cell)) for cell in cells]):
            shaped = True
        else:
            recur = len(set(cells)) <= 0.6 * len(cells) and all(len(_tags(cell)) < 9 for cell in cells)
            shaped = recur and (index > 0 or all(_text(cell).isupper() for cell in cells))
        if vocabulary is None:
            return shaped
        tags = [tag for cell in cells for tag in _tags(cell)]
        return any(len(tag) > 1 and tag in vocabulary for tag in tags) or (
            shaped and _most([t in vocabulary for t in tags])
        )

    found = frozenset(index for index, cells in enumerate(columns) if holds_tags(index, cells))
    return found if len(found) < len(columns) else frozenset()


def _are_inflected(records: Sequence[Record], tag_parts: frozenset[int]) -> bool:
    """Whether the cells beside the tags are words, and the outputs are their forms or sounds and not classes."""
    words = [" ".join(_text(part) for n, part in enumerate(record.parts) if n not in tag_parts) for record in records]
    outputs = [_text(record.output) for record in records]
    worded = _most([len(word) > 1 and all(map(_is_word, word.split())) and word.count(" ") < 3 for word in words], 0.8)
    reshaped = [
        sum(char in word for char in output) >= len(output) / 2 and not set(output.split()) <= set(word.split())
        for word, output in zip(words, outputs)
    ]
    long = _most([len(word) > 2 * len(word.split()) - 1 for word in words])
    return worded and long and (_most(reshaped) or (_most([" " not in w for w in words]) and not few_values(outputs)))
