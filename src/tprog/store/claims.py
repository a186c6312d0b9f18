"""What ties a run's figures to its program: the field `checked` of `metrics.json`."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from tprog.data.examples import Example
from tprog.program import Program
from tprog.program.checked import EDITED, Checked, shareable_checks
from tprog.program.ranking import Ranked, Ranking
from tprog.program.spelling import MODEL_TOKENIZER
from tprog.program.values import value_of
from tprog.store.migrations import as_first_stored
from tprog.store.program_json import to_plain

BEFORE_EDIT = "before_edit"  # in the figures of an evaluated edit: the whole document that they took the place of


def program_hash(program: Program) -> str:
    """A digest of all that decides its outputs. The vocabulary and the length limit decide only what it refuses."""
    program = as_first_stored(program)
    computation = to_plain((program.operations, program.output, program.layout, program.tokenizer))
    return hashlib.sha256(json.dumps(computation).encode()).hexdigest()[:16]


def hash_with_limits(program: Program) -> str:
    """The same, of what it refuses too."""
    limits = ascii((program.vocabulary, program.max_length)).encode()
    return program_hash(program) + hashlib.sha256(limits).hexdigest()[:8]


def claim_of(program: Program, examples: Sequence[Example]) -> dict[str, Any]:
    """The program's hash, and the lengths and tokens of the examples that it was scored on."""
    lengths = [len(example.tokens) for example in examples if example.tokens] or [0]
    read = chain.from_iterable(example.tokens_read(program.layout) for example in examples)
    tokens = None if program.reads_language or program.tokenizer == MODEL_TOKENIZER else sorted(set(read))
    return {"program": program_hash(program), "lengths": [min(lengths), max(lengths)], "tokens": tokens}


def claim_held_by(program: Program) -> dict[str, Any] | None:
    """The metrics from which `with_claim` gives its `checked` again, for a copy that is stored away from its run."""
    if (checked := shareable_checks(program.checked, program.vocabulary)) is None:
        return None
    seen = None if checked.tokens is None else sorted(map(str, checked.tokens))
    claim = {"program": checked.digest, "lengths": [checked.shortest, checked.longest], "tokens": seen}
    return {"checked": claim, "rule": checked.rule}


def with_claim(program: Program, metrics: Mapping[str, Any]) -> Program:
    """The program, knowing what it was checked on. If it is no longer that of the metrics, it says so instead."""
    claim = metrics["checked"]
    if not claim["lengths"]:
        return program
    seen = None if claim.get("tokens") is None else frozenset(map(value_of, claim["tokens"]))
    checked = Checked(
        int(min(claim["lengths"])), int(max(claim["lengths"])), seen,
        ranking=_ranking(metrics["importance"], program) if "importance" in metrics else None,
        digest=claim["program"] if "program" in claim else program_hash(program),
        rule=metrics.get("rule"), edited=BEFORE_EDIT in metrics,
        leaves_empty_open=program.layout.gives_label and not program.layout.when_empty,
    )  # fmt: skip
    return noticing_edits(replace(program, checked=checked))


def noticing_edits(program: Program) -> Program:
    """The program, which says that it was edited if it is not the one that was checked."""
    is_same = program.checked is None or program.checked.digest == program_hash(program)
    return program if is_same else as_edited(program, program.checked)


def as_edited(program: Program, checked: Checked | None) -> Program:
    """The program, which claims nothing of what was `checked` before its edit."""
    voided = checked and replace(checked, edited=True, ranking=None, digest=None, rule=None)
    return replace(program, checked=voided, description=EDITED if checked else "")


def _ranking(stored: Mapping[str, Any], program: Program) -> Ranking | None:
    operations = tuple(
        Ranked(row["name"], row["module"], row["accuracy_lost"], row.get("origin")) for row in stored["operations"]
    )
    fits = {ranked.name for ranked in operations} == {operation.name for operation in program.operations}
    return Ranking(operations, stored["examples"], stored.get("jointly", False)) if fits else None


def scores_by_split(metrics: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the splits that exist."""
    return {name: metrics[name] for name in ("train", "validation", "test") if metrics.get(name)}


def validation_accuracy(metrics: Mapping[str, Any]) -> float:
    """Per token. Where nothing was held out, it is that on the training examples."""
    return float((metrics["validation"] or metrics["train"])["token_accuracy"])
