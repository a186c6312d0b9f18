"""`Command`: a function as a subcommand. Its signature gives the arguments and flags, and its docstring their help.

Positional parameters are arguments, and keyword-only ones are flags. A parameter that is a dataclass stands for one
flag for each field, which the class's own docstring describes. A heading other than `Args:` groups the flags under it.
"""

import inspect
import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, Union, get_args, get_origin

import click

from tprog.arguments import with_plain_arguments

_RENAMED = {"as_json": "json", "start_from": "from"}
_GROUPS = {"reading": "How to read a data file", "shape": "Training by gradient"}  # for the `Args:` of public classes
_HEADING, _ENTRY = re.compile(r"(?m)^(\w[\w ]*):$"), re.compile(r"(?m)^    (\w[\w, ]*):(.*(?:\n     .*)*)")


class Command(click.Command):
    def __init__(self, function: Callable[..., None]) -> None:
        summary = _HEADING.split(inspect.getdoc(function) or "")[0]
        super().__init__(function.__name__, help=summary, callback=lambda **given: _call(function, given))
        self.groups: dict[str, list[tuple[click.Parameter, str]]] = defaultdict(list)
        self.add_parameters(function, "Options")
        if any(parameter.nargs < 0 for parameter in self.params):  # it takes tokens, of which -1 or -h may be one
            self.context_settings = {"ignore_unknown_options": True, "help_option_names": ["--help"]}

    def add_parameters(self, function: Any, group: str, *, has_defaults: bool = True) -> None:
        _, *parts = _HEADING.split(inspect.getdoc(function) or "")
        described = {
            name: (group if heading == "Args" else heading, " ".join(text.split()))
            for heading, entries in zip(parts[::2], parts[1::2])
            for names, text in _ENTRY.findall(entries)
            for name in names.split(", ")
        }
        for name, field in inspect.signature(function).parameters.items():
            settings, *or_none = _types(field)
            if is_dataclass(settings):
                self.add_parameters(settings, _GROUPS.get(name, group), has_defaults=not or_none)
                continue
            title, text = described.get(name, (group, ""))
            is_argument = inspect.isfunction(function) and field.kind != field.KEYWORD_ONLY
            self.params.append(
                parameter := _parameter(field if has_defaults else field.replace(default=None), is_argument)
            )
            self.groups["Arguments" if is_argument else title].append((parameter, text))

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, members in self.groups.items():
            records = ((each.get_help_record(ctx) or (each.human_readable_name, ""), text) for each, text in members)
            with formatter.section(title):
                formatter.write_dl([(usage, f"{text} {default}") for (usage, default), text in records])

    def get_short_help_str(self, limit: int = 0) -> str:
        """The whole first sentence, where the list of commands would cut it."""
        return super().get_short_help_str(limit=200)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, ["--help"] if args[:1] == ["-h"] else args)


def _parameter(field: inspect.Parameter, is_argument: bool) -> click.Parameter:
    types, is_required = _types(field), field.default is field.empty
    kind = Path if os.PathLike[str] in types else types[0] if types[0] in (int, float, bool, Path) else str
    is_many = Sequence[str] in types
    options: dict[str, Any] = {"type": kind, "required": is_required} | (
        {} if is_required else {"default": field.default}
    )
    if is_argument:
        return click.Argument([field.name], nargs=-1 if is_many else 1, **options)
    flag = _RENAMED.get(field.name, field.name.replace("_", "-"))
    negation = f"/--no-{flag}" if kind is bool and field.default is not False else ""
    return click.Option(
        [f"--{flag}{negation}", field.name],
        show_default=True,
        is_flag=kind is bool or None,
        multiple=is_many,
        **options,
    )


def _call(function: Any, given: dict[str, Any], *, is_optional: bool = False) -> Any:
    """Calls it with the values that are its own. An optional dataclass is None unless one of its flags was given."""
    values = {}
    for name, field in inspect.signature(function).parameters.items():
        settings, *or_none = _types(field)
        value = _call(settings, given, is_optional=bool(or_none)) if is_dataclass(settings) else given[name]
        if value is not None:
            values[name] = value
    return with_plain_arguments(function)(**values) if values or not is_optional else None


def _types(field: inspect.Parameter) -> tuple[Any, ...]:
    return get_args(field.annotation) if get_origin(field.annotation) in (Union, UnionType) else (field.annotation,)
