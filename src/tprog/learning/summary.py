"""What a run says about its program: the figures in `metrics.json`, and the program's docstring."""

from dataclasses import asdict
from typing import Any

from tprog.budget import Budget
from tprog.data.examples import Examples
from tprog.data.metrics import percent, predict_examples, split_metrics
from tprog.errors import counted
from tprog.learning.outcome import Outcome
from tprog.learning.scoring import Scorer
from tprog.program import Program
from tprog.program.checked import Checked
from tprog.store.claims import claim_of
from tprog.verification.evaluate import shortest_failures
from tprog.view.scores import SPLIT_WORDS, headline, tokens_right

_DISAGREEING_LISTED = 1000


def measure(program: Program, examples: Examples) -> dict[str, Any]:
    return split_metrics(predict_examples(program, examples), examples, program.layout)


def summarise(outcome: Outcome, scorer: Scorer, budget: Budget) -> dict[str, Any]:
    """The part of `metrics.json` that scores the program on each split, beside the baselines."""
    program, splits, evidence = outcome.program, scorer.splits, scorer.evidence
    scores = scorer.score(program, budget, outcome.doubt)
    counts = {"inputs": evidence.inputs, "held_out": evidence.held_out, "seen_in_test": evidence.seen_in_test}
    summary = {
        "method": outcome.method,
        "rule": outcome.rule,
        "search_settings": outcome.search_settings,
        "operations": len(program.operations),
        "scans": len(program.scans),
        "finished": outcome.finished and not scores.undecided,
        "max_length": splits.longest_input,
        "checked": claim_of(program, scores.examples) | counts,
        **scores.metrics,
        "rivals": [rival.as_json() for rival in outcome.rivals],
        "asked": outcome.asked,
        "proof": outcome.proof and outcome.proof.to_json(),
        "disagreeing": [],
        "training": _training(outcome),
    }
    with budget.enforced():
        predictions = predict_examples(program, outcome.disagreeing)
        summary["disagreeing"] = shortest_failures(program, predictions, outcome.disagreeing, _DISAGREEING_LISTED)
        if (unrefined := outcome.unrefined) is not None:
            parts = {"validation": splits.dataset.validation, "test": splits.test}
            parts |= {} if summary["test"] or summary["validation"] else {"train": splits.dataset.train}
            before = {name: summary[name] and measure(unrefined, examples) for name, examples in parts.items()}
            summary["before_refinement"] = {"operations": len(unrefined.operations), **before}
    return summary | ({"importance": asdict(outcome.ranking)} if outcome.ranking else {})


def _training(outcome: Outcome) -> dict[str, Any] | None:
    """The findings of training, with only those choices that are in the trained program, under its names."""
    if not outcome.findings or outcome.model is None:
        return None
    trained = outcome.unrefined or outcome.program
    names = {} if outcome.unrefined else {first: name for name, first in outcome.first_names.items()}
    names = names or {operation.name: operation.name for operation in trained.operations}
    choices = ((*choice.split(" ", 1), chances) for choice, chances in outcome.findings["sharpness"].items())
    sharpness = {f"{names[module]}: {role}": chances for module, role, chances in choices if module in names}
    return outcome.findings | {"sharpness": sharpness}


def describe(summary: dict[str, Any]) -> str:
    """The program's docstring: how many examples it is right on, with no claim about other inputs."""
    checked = summary["checked"]
    if summary["exact"]:
        held_out = f"{checked['held_out']:,}" if checked["held_out"] else "none"
        lengths = Checked(*checked["lengths"]).lengths
        return f"Right on all {checked['inputs']:,} examples of {lengths}, {held_out} of them held out."
    split, scores = headline(summary)
    right, seen = round(scores["sequence_accuracy"] * scores["examples"]), checked["seen_in_test"]
    text = f"Not exact. Right on {right:,} of " + counted(scores["examples"], f"{SPLIT_WORDS[split]} example")
    if tokens_right(scores) != scores["sequence_accuracy"]:  # as it is not where each has one label
        text += f", and on {percent(tokens_right(scores))} of their {'tags' if 'entities' in scores else 'tokens'}"
    if not checked["held_out"]:
        text += ". None was held out"
    elif seen:
        text += f". Of the test inputs, {seen:,} {'was' if seen == 1 else 'were'} also learned from"
    reason = summary.get("why_not_exact")
    return f"{text}. {reason}" if reason and right == scores["examples"] else f"{text}."
