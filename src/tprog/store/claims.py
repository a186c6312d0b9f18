"""What ties a run's figures to its program: the field `checked` of `metrics.json`."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from tprog.data.examples import Example
from tprog.program import Program
from tprog.program.checked import EDITED, Checked
from tprog.program.ranking import Ranked, Ranking
from tprog.program.values import value_of
from tprog.store.migrations import first_release_claim
from tprog.store.program_json import to_plain


def program_hash(program: Program) -> str:
    """A digest of all that decides its outputs. The vocabulary and the length limit decide only what it refuses."""
    computation = to_plain((program.operations, program.output, program.layout, program.tokenizer))
    return hashlib.sha256(json.dumps(computation).encode()).hexdigest()[:16]


def claim_of(program: Program, examples: Sequence[Example]) -> dict[str, Any]:
    """The program's hash, and the lengths and tokens of the examples that it was scored on."""
    lengths = [len(example.tokens) for example in examples if example.tokens] or [0]
    read = chain.from_iterable(example.tokens_read(program.layout) for example in examples)
    tokens = None if program.reads_language else sorted(set(read))
    return {"program": program_hash(program), "lengths": [min(lengths), max(lengths)], "tokens": tokens}


def claim_held_by(program: Program, checked: Checked) -> dict[str, Any]:
    """The claim from which `with_claim` gives `checked` again, for a copy that is stored away from its run."""
    seen = None if checked.tokens is None else sorted(map(str, checked.tokens))
    digest = None if checked.edited else program_hash(program)
    return {"program": digest, "lengths": [checked.shortest, checked.longest], "tokens": seen}


def with_claim(program: Program, metrics: Mapping[str, Any]) -> Program:
    """The program, knowing what it was checked on. If it is no longer that of the metrics, it says so instead."""
    claim = metrics.get("checked") or first_release_claim(metrics)
    if not claim["lengths"]:
        return program
    seen = None if claim.get("tokens") is None else frozenset(map(value_of, claim["tokens"]))
    edited = "program" in claim and claim["program"] != program_hash(program)
    ranking = None if edited or "importance" not in metrics else _ranking(metrics["importance"], program)
    checked = Checked(int(min(claim["lengths"])), int(max(claim["lengths"])), seen, edited, ranking)
    return replace(program, checked=checked, description=EDITED if edited else program.description)


def _ranking(stored: Mapping[str, Any], program: Program) -> Ranking | None:
    operations = tuple(
        Ranked(row["name"], row["module"], row["accuracy_lost"], row.get("origin")) for row in stored["operations"]
    )
    fits = {ranked.name for ranked in operations} == {operation.name for operation in program.operations}
    return Ranking(operations, stored["lost_without_minor"], stored["examples"]) if fits else None


def holds_out(metrics: Mapping[str, Any]) -> bool:
    """False if `test` has the scores of examples that were all learned from, as it has when those are few."""
    return metrics.get("test") is not None and "test" not in (metrics.get("not_held_out") or ())


def scores_by_split(metrics: Mapping[str, Any]) -> dict[str, Any]:
    """Without the splits that are only the training examples again."""
    names = [name for name in ("train", "validation", "test") if name in metrics]
    return {name: metrics[name] for name in names if metrics[name] and name not in (metrics.get("not_held_out") or ())}
