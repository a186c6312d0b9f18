"""The classifier: a form for each class, of which the first highest is the program's output."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction

import numpy as np

from tprog.compiler.circuit import EXACT, ONE, ZERO, Circuit, Form, Neuron, too_large, weighted_sum
from tprog.compiler.conditions import Condition, Term
from tprog.compiler.heads import Attention
from tprog.compiler.signals import Scalar, Signal, constant
from tprog.program import END, POSITIONS, TOKENS, Layout, Mark, Program, Readout, Slope, Votes
from tprog.program.readout import Scores
from tprog.program.values import spell

Logits = list[tuple[str | None, Form]]

_READOUT = "readout"


def output_logits(circuit: Circuit, program: Program, signals: Mapping[str, Signal]) -> Logits:
    """Each class with its logit. A generator's are in the order of its tokens, so none of those may tie."""
    output, layout = program.output, program.layout
    if isinstance(output, str):
        logits = _variable_logits(signals[output], may_tie=not layout.generates)
    else:
        logits = _readout_logits(circuit, _without_ties(output) if layout.generates else output, layout, signals)
    if not layout.generates:
        return logits
    never, rest = logits[0][1] - 1, list(logits)
    ordered: Logits = [(None, never)]
    for token in map(spell, (END, *(program.vocabulary or ()))):
        found = next((index for index, (name, _) in enumerate(rest) if name == token), None)
        ordered.append((token, never) if found is None else rest.pop(found))
    return ordered + rest


def _without_ties(readout: Readout) -> Readout:
    """The same choices, with the first of equal classes a little ahead."""

    def scaled(scores: Scores) -> Scores:
        return tuple(score * len(scores) for score in scores)

    terms = (
        replace(term, scores=scaled(term.scores))
        if isinstance(term, Slope)
        else replace(term, rows=tuple((value, scaled(scores)) for value, scores in term.rows))
        for term in readout.terms
    )
    bias = tuple(score - index for index, score in enumerate(scaled(readout.bias)))
    return Readout(readout.classes, bias, tuple(terms))


def _variable_logits(signal: Signal, may_tie: bool) -> Logits:
    merged = signal.grouped(spell)
    if may_tie and any(isinstance(value, Fraction) for value in signal.distinct) and (forms := _nearest_point(merged)):
        return [(spell(next(iter(group))), form) for group, form in zip(merged.distinct, forms)]
    return [(spell(next(iter(group))), form) for group, form in merged.indicators.items()]


def _nearest_point(signal: Signal) -> list[Form] | None:
    """Lines that cross at a scalar's thresholds, so that a fraction needs no dimension for each of its values."""
    source = signal.source
    if not isinstance(source, Scalar) or signal.codes != sorted(signal.codes):
        return None
    forms = [ZERO]
    for threshold, (before, after) in zip(source.thresholds, itertools.pairwise(signal.codes)):
        if before != after:
            forms.append(forms[-1] + source.form - (threshold - 1))
            if forms[-1].magnitude >= EXACT:
                return None
    return forms


def _readout_logits(circuit: Circuit, readout: Readout, layout: Layout, signals: Mapping[str, Signal]) -> Logits:
    parts = [(readout.bias, ONE)]
    for term in readout.terms:
        parts += _scored_forms(term, signals[term.variable])
    scores = [weighted_sum((row[index], form) for row, form in parts) for index in range(len(readout.classes))]
    names = [f"score of {value}" for value in readout.classes]
    if layout.answer == "pooled":
        slots = Attention(circuit, _READOUT, signals[POSITIONS], _slots(layout, signals[TOKENS]), isolated=True)
        scores = _pooled(slots, names, scores)
    if any(score.magnitude >= EXACT for score in scores):
        scores = _shortfalls(circuit, names, scores)
    return list(zip(map(spell, readout.classes), scores))


def _scored_forms(term: Votes | Slope, signal: Signal) -> list[tuple[tuple[int, ...], Form]]:
    if isinstance(term, Slope):
        return [(term.scores, signal.number(lambda value: 0 if isinstance(value, Mark) else value))]
    rows = dict(term.rows)
    groups = signal.grouped(rows.get).indicators
    return [(row, form) for group, form in groups.items() if (row := rows.get(next(iter(group))))]


def _slots(layout: Layout, tokens: Signal) -> Term:
    """The term that matches the output slots: every position after 0, except an end marker that is no slot."""
    if not layout.end_marker or layout.slots(1) > 1:
        return ()
    keys = tokens.grouped(lambda token: token is END)
    return (Condition(keys, constant(0), np.array([[END not in group] for group in keys.distinct])),)


def _largest_base(form: Form, limit: int) -> int:
    """The largest power of two such that the form, with coefficients of that size, stays within the limit."""
    ones = Form(dict.fromkeys(form.weights, 1), 1).limits
    if (most := limit // (ones[1] - ones[0] + 1)) < 2:
        raise too_large(_READOUT, "has scores that float32 cannot keep exact")
    return 1 << (most.bit_length() - 1)


def _pooled(slots: Attention, names: Sequence[str], scores: Sequence[Form]) -> list[Form]:
    """Each score summed over the slots, a digit at a time where it is too large for one softmax."""
    digits: list[tuple[int, int, Form]] = []
    for index, score in enumerate(scores):
        place = 1
        while score.magnitude > slots.largest_addend:
            base = _largest_base(score, slots.largest_addend)
            score, digit = score.split(base)
            digits.append((index, place, digit))
            place *= base
        digits.append((index, place, score))
    sums = slots.totals([(f"pooled {names[index]}, in units of {place}", digit) for index, place, digit in digits])
    return [
        weighted_sum((place, form) for (owner, place, _), form in zip(digits, sums) if owner == index)
        for index in range(len(scores))
    ]


def _shortfalls(circuit: Circuit, names: Sequence[str], scores: Sequence[Form]) -> list[Form]:
    """For scores too large for float32: logits that are 0 for the winner and negative for the rest.

    A difference of two scores is a large multiple of a base, which is stored first, plus a small remainder. Their
    sum is exact when it is near zero, and has the right sign when it is not.
    """
    losses: list[dict[Neuron, int]] = [{} for _ in scores]
    for first, second in itertools.combinations(range(len(scores)), 2):
        lead = scores[second] - scores[first]
        base = 1 << (lead.magnitude // (EXACT // 2)).bit_length()
        coarse, fine = lead.split(base)
        if fine.magnitude >= EXACT // 4:
            raise too_large(_READOUT, "has scores that float32 cannot keep exact")
        if base > 1:
            neurons = {circuit.neuron(_READOUT, coarse): 1, circuit.neuron(_READOUT, coarse * -1): -1}
            label = f"({names[second]} - {names[first]}) / {base}"
            lead = circuit.activate(_READOUT, label, neurons, limits=coarse.limits) * base + fine
        losses[first][circuit.neuron(_READOUT, lead, sign_only=True)] = 1
        losses[second][circuit.neuron(_READOUT, ONE - lead, sign_only=True)] = 1
    return [circuit.activate(_READOUT, f"shortfall in {name}", loss) * -1 for name, loss in zip(names, losses)]
