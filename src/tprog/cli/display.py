"""Progress on standard error: a live display on a terminal, plain lines anywhere else."""

import contextlib
import math
from collections.abc import Iterator

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from tprog.budget import Stopwatch
from tprog.data.metrics import percent
from tprog.errors import printable
from tprog.program import Program
from tprog.progress import Monitor, Update

SECONDS_BETWEEN_LINES = 5
_PROGRAM_LINES = 16


class ErrorConsole(Console):
    def __init__(self) -> None:
        super().__init__(stderr=True, highlight=False, soft_wrap=True)

    def say(self, message: str) -> None:
        """Prints the text as it is: neither Rich's markup nor a control character has any effect."""
        self.print(Text(printable(message)))


@contextlib.contextmanager
def progress_display() -> Iterator[Monitor]:
    """A monitor that shows a learner's latest update and, on a terminal, its best program so far."""
    console = ErrorConsole()
    display = _Display(console)
    if not console.is_interactive:
        yield display.monitor
        return
    with Live(console=console, get_renderable=display.render, transient=True, refresh_per_second=4):
        yield display.monitor


class _Display:
    def __init__(self, console: ErrorConsole) -> None:
        self.console = console
        self.monitor = Monitor(report=self.report, say=console.say, show=self.show)
        self.line = ""
        self.first = Update("")  # of the current stage
        self.stage, self.printed = Stopwatch(), Stopwatch()
        self.unseen: Program | None = None  # turned into code only when the display is next drawn
        self.code = ""

    def show(self, program: Program) -> None:
        self.unseen = program

    def report(self, update: Update) -> None:
        if is_new := self.first.stage != update.stage:
            self.first, self.stage = update, Stopwatch()
        self.line = self._describe(update, update.step - self.first.step, self.stage.seconds)
        if not self.console.is_interactive and self.printed.is_due(0 if is_new else SECONDS_BETWEEN_LINES):
            self.console.say(self.line)

    def _describe(self, update: Update, steps_taken: int, seconds: float) -> str:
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
        if update.steps and steps_taken:
            left = min(left, (update.steps - update.step) * seconds / steps_taken)
        if left < math.inf:
            parts.append(f"{int(left) // 60}:{int(left) % 60:02} left")
        return "  ".join(parts)

    def render(self) -> Group:
        from tprog.emit import emit_python

        program, self.unseen = self.unseen, None
        if program is not None:
            text = emit_python(program).text
            lines = text[text.index("def run(") :].split("\n\n\n")[0].split("\n")
            self.code = "\n".join(map(printable, lines[:_PROGRAM_LINES]))
        return Group(Text(self.line), Text(self.code, style="dim", no_wrap=True, overflow="ellipsis"))
