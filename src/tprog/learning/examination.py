"""What the examples leave open about a program that fits them, whichever learner found it.

A doubt is the rest of a sentence that begins "It fits every example, but".
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from tprog.budget import Stage, spend
from tprog.data.examples import Example, Splits
from tprog.data.metrics import score_program
from tprog.learning.outcome import Outcome
from tprog.learning.probes import has_parts, near_misses, probe_inputs
from tprog.learning.refuting import Queries
from tprog.learning.rivals import find_rivals, is_right_on, rival_on_near_misses
from tprog.program import Program, Scan
from tprog.program.expressions import tables_in
from tprog.program.lengths import mentions_limit
from tprog.program.variables import program_size, variable_domains
from tprog.progress import Monitor
from tprog.verification.variants import variants_of

_MOST_OPERATIONS = 60  # a larger program has too many variants to try
_MOST_RIVALLING = 150  # variants, each of which is run on all probes if it fits
_MOST_SOLVED = 3  # runners-up that a SAT solver compares with the program, where examples are few
_FEW_NEAR_MISSES = 5  # examples; where so few settle a part of a label's rule, others of their kind may change it
_EXAMPLES_FOR_A_NEAR_MISS = 200
_UNEXAMINED = "time ran out before it was checked for longer inputs. Raise --time-limit."
_RIVALLED = "so does another program that is about as short. Add the example that is asked for."

_STAGES = (0, 24, 400, 3000)
_LONG, _STEADY_SHARE = 16, 0.75  # tokens, and edits that keep their label
_SHORTER_SHARE = 0.8  # of the longest example's length, up to which an example counts as one of the rest


def examine(outcome: Outcome, splits: Splits, seed: int, monitor: Monitor) -> None:
    """Gives the outcome its `rivals`, and any `doubt`."""
    if not (splits.dataset.vocabulary is None or outcome.is_confirmed or outcome.doubt):
        doubt: str | None = _UNEXAMINED
        with monitor.until(Stage.SIMPLIFYING).enforced():
            doubt = _doubt(outcome, splits, seed)
        outcome.doubt = doubt


def _doubt(outcome: Outcome, splits: Splits, seed: int) -> str | None:
    """Held-out examples rule out a rival, unless it differs on a near miss: random examples seldom hold any."""
    program, oracle, dataset = outcome.program, splits.oracle, splits.dataset.without_empty_inputs()
    is_few = dataset.validates_on_training
    examples = dataset.train if is_few else dataset.train + dataset.validation
    if not is_right_on(program, examples, quickly=True):
        return None
    if oracle and not outcome.asked and (doubt := Queries(oracle, dataset, seed).doubt_about(program)):
        return doubt
    if splits.has_stated_length and program.max_length is not None:  # a task or a function has no longer inputs
        return None
    variants = list(variants_of(program)) if len(program.operations) <= _MOST_OPERATIONS else []
    others = [*outcome.runners_up, *variants[:_MOST_RIVALLING]] * outcome.fits
    edits = [] if is_few or oracle else near_misses(dataset, seed)
    if edits and (near := rival_on_near_misses(program, others, examples, edits)):
        outcome.rivals = [near]
        return _RIVALLED
    probes = probe_inputs(dataset, seed, new_numbers=not splits.has_stated_length)
    can_ask = oracle.is_well_formed if oracle else probes.__contains__ if has_parts(dataset) else bool
    outcome.rivals = find_rivals(
        program, others, examples, probes, can_ask, outcome.runners_up[: _MOST_SOLVED * is_few]
    )
    if outcome.rivals and is_few:
        return _RIVALLED
    smaller = [other for other in outcome.others if program_size(other) <= program_size(program)]
    few = min(_FEW_NEAR_MISSES, 1 + len(examples) // _EXAMPLES_FOR_A_NEAR_MISS) if edits else 1
    return _doubt_on_longer_inputs(program, smaller + variants, examples, few) or _doubt_on_rare_patterns(
        program, edits
    )


def _doubt_on_longer_inputs(
    program: Program, others: Iterable[Program], examples: Sequence[Example], few: int
) -> str | None:
    """The reason to doubt it, and what would help. `others` are programs that are no larger.

    A learner takes the simplest program that fits. If only the longest examples rule out one of the others, those
    examples were still adding to the rule, as they do to a pile of special cases, and longer ones would probably add
    more. The same goes for a part of the program that only so `few` examples need.
    """
    length_of = {example: len(example.tokens_read(program.layout)) for example in examples}
    lengths = sorted(set(length_of.values()))
    if program.max_length is not None:
        return (
            f"lists cases only for inputs of up to {program.max_length} tokens, and "
            "refuses longer ones. More time for the search, or longer examples, may lead to a general rule."
        )
    if len(lengths) == 1 and mentions_limit(replace(program, max_length=lengths[0])):
        return f"they all have {lengths[0]} tokens, and it uses that number. Add other lengths."
    if any(2 * _farthest_state(scan, program) >= lengths[-1] for scan in program.scans):
        return (
            "only long ones reach some states of its machine, so longer inputs may need "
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
                f"a part of it rests on just {wrong} of them, so cases that none shows are "
                "likely too. Add more examples."
            )
        may_be_wrong = wrong or len(examples) > _STAGES[-1]
        is_right_on_shorter = may_be_wrong and shorter and is_right_on(other, shorter, quickly=True)
        if is_right_on_shorter and not is_right_on(other, longest[:2000]) and is_right_on(other, shorter):
            return (
                "only the longest tell it from a program that is no larger, so longer "
                "inputs may need more again. Add longer examples."
            )
    return None


def _doubt_on_rare_patterns(program: Program, edits: Sequence[Example]) -> str | None:
    """Long random inputs of about one length all have about the same patterns, about as often.

    They show little of a label that few symbols decide, as opposed to one like a parity, which most `edits` change.
    """
    lengths = [len(edit.tokens) for edit in edits]
    is_narrow = lengths and min(lengths) >= _LONG and max(lengths) < 2 * min(lengths)
    if not is_narrow or score_program(program, edits[:200]).sequence_accuracy < _STEADY_SHARE:
        return None
    return (
        "they are all long and of about one length, so a rare pattern may yet change the "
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
