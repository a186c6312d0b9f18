"""Whether a program that is right on all examples can be trusted on longer inputs.

A learner takes the simplest program that fits. Without the longest examples it would take this one too, unless one that
is no larger fits the rest. Such a one shows that the longest examples were still adding to the rule, as they do to a
pile of special cases, so that longer ones would probably add more. The same goes for a part that one example alone
calls for.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from tprog.budget import spend
from tprog.data.examples import Example
from tprog.data.metrics import score_program
from tprog.learning.rivals import is_right_on
from tprog.program import Program, Scan
from tprog.program.expressions import tables_in
from tprog.program.lengths import mentions_limit
from tprog.program.variables import variable_domains

_STAGES = (0, 24, 400, 3000)
_LONG, _STEADY_SHARE = 16, 0.75  # tokens, and edits that keep their label
_SHORTER_SHARE = 0.8  # of the longest example's length, up to which an example counts as one of the rest


def doubt_on_longer_inputs(
    program: Program, others: Iterable[Program], examples: Sequence[Example], few: int
) -> str | None:
    """The reason to doubt it, and what would help. `others` are programs that are no larger.

    A part that so `few` examples call for is in doubt.
    """
    length_of = {example: len(example.tokens_read(program.layout)) for example in examples}
    lengths = sorted(set(length_of.values()))
    if program.max_length is not None:
        return (
            f"It fits every example, but lists cases only for inputs of up to {program.max_length} tokens, and "
            "refuses longer ones. More time for the search, or longer examples, may lead to a general rule."
        )
    if len(lengths) == 1 and mentions_limit(replace(program, max_length=lengths[0])):
        return (
            f"It fits every example, but they all have {lengths[0]} tokens, and it uses that number. Add other lengths."
        )
    if any(2 * _farthest_state(scan, program) >= lengths[-1] for scan in program.scans):
        return (
            "It fits every example, but only long ones reach some states of its machine, so longer inputs may need "
            "more states. Add longer examples."
        )
    cut = max(lengths[0] - 1, int(_SHORTER_SHARE * lengths[-1]))
    shorter = [example for example in examples if length_of[example] <= cut]
    shorter = shorter or ([] if program.layout.generates else _without_ends(examples))
    longest = [example for example in examples if length_of[example] > cut]
    for other in others:
        spend()
        if 0 < (wrong := _errors(other, examples, few)) <= few:
            return (
                f"It fits every example, but a part of it rests on just {wrong} of them, so cases that none shows are "
                "likely too. Add more examples."
            )
        is_right_on_shorter = bool(shorter) and is_right_on(other, shorter, quickly=True)
        if is_right_on_shorter and not is_right_on(other, longest[:2000]) and is_right_on(other, shorter):
            return (
                "It fits every example, but only the longest tell it from a program that is no larger, so longer "
                "inputs may need more again. Add longer examples."
            )
    return None


def doubt_on_rare_patterns(program: Program, edits: Sequence[Example]) -> str | None:
    """Long random inputs of about one length all have about the same patterns, about as often.

    They show little of a label that few symbols decide, as opposed to one like a parity, which most `edits` change.
    """
    lengths = [len(edit.tokens) for edit in edits]
    is_narrow = lengths and min(lengths) >= _LONG and max(lengths) < 2 * min(lengths)
    if not is_narrow or score_program(program, edits[:200]).sequence_accuracy < _STEADY_SHARE:
        return None
    return (
        "It fits every example, but they are all long and of about one length, so a rare pattern may yet change the "
        "label. Add much shorter and longer ones."
    )


def _farthest_state(scan: Scan, program: Program) -> int:
    """How many positions it takes to reach any state that a table lists."""
    machine = scan.machine(variable_domains(program)) if any(map(tables_in, scan.transition)) else None
    distances = {scan.initial: 0}
    for state, moves in (machine or {}).items():
        distances = dict.fromkeys(moves.values(), distances[state] + 1) | distances
    return max(distances.values())


def _errors(program: Program, examples: Sequence[Example], most: int) -> int:
    """Counted until they pass the `most`. One that is right on the first few thousand is taken to be the same."""
    wrong = 0
    for start, end in pairwise((*_STAGES, len(examples))):
        if wrong > most or (not wrong and start == _STAGES[-1]):
            break
        result = score_program(program, examples[start:end])
        wrong += result.examples - result.examples_right
    return wrong


def _without_ends(examples: Sequence[Example]) -> list[Example]:
    """For want of shorter examples, these with the ends of their outputs unscored. Single labels give none."""
    kept = [(example, int(_SHORTER_SHARE * len(example.output))) for example in examples if len(example.output) > 2]
    return [replace(e, output=e.output[:count] + (None,) * (len(e.output) - count)) for e, count in kept]
