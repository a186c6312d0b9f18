"""Learn programs people can read from examples of sequences.

The public API is the names below and `tprog.rasp`. Each loads on first use, which keeps the command quick to start.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tprog.data.reading import ReadOptions
    from tprog.data.tasks import tasks
    from tprog.errors import TprogError
    from tprog.experiments.reproducing import reproduce
    from tprog.experiments.sweeping import sweep
    from tprog.gradient.settings import Shape
    from tprog.learning.picking import pick
    from tprog.learning.pipeline import learn
    from tprog.learning.saving import Result
    from tprog.program import Program
    from tprog.rasp.export import export_rasp as export
    from tprog.runs import load, run
    from tprog.verification.evaluation import evaluate
    from tprog.verification.verifying import verify
    from tprog.view import attention_figure, circuit_figure, explain, residual_figure
    from tprog.view import write_report as report
    from tprog.weights import compile_program as compile
    from tprog.weights import load_weights
    from tprog.weights import train_baseline as baseline

_HOMES = {
    "Program": "program:Program",
    "ReadOptions": "data.reading:ReadOptions",
    "Result": "learning.saving:Result",
    "Shape": "gradient.settings:Shape",
    "TprogError": "errors:TprogError",
    "attention_figure": "view:attention_figure",
    "baseline": "weights:train_baseline",
    "circuit_figure": "view:circuit_figure",
    "compile": "weights:compile_program",
    "evaluate": "verification.evaluation:evaluate",
    "explain": "view:explain",
    "export": "rasp.export:export_rasp",
    "learn": "learning.pipeline:learn",
    "load": "runs:load",
    "load_weights": "weights:load_weights",
    "pick": "learning.picking:pick",
    "report": "view:write_report",
    "reproduce": "experiments.reproducing:reproduce",
    "residual_figure": "view:residual_figure",
    "run": "runs:run",
    "sweep": "experiments.sweeping:sweep",
    "tasks": "data.tasks:tasks",
    "verify": "verification.verifying:verify",
}
__all__ = [
    "Program", "ReadOptions", "Result", "Shape", "TprogError", "attention_figure", "baseline", "circuit_figure",
    "compile", "evaluate", "explain", "export", "learn", "load", "load_weights", "pick", "report", "reproduce",
    "residual_figure", "run", "sweep", "tasks", "verify",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name == "rasp":
        return importlib.import_module("tprog.rasp")
    if name not in _HOMES:
        raise AttributeError(f"module 'tprog' has no attribute {name!r}")
    module, attribute = _HOMES[name].split(":")
    return getattr(importlib.import_module(f"tprog.{module}"), attribute)


def __dir__() -> list[str]:
    return __all__
