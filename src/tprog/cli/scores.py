"""Printing the scores of a program or a model, and the summary of a run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tprog.cli.output import print_json, print_table, tokens_text
from tprog.errors import counted, printable
from tprog.program.generation import DEFAULT_LIMIT
from tprog.store.runs import REPORT, SOURCE, agreeing_forms

if TYPE_CHECKING:
    from tprog.learning.result import Result

_LINES_SHOWN = 50
_SCREEN = 60  # lines
_DISAGREEING_SHOWN = 10
_METHODS = {"refined": "gradient, refined,"}


def print_result(result: "Result", as_json: bool) -> None:
    from tprog.view.origins import origins_text
    from tprog.view.proofs import proof_lines
    from tprog.view.stages import depth_text
    from tprog.view.training import restarts_text

    metrics = result.metrics
    if as_json:
        print_json(metrics)
        return
    if rule := result.program.checked and result.program.checked.rule:
        print(printable(f"rule: {rule}"), end="\n\n")
    print_code(result)
    print_splits(metrics, result.program.layout.gives_label)
    if disagreeing := metrics.get("disagreeing"):
        title = f"These training examples disagree with the rule; metrics.json lists {len(disagreeing):,}:"
        print_failures(title, disagreeing[:_DISAGREEING_SHOWN])
    shown = [row["input"] for row in (disagreeing or [])[:_DISAGREEING_SHOWN]]
    print_mistakes([row for row in metrics.get("mistakes") or () if row["input"] not in shown])
    limit, checked = result.program.max_length, result.program.checked
    description, reason = result.program.description, metrics.get("why_not_exact") or ""
    print(f"\n{description}" + f" {reason}" * (reason not in description))
    if asked := metrics.get("asked"):
        longest = counted(asked["longest"], "token") + " with the completion" * result.program.layout.generates
        print(f"Its source was asked {counted(asked['inputs'], 'further input')}, of up to {longest}.")
    if proof := metrics.get("proof"):
        print(*map(printable, proof_lines(proof, ["its source"])), sep="\n")
    print_rival(metrics.get("rivals") or ())
    print(
        f"{counted(metrics['operations'], 'operation')} in {metrics['lines']:,} lines, "
        f"by {_METHODS.get(metrics['method'], metrics['method'])} in {metrics['seconds']:.1f} s. "
        f"It takes {'any number of' if limit is None else f'up to {limit}'} tokens."
        + ("" if checked is None else f" It was checked on {checked.lengths}.")
    )
    if (training := metrics.get("training")) and "exact" in training:
        print(restarts_text(training))
    elif metrics["lines"] > _SCREEN and metrics["method"] != "search" and not result.program.reads_language:
        print(
            "For a program that fits on a screen, train with --recipe short. `tprog pick` lists shorter cuts of this."
        )
    if origins := origins_text(result.program.ranking):
        print(origins)
    kind = "carries state, and has" if result.program.scans else "is of fixed depth:"
    print(f"It {kind} {depth_text(result.program)}.")
    if result.program.layout.generates:
        until = f"it has written {DEFAULT_LIMIT:,}" if limit is None else f"prompt and completion reach {limit}"
        print(f"It generates tokens until its end mark, or until {until}.")
    if not result.program.reads_language:
        layout = result.program.layout
        bound = f"{layout.stretch} × n + {layout.extra - layout.may_overflow}"
        refusal = ", and refuses an input that needs more" * layout.may_overflow
        most = f" For n tokens it writes at most {bound}{refusal}." * (layout.slots(1) > 1)
        print(f"It takes {result.program.takes}.{most * (layout.answer == 'each')}")
    verified = metrics["verified"]
    print(f"Its forms agree on {verified['inputs']:,} inputs: {agreeing_forms(verified['forms'])}.")
    print_written(result.folder)
    if not metrics["finished"]:
        print("It was stopped early. Repeat the command with --resume, and without --overwrite, to continue.")


def print_written(folder: Path | None) -> None:
    """Names those of a run's two files for reading that it holds."""
    if folder is not None and (written := [name for name in (SOURCE, REPORT) if (folder / name).exists()]):
        missing = "" if REPORT in written else f". No time was left for: tprog report {folder}"
        print(printable(f"Wrote {' and '.join(written)} in {folder}{missing}"))


def print_code(result: "Result") -> None:
    """The program above its prelude, if that is short."""
    if (lines := result.metrics["lines"]) <= _LINES_SHOWN:
        print("\n".join(map(printable, result.python.split("\n")[:lines])).strip(), end="\n\n")


def print_rival(rivals: Sequence[Mapping[str, Any]]) -> None:
    for rival in rivals[:1]:
        own, other = (tokens_text(output) or "(nothing)" for output in rival["outputs"])
        print(f"Add an example for this: {tokens_text(rival['input'])}")
        print(f"  This program gives: {own}\n  Another that fits:  {other}")


def print_splits(metrics: Mapping[str, Any], gives_label: bool = False) -> None:
    """A run's scores on each split, beside the baselines."""
    from tprog.view.scores import headline, run_scores

    print_scores("", run_scores(metrics), gives_label)
    print_details(headline(metrics)[1])


def print_scores(corner: str, parts: Mapping[str, Mapping[str, Any] | None], gives_label: bool = False) -> None:
    from tprog.view.scores import accuracy_table

    table = accuracy_table(corner, parts, gives_label or any("confusion" in part for part in parts.values() if part))
    print_table(table.header, table.rows)


def print_details(scores: Mapping[str, Any]) -> None:
    from tprog.view.scores import detail_tables

    for table in detail_tables(scores):
        print()
        print_table(table.header, table.rows)


def print_mistakes(mistakes: Sequence[Mapping[str, Any]]) -> None:
    if mistakes:
        print("\nThe shortest examples that it gets wrong:")
        parts = ("input", "wanted", "program")
        print_table(
            ("split", *parts), ([row["split"], *(tokens_text(row[part]) for part in parts)] for row in mistakes)
        )


def print_failures(title: str, failures: Sequence[Mapping[str, Any]]) -> None:
    if failures:
        print(f"\n{title}")
        rows = ([tokens_text(failure[key]) for key in ("input", "output", "predicted")] for failure in failures)
        print_table(("input", "wanted", "program"), rows)
