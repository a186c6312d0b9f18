"""What a run says about its program: the figures in `metrics.json`, and the program's docstring."""

from collections.abc import Sequence
from typing import Any

from tprog.data.baselines import baselines
from tprog.data.examples import Examples, Splits
from tprog.data.metrics import percent, score_program, split_metrics
from tprog.front import pareto_front
from tprog.learning.learners import Outcome
from tprog.program import Program
from tprog.program.variables import program_size
from tprog.store.claims import claim_of
from tprog.verification.evaluate import shortest_failures

_DISAGREEING_LISTED = 1000


def measure(program: Program, examples: Examples) -> dict[str, Any]:
    return split_metrics(program.predict([example.tokens for example in examples]), examples, program.layout)


def summarise(outcome: Outcome, splits: Splits) -> dict[str, Any]:
    """The part of `metrics.json` that scores the program on each split, beside the baselines."""
    program, dataset = outcome.program, splits.dataset
    held_out = {"validation": dataset.validation, "test": splits.test}
    scores = {name: measure(program, examples) for name, examples in {"train": dataset.train, **held_out}.items()}
    predictions = program.predict([example.tokens for example in outcome.disagreeing])
    summary = {
        "method": outcome.method,
        "operations": len(program.operations),
        "exact": outcome.is_rule and all(part["sequence_accuracy"] == 1 for part in scores.values()),
        "finished": outcome.finished,
        "max_length": dataset.max_length,
        "checked": claim_of(program, (*dataset.train, *dataset.validation, *splits.test)),
        **scores,
        "baselines": baselines(dataset.train, splits.test, dataset.layout),
        "disagreeing": shortest_failures(predictions, outcome.disagreeing, _DISAGREEING_LISTED),
    }
    if outcome.unrefined is not None:
        before = {name: measure(outcome.unrefined, examples) for name, examples in held_out.items()}
        summary["before_refinement"] = {"operations": len(outcome.unrefined.operations), **before}
    return summary


def front_of(picked: Program, others: Sequence[Program], validation: Examples) -> dict[Program, dict[str, Any]]:
    """The Pareto front of size against validation accuracy, plus `picked`: each program's figures, smallest first."""
    programs = sorted(dict.fromkeys([picked, *others]), key=program_size)
    accuracy = {program: score_program(program, validation).token_accuracy for program in programs}
    kept = {picked, *pareto_front(programs, program_size, lambda program: -accuracy[program])}
    return {
        program: {
            "operations": len(program.operations),
            "size": program_size(program),
            "accuracy": accuracy[program],
            "picked": program is picked,
        }
        for program in programs
        if program in kept
    }


def describe(summary: dict[str, Any]) -> str:
    """The program's docstring: how many examples it is right on, with no claim about other inputs."""
    test = summary["test"]
    if summary["exact"]:
        parts = [summary[name] for name in ("train", "validation", "test")]
        count = sum(part["examples"] for part in parts)
        lengths = sorted({int(length) for part in parts for length in part["by_length"]})
        span = f"{lengths[0]} to {lengths[-1]}" if len(lengths) > 1 else f"{lengths[0]}"
        return f"Right on all {count:,} examples of {span} tokens, {test['examples']:,} of them held out."
    right = round(test["sequence_accuracy"] * test["examples"])
    return (
        f"Not exact. Right on {right:,} of {test['examples']:,} held-out examples, "
        f"and on {percent(test['token_accuracy'])} of their tokens."
    )
