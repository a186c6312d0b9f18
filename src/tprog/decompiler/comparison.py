"""The field `model` of `metrics.json`: how often a program and its network agree, where not, and by what mechanism."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import Any

from tprog.decompiler.behaviour.fuzzing import disagreements
from tprog.decompiler.mechanism.verdicts import Mechanism
from tprog.decompiler.networks.network import Case
from tprog.errors import TprogError, counted
from tprog.program import Program
from tprog.program.interpreter import without_blanks

_LISTED, _LISTED_GIVEN = 20, 5
_COUNTED, _CHANGES = 1000, 3
_RANGES = 12  # of lengths

Cases = Sequence[Case]


def compare_behaviour(
    program: Program, found: Cases, given: Cases, test: Cases, made_up: Cases, unlearned: Cases
) -> dict[str, Any]:
    """`found` are the inputs on which it is wrong, shortest first. Of those `made_up`, the `unlearned` are counted."""
    wrong, is_given = set(found), set(given).__contains__
    listed = dict.fromkeys([*found[:_LISTED], *list(filter(is_given, found))[:_LISTED_GIVEN]])
    return {
        "agreement": sum(case not in wrong for case in test) / len(test),
        "by_length": {"held_out": _by_length(test, wrong), "made_up": _by_length(unlearned, wrong)},
        "inputs": {"given": len(given), "held_out": len(test), "made_up": len(made_up)},
        "longest": max(len(case.tokens) for case in (*given, *made_up)),
        "disagreeing_inputs": len(found),
        "disagreements": [_described(program, case, is_given(case)) for case in listed],
        "trigger": None,
    }


def describe_rule(rule: Program, given: Cases) -> dict[str, Any]:
    """Where the network leaves a shorter rule. A program copies its network's faults, so only that shows them."""
    found = disagreements(rule, given)
    listed = [_described(rule, case, True) for case in found[:_COUNTED]]
    aligned = (case for case in listed if len(case["program"]) == len(case["model"]))
    pairs = (pair for case in aligned for pair in dict.fromkeys(zip(case["program"], case["model"])))
    changes = Counter((old, new) for old, new in pairs if old != new).most_common(_CHANGES)
    return {
        "operations": len(rule.operations),
        "agreement": 1 - len(found) / len(given),
        "disagreeing_inputs": len(found),
        "disagreements": listed[:_LISTED],
        "changes": [{"program": old, "model": new, "inputs": count} for (old, new), count in changes],
    }


def describe_mechanism(mechanism: Mechanism) -> dict[str, Any]:
    return {
        "variables": list(map(asdict, mechanism.findings)),
        "attention": mechanism.attention,
        "sites_left_out": list(mechanism.sites_left_out),
        "passed_over": [
            {
                "operations": len(other.program.operations),
                "used": other.count("used"),
                "not_found": other.count("not found"),
            }
            for other in mechanism.passed_over
        ],
    }


def why_it_differs(model: dict[str, Any]) -> str | None:
    if not (count := model["disagreeing_inputs"]):
        return None
    asked = model["inputs"]["given"] + model["inputs"]["made_up"]
    return f"The network departs from it on {counted(count, 'input')} of the {asked:,} that were asked."


def _described(program: Program, case: Case, is_given: bool) -> dict[str, Any]:
    try:
        output = without_blanks(program.output_slots([case.tokens], limit=2 * len(case.answer) + 8)[0])
    except TprogError:
        output = []
    return {"input": list(case.tokens), "model": list(case.answer), "program": output, "given": is_given}


def _by_length(cases: Cases, wrong: Collection[Case]) -> list[dict[str, Any]]:
    width = math.ceil(max((len(case.tokens) for case in cases), default=1) / _RANGES)
    totals = Counter((len(case.tokens) - 1) // width for case in cases)
    misses = Counter((len(case.tokens) - 1) // width for case in cases if case in wrong)
    return [
        {"lengths": [at * width + 1, (at + 1) * width], "inputs": count, "agreement": 1 - misses[at] / count}
        for at, count in sorted(totals.items())
    ]
