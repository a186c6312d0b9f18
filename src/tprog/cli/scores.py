"""Printing the scores of a program or a model, and the summary of a run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tprog.cli.output import print_json, print_table, tokens_text
from tprog.data.metrics import percent
from tprog.errors import counted, printable
from tprog.program.generation import DEFAULT_LIMIT
from tprog.store.claims import scores_by_split
from tprog.store.runs import REPORT, agreeing_forms

if TYPE_CHECKING:
    from tprog.learning.result import Result

_LINES_SHOWN = 50
_DISAGREEING_SHOWN = 10
_WIDEST_CONFUSION = 20


def print_result(result: "Result", as_json: bool) -> None:
    from tprog.view.proofs import proof_lines
    from tprog.view.stages import depth_text

    metrics = result.metrics
    if as_json:
        print_json(metrics)
        return
    print_code(result)
    print_splits(metrics)
    if disagreeing := metrics.get("disagreeing"):
        title = f"These training examples disagree with the rule; metrics.json lists {len(disagreeing):,}:"
        print_failures(title, disagreeing[:_DISAGREEING_SHOWN])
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
        f"by {metrics['method']} in {metrics['seconds']:.1f} s. "
        f"It takes {'any number of' if limit is None else f'up to {limit}'} tokens."
        + ("" if checked is None else f" It was checked on {checked.lengths}.")
    )
    kind = "carries state, and has" if result.program.scans else "is of fixed depth:"
    print(f"It {kind} {depth_text(result.program)}.")
    if result.program.layout.generates:
        until = f"it has written {DEFAULT_LIMIT:,}" if limit is None else f"prompt and completion reach {limit}"
        print(f"It generates tokens until its end mark, or until {until}.")
    if not result.program.reads_language:
        layout = result.program.layout
        most = f" For n tokens it writes at most {layout.stretch} × n + {layout.extra}." * (layout.slots(1) > 1)
        print(f"It takes {result.program.takes}.{most * (layout.answer == 'each')}")
    verified = metrics["verified"]
    print(f"Its forms agree on {verified['inputs']:,} inputs: {agreeing_forms(verified['forms'])}.")
    if (result.folder or Path()).joinpath(REPORT).exists():
        print(printable(f"Wrote program.py and report.html in {result.folder}"))
    else:
        print(printable(f"Wrote program.py in {result.folder}. No time was left for: tprog report {result.folder}"))
    if not metrics["finished"]:
        print("It was stopped early. Repeat the command with --resume, and without --overwrite, to continue.")


def print_code(result: "Result") -> None:
    """The program above its prelude, if that is short."""
    if (lines := result.metrics["lines"]) <= _LINES_SHOWN:
        print("\n".join(map(printable, result.python.split("\n")[:lines])).strip(), end="\n\n")


def print_rival(rivals: Sequence[Mapping[str, Any]]) -> None:
    for rival in rivals[:1]:
        own, other = (tokens_text(output) or "(nothing)" for output in rival["outputs"])
        print(f"Add an example for this: {tokens_text(rival['input'])}")
        print(f"  This program gives: {own}\n  Another that fits:  {other}")


def print_splits(metrics: Mapping[str, Any]) -> None:
    """A run's scores on each split, beside the baselines."""
    scores: dict[str, Any] = scores_by_split(metrics)
    if before := metrics.get("before_refinement"):
        scores[f"test, unrefined ({before['operations']} operations)"] = before["test"]
    print_scores("", scores | named_baselines(metrics))
    print_details(metrics["test"])


def print_scores(title: str, scores: Mapping[str, Mapping[str, Any]]) -> None:
    has_entities = any("entities" in part for part in scores.values())
    rows = []
    for name, part in scores.items():
        row = [name, f"{part['examples']:,}", percent(part["token_accuracy"]), percent(part["sequence_accuracy"])]
        rows.append(row + [percent(part["entities"]["f1"]) if "entities" in part else ""] * has_entities)
    print_table([title, "examples", "tokens", "sequences"] + ["entity F1"] * has_entities, rows)


def named_baselines(metrics: Mapping[str, Any]) -> dict[str, Any]:
    return {f"baseline: {name.replace('_', ' ')}": part for name, part in metrics.get("baselines", {}).items()}


def print_details(scores: Mapping[str, Any]) -> None:
    """Entities by type, or the confusion of classes, where the scores have them."""
    if entities := scores.get("entities"):
        print()
        totals = {"all": entities, "all, strict IOB2": entities.get("strict")}
        rows = [
            [name, f"{part['support']:,}", *(percent(part[key]) for key in ("precision", "recall", "f1"))]
            for name, part in [*entities["by_type"].items(), *totals.items()]
            if part
        ]
        print_table(["entity", "count", "precision", "recall", "F1"], rows)
    if (confusion := scores.get("confusion")) and len(confusion["labels"]) <= _WIDEST_CONFUSION:
        print()
        labels = confusion["labels"]
        print_table(["true \\ predicted", *labels], ([label, *row] for label, row in zip(labels, confusion["counts"])))


def print_failures(title: str, failures: Sequence[Mapping[str, Any]]) -> None:
    if failures:
        print(f"\n{title}")
        rows = ([tokens_text(failure[key]) for key in ("input", "output", "predicted")] for failure in failures)
        print_table(("input", "wanted", "program"), rows)
