"""What a user can say about a source: how to read a file whose content leaves doubt, and which examples to take."""

import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from tprog.errors import TprogError, suggest
from tprog.program.spelling import TOKENIZERS

Source = str | os.PathLike[str] | Iterable[Any]
"""A path, `hf:NAME`, pairs or dicts, a pandas frame, or a data set of PyTorch's or Hugging Face's."""

FORMAT_NAMES = (
    "json", "conllu", "trec", "fasttext", "scan", "abbadingo", "cmudict", "arrows", "conll", "csv", "tsv", "text",
)  # fmt: skip


@dataclass(frozen=True)
class ReadOptions:
    """How to read data. Each option that is left as None is decided from the data.

    Args:
        format: `json` (JSON Lines too), `csv`, `tsv`, `conll`, `conllu`, `trec`, `fasttext`, `scan`, `arrows`,
            `abbadingo`, `cmudict`, or `text` for one input a line.
        encoding: A codec's name, such as `cp1251`.
        input_column, output_column: A column or key, by name or by number from 1. `"title,body"` joins two inputs.
        tokenizer: How text is split: `spaces`, `characters` or `words`.
        language: Whether inputs are natural language, in which any word may come, or symbols of a closed vocabulary.
        keep_labels: Keep labels as they are written: TREC's fine ones, the file's own entity scheme, `-100`, `1.0`.
        header: Whether a table's first row names its columns.
        comments: Whether lines of CoNLL columns such as `# 1` or `// 1` are comments, or tokens.
        sentence_column: In a table of one token a row, the column that tells the sentences apart. `"blank"` says that
            empty rows do, and `"none"` that each row is an example.
        output_tokenizer: How an output that is text is split, as `tokenizer` says of inputs.

    Raises:
        TprogError: If there is no such format, encoding or tokenizer.

    Example:
        >>> tprog.ReadOptions(format="csv", output_column="tag")
        ReadOptions(format='csv', output_column='tag')
    """

    format: str | None = None
    encoding: str | None = None
    input_column: str | int | None = None
    output_column: str | int | None = None
    tokenizer: str | None = None
    language: bool | None = None
    keep_labels: bool | None = None
    header: bool | None = None
    comments: bool | None = None
    sentence_column: str | int | None = None
    output_tokenizer: str | None = None

    def __post_init__(self) -> None:
        _check_choice("format", self.format, FORMAT_NAMES)
        _check_choice("tokenizer", self.tokenizer, TOKENIZERS)
        _check_choice("tokenizer", self.output_tokenizer, TOKENIZERS)
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise TprogError(f"There is no encoding {self.encoding!r}. Name one such as utf-8 or cp1252.") from None

    def __repr__(self) -> str:
        given = [f"{name}={value!r}" for name, value in vars(self).items() if value is not None]
        return f"ReadOptions({', '.join(given)})"


@dataclass(frozen=True)
class SourceOptions:
    """How to draw or read a source's examples. `tprog learn -h` prints this list.

    Which examples:
        vocab_size: A task's |V|, which counts the special tokens.
        max_length: A task's N, which counts the special tokens. For data: leave out longer inputs.
        examples: How many to draw (20,000), or to train on from data.
        data_seed: Seeds the drawing and splitting of examples.
        validation: Validation data; by default a tenth of SOURCE.
        test: Test data; by default a tenth of SOURCE.
        causal: Let no position see a later one.
        symbols: The tokens to give a FUNCTION, such as 'a b c'.
        as_published: Draw and filter examples as the authors do; usual for --recipe paper and thorough.
        generate: Write outputs a token at a time; usual for rows of prompt and completion.
        min_length: The fewest tokens in an input. For data: leave out shorter ones.
    """

    vocab_size: int | None = None
    max_length: int | None = None
    examples: int | None = None
    data_seed: int = 0
    validation: Source | None = None
    test: Source | None = None
    causal: bool = False
    symbols: Sequence[str | int] | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    as_published: bool | None = None
    generate: bool | None = None
    min_length: int | None = None


def _check_choice(name: str, chosen: str | None, known: Collection[str]) -> None:
    if chosen is not None and chosen not in known:
        raise TprogError(f"There is no {name} {chosen!r}.{suggest(chosen, known)} Choose from {', '.join(known)}.")
