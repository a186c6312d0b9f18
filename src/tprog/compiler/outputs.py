"""The classifier: a form for each class, of which the first highest is the program's output."""

from collections.abc import Sequence
from fractions import Fraction
from itertools import combinations, pairwise

from tprog.compiler.circuit import EXACT, ONE, ZERO, Affine, Circuit, stored, too_large, total, weighted_sum
from tprog.compiler.conditions import keys_where
from tprog.compiler.heads import SoftmaxHead
from tprog.compiler.signals import ScalarEncoding, Signal, Signals
from tprog.program import END, POSITIONS, TOKENS, Layout, Program, Readout, Slope
from tprog.program.values import spell

Logits = list[tuple[str | None, Affine]]

_READOUT, _INEXACT = "readout", "has scores that float32 cannot keep exact"


def output_logits(circuit: Circuit, program: Program, signals: Signals) -> Logits:
    """Each class with its logit. A generator's are in the order of its tokens, so none of those may tie."""
    output, layout = program.output, program.layout
    if isinstance(output, str):
        spelled = signals[output].grouped(spell)
        has_fractions = Fraction in map(type, signals[output].distinct)
        forms = (has_fractions and not layout.generates and nearest_point(spelled)) or spelled.indicators.values()
        logits = [(spell(value), form) for (value, *_), form in zip(spelled.distinct, forms)]
    else:
        logits = list(zip(map(spell, output.classes), _scores(circuit, output, layout, signals)))
    if not layout.generates:
        return logits
    never = logits[0][1] - 1
    ordered: Logits = [(None, never)]
    for token in map(spell, (END, *(program.vocabulary or ()))):
        names = [name for name, _ in logits]
        ordered.append(logits.pop(names.index(token)) if token in names else (token, never))
    return ordered + logits


def nearest_point(signal: Signal) -> list[Affine]:
    """For each value, a line that is highest there, or no lines if that cannot be exact.

    They cross at a scalar's thresholds, where the first wins the tie. So no value needs a dimension of its own.
    """
    encoding = signal.encoding
    if not isinstance(encoding, ScalarEncoding) or signal.codes != sorted(signal.codes):
        return []
    forms = [ZERO]
    for threshold, (before, after) in zip(encoding.thresholds, pairwise(signal.codes)):
        if before != after:
            forms.append(forms[-1] + encoding.form - (threshold - 1))
            if forms[-1].magnitude >= EXACT:
                return []
    return forms


def _scores(circuit: Circuit, readout: Readout, layout: Layout, signals: Signals) -> list[Affine]:
    parts = [(readout.bias, ONE)]
    for term in readout.terms:
        signal = signals[term.variable]
        if isinstance(term, Slope):
            parts.append((term.scores, signal.number(lambda value: value or 0)))
        else:
            rows = dict(term.rows)
            parts += ((rows[v], form) for (v, *_), form in signal.grouped(rows.get).indicators.items() if v in rows)
    scores = [weighted_sum((row[index], form) for row, form in parts) for index in range(len(readout.classes))]
    if layout.generates:  # its classes get another order, so the first of equal ones is put a little ahead
        scores = [score * len(scores) - index for index, score in enumerate(scores)]
    names = [f"score of {value}" for value in readout.classes]
    if layout.answer == "pooled":
        is_end_apart = layout.end_marker and layout.slots(1) == 1
        slots = (keys_where(signals[TOKENS], lambda token: token is not END),) if is_end_apart else ()
        scores = _pooled(SoftmaxHead(circuit, _READOUT, signals[POSITIONS], slots, isolated=True), names, scores)
    return _shortfalls(circuit, names, scores) if any(score.magnitude >= EXACT for score in scores) else scores


def _pooled(slots: SoftmaxHead, names: Sequence[str], scores: Sequence[Affine]) -> list[Affine]:
    """Each score summed over the slots, a digit at a time where it is too large for one softmax."""
    digits: list[dict[int, Affine]] = [{} for _ in scores]  # by place value
    for score, own in zip(scores, digits):
        place = 1
        while score.magnitude > slots.largest_addend:
            # The base is the largest power of two at which coefficients of that size keep the form small enough.
            low, high = Affine(dict.fromkeys(score.weights, 1)).limits
            if (most := slots.largest_addend // (high - low + 1)) < 2:
                raise too_large(_READOUT, _INEXACT)
            score, own[place] = score.split(base := 1 << (most.bit_length() - 1))
            place *= base
        own[place] = score
    addends = [(f"pooled {name}, in units of {place}", own[place]) for name, own in zip(names, digits) for place in own]
    sums = iter(slots.totals(addends))
    return [weighted_sum(zip(places, sums)) for places in digits]


def _shortfalls(circuit: Circuit, names: Sequence[str], scores: Sequence[Affine]) -> list[Affine]:
    """For scores too large for float32: logits that are 0 for the winner and negative for the rest.

    A difference of two scores is a large multiple of a base, which is stored first, plus a small remainder. Their
    sum is exact when it is near zero, and has the right sign when it is not.
    """
    losses: list[set[Affine]] = [set() for _ in scores]
    for first, second in combinations(range(len(scores)), 2):
        lead = scores[second] - scores[first]
        base = 1 << (lead.magnitude // (EXACT // 2)).bit_length()
        coarse, fine = lead.split(base)
        if fine.magnitude >= EXACT // 4:
            raise too_large(_READOUT, _INEXACT)
        if base > 1:
            neurons = circuit.relu(_READOUT, coarse) - circuit.relu(_READOUT, coarse * -1)
            label = f"({names[second]} - {names[first]}) / {base}"
            lead = stored(_READOUT, label, neurons, coarse.limits) * base + fine
        losses[first].add(circuit.relu(_READOUT, lead, sign_only=True))
        losses[second].add(circuit.relu(_READOUT, ONE - lead, sign_only=True))
    return [stored(_READOUT, f"shortfall in {name}", total(loss)) * -1 for name, loss in zip(names, losses)]
