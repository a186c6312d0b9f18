"""`explain`: one input's trace, and the causes of one of its outputs, as tables and as JSON."""

import textwrap
from collections.abc import Container, Sequence
from dataclasses import asdict, dataclass
from shutil import get_terminal_size
from typing import Any

from rich.cells import cell_len

from tprog.errors import TprogError, counted
from tprog.program import POSITIONS, TOKENS, Program, Value
from tprog.program.interpreter import without_blanks
from tprog.program.program import Tokens
from tprog.program.trace import Trace
from tprog.store.program_json import to_plain
from tprog.targets import Stored, stored_program
from tprog.view.causes import (
    Causes,
    ReadoutSum,
    blank_of,
    causes_of,
    last_slot,
    mark_note,
    output_positions,
    written_positions,
)
from tprog.view.examples import bounded_trace
from tprog.view.operations import caption_of, reason_at
from tprog.view.pages import notebook_html
from tprog.view.stages import stages_of
from tprog.view.wording import (
    aligned,
    column_widths,
    isolated,
    origin_note,
    ranges,
    shortened,
    show,
    source_text,
    visible,
)

_MOST_CLASSES = 8
_LONGEST_KEY_LIST = 11


@dataclass(frozen=True, repr=False)
class Explanation:
    """A program's trace on one input. It prints as tables, draws itself in a notebook, and gives `to_json()`."""

    trace: Trace
    causes: Causes | None = None
    folded: frozenset[str] = frozenset()  # minor variables, which the printed tables leave out

    @property
    def output(self) -> list[str]:
        return without_blanks(self.trace.slots)

    def to_json(self) -> dict[str, Any]:
        """Data for `json.dumps`. Lists are indexed by position, and values are written as in `program.json`."""
        trace = self.trace
        result: dict[str, Any] = {
            "input": [str(token) for token in trace.input],
            "output": self.output,
            "variables": {name: to_plain(tuple(values)) for name, values in trace.variables.items()},
            "attention": {name: {"matches": a.matches, "reads": a.reads} for name, a in trace.attention.items()},
        }
        if not isinstance(readout := trace.program.output, str):
            result["readout"] = {"classes": to_plain(readout.classes), "scores": trace.scores}
        if (ranking := trace.program.ranking) is not None:
            result["importance"] = [asdict(ranked) for ranked in ranking.operations]
        return result | ({"causes": _causes_json(self.causes)} if self.causes else {})

    def __repr__(self) -> str:
        width = get_terminal_size((120, 24)).columns
        program, ranking = self.trace.program, self.trace.program.ranking
        parts = [_wrapped(_variable_rows(self.trace, self.causes, self.folded), 2, width)]
        if self.causes:
            parts += _causes_text(self.trace, self.causes, width, self.folded)
        elif program.operations:
            if self.trace.attention.keys() - self.folded:
                parts.append(_wrapped(_attention_rows(self.trace, self.folded), 1, width))
            parts.append(_glossary(_captions(program, self.folded), width))
        if program.layout.generates and not self.causes:
            parts += [_glossary(_steps(self.trace), width), *self.trace.notes]
        if ranking and not self.causes:
            parts.append(textwrap.fill(f"{ranking.loss_note} {ranking.module_note} {origin_note(ranking)}", width))
        if ranking and self.folded:
            note = f"--all shows {counted(len(self.folded), 'minor operation')} too. {ranking.minor_note}"
            parts.append(textwrap.fill(note, width))
        return "\n\n".join(parts)

    def _repr_html_(self) -> str:
        return notebook_html(self.trace, self.causes)


def explain(program: Stored, tokens: Tokens | str, position: int | None = None, *, all: bool = False) -> Explanation:
    """Show every variable of a program on one input and, with `position`, what produced that output.

    Args:
        program: A run's folder, a `Program` or a result.
        tokens: The input, as a list or as a string for the program's tokenizer.
        position: The output to explain, counted from 1. For a program that gives one label, any token's position,
            and for a generator the step.
        all: Also print the operations of a trained program that matter little.

    Returns:
        An explanation, which prints as tables, draws itself in a notebook, and has `output` and `to_json()`.

    Raises:
        TprogError: If the program refuses the input, it takes over 2,000 positions, or there is no such output.

    Example:
        >>> tprog.explain(rasp.to_program(rasp.library.hist()), "a b a", position=1)
        Input ...
        hist[1] = 2  counts 2 keys (at 1, 3) where tokens[key] == tokens[query]
    """
    found = stored_program(program)
    return explanation_of(found, found.read_and_warn(tokens), position, folds=not all)


def explanation_of(program: Program, tokens: Tokens, position: int | None, *, folds: bool) -> Explanation:
    trace = bounded_trace(program, tokens)
    folded = program.ranking.minor if folds and program.ranking else frozenset()
    if position is None:
        return Explanation(trace, None, folded)
    last = last_slot(trace)
    if not last:
        raise TprogError("An empty input has no positions to explain. Give at least one token.")
    if not 1 <= position <= last:
        raise TprogError(f"There is no output at position {position}. Choose a position from 1 to {last}.")
    at = last if program.layout.gives_label else output_positions(trace)[position - 1]
    return Explanation(trace, causes_of(trace, at), folded)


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


def _steps(trace: Trace) -> list[tuple[str, str]]:
    """For each token that a generator wrote, the reason for it."""
    last = next((step for step in trace.program.operations if step.name == trace.program.output), None)
    return [
        (
            f"Step {number} {'ends' if token is None else f'writes {_shown(token)}'}",
            f"at position {at}"
            + (f": {reason_at(trace, last, at)}" if last else "")
            + f". {mark_note(trace)}" * (token is None),
        )
        for number, (at, token) in enumerate(zip(output_positions(trace), trace.slots), 1)
    ]


def _captions(program: Program, folded: Container[str]) -> list[list[str]]:
    """What each operation does. A trained program's come in the order of their need."""
    captions = {
        operation.name: [visible(operation.name), caption_of(operation).text] for operation in program.operations
    }
    if program.ranking is None:
        return list(captions.values())
    shown = (ranked for ranked in program.ranking.operations if ranked.name not in folded)
    rows = ([ranked.points.rjust(4), source_text(ranked), *captions[ranked.name]] for ranked in shown)
    return [["Lost", "Module", "Variable", "What it does"], *rows]


def _variable_rows(trace: Trace, causes: Causes | None, folded: Container[str]) -> list[list[str]]:
    def cell(name: str, position: int, value: Value) -> str:
        text = _shown(value)
        if causes is None:
            return text
        if position in causes.carried.get(name, ()):
            return f"[{text}]"
        return f"({text})" if position in causes.steering.get(name, ()) else f" {text}"

    rows = []
    for stage in stages_of(trace.program):
        names = (POSITIONS, TOKENS) if stage.kind == "input" else stage.variables
        for index, name in enumerate(name for name in names if name not in folded):
            cells = [cell(name, position, value) for position, value in enumerate(trace.variables[name])]
            rows.append(["" if index else stage.title, visible(name), *cells])
    outputs = [""] * len(trace.variables[TOKENS])
    for position, token in zip(output_positions(trace), trace.slots):
        text = _shown(blank_of(trace) if token is None else token)
        outputs[position] = text if causes is None else f"[{text}]" if position == causes.position else f" {text}"
    if written := written_positions(trace):
        parts = ["written" if at in written else "prompt" * (0 < at < written[0] - 1) for at in range(len(outputs))]
        rows.insert(2, ["", "from", *(part if causes is None else f" {part}" for part in parts)])
    return [*rows, ["Output", "next token" * trace.program.layout.generates, *outputs]]


def _attention_rows(trace: Trace, folded: Container[str]) -> list[list[str]]:
    return [
        ["Keys read at position", *map(str, trace.variables[POSITIONS])],
        *(
            [visible(name), *(shortened(ranges(keys).replace(" ", ""), _LONGEST_KEY_LIST) or "-" for keys in a.reads)]
            for name, a in trace.attention.items()
            if name not in folded
        ),
    ]


def _causes_text(trace: Trace, causes: Causes, width: int, folded: Container[str]) -> list[str]:
    token = trace.slots[output_positions(trace).index(causes.position)]
    where = "token after" if trace.program.layout.generates else "output at"
    what = "label" if trace.program.layout.gives_label else f"{where} position {causes.position}"
    parts = [
        f"The {what} is {_shown(blank_of(trace) if token is None else token)}. "
        + f"{mark_note(trace)} " * (token is None)
        + "Above, [values] flow into it and (values) steer it."
    ]
    if causes.scores:
        parts.append(_wrapped(_score_rows(causes.scores, folded), 1, width))
    if steps := [(step.subject, step.reason) for step in causes.steps if step.variable not in folded]:
        parts.append(_glossary(steps, width))
    return parts


def _score_rows(scores: ReadoutSum, folded: Container[str]) -> list[list[str]]:
    named = [
        (visible(term.variable) + ("" if term.value is None else f" = {_shown(term.value)}"), term.scores)
        for term in scores.terms
        if term.variable not in folded
    ]
    if minor := [term.scores for term in scores.terms if term.variable in folded]:
        named.append(("minor operations", list(map(sum, zip(*minor)))))
    table: list[tuple[str, Sequence[Value]]] = [
        ("Scores", scores.classes),
        *named,
        ("bias", scores.bias),
        ("total", scores.totals),
    ]
    rows = [[name, *map(_shown, values[:_MOST_CLASSES])] for name, values in table]
    widest = max(cell_len(cell) for row in rows for cell in row[1:])
    return [[row[0], *(" " * (widest - cell_len(cell)) + cell for cell in row[1:])] for row in rows]


def _shown(value: Value) -> str:
    return isolated(show(value))


def _glossary(rows: Sequence[Sequence[str]], width: int) -> str:
    """A table whose last column is wrapped."""
    room = max(40, width - sum(column_widths(rows)[:-1]))
    return aligned(
        [*("" if index else cell for cell in cells), line]
        for *cells, words in rows
        for index, line in enumerate(textwrap.wrap(words, room, break_long_words=False, break_on_hyphens=False))
    )


def _wrapped(rows: list[list[str]], fixed: int, width: int) -> str:
    """A table too wide for the terminal continues below, with its first `fixed` columns repeated."""
    widths = column_widths(rows)
    room, blocks, start = width + 2 - sum(widths[:fixed]), [], fixed
    while start < len(widths):
        end = start + 1
        while end < len(widths) and sum(widths[start : end + 1]) <= room:
            end += 1
        blocks.append(aligned(row[:fixed] + row[start:end] for row in rows))
        start = end
    return "\n\n".join(blocks)
