"""The classifier: a form for each class, of which the first highest is the program's output."""

import itertools
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from tprog.compiler.circuit import EXACT, ONE, ZERO, Affine, Circuit, Neuron, too_large, weighted_sum
from tprog.compiler.conditions import Condition, Conjunction
from tprog.compiler.heads import SoftmaxHead
from tprog.compiler.signals import ScalarEncoding, Signal, constant
from tprog.program import END, POSITIONS, TOKENS, Layout, Mark, Program, Readout, Slope, Votes
from tprog.program.values import spell

Logits = list[tuple[str | None, Affine]]

_READOUT = "readout"


def output_logits(circuit: Circuit, program: Program, signals: Mapping[str, Signal]) -> Logits:
    """Each class with its logit. A generator's are in the order of its tokens, so none of those may tie."""
    output, layout = program.output, program.layout
    if isinstance(output, str):
        logits = _variable_logits(signals[output], may_tie=not layout.generates)
    else:
        logits = _readout_logits(circuit, output, layout, signals)
    if not layout.generates:
        return logits
    never, rest = logits[0][1] - 1, list(logits)
    ordered: Logits = [(None, never)]
    for token in map(spell, (END, *(program.vocabulary or ()))):
        found = next((index for index, (name, _) in enumerate(rest) if name == token), None)
        ordered.append((token, never) if found is None else rest.pop(found))
    return ordered + rest


def _variable_logits(signal: Signal, may_tie: bool) -> Logits:
    merged = signal.grouped(spell)
    has_fractions = any(isinstance(value, Fraction) for value in signal.distinct)
    forms = (may_tie and has_fractions and nearest_point(merged)) or merged.indicators.values()
    return [(spell(next(iter(group))), form) for group, form in zip(merged.distinct, forms)]


def nearest_point(signal: Signal) -> list[Affine]:
    """For each value, a line that is highest there, or no lines if that cannot be exact.

    They cross at a scalar's thresholds, where the first wins the tie. So no value needs a dimension of its own.
    """
    encoding = signal.encoding
    if not isinstance(encoding, ScalarEncoding) or signal.codes != sorted(signal.codes):
        return []
    forms = [ZERO]
    for threshold, (before, after) in zip(encoding.thresholds, itertools.pairwise(signal.codes)):
        if before != after:
            forms.append(forms[-1] + encoding.form - (threshold - 1))
            if forms[-1].magnitude >= EXACT:
                return []
    return forms


def _readout_logits(circuit: Circuit, readout: Readout, layout: Layout, signals: Mapping[str, Signal]) -> Logits:
    parts = [(readout.bias, ONE)]
    for term in readout.terms:
        parts += _scored_forms(term, signals[term.variable])
    scores = [weighted_sum((row[index], form) for row, form in parts) for index in range(len(readout.classes))]
    if layout.generates:  # its classes get another order, so the first of equal ones is put a little ahead
        scores = [score * len(scores) - index for index, score in enumerate(scores)]
    names = [f"score of {value}" for value in readout.classes]
    if layout.answer == "pooled":
        slots = SoftmaxHead(circuit, _READOUT, signals[POSITIONS], _slots(layout, signals[TOKENS]), isolated=True)
        scores = _pooled(slots, names, scores)
    if any(score.magnitude >= EXACT for score in scores):
        scores = _shortfalls(circuit, names, scores)
    return list(zip(map(spell, readout.classes), scores))


def _scored_forms(term: Votes | Slope, signal: Signal) -> list[tuple[tuple[int, ...], Affine]]:
    if isinstance(term, Slope):
        return [(term.scores, signal.number(lambda value: 0 if isinstance(value, Mark) else value))]
    rows = dict(term.rows)
    groups = signal.grouped(rows.get).indicators
    return [(row, form) for group, form in groups.items() if (row := rows.get(next(iter(group))))]


def _slots(layout: Layout, tokens: Signal) -> Conjunction:
    """The term that matches the output slots: every position after 0, except an end marker that is no slot."""
    if not layout.end_marker or layout.slots(1) > 1:
        return ()
    keys = tokens.grouped(lambda token: token is END)
    return (Condition(keys, constant(0), np.array([[END not in group] for group in keys.distinct])),)


def _largest_base(form: Affine, limit: int) -> int:
    """The largest power of two such that the form, with coefficients of that size, stays within the limit."""
    ones = Affine(dict.fromkeys(form.weights, 1), 1).limits
    if (most := limit // (ones[1] - ones[0] + 1)) < 2:
        raise too_large(_READOUT, "has scores that float32 cannot keep exact")
    return 1 << (most.bit_length() - 1)


def _pooled(slots: SoftmaxHead, names: Sequence[str], scores: Sequence[Affine]) -> list[Affine]:
    """Each score summed over the slots, a digit at a time where it is too large for one softmax."""
    digits: list[tuple[int, int, Affine]] = []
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


def _shortfalls(circuit: Circuit, names: Sequence[str], scores: Sequence[Affine]) -> list[Affine]:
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
