"""What users' programs can rely on, as plain data. `python tests/interface.py FILE` records it for a release."""

import dataclasses
import inspect
import re
import sys
from functools import cache
from pathlib import Path

import tprog
from tprog import rasp
from tprog.cli import app

ROOT = Path(__file__).parents[1]


def public_names():
    library = {name: thing for name, thing in vars(rasp.library).items() if _is_in_library(name, thing)}
    return (
        {f"tprog.{name}": getattr(tprog, name) for name in tprog.__all__}
        | {f"rasp.{name}": getattr(rasp, name) for name in rasp.__all__}
        | {f"library.{name}": thing for name, thing in library.items()}
    )


def _is_in_library(name, thing):
    defined_there = inspect.isfunction(thing) and thing.__module__ == rasp.library.__name__
    return (defined_there and not name.startswith("_")) or name in ("TASKS", "before", "so_far")


def current_interface():
    """A set of facts, each a line of text. A release promises those that are documented."""
    facts = set()
    for name, thing in public_names().items():
        facts.add(name)
        if inspect.isclass(thing):
            facts |= _members(name, thing)
        if inspect.isfunction(thing) or (dataclasses.is_dataclass(thing) and inspect.isclass(thing)):
            facts |= _parameters(name, thing)
        if inspect.isfunction(thing) and name.startswith("tprog."):
            facts |= _members(f"{name}()", _result_class(thing))
    for name, command in app.commands.items():
        for option in command.params:
            spellings = [*option.opts, *option.secondary_opts] if option.param_type_name == "option" else ["ARGUMENT"]
            default = _shown(None if option.required else option.default)
            facts |= {f"$ tprog {name} {spelling} default={default}" for spelling in spellings}
    return facts


def is_documented(fact):
    """A class's member counts only if the user docs or a public name's `help` show it as code."""
    member = re.match(r"(?:tprog|rasp)\.\w+(?:\(\))?\.(\w+)", fact)
    return member is None or member[1] in _documented_words()


@cache
def _documented_words():
    pages = [ROOT / "README.md", *(page for page in ROOT.glob("docs/*.md") if page.name != "architecture.md")]
    texts = [page.read_text(encoding="utf-8") for page in pages]
    texts += [inspect.getdoc(thing) or "" for thing in public_names().values() if callable(thing)]
    return {a or b for text in texts for a, b in re.findall(r"[\w)\]`]\.(\w+)|`(\w+)[`(]", text)}


def _result_class(function):
    result = function.__annotations__["return"]
    return result if inspect.isclass(result) and result.__module__.startswith("tprog") else None


def _members(name, cls):
    if cls is None:
        return set()
    own = [base for base in cls.__mro__ if base.__module__.startswith("tprog")]
    members = {member for base in own for member in [*vars(base), *inspect.get_annotations(base)]}
    facts = set()
    for member in members:
        if not member.startswith("_"):
            facts.add(f"{name}.{member}")
            if inspect.isfunction(method := getattr(cls, member, None)):
                facts |= _parameters(f"{name}.{member}", method)
    return facts


def _parameters(name, function):
    facts = set()
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        if parameter.name.startswith("_"):
            continue
        default = "" if parameter.default is parameter.empty else f"={_shown(parameter.default)}"
        facts.add(f"{name}({parameter.name}{default})")
        if parameter.kind is not parameter.KEYWORD_ONLY:
            facts.add(f"{name}({place}: {parameter.name})")
    return facts


def _shown(default):
    return repr(default) if isinstance(default, str | int | float | tuple | None) else "..."


if __name__ == "__main__":
    promised = sorted(filter(is_documented, current_interface()))
    Path(sys.argv[1]).write_text("".join(f"{fact}\n" for fact in promised), encoding="utf-8")
