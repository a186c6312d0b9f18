"""Notes and progress: one line that changes on a terminal or in a notebook, and a line now and then anywhere else."""

import contextlib
import importlib
import math
import sys
from collections.abc import Iterator
from typing import Any

from tprog.budget import Stopwatch
from tprog.data.metrics import percent
from tprog.errors import printable
from tprog.notebook import in_notebook
from tprog.program import Program
from tprog.progress import Monitor, Update, time_left

_SECONDS_BETWEEN_LINES, _SECONDS_BETWEEN_REDRAWS = 5, 0.25
_PROGRAM_LINES = 16
INTERRUPTED = 130  # the exit status after Ctrl-C


@contextlib.contextmanager
def progress_display() -> Iterator[Monitor]:
    """A monitor that shows notes, the latest update and, on a terminal, the best program so far."""
    display = _Display()
    with contextlib.ExitStack() as stack:
        if in_notebook():
            stack.callback(display.draw)
        elif sys.stderr and sys.stderr.isatty():
            from rich.console import Console  # here, as only a terminal repays the time that it takes to load
            from rich.live import Live

            if (console := Console(stderr=True, soft_wrap=True)).is_interactive:
                display.is_live = True
                stack.enter_context(Live(console=console, get_renderable=display.render, transient=True))
        yield display.monitor


def exit_if_interrupted(monitor: Monitor) -> None:
    if monitor.interrupted.is_set():
        sys.exit(INTERRUPTED)


def _say(message: str) -> None:
    print(printable(message), file=sys.stdout if in_notebook() else sys.stderr, flush=True)


class _Display:
    is_live = False  # a terminal then draws itself, by `render`

    def __init__(self) -> None:
        self.monitor = Monitor(report=self.report, say=_say, show=self.show, status=self.status)
        self.line = self.drawn = self.code = ""
        self.first = Update("")  # of the current stage
        self.stage, self.since_drawn = Stopwatch(), Stopwatch()
        self.unseen: Program | None = None  # turned into code only when the display is next drawn
        self.cell_output = None  # the notebook's handle on the line

    def show(self, program: Program) -> None:
        self.unseen = program

    def report(self, update: Update) -> None:
        if self.first.stage != update.stage:
            self.first, self.stage, self.drawn = update, Stopwatch(), ""
        parts = [f"{update.stage}: step {update.step:,}" + (f"/{update.steps:,}" if update.steps else "")]
        for name, value, style in (
            ("loss", update.loss, ".3f"),
            ("temperature", update.temperature, ".2f"),
            ("best", None if update.accuracy is None else percent(update.accuracy), "s"),
            ("operations", update.operations, "d"),
        ):
            if value is not None:
                parts.append(f"{name} {value:{style}}")
        left = self.monitor.seconds_left() if self.monitor.is_timed else math.inf
        if update.steps and (taken := update.step - self.first.step):
            left = min(left, (update.steps - update.step) * self.stage.seconds / taken)
        self.status("  ".join([*parts, time_left(left)] if left < math.inf else parts))

    def status(self, line: str) -> None:
        self.line = line
        pause = _SECONDS_BETWEEN_REDRAWS if in_notebook() else _SECONDS_BETWEEN_LINES
        if line != self.drawn and self.since_drawn.is_due(pause if self.drawn else 0):
            self.draw()

    def draw(self) -> None:
        self.drawn, shown = self.line, {"text/plain": self.line}
        if self.cell_output:
            self.cell_output.update(shown, raw=True)
        elif in_notebook() and self.line:
            self.cell_output = importlib.import_module("IPython.display").display(shown, raw=True, display_id=True)
        elif self.line and not self.is_live:
            _say(self.line)

    def render(self) -> Any:
        from rich.text import Text

        program, self.unseen = self.unseen, None
        if program is not None:
            from tprog.emit import emit_python

            text = emit_python(program).text
            lines = text[text.index("def run(") :].split("\n\n\n")[0].split("\n")
            self.code = "".join(f"\n{printable(line)}" for line in lines[:_PROGRAM_LINES])
        return Text.assemble(self.line, (self.code, "dim"), no_wrap=True, overflow="ellipsis")
