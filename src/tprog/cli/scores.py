"""Printing the scores of a program or a model, and the summary of a run."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tprog.cli.output import print_json, print_lines, print_next, print_table
from tprog.data.metrics import percent
from tprog.errors import counted
from tprog.program import Program
from tprog.program.generation import DEFAULT_LIMIT
from tprog.store.runs import REPORT, SOURCE
from tprog.view.proofs import proof_lines
from tprog.view.scores import accuracy_table, headline, run_scores, tokens_right
from tprog.view.stages import depth_text
from tprog.view.wording import origins_text

if TYPE_CHECKING:
    from tprog.learning.result import Result

_LINES_SHOWN, _SCREEN = 24, 60
_TOKENS_EXPLAINED, _MOST_TOKENS_EXPLAINED = 4, 40
_METHODS = {"refined": "gradient, refined,"}


def print_result(result: "Result", as_json: bool) -> None:
    """A short program's code, what it can be trusted with, and the command to try next. The report has the rest."""
    if as_json:
        print_json(result.metrics)
        return
    program, metrics = result.program, result.metrics
    if rule := program.checked and program.checked.rule:
        print_lines(f"rule: {rule}", "")
    if metrics["lines"] <= _LINES_SHOWN:
        print_lines(*"\n".join(result.python.split("\n")[: metrics["lines"]]).strip().split("\n"), "")
    print_lines(*filter(None, (*_findings(program, metrics), *_facts(program, metrics))))
    print_written(result.folder)
    print_next(*_next_command(result))


def _findings(program: Program, metrics: Mapping[str, Any]) -> Iterator[str]:
    """How right the program is, and every reason for doubt."""
    reason = metrics.get("why_not_exact") or ""
    said = program.description * (metrics["lines"] > _LINES_SHOWN)  # code that is shown has it as its docstring
    yield f"{said} {reason * (reason not in program.description)}".strip()
    if disagreeing := metrics.get("disagreeing"):
        yield f"The rule disagrees with {counted(len(disagreeing), 'training example')}, listed in metrics.json."
    if not metrics["exact"]:
        yield accuracy_line(metrics, program.layout.gives_label)
    for mistake in (metrics.get("mistakes") or ())[:1]:
        own, wanted = (_quoted(program, mistake[part]) for part in ("program", "wanted"))
        yield f'On "{_typed(program, mistake["input"])}" it gives {own}, not {wanted}.'
    for rival in (metrics.get("rivals") or ())[:1]:
        yield f"Add an example for this: {_typed(program, rival['input'])}"
        own, other = (_quoted(program, output) for output in rival["outputs"])
        yield f"  This program gives: {own}. Another that fits: {other}."
    if proof := metrics.get("proof"):
        yield from proof_lines(proof, ["its source"])
    if not metrics["finished"]:
        yield "It was stopped early."


def _typed(program: Program, tokens: Sequence[str]) -> str:
    """An input as the user would write it."""
    return ("" if program.tokenizer == "characters" else " ").join(tokens)


def _quoted(program: Program, output: Sequence[str | None]) -> str:
    text = program.output_format.text("–" if token is None else token for token in output)
    return f'"{text}"'


def _facts(program: Program, metrics: Mapping[str, Any]) -> Iterator[str]:
    """Its size and origin, and its limits."""
    limit, layout, method = program.max_length, program.layout, metrics["method"]
    origin = "converted" if metrics.get("converted") else f"by {_METHODS.get(method, method)}"
    yield (
        f"{counted(metrics['operations'], 'operation')} in {metrics['lines']:,} lines, "
        f"{origin} in {metrics['seconds']:.1f} s."
        + (f" It carries state, and has {depth_text(program)}." if program.scans else "")
    )
    yield origins_text(program.ranking)
    if metrics["lines"] > _SCREEN and method != "search" and not program.reads_language:
        yield "For a program that fits on a screen, train with --recipe short. `tprog pick` lists shorter cuts of this."
    length = "any number of" if limit is None else f"up to {limit}"
    yield f"It takes {length} tokens." + f" It takes {program.takes}." * (not program.reads_language)
    if layout.generates:
        until = f"it has written {DEFAULT_LIMIT:,}" if limit is None else f"prompt and completion reach {limit}"
        yield f"It generates tokens until its end mark, or until {until}."
    elif layout.answer == "each" and layout.slots(1) > 1:
        refusal = ", and refuses an input that needs more" * layout.may_overflow
        yield f"For n tokens it writes at most {layout.stretch} × n + {layout.extra - layout.may_overflow}{refusal}."


def _next_command(result: "Result") -> Sequence[object]:
    """Go on with a run that was stopped. Otherwise look at it on a mistake, or else on a short example."""
    if not result.metrics["finished"]:
        return *(argument for argument in sys.argv[1:] if argument not in ("--overwrite", "--resume")), "--resume"
    inputs = [mistake["input"] for mistake in result.metrics.get("mistakes") or ()][:1]
    inputs = inputs or [example.tokens for example in result.as_run().test_examples()]
    tokens = min(inputs, key=lambda tokens: abs(len(tokens) - _TOKENS_EXPLAINED), default=())
    words = [_typed(result.program, tokens)] if result.program.tokenizer == "characters" else tokens
    if not 0 < len(tokens) <= _MOST_TOKENS_EXPLAINED or any(word.startswith("--") for word in words):
        return "evaluate", result.folder
    return "explain", result.folder, *words


def accuracy_line(metrics: Mapping[str, Any], gives_label: bool) -> str:
    """The main score on each split, beside the baselines'."""

    def figure(scores: Mapping[str, Any]) -> str:
        return percent(scores["entities"]["f1"] if "entities" in scores else tokens_right(scores))

    has_entities = "entities" in headline(metrics)[1]
    figures = (f"{name} {figure(scores) if scores else 'none'}" for name, scores in run_scores(metrics).items())
    return (
        f"{'Entity F1' if has_entities else 'Labels right' if gives_label else 'Tokens right'}: {'; '.join(figures)}."
    )


def print_written(folder: Path | None) -> None:
    """Names those of a run's two files for reading that it holds."""
    if folder is not None and (written := [name for name in (SOURCE, REPORT) if (folder / name).exists()]):
        missing = "" if REPORT in written else f". No time was left for: tprog report {folder}"
        print_lines(f"Wrote {' and '.join(written)} in {folder}{missing}")


def print_scores(corner: str, parts: Mapping[str, Mapping[str, Any] | None], gives_label: bool = False) -> None:
    table = accuracy_table(corner, parts, gives_label or any("confusion" in part for part in parts.values() if part))
    print_table(table.header, table.rows)
