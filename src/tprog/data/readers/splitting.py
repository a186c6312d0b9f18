"""How a column of text becomes tokens. It is decided once, and every row is then split in that way."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from tprog.data.readers.columns import Cells
from tprog.data.readers.records import Cell, Records, Request, few_values, mostly, spread, text_of
from tprog.program.inputs import without_ending
from tprog.program.spelling import TOKENIZERS

Pairs = Sequence[tuple[str, str]]
"""For each row, its cell in the column that is being judged, and its cell in the other one."""

_SEPARATORS = ",;|"
_THOUSANDS = re.compile(r"[-+]?\d{1,3}(,\d{3})+(\.\d+)?")
_TAG_LIST = re.compile(r"[\w.+=/:()-]+([;|,][\w.+=/:()-]+)+")
_ITEM = r"[^\s{0}\[\](){{}}]+"  # of a list whose separator takes the place of {0}
_LIST = rf"{_ITEM}(?:[{{0}}]\s*{_ITEM})*"
# Scripts that are written without spaces, each with a length that its words stay under on average.
_UNSPACED_SCRIPTS = {
    "[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]": 3,
    "[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]": 9,
}
_WAYS = {"spaces": "at spaces", "characters": "into characters", "words": "into words and punctuation"}


@dataclass(frozen=True)
class Splitter:
    tokenizer: str
    separator: str = ""  # a mark between the tokens that is not one of them, as in `12, 5`
    tag_parts: frozenset[int] = frozenset()  # of an input's joined cells, those that hold tags and not characters
    keeps_marks: bool = False  # the separator and any brackets are tokens after all
    ending: str = ""  # a word that ends every text, and is no token

    @property
    def spells(self) -> bool:
        return self.tokenizer == "characters"

    def split(self, text: str) -> list[str]:
        text = without_ending(text.lstrip(), self.ending) if self.ending else text
        if self.keeps_marks:
            return re.findall(_ITEM.format(self.separator) + r"|\S", text)
        if self.separator:
            return _without_brackets(text).replace(self.separator, " ").split()
        return TOKENIZERS[self.tokenizer](text)

    def split_with_tags(self, parts: Sequence[Cell]) -> list[str]:
        tokens: list[str] = []
        for index, part in enumerate(parts):
            gap = " " * (index > 0 and index - 1 not in self.tag_parts)
            tokens += _tags(part) if index in self.tag_parts else gap + text_of(part)
        return tokens

    def __str__(self) -> str:
        if self.separator:
            return f"at {self.separator!r}, which is {'kept as a token' if self.keeps_marks else 'dropped'}"
        tags, ending = ", with each tag as one token", f", without the ending {self.ending!r}"
        return _WAYS[self.tokenizer] + tags * bool(self.tag_parts) + ending * bool(self.ending)


SPACES, CHARACTERS = Splitter("spaces"), Splitter("characters")


def _tags(cell: Cell) -> list[str]:
    return re.findall(r"[^;|,\s]+", text_of(cell))


def _without_brackets(text: str) -> str:
    return text[1:-1] if text[:1] + text[-1:] in ("[]", "()", "{}") else text


def _input_texts(records: Records) -> list[str]:
    """Of several cells, the longest, which is the likeliest to be a list."""
    cells = (max(record.parts or [record.input], key=len) for record in records)
    return [cell.strip() for cell in cells if isinstance(cell, str)]


def _outputs(records: Records) -> Pairs:
    return [(record.output.strip(), text_of(record.input)) for record in records if isinstance(record.output, str)]


def input_splitter(records: Records, named: str | None, prose: bool) -> Splitter:
    """The way in which training inputs look to be split, unless a tokenizer is `named`."""
    pairs = [(record.input.strip(), text_of(record.output)) for record in records if isinstance(record.input, str)]
    texts, characters = [text for text, _ in pairs], Splitter("characters", tag_parts=_tag_parts(records))
    if named is not None:
        return characters if named == "characters" else Splitter(named)
    if not pairs:
        tokens = {token or "" for record in records for token in record.input}
        return CHARACTERS if " " in tokens and max(map(len, tokens)) == 1 else SPACES
    if characters.tag_parts and _are_inflected(records, characters.tag_parts):
        return characters
    if (separator := _separator(_input_texts(records))) and not _are_clauses(texts, separator, prose):
        return Splitter("spaces", separator)
    listed = {token for _, other in pairs if " " in other for token in other.split()}
    if mostly((text.isdecimal() and text in listed for text in texts if len(text) > 1), 0.8):  # `12 -> 10 11 12`
        return SPACES
    is_labelled = few_values([other for _, other in pairs])
    are_entries = _are_open_words(texts) and not (is_labelled and prose)  # of a dictionary, which has some phrases
    phrases = (0.1 if is_labelled else 1 / 3) if are_entries else 0.02
    is_unspaced = not mostly((len(text.split()) > 1 for text in texts), phrases) and max(map(len, texts)) > 1
    return characters if is_unspaced or _is_unsegmented(texts[:500]) or _are_spelled_out(pairs) else SPACES


def program_splitter(records: Records, request: Request) -> Splitter:
    """The way to split inputs for the request's program, whose vocabulary is empty if it is open or not known."""
    tokenizer, vocabulary = request.input_tokenizer, request.vocabulary
    splitter = Splitter(tokenizer, ending=request.program.input_format.ending if request.program else "")
    if splitter.spells and request.fields == 1:
        return replace(splitter, tag_parts=_tag_parts(records, vocabulary))
    if request.tokenizer or tokenizer != "spaces":
        return splitter
    expected = "".join(mark for mark in _SEPARATORS if vocabulary and mark not in "".join(vocabulary))
    separator = _separator(_input_texts(records), expected)
    return replace(splitter, separator=separator * (not vocabulary or separator in expected))


def output_splitter(records: Records, inputs: Splitter, options: Request) -> Splitter:
    """The way in which outputs look to be split, if they are sequences."""
    if options.output_tokenizer:
        return Splitter(options.output_tokenizer)
    pairs = _outputs(records)
    texts = [text for text, _ in pairs]
    if not options.tokenizer and (separator := _separator(texts, inputs.separator)):
        is_aligned = mostly(text.count(separator) + 1 == len(other.split()) > 1 for text, other in pairs)
        is_plain = not inputs.spells or " " in "".join(texts)
        if is_plain and (inputs.separator or is_aligned or not few_values(texts)):
            return Splitter("spaces", separator)
    if not inputs.spells:
        are_words = len(set(texts)) > 2 / 3 * len(texts) and _are_spelled_out(pairs)  # and not the names of classes
        return (
            CHARACTERS if are_words and not (options.tokenizer or any(record.parts for record in records)) else SPACES
        )
    more_spaces = [text.count(" ") > other.count(" ") for text, other in pairs if len(text) > 1]
    pieces = " ".join(texts).split()
    return (
        SPACES if mostly(more_spaces) or (any(more_spaces) and len("".join(pieces)) <= 2 * len(pieces)) else CHARACTERS
    )


def known_output_splitter(records: Records, usual: Splitter, known: Collection[str]) -> Splitter:
    """`usual`, unless another way gives more of the outputs that the program has."""
    texts = [text for text, _ in _outputs(records)]

    def share_known(splitter: Splitter) -> float:
        tokens = [token for text in texts for token in splitter.split(text)]
        return sum(token in known for token in tokens) / max(1, len(tokens))

    others = [Splitter("spaces", mark) for mark in ("", *_SEPARATORS)]
    # A number that the program never gave is still one token, though the program may know each of its digits.
    others += [] if re.fullmatch(r"[-\d\s]*", "".join(texts)) else [CHARACTERS]
    return max([usual, *others], key=share_known)


def as_written(outputs: Splitter, records: Records, inputs: Splitter) -> Splitter:
    """Keeps the separator and brackets of outputs, unless they only spell a list, just as they do in the inputs."""
    if not outputs.separator:
        return outputs

    def frames(texts: Cells) -> set[str]:
        return {re.sub(_LIST.format(outputs.separator), "", text) for text in texts if text}

    around = frames([text for text, _ in _outputs(records)])
    is_alike = inputs.separator == outputs.separator and len(around) == 1 and around <= frames(_input_texts(records))
    return replace(outputs, keeps_marks=not is_alike)


def _separator(texts: Cells, expected: str = "") -> str:
    """The mark that stands between all the tokens of these cells, if one does. An `expected` one needs less to show."""
    for mark in _SEPARATORS:
        marked = [text for text in texts if mark in text]
        if not marked or (mark not in expected and len(marked) < len(texts) / 3):
            continue
        listed, is_spaced = re.compile(f"{_LIST.format(mark)}[{mark}]?"), mostly(" " in text for text in marked)
        several = (_without_brackets(text) if is_spaced else text for text in texts if mark in text or " " in text)
        fitting = map(listed.fullmatch, several)
        if mostly(fitting, 0.9) if is_spaced else all(fitting) and (mark in expected or _are_items(marked, mark)):
            return mark
    return ""


def _are_clauses(texts: Cells, mark: str, prose: bool) -> bool:
    """Whether cells such as `well, fine` are short remarks, and not lists."""
    is_brief = prose or all(text.count(mark) < 2 for text in texts)
    return is_brief and f"{mark} " in "".join(texts) and _are_open_words([text.replace(mark, " ") for text in texts])


def _are_items(texts: Cells, mark: str) -> bool:
    """Whether cells such as `12,5,12` are lists, and not numbers or strings in which the mark is a character."""
    items = mark.join(texts).split(mark)
    if all(map(_THOUSANDS.fullmatch, texts)) or len(items) == 2 * len(texts):
        return False
    pattern = r"[\w.-]+" if len(set(items)) <= len(items) / 2 else r"-?(0|[1-9]\d*)(\.\d+)?"
    return all(re.fullmatch(pattern, item) for item in items)


def _is_word(text: str) -> bool:
    return all(unicodedata.category(char)[0] in "LM" or char in "'’-.\u200c" for char in text)


def _are_open_words(texts: Cells) -> bool:
    """Whether the texts are made of words, and of too many different ones for those to be a task's symbols."""
    words = " ".join(set(spread(texts, 500))).split()
    letters = "".join(words)
    are_words = mostly(map(_is_word, words), 0.8) and len(letters) >= 2 * len(words)
    return are_words and len(set(words)) >= min(len(words) / 2, 3 * len(set(letters)))


def _is_unsegmented(texts: Cells) -> bool:
    """Whether this is a script without spaces, in which any spaces part clauses and not words."""
    joined = " ".join(texts)
    for script, word_length in _UNSPACED_SCRIPTS.items():
        if (count := len(re.findall(script, joined))) > 0.4 * sum(map(str.isalpha, joined)):
            runs = len(re.findall(rf"{script}\S*", joined))
            return count > word_length * runs or mostly((" " not in text for text in texts), 2 / 3)
    return False


def _are_spelled_out(pairs: Pairs) -> bool:
    """Whether the other column has about one short token for each letter of these words, as a pronunciation does.

    No short rule gives pronunciations, so the search could not settle this.
    """

    def follows(text: str, other: str) -> bool:
        words, pieces = text.split(), other.split()
        letters = len("".join(words))
        is_in_step = len(words) < len(pieces) and 0.4 * letters <= len(pieces) <= 3 * letters + 2
        return is_in_step and len(other) <= 4 * len(pieces) and not any(len(w) > 3 and w in pieces for w in words)

    texts, others = [text for text, _ in spread(pairs, 500)], [other for _, other in spread(pairs, 500)]
    if few_values(others) or not mostly(map(follows, texts, others), 0.8):
        return False
    pieces = set(" ".join(others).split())
    return _are_open_words(texts) and not mostly(word in pieces for word in " ".join(texts).split() if len(word) > 1)


def _tag_parts(records: Records, vocabulary: Collection[str] = ()) -> frozenset[int]:
    """The joined cells that hold tags, such as `V;PST`, beside one that does not. Numbers and letters are arguments."""
    columns = list(zip(*(record.parts for record in records)))

    def holds_tags(index: int, cells: Sequence[Cell]) -> bool:
        tags = [tag for cell in cells for tag in _tags(cell)]
        are_lists = mostly(isinstance(cell, tuple) or _TAG_LIST.fullmatch(cell) for cell in cells)
        recur = len(set(cells)) <= 0.6 * len(cells) and all(len(_tags(cell)) < 9 for cell in cells)
        are_shaped = are_lists or (recur and (index > 0 or all(map(str.isupper, tags))))
        if not vocabulary:
            return are_shaped and not all(re.fullmatch(r"-?\d+|[^A-Z]", tag) for tag in tags)
        return any(len(t) > 1 and t in vocabulary for t in tags) or (
            are_shaped and mostly(t in vocabulary for t in tags)
        )

    found = frozenset(index for index, cells in enumerate(columns) if holds_tags(index, cells))
    return found if len(found) < len(columns) else frozenset()


def _are_inflected(records: Records, tag_parts: frozenset[int]) -> bool:
    """Whether the cells beside the tags are often single words, and the outputs are their forms and not classes."""
    words = (text_of(part) for record in records for n, part in enumerate(record.parts) if n not in tag_parts)
    are_words = mostly((len(word) > 1 and _is_word(word) for word in words), 1 / 3)
    return are_words and not few_values([record.output for record in records])
