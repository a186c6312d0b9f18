"""Learn programs people can read from examples of sequences.

The public API is the names below and `tprog.rasp`. Each loads on first use, which keeps the command quick to start.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tprog.data.reading import ReadOptions as ReadOptions
    from tprog.data.tasks import tasks as tasks
    from tprog.errors import TprogError as TprogError
    from tprog.gradient.settings import Shape as Shape
    from tprog.learning.picking import pick as pick
    from tprog.learning.pipeline import learn as learn
    from tprog.learning.saving import Result as Result
    from tprog.program import Program as Program
    from tprog.runs import load as load
    from tprog.runs import run as run
    from tprog.verification.evaluation import evaluate as evaluate
    from tprog.verification.verifying import verify as verify

_HOMES = {
    "Program": "program:Program",
    "ReadOptions": "data.reading:ReadOptions",
    "Result": "learning.saving:Result",
    "Shape": "gradient.settings:Shape",
    "TprogError": "errors:TprogError",
    "attention_figure": "view:attention_figure",
    "circuit_figure": "view:circuit_figure",
    "evaluate": "verification.evaluation:evaluate",
    "explain": "view:explain",
    "learn": "learning.pipeline:learn",
    "load": "runs:load",
    "pick": "learning.picking:pick",
    "report": "view:write_report",
    "residual_figure": "view:residual_figure",
    "run": "runs:run",
    "tasks": "data.tasks:tasks",
    "verify": "verification.verifying:verify",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tprog' has no attribute {name!r}")
    module, attribute = _HOMES[name].split(":")
    return getattr(importlib.import_module(f"tprog.{module}"), attribute)


def __dir__() -> list[str]:
    return __all__
