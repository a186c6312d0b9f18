"""What every public function and command does first: `~` becomes the home folder, and NumPy's numbers Python's.

The keywords of a public function are then gathered into the dataclasses that the rest of tprog passes around.
"""

import dataclasses
import functools
import inspect
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
Settings = TypeVar("Settings")

_TOKENS = ("tokens", "symbols", "vocabulary")  # parameters in which `~` is text, unless they take a path too
_SETTINGS = ("shape", "reading", "recipe")  # those that hold further settings


def settings_from(keywords: Mapping[str, Any], kind: Callable[..., Settings]) -> Settings:
    """That dataclass, with those of the keywords that name its fields. None leaves nested settings at their default."""
    fields = inspect.signature(kind).parameters
    given = {name: keywords[name] for name in fields if name in keywords}
    return kind(
        **{name: it for name, it in given.items() if it or not dataclasses.is_dataclass(fields[name].annotation)}
    )


def with_plain_arguments(function: Function) -> Function:
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*positional: Any, **named: Any) -> Any:
        given = dict(zip(signature.parameters, positional))
        plain = [_plain(value, signature.parameters[name]) for name, value in given.items()]
        named = {name: _plain(value, signature.parameters.get(name)) for name, value in named.items()}
        return function(*plain, *positional[len(plain) :], **named)

    return cast(Function, call)


def _plain(value: Any, parameter: inspect.Parameter | None = None) -> Any:
    if getattr(value, "ndim", None) == 0:
        value = value.item()
    if parameter is None or (parameter.name in _TOKENS and "Path" not in str(parameter.annotation)):
        return value
    if parameter.name in _SETTINGS and dataclasses.is_dataclass(value):
        return type(value)(**{name: _plain(setting) for name, setting in vars(value).items()})  # type: ignore[misc]
    if isinstance(value, str | Path):
        return type(value)(os.path.expanduser(value))  # noqa: PTH111  (`Path.expanduser` raises for `~name`)
    return value
