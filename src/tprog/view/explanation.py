"""`explain`: one input's trace, and the causes of one of its outputs, as tables and as JSON."""

import os
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from shutil import get_terminal_size
from typing import Any

from rich.cells import cell_len

from tprog.errors import TprogError
from tprog.program import BLANK, POSITIONS, TOKENS, Program, Value
from tprog.program.program import Tokens
from tprog.program.trace import Trace
from tprog.store.program_json import to_plain
from tprog.store.runs import Holder, PathLike, load
from tprog.view.causes import Causes, Scores, causes_of, input_tokens, last_slot, output_positions
from tprog.view.pages import trace_html
from tprog.view.specimens import bounded_trace
from tprog.view.stages import stages_of
from tprog.view.wording import describe, isolated, ranges, shortened, show, visible

Target = Program | PathLike | Holder

_MOST_CLASSES = 8
_LONGEST_KEY_LIST = 11


@dataclass(frozen=True, repr=False)
class Explanation:
    """Prints as tables, draws itself in a notebook, and gives `to_json()`."""

    trace: Trace
    causes: Causes | None = None

    @property
    def output(self) -> list[str]:
        return [token for token in self.trace.slots if token is not None]

    def to_json(self) -> dict[str, Any]:
        """Data for `json.dumps`. Lists are indexed by position, and values are written as in `program.json`."""
        trace = self.trace
        result: dict[str, Any] = {
            "input": [str(token) for token in input_tokens(trace)],
            "output": self.output,
            "variables": {name: to_plain(tuple(values)) for name, values in trace.variables.items()},
            "attention": {name: {"matches": a.matches, "reads": a.reads} for name, a in trace.attention.items()},
        }
        if not isinstance(readout := trace.program.output, str):
            result["readout"] = {"classes": to_plain(readout.classes), "scores": trace.scores}
        return result | ({"causes": _causes_json(self.causes)} if self.causes else {})

    def __repr__(self) -> str:
        width = get_terminal_size((120, 24)).columns
        parts = [_wrapped(_variable_rows(self.trace, self.causes), 2, width)]
        if self.causes:
            parts += _causes_text(self.trace, self.causes, width)
        elif self.trace.program.operations:
            if self.trace.attention:
                parts.append(_wrapped(_attention_rows(self.trace), 1, width))
            parts.append(_glossary([(visible(op.name), describe(op)) for op in self.trace.program.operations], width))
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        return trace_html(self.trace, self.causes)


def explain(program: Target, tokens: Tokens | str, position: int | None = None) -> Explanation:
    """Every variable of a program, or of a run's folder, on one input; with `position`, that output's causes.

    The first token is at position 1. For a program that gives one label, any token's position explains the label.
    """
    trace = bounded_trace(as_program(program), tokens)
    if position is None:
        return Explanation(trace)
    last = last_slot(trace)
    if not last:
        raise TprogError("An empty input has no output to explain. Give at least one token.")
    if not 1 <= position <= last:
        raise TprogError(f"There is no output at position {position}. Choose a position from 1 to {last}.")
    return Explanation(trace, causes_of(trace, position if trace.program.layout.answer == "each" else last))


def as_program(target: Target) -> Program:
    if isinstance(target, str | os.PathLike):
        return load(target)
    if isinstance(program := target.program if isinstance(target, Holder) else target, Program):
        return program
    raise TprogError(
        f"Cannot draw this {type(target).__name__}. Pass a run's folder or a Program; "
        "tprog.rasp.to_program makes one of a RASP expression."
    )


def _causes_json(causes: Causes) -> dict[str, Any]:
    result: dict[str, Any] = {
        "position": causes.position,
        "positions": causes.positions,
        "carried": {name: sorted(cells) for name, cells in causes.carried.items()},
        "steering": {name: sorted(cells) for name, cells in causes.steering.items()},
    }
    if scores := causes.scores:
        result["scores"] = {
            "classes": to_plain(tuple(scores.classes)),
            "terms": [{"variable": term.variable, "scores": term.scores} for term in scores.terms],
            "bias": scores.bias,
            "totals": scores.totals,
        }
    return result


def _variable_rows(trace: Trace, causes: Causes | None) -> list[list[str]]:
    def cell(name: str, position: int, value: Value) -> str:
        text = isolated(show(value))
        if causes is None:
            return text
        if position in causes.carried.get(name, ()):
            return f"[{text}]"
        return f"({text})" if position in causes.steering.get(name, ()) else f" {text}"

    rows = []
    for stage in stages_of(trace.program):
        for index, name in enumerate((POSITIONS, TOKENS) if stage.kind == "input" else stage.variables):
            cells = [cell(name, position, value) for position, value in enumerate(trace.variables[name])]
            rows.append(["" if index else stage.title, visible(name), *cells])
    outputs = [""] * len(trace.variables[TOKENS])
    for position, token in zip(output_positions(trace), trace.slots):
        text = isolated(show(BLANK if token is None else token))
        outputs[position] = text if causes is None else f"[{text}]" if position == causes.position else f" {text}"
    return [*rows, ["Output", "", *outputs]]


def _attention_rows(trace: Trace) -> list[list[str]]:
    return [
        ["Keys read at position", *map(str, trace.variables[POSITIONS])],
        *(
            [visible(name), *(shortened(ranges(keys).replace(" ", ""), _LONGEST_KEY_LIST) or "-" for keys in a.reads)]
            for name, a in trace.attention.items()
        ),
    ]


def _causes_text(trace: Trace, causes: Causes, width: int) -> list[str]:
    token = trace.slots[output_positions(trace).index(causes.position)]
    what = f"output at position {causes.position}" if trace.program.layout.answer == "each" else "label"
    parts = [
        f"The {what} is {isolated(show(BLANK if token is None else token))}. "
        "Above, [values] flow into it and (values) steer it."
    ]
    if causes.scores:
        parts.append(_wrapped(_score_rows(causes.scores), 1, width))
    if causes.steps:
        parts.append(_glossary([(step.subject, step.reason) for step in causes.steps], width))
    return parts


def _score_rows(scores: Scores) -> list[list[str]]:
    named = [
        (visible(term.variable) + ("" if term.value is None else f" = {isolated(show(term.value))}"), term.scores)
        for term in scores.terms
    ]
    rows = [["Scores", *(isolated(show(value)) for value in scores.classes[:_MOST_CLASSES])]]
    for name, numbers in [*named, ("bias", scores.bias), ("total", scores.totals)]:
        rows.append([name, *map(str, numbers[:_MOST_CLASSES])])
    widest = max(cell_len(cell) for row in rows for cell in row[1:])
    return [[row[0], *(" " * (widest - cell_len(cell)) + cell for cell in row[1:])] for row in rows]


def _aligned(rows: Iterable[Sequence[str]]) -> str:
    lines = list(rows)
    widths = [max(map(cell_len, column)) for column in zip(*lines)]
    return "\n".join(
        "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths)).rstrip() for line in lines
    )


def _glossary(entries: list[tuple[str, str]], width: int) -> str:
    room = max(40, width - 2 - max(cell_len(subject) for subject, _ in entries))
    return _aligned(
        ("" if index else subject, line)
        for subject, words in entries
        for index, line in enumerate(textwrap.wrap(words, room, break_long_words=False, break_on_hyphens=False))
    )


def _wrapped(rows: list[list[str]], fixed: int, width: int) -> str:
    """A table too wide for the terminal continues below, with its first `fixed` columns repeated."""
    widths = [max(map(cell_len, column)) + 2 for column in zip(*rows)]
    room, blocks, start = width + 2 - sum(widths[:fixed]), [], fixed
    while start < len(widths):
        end = start + 1
        while end < len(widths) and sum(widths[start : end + 1]) <= room:
            end += 1
        blocks.append(_aligned(row[:fixed] + row[start:end] for row in rows))
        start = end
    return "\n\n".join(blocks)
