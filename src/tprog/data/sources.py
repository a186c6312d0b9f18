"""Turning a SOURCE (a task's name, `FILE.py:FUNCTION`, or data) into examples."""

import contextlib
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from tprog.budget import Budget
from tprog.data.examples import Splits, joined_fields
from tprog.data.published_terms import on_published_terms
from tprog.data.readers import HUGGING_FACE, read_splits
from tprog.data.readers import SourceOptions as SourceOptions
from tprog.data.task_examples import (
    DEFAULT_EXAMPLES,
    SizedTask,
    affordable_count,
    check_example_count,
    draw_splits,
    size_task,
)
from tprog.data.tasks import TASKS, Task, numerals
from tprog.data.token_lists import listed_tokens
from tprog.data.user_code import is_reference
from tprog.data.user_function import UserFunction, WithOwnInputs, load_definition
from tprog.errors import TprogError, suggest


def load_source(
    source: Any,
    options: SourceOptions,
    seconds: float = math.inf,
    *,
    fewer: bool = True,
    keeps_other: bool = False,
) -> Splits:
    """The source's examples, drawn from a task or function or read from data. Nothing later needs the source itself.

    To take about `seconds` at most, it draws `fewer` if it may, and refuses a source that takes half as long again.
    Only a caller that `keeps_other` gets any `other_reading`, which holds on to all that was read.
    """
    for flag, count in ("--examples", options.examples), ("--min-length", options.min_length):
        if count is not None and count < 1:
            raise TprogError(f"{flag} is {count}. Use 1 or more.")
    with getting_examples(seconds):
        if (sized := find_task(source, options)) is None:
            splits = read_splits(source, options)
        else:
            splits = _draw(sized, options, seconds if fewer else math.inf)
        if options.as_published:
            splits = on_published_terms(splits, sized.task if sized else None, options.max_length)
    splits = splits if keeps_other else replace(splits, other_reading=None)
    return replace(splits, source=describe_source(source), may_generate=options.generate is None)


@contextlib.contextmanager
def getting_examples(seconds: float) -> Iterator[None]:
    """Refuses a block that takes half as long again as the `seconds` that a time limit has for it."""
    budget = Budget()
    budget.start(None if seconds == math.inf else max(1.5 * seconds, 1e-9))
    with budget.enforced():
        yield
        return
    raise TprogError("--time-limit does not allow for getting this many examples. Raise it, or use fewer.")


def find_task(source: object, options: SourceOptions) -> SizedTask | None:
    """The task that a name or a function stands for, or None if the source is data."""
    if isinstance(source, str) and source in TASKS:
        if options.symbols is not None:
            raise TprogError(f"{source} has its own symbols. Leave out --symbols, and use --vocab-size.")
        task = TASKS[source]
        task = replace(task, draw=task.published_draw or task.draw) if options.as_published else task
    elif is_reference(source) or callable(source):
        task = _function_task(source, options.symbols)
    else:
        _refuse_unknown(source)
        return None
    if given := [name for name, value in vars(options.reading).items() if value is not None and name != "language"]:
        flag = given[0].replace("_", "-")
        raise TprogError(f"--{flag} says how to read a data file, but {task.name} has its inputs drawn. Leave it out.")
    task = task if options.generate is None else replace(task, generates=options.generate)
    return size_task(
        replace(task, causal=task.causal or options.causal), options.vocab_size, options.max_length, options.min_length
    )


def is_function(task: Task) -> bool:
    """Whether the task is a user's function, not a built-in one."""
    return isinstance(task.answer, UserFunction)


def describe_source(source: object) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return getattr(source, "__name__", f"a {type(source).__name__}")


def _refuse_unknown(source: object) -> None:
    """Raises for a name that cannot be data, and was probably meant as a task, a function or a run."""
    if not isinstance(source, str) or source.startswith(HUGGING_FACE):
        return
    path = Path(source)
    if path.suffix == ".py":
        raise TprogError(f"{source} is a Python file. Name the function to learn, as {source}:FUNCTION.")
    if (path / "program.json").is_file() and (path / "program.py").is_file():
        raise TprogError(f"{source} is a run's folder. Name a task or data; to continue the run, repeat its command.")
    if (path / "config.json").is_file() and any(path.glob("*model*.safetensors")):
        raise TprogError(f"{source} holds a trained model. To read its program, run `tprog decompile {source}`.")
    if path.name == source and not path.suffix and not os.path.lexists(source):
        raise TprogError(f"There is no task or file {source!r}.{suggest(source, TASKS)} `tprog tasks` lists the tasks.")


def _draw(sized: SizedTask, options: SourceOptions, seconds: float) -> Splits:
    if options.validation is not None or options.test is not None:
        raise TprogError("--validation and --test go with a data file; a task draws its own. Leave them out.")
    asked = DEFAULT_EXAMPLES if options.examples is None else options.examples
    check_example_count(asked)
    count = asked if seconds == math.inf else affordable_count(sized, asked, seconds)
    splits = draw_splits(sized, count, options.data_seed)
    if count < asked:
        note = f"--time-limit leaves time for about {count:,} of the {asked:,} examples. Raise it to draw them all."
        splits = replace(splits.noting(note), drawn=count)
    return splits


def _function_task(source: Any, symbols: Iterable[str | int] | None) -> Task:
    name, (function, beside) = describe_source(source), load_definition(source)
    if not callable(function):
        raise TprogError(f"{name} is not a function. Name one that takes a list of tokens and returns one.")
    function = function if isinstance(function, UserFunction) else UserFunction(function, name, beside)
    if function.definition.has_inputs and symbols is None:
        own = WithOwnInputs(function)
        tokens, longest = sorted(set().union(*own.first_inputs)), max(map(len, own.first_inputs))
        return Task(name, "", "", own, lambda _: tokens, own.draw, own.takes, max_length=longest + 1, is_listed=False)
    given, setting = (function.symbols, f"SYMBOLS of {name}") if symbols is None else (symbols, "--symbols")
    listed = None if given is None else list(listed_tokens(given, setting, by_character=True))
    task = Task(name, "", "", function, numerals if listed is None else lambda _: listed)
    if len(function.annotations) < 2:
        return task
    joined_fields([listed or ()], setting)
    return replace(
        task, draw=function.draw, well_formed=function.takes, max_length=function.usual_length + 1, is_listed=False
    )
