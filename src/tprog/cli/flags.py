"""The arguments and flags that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from tprog.data.readers import ReadOptions
from tprog.data.sources import SourceOptions

if TYPE_CHECKING:
    from tprog.experiments.sweep import Options

SECTIONS = ("Which examples", "Training by gradient", "How to read a data file", "Where to run")  # of the help
_Examples, Training, _Reading, Machine = (functools.partial(Option, rich_help_panel=title) for title in SECTIONS)

AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Device = Annotated[str, Machine(help="Where to train: auto, cpu, cuda, ...")]
Folder = Annotated[Path, Argument(metavar="DIR", help="A run's folder.")]
Target = Annotated[str, Argument(metavar="DIR", help="A run's folder, a program.json, or RASP as FILE.py:NAME.")]
SourceArgument = Annotated[
    str, Argument(metavar="SOURCE", help="A task's name, a data file or folder, hf:NAME, or FILE.py:FUNCTION.")
]
VocabSize = Annotated[int | None, _Examples(help="A task's |V|, which counts the special tokens.")]
MaxLength = Annotated[
    int | None, _Examples(help="A task's N, which counts the special tokens. For data: leave out longer inputs.")
]


def flags_for(parameter: str, build: Callable[..., Any]) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """A decorator that gives a command the parameters of `build` as flags, and passes their result as `parameter`."""
    flags = inspect.signature(build).parameters

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def with_flags(**given: Any) -> Any:
            built = build(**{name: given.pop(name) for name in flags})
            return command(**given, **{parameter: built})

        own = [value for name, value in inspect.signature(command).parameters.items() if name != parameter]
        merged = [value.replace(kind=inspect.Parameter.KEYWORD_ONLY) for value in (*own, *flags.values())]
        vars(with_flags)["__signature__"] = inspect.Signature(merged)
        with_flags.__annotations__ = {value.name: value.annotation for value in merged}
        return with_flags

    return decorate


def read_options(
    format: Annotated[
        str | None,
        _Reading(help="json, csv, tsv, conll, conllu, trec, fasttext, scan, arrows, abbadingo, cmudict or text."),
    ] = None,
    encoding: Annotated[str | None, _Reading(help="The file's encoding, such as cp1251.")] = None,
    input_column: Annotated[str | None, _Reading(help="By name or by number from 1; several are joined: 2,3.")] = None,
    output_column: Annotated[str | None, _Reading(help="By name or by number from 1.")] = None,
    tokenizer: Annotated[str | None, _Reading(help="How text is split: spaces, characters or words.")] = None,
    language: Annotated[bool | None, _Reading(help="Natural language, or symbols.")] = None,
    keep_labels: Annotated[
        bool, _Reading("--keep-labels", help="Keep labels as written: TREC's fine ones, any entity scheme, -100.")
    ] = False,
    header: Annotated[bool | None, _Reading(help="Whether a table's first row names its columns.")] = None,
    comments: Annotated[bool | None, _Reading(help="Whether CoNLL lines such as # 1 or // 1 are comments.")] = None,
    sentence_column: Annotated[
        str | None, _Reading(help="With one token a row, what tells sentences apart: a column, blank or none.")
    ] = None,
    output_tokenizer: Annotated[
        str | None, _Reading(help="How outputs are split: spaces, characters or words.")
    ] = None,
) -> ReadOptions:
    return replace(ReadOptions(**locals()), keep_labels=keep_labels or None)


@flags_for("reading", read_options)
def source_options(
    vocab_size: VocabSize = None,
    max_length: MaxLength = None,
    examples: Annotated[int | None, _Examples(help="How many to draw (20,000), or to train on from data.")] = None,
    data_seed: Annotated[int, _Examples(help="Seeds the drawing and splitting of examples.")] = 0,
    validation: Annotated[Path | None, _Examples(help="Validation data; by default a tenth of SOURCE.")] = None,
    test: Annotated[Path | None, _Examples(help="Test data; by default a tenth of SOURCE.")] = None,
    causal: Annotated[bool, _Examples("--causal", help="Let no position see a later one.")] = False,
    symbols: Annotated[str | None, _Examples(help="The tokens to give a FUNCTION, such as 'a b c'.")] = None,
    as_published: Annotated[
        bool | None,
        _Examples(help="Draw and filter examples as the authors do; usual for --recipe paper and thorough."),
    ] = None,
    generate: Annotated[
        bool | None, _Examples(help="Write outputs a token at a time; usual for rows of prompt and completion.")
    ] = None,
    min_length: Annotated[
        int | None, _Examples(help="The fewest tokens in an input. For data: leave out shorter ones.")
    ] = None,
    *,
    reading: ReadOptions,
) -> SourceOptions:
    return SourceOptions(**locals())


def sweep_options(
    method: Annotated[
        list[str] | None, Option(help="Only gradient, refined, search or transformer; repeatable.")
    ] = None,
    source: Annotated[list[str] | None, Option(help="Only the source of this name; repeatable.")] = None,
    workers: Annotated[int | None, Machine(help="Local processes; by default as many as fit the cores.")] = None,
    threads: Annotated[int, Machine(help="Cores for each run.")] = 1,
    device: Device = "auto",
    cluster: Annotated[str | None, Machine(metavar="ADDRESS", help="A Dask scheduler, on a trusted network.")] = None,
    runs: Annotated[Path | None, Option(help="Keep the runs here, to share them between sweeps.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check the sweep and list its runs.")] = False,
) -> "Options":
    from tprog.experiments.sweep import Options

    methods = [name.strip() for names in method or () for name in names.split(",")]
    return Options(methods, source or (), workers, threads, device, cluster, runs, dry_run)
