"""The flags that commands share, and how they are made from dataclasses and shown in a command's help."""

import functools
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Self, get_args

from typer import Argument, Option
from typer.core import TyperCommand

from tprog.data.readers import ReadOptions
from tprog.data.sources import SourceOptions

SECTIONS = EXAMPLES, TRAINING, READING, MACHINE = (
    "Which examples", "Training by gradient", "How to read a data file", "Where to run",
)  # fmt: skip

AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the run in --out.")]
Device = Annotated[str, Option(help="Where to train: auto, cpu, cuda, ...", rich_help_panel=MACHINE)]
Folder = Annotated[Path, Argument(metavar="DIR", help="A run's folder.")]
Target = Annotated[str, Argument(metavar="DIR", help="A run's folder, a program.json, or RASP as FILE.py:NAME.")]
VocabSize = Annotated[
    int | None, Option(help="A task's |V|, which counts the special tokens.", rich_help_panel=EXAMPLES)
]


class Flags:
    """A decorator that gives a command flags for the fields of a dataclass, and passes the instance as `parameter`.

    A flag has its field's type and default. If the instance is `optional`, no flag has a default, and it is None
    unless one is given. A field that is a dataclass itself is filled by that one's decorator, written above.
    """

    def __init__(self, parameter: str, settings: type, *, optional: bool = False) -> None:
        self.parameter, self.settings, self.optional = parameter, settings, optional
        self.fields = inspect.signature(settings).parameters
        self.flags: list[inspect.Parameter] = []

    def under(self, section: str | None, **helps: Any) -> Self:
        """Adds a flag for each of these fields, given its help, or else its whole annotation."""
        for name, annotation in helps.items():
            field = self.fields[name]
            if isinstance(annotation, str):
                kinds = (field.annotation, *get_args(field.annotation))
                plain = (kind for kind in kinds if kind in (str, int, float, bool))
                kind: Any = Path if os.PathLike[str] in kinds else next(plain, str)
                spellings = ["--" + name.replace("_", "-")] * (field.default is False)  # without --no-NAME
                annotation = Annotated[kind | None, Option(*spellings, help=annotation, rich_help_panel=section)]
            default = None if self.optional else field.default
            self.flags.append(field.replace(annotation=annotation, default=default))
        return self

    def __call__(self, command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def with_flags(**given: Any) -> Any:
            values = {name: value for name in self.fields if (value := given.pop(name, None)) is not None}
            return command(
                **given, **{self.parameter: self.settings(**values) if values or not self.optional else None}
            )

        own = {name: [value] for name, value in inspect.signature(command).parameters.items()}
        in_place = own | {self.parameter: self.flags}
        merged = [value.replace(kind=value.KEYWORD_ONLY) for values in in_place.values() for value in values]
        vars(with_flags)["__signature__"] = inspect.Signature(merged)
        with_flags.__annotations__ = {value.name: value.annotation for value in merged}
        return with_flags


reading_flags = Flags("reading", ReadOptions).under(
    READING,
    format="json, csv, tsv, conll, conllu, trec, fasttext, scan, arrows, abbadingo, cmudict or text.",
    encoding="The file's encoding, such as cp1251.",
    input_column="By name or by number from 1; several are joined: 2,3.",
    output_column="By name or by number from 1.",
    tokenizer="How text is split: spaces, characters or words.",
    language="Natural language, or symbols.",
    keep_labels=Annotated[
        bool | None,
        Option(
            "--keep-labels",
            help="Keep labels as written: TREC's fine ones, any entity scheme, -100.",
            rich_help_panel=READING,
        ),
    ],
    header="Whether a table's first row names its columns.",
    comments="Whether CoNLL lines such as # 1 or // 1 are comments.",
    sentence_column="With one token a row, what tells sentences apart: a column, blank or none.",
    output_tokenizer="How outputs are split: spaces, characters or words.",
)
source_flags = Flags("options", SourceOptions).under(
    EXAMPLES,
    vocab_size=VocabSize,
    max_length="A task's N, which counts the special tokens. For data: leave out longer inputs.",
    examples="How many to draw (20,000), or to train on from data.",
    data_seed="Seeds the drawing and splitting of examples.",
    validation="Validation data; by default a tenth of SOURCE.",
    test="Test data; by default a tenth of SOURCE.",
    causal="Let no position see a later one.",
    symbols="The tokens to give a FUNCTION, such as 'a b c'.",
    as_published="Draw and filter examples as the authors do; usual for --recipe paper and thorough.",
    generate="Write outputs a token at a time; usual for rows of prompt and completion.",
    min_length="The fewest tokens in an input. For data: leave out shorter ones.",
)


class Command(TyperCommand):
    """Flags are listed under their `rich_help_panel`, as plain text. Those without one are common, and come first."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in ("Arguments", "Options", *SECTIONS)}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
                sections.setdefault(getattr(parameter, "rich_help_panel", None) or usual, []).append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)

    def get_short_help_str(self, limit: int = 0) -> str:
        """The whole first sentence, where the list of commands would cut it."""
        return super().get_short_help_str(limit=200)

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if ctx.ignore_unknown_options and args[:1] != ["-h"]:  # it takes tokens, of which -h or -th may be one
            ctx.help_option_names = ["--help"]
        return super().parse_args(ctx, args)
