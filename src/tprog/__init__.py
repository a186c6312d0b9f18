"""Learn programs people can read from examples of sequences.

The public API is the names below and `tprog.rasp`. Each loads on first use, which keeps the command quick to start.
"""

import functools
import importlib
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tprog import notebook as _notebook

if TYPE_CHECKING:
    from tprog.conversion.convert import convert
    from tprog.data.readers import ReadOptions
    from tprog.data.tasks import tasks
    from tprog.decompiler.decompile import decompile
    from tprog.errors import TprogError
    from tprog.experiments.sweep import reproduce, sweep
    from tprog.exporters.rasp import export_rasp as export
    from tprog.exporters.weights import compile_program as compile
    from tprog.gradient.recipes import Recipe
    from tprog.gradient.settings import Shape
    from tprog.learning.baseline import train_baseline as baseline
    from tprog.learning.evaluate import evaluate
    from tprog.learning.learn import learn
    from tprog.learning.models import build_model, draw_examples, load_model
    from tprog.learning.pick import pick
    from tprog.learning.result import Result
    from tprog.program import Program
    from tprog.store.runs import load, run
    from tprog.transformer.load import load_weights
    from tprog.verification.proof.prove import prove
    from tprog.verification.verify import verify
    from tprog.view.explanation import explain
    from tprog.view.figures import attention_figure, circuit_figure, residual_figure
    from tprog.view.report import write_report as report

__version__ = "0.3.0"

# Each name's module, and after a colon its name there, if that is another.
_HOMES = {
    "Program": "program",
    "ReadOptions": "data.readers",
    "Recipe": "gradient.recipes",
    "Result": "learning.result",
    "Shape": "gradient.settings",
    "TprogError": "errors",
    "attention_figure": "view.figures",
    "baseline": "learning.baseline:train_baseline",
    "build_model": "learning.models",
    "circuit_figure": "view.figures",
    "compile": "exporters.weights:compile_program",
    "convert": "conversion.convert",
    "decompile": "decompiler.decompile",
    "draw_examples": "learning.models",
    "evaluate": "learning.evaluate",
    "explain": "view.explanation",
    "export": "exporters.rasp:export_rasp",
    "learn": "learning.learn",
    "load": "store.runs",
    "load_model": "learning.models",
    "load_weights": "transformer.load",
    "pick": "learning.pick",
    "prove": "verification.proof.prove",
    "report": "view.report:write_report",
    "reproduce": "experiments.sweep",
    "residual_figure": "view.figures",
    "run": "store.runs",
    "sweep": "experiments.sweep",
    "tasks": "data.tasks",
    "verify": "verification.verify",
}
__all__ = [
    "Program", "ReadOptions", "Recipe", "Result", "Shape", "TprogError", "attention_figure", "baseline", "build_model",
    "circuit_figure", "compile", "convert", "decompile", "draw_examples", "evaluate", "explain", "export", "learn",
    "load", "load_model", "load_weights", "pick", "prove", "report", "reproduce", "residual_figure", "run", "sweep",
    "tasks", "verify",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name == "rasp":
        return importlib.import_module("tprog.rasp")
    if name not in _HOMES:
        raise AttributeError(f"module 'tprog' has no attribute {name!r}")
    module, _, attribute = _HOMES[name].partition(":")
    found = getattr(importlib.import_module(f"tprog.{module}"), attribute or name)
    if not isinstance(found, type):
        from tprog.arguments import with_plain_arguments

        found = with_plain_arguments(_with_progress(found))
        found.__module__, found.__qualname__ = "tprog", name  # where pickle looks for it
    globals()[name] = found
    return found


def _with_progress(function: Callable[..., Any]) -> Callable[..., Any]:
    """In a notebook, a function that takes a `monitor` shows its progress, unless it is given one."""

    @functools.wraps(function)
    def call(*positional: Any, **named: Any) -> Any:
        if not (_notebook.in_notebook() and "monitor" in inspect.signature(function).parameters):
            return function(*positional, **named)
        from tprog.cli.display import progress_display

        with progress_display() as monitor:
            return function(*positional, **{"monitor": monitor} | named)

    return call


def __dir__() -> list[str]:
    return __all__


def _draw(shown: Any) -> str:
    from tprog.view.pages import notebook_html

    return notebook_html(shown)


_notebook.Drawable.draw = _draw
