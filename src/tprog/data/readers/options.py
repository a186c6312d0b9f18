"""What a user can say about a data file, where its content leaves doubt."""

from collections.abc import Collection
from dataclasses import dataclass

from tprog.errors import TprogError, suggest
from tprog.program.spelling import TOKENIZERS

FORMATS = ("json", "csv", "tsv", "conll", "conllu", "trec", "text")


@dataclass(frozen=True)
class ReadOptions:
    """Each field left as None is decided from the data."""

    format: str | None = None
    """One of `FORMATS`. `json` covers JSON Lines, and `text` is inputs alone, one a line."""
    encoding: str | None = None
    """A codec's name, such as `cp1251`."""
    input_column: str | int | None = None
    """The input's column or key, by name or by number from 1. Several, separated by commas, are joined."""
    output_column: str | int | None = None
    """The output's or label's column or key, by name or by number from 1."""
    tokenizer: str | None = None
    """How text is split: `spaces`, `characters` or `words`."""
    language: bool | None = None
    """Whether inputs are natural language, in which any word may come, or symbols of a closed vocabulary."""
    keep_labels: bool | None = None
    """Keep TREC's fine labels and the file's own entity scheme, instead of coarse labels and IOB2."""

    def __post_init__(self) -> None:
        _check_choice("format", self.format, FORMATS)
        _check_choice("tokenizer", self.tokenizer, TOKENIZERS)
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise TprogError(f"There is no encoding {self.encoding!r}. Name one such as utf-8 or cp1252.") from None


def _check_choice(name: str, chosen: str | None, known: Collection[str]) -> None:
    if chosen is not None and chosen not in known:
        raise TprogError(f"There is no {name} {chosen!r}.{suggest(chosen, known)} Choose from {', '.join(known)}.")
