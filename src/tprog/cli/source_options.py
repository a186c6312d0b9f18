"""The flags that say how to draw or read examples, shared by the commands that take a SOURCE."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tprog.data.readers import ReadOptions
from tprog.data.sources import SourceOptions

SourceArgument = Annotated[
    str, Argument(metavar="SOURCE", help="A task's name, a data file or folder, hf:NAME, or FILE.py:FUNCTION.")
]
VocabSize = Annotated[int | None, Option(help="A task's |V|, which counts the special tokens.")]
MaxLength = Annotated[
    int | None, Option(help="A task's N, which counts the special tokens. For data: leave out longer inputs.")
]


def flags_for(parameter: str, build: Callable[..., Any]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the parameters of `build` as flags, and pass it `build`'s result as `parameter`."""
    flags = inspect.signature(build).parameters

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_flags(**given: Any) -> None:
            built = build(**{name: given.pop(name) for name in flags})
            command(**given, **{parameter: built})

        own = [value for name, value in inspect.signature(command).parameters.items() if name != parameter]
        merged = [value.replace(kind=inspect.Parameter.KEYWORD_ONLY) for value in (*own, *flags.values())]
        vars(with_flags)["__signature__"] = inspect.Signature(merged)
        with_flags.__annotations__ = {value.name: value.annotation for value in merged}
        return with_flags

    return decorate


def read_options(
    format: Annotated[str | None, Option(help="json, csv, tsv, conll, conllu, trec or text.")] = None,
    encoding: Annotated[str | None, Option(help="The file's encoding, such as cp1251.")] = None,
    input_column: Annotated[str | None, Option(help="By name or by number from 1; several are joined: 2,3.")] = None,
    output_column: Annotated[str | None, Option(help="By name or by number from 1.")] = None,
    tokenizer: Annotated[str | None, Option(help="How text is split: spaces, characters or words.")] = None,
    language: Annotated[bool | None, Option(help="Natural language, or symbols of a closed vocabulary.")] = None,
    keep_labels: Annotated[
        bool, Option("--keep-labels", help="Keep TREC's fine labels and the file's own entity scheme.")
    ] = False,
) -> ReadOptions:
    return ReadOptions(format, encoding, input_column, output_column, tokenizer, language, keep_labels or None)


def _source_options(
    vocab_size: VocabSize = None,
    max_length: MaxLength = None,
    examples: Annotated[int | None, Option(help="How many to draw (20,000), or to train on from data.")] = None,
    data_seed: Annotated[int, Option(help="Seeds the drawing and splitting of examples.")] = 0,
    validation: Annotated[Path | None, Option(help="Validation data; by default a tenth of SOURCE.")] = None,
    test: Annotated[Path | None, Option(help="Test data; by default a tenth of SOURCE.")] = None,
    causal: Annotated[bool, Option("--causal", help="Let no position see a later one.")] = False,
    symbols: Annotated[str | None, Option(help="The tokens to give a FUNCTION, such as 'a b c'.")] = None,
) -> SourceOptions:
    listed = None if symbols is None else symbols.split()
    return SourceOptions(vocab_size, max_length, examples, data_seed, validation, test, causal, listed)


def with_source_flags(command: Callable[..., None]) -> Callable[..., None]:
    """For a command with the parameters `options: SourceOptions` and `reading: ReadOptions`."""
    return flags_for("reading", read_options)(flags_for("options", _source_options)(command))
