"""`ReadOptions`: what a user can say about a data file, where its content leaves doubt."""

from collections.abc import Collection
from dataclasses import dataclass

from tprog.errors import TprogError, suggest
from tprog.program.spelling import TOKENIZERS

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


def _check_choice(name: str, chosen: str | None, known: Collection[str]) -> None:
    if chosen is not None and chosen not in known:
        raise TprogError(f"There is no {name} {chosen!r}.{suggest(chosen, known)} Choose from {', '.join(known)}.")
