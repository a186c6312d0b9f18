"""`Circuit`: the few heads that keep a model's logit difference when all others are patched from corrupt prompts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np

from tprog.decompiler.circuits.model import Array, LanguageModel, Prompt

# Plain attribution patching is the last share alone. It misses early heads, whose effect has saturated there.
_SHARES = (0.5, 0.97)
_PAIRS_TO_RANK, _PAIRS_TO_CHOOSE, _PAIRS_TO_CONFIRM, _PAIRS_TO_REPORT, _PAIRS_TO_DRAW = 40, 56, 16, 80, 24
_NOTABLE = 0.05  # of the strongest head's attribution
_MOST_AT_FIRST, _MOST_A_STEP, _MANY, _CONFIRMED = 18, 6, 24, 32  # components
_NEAR, _MOST_STEPS = 0.05, 7
_LEAST_GAP = 0.05  # in logits


@dataclass(frozen=True)
class Circuit:
    heads: list[int] = field(default_factory=list)  # the strongest first
    faithfulness: float | None = None
    components: dict[int, dict[str, float]] = field(default_factory=dict)  # the `attribution` and `effect` of the first
    curve: list[dict[str, Any]] = field(default_factory=list)  # of faithfulness against size


def find_circuit(model: LanguageModel, train: Sequence[Prompt], test: Sequence[Prompt], random: Random) -> Circuit:
    """From pairs of a clean and a corrupt prompt. It has no heads if the corrupt ones do not lower the difference."""

    def shares_kept(pairs: Sequence[Prompt], patched: Iterable[Iterable[int]]) -> list[float]:
        corrupt, clean, *others = model.patch(pairs, model.gates([(), *patched]))[0].mean(0).tolist()
        return [(other - corrupt) / max(clean - corrupt, _LEAST_GAP) for other in others]

    def confirm(parts: Iterable[int]) -> None:
        if new := [part for part in parts if part not in effects]:
            shares = shares_kept(train[:_PAIRS_TO_CONFIRM], [[part] for part in new])
            effects.update((part, 1 - kept) for part, kept in zip(new, shares))

    choosing, effects = train[-_PAIRS_TO_CHOOSE:], dict[int, float]()
    corrupt, clean = model.patch(choosing, model.gates([()]))[0].mean(0).tolist()
    if (gap := clean - corrupt) < _LEAST_GAP:
        return Circuit()
    slopes = np.array([model.gradients(train[:_PAIRS_TO_RANK], model.all_heads, share)[1] for share in _SHARES]) / gap
    strength = np.abs(slopes).mean(0)
    confirm(np.argsort(-strength, kind="stable")[:_CONFIRMED].tolist())
    strength[list(effects)] = np.maximum(strength[list(effects)], np.abs(list(effects.values())) / 2)
    ranked = sorted(model.all_heads, key=lambda head: -strength[head])
    notable = [head for head in ranked[:_MOST_AT_FIRST] if strength[head] >= _NOTABLE * strength[ranked[0]]]

    left_out = _left_out(model, choosing, np.isin(model.all_heads, notable), clean, gap)
    order, size = sorted(ranked, key=left_out.__contains__), len(ranked) - len(left_out)
    confirm(order[:size])
    sizes = sorted({0, *(min(len(order), round(size * factor)) for factor in (1 / 4, 1 / 2, 1, 2))})
    drawn = random.sample(order, len(order))
    curve = shares_kept(test[:_PAIRS_TO_DRAW], [some[count:] for count in sizes for some in (order, drawn)])
    return Circuit(
        order[:size],
        shares_kept(test[:_PAIRS_TO_REPORT], [left_out])[0],
        {part: {"attribution": float(slopes[-1, part]), "effect": effect} for part, effect in effects.items()},
        [{"heads": n, "faithfulness": own, "random": other} for n, own, other in zip(sizes, curve[::2], curve[1::2])],
    )


def _left_out(model: LanguageModel, pairs: Sequence[Prompt], is_kept: Array, clean: float, gap: float) -> list[int]:
    """The heads outside a circuit that gives about the `clean` logit difference.

    Each step adds those whose slopes, at the circuit so far, best make up the shortfall or the excess. The many weak
    heads that stay out mostly help, so a large circuit may also lose one that works against the answer.
    """
    tried = []
    for _ in range(_MOST_STEPS):
        (_, reached), slopes = model.gradients(pairs, patched := np.flatnonzero(~is_kept).tolist(), 0)
        tried.append((abs(missing := clean - reached), patched))
        is_large = is_kept.sum() >= _MANY
        if abs(missing) < (near := _NEAR * gap * (1 + is_large)):
            break
        changes = slopes[model.all_heads] * np.where(is_kept, -1 * is_large, 1)
        for _ in range(_MOST_A_STEP):
            head = np.abs(missing - changes).argmin()
            if changes[head] and abs(missing) > near / 2:
                missing, changes[head], is_kept[head] = missing - changes[head], 0, not is_kept[head]
    return min(tried)[1]
