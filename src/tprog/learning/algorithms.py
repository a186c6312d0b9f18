"""What becomes of the short recipe's exact models: one is delivered, and all are told apart by their algorithms."""

from collections import Counter
from dataclasses import replace
from typing import Any

from tprog.budget import Stage
from tprog.data.examples import Dataset, Oracle
from tprog.emit.source import Source, emit_python
from tprog.learning.outcome import Outcome, tidied
from tprog.learning.questions import Questions
from tprog.learning.rivals import is_right_on
from tprog.program import Mark, Program
from tprog.program.variables import variable_domains
from tprog.progress import Monitor
from tprog.simplify.simplify import simplify
from tprog.simplify.vocabulary import opened


def with_algorithms(
    outcome: Outcome, findings: dict[str, Any], dataset: Dataset, oracle: Oracle | None, seed: int, monitor: Monitor
) -> Outcome:
    """The outcome simplified, opened to other tokens and put to any oracle, whose answers change nothing of it."""
    examples, exact_programs = (*dataset.train, *dataset.validation), findings["algorithms"]
    outcome = replace(outcome, findings=findings | {"algorithms": []})
    outcome = tidied(outcome, dataset, monitor, generalizing=False)
    with monitor.until(Stage.SIMPLIFYING).enforced():
        if not _may_write_unknown_tokens(outcome.program):
            outcome = replace(outcome, program=opened(outcome.program, examples))
        if oracle and is_right_on(outcome.program, dataset.validation):
            questions = Questions(oracle, dataset, seed)
            is_refuted = bool(questions.refutations(outcome))
            doubt, is_confirmed = questions.doubt_about(outcome), questions.asked_longer and not is_refuted
            outcome = replace(outcome, asked=questions.summary(), doubt=doubt, is_confirmed=is_confirmed)
        programs = Counter(map(simplify, exact_programs))
        algorithms = [
            {"models": count, "operations": len(program.operations), "code": _logic(emit_python(program))}
            for program, count in sorted(programs.items(), key=lambda item: (len(item[0].operations), -item[1]))
        ]
        return replace(outcome, findings=findings | {"algorithms": algorithms})
    return outcome


def _may_write_unknown_tokens(program: Program) -> bool:
    """The model stops at such a token, as at a count past those of its examples, so its program must stop there too."""
    if not program.layout.generates:
        return False
    written = variable_domains(program)[program.output_variables[0]]
    return written is None or not set(written) <= {*(program.vocabulary or ()), *Mark}


def _logic(source: Source) -> str:
    return "\n".join(source.text.splitlines()[: source.logic_lines])
