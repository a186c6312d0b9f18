"""`Circuit`: the few heads that keep a model's logit difference when all others are patched from corrupt prompts."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

import numpy as np

from tprog.decompiler.circuits.model import LanguageModel, Pair

# Plain attribution patching is the last share alone. It misses early heads, whose effect has saturated there.
_SHARES = (0.5, 0.97)
_PAIRS_TO_RANK, _PAIRS_TO_CHOOSE, _PAIRS_TO_CONFIRM, _PAIRS_TO_REPORT, _PAIRS_TO_DRAW = 40, 72, 16, 80, 24
_NOTABLE, _MOST_AT_FIRST = 0.04, 24  # of the strongest head's attribution; heads
_NEAR, _MOST_OPPOSED, _CONFIRMED, _MOST_SIZES = 0.1, 4, 32, 5
_LEAST_GAP = 0.05  # in logits


@dataclass(frozen=True)
class Circuit:
    heads: list[int] = field(default_factory=list)  # the strongest first
    faithfulness: float | None = None
    components: dict[int, dict[str, float]] = field(default_factory=dict)  # the `attribution` and `effect` of the first
    curve: list[dict[str, Any]] = field(default_factory=list)  # of faithfulness against size


def find_circuit(model: LanguageModel, train: Sequence[Pair], test: Sequence[Pair], random: Random) -> Circuit:
    """From pairs of a clean and a corrupt prompt. It has no heads if the corrupt ones do not lower the difference."""

    def faithfulness(pairs: Sequence[Pair], circuits: Sequence[Sequence[int]]) -> list[float]:
        return shares_kept(pairs, [set(model.all_heads).difference(heads) for heads in circuits])

    def shares_kept(pairs: Sequence[Pair], patched: Sequence[Any]) -> list[float]:
        corrupt, clean, *others = model.patch(pairs, model.gates([(), *patched]))[0].mean(0).tolist()
        return [(other - corrupt) / max(clean - corrupt, _LEAST_GAP) for other in others]

    some, few = train[:_PAIRS_TO_RANK], train[:_PAIRS_TO_CONFIRM]
    corrupt, clean = model.patch(few, model.gates([()]))[0].mean(0).tolist()
    if clean - corrupt < _LEAST_GAP:
        return Circuit()
    slopes = model.gradients(some, _SHARES) / (len(some) * (clean - corrupt))
    effects: dict[int, float] = {}

    def confirm(parts: Sequence[int]) -> None:
        if new := [part for part in parts if part not in effects]:
            effects.update((part, 1 - kept) for part, kept in zip(new, shares_kept(few, [[part] for part in new])))

    strength = np.abs(slopes).mean(0)
    confirm(np.argsort(-strength, kind="stable")[:_CONFIRMED].tolist())
    strength[list(effects)] = np.maximum(strength[list(effects)], np.abs(list(effects.values())) / 2)
    heads = sorted(model.all_heads, key=lambda head: -strength[head])
    size = min(_MOST_AT_FIRST, int((strength[heads] >= _NOTABLE * strength[heads[0]]).sum()))
    tried: dict[int, tuple[float, list[int]]] = {}  # by size, how far the nearest circuit is from 100%, and its order
    while size not in tried and len(tried) < _MOST_SIZES and all(miss > _NEAR for miss, _ in tried.values()):
        # The many weak heads that are left out mostly help, so some that work against the answer may have to go too.
        opposed = [head for head in heads[:size] if effects.get(head, 0) < -_NEAR / 2][:_MOST_OPPOSED]
        dropped = {tuple(opposed[first:last]) for first in (0, 1) for last in range(len(opposed) + 1)}
        orders = [[head for head in heads if head not in some] for some in sorted(dropped)]
        shares = faithfulness(train[-_PAIRS_TO_CHOOSE:], [order[:size] for order in orders])
        tried[size] = min((abs(share - 1), order) for share, order in zip(shares, orders))
        size = max(1, 2 * size // 3) if shares[0] > 1 else min(len(heads), size + 1 + size // 2)
    size, (_, order) = min(tried.items(), key=lambda pair: pair[1])
    confirm(order[:size])
    sizes = sorted({0, *(min(len(order), round(size * factor)) for factor in (1 / 4, 1 / 2, 1, 2))})
    drawn = random.sample(heads, len(heads))
    curve = faithfulness(test[:_PAIRS_TO_DRAW], [some[:count] for count in sizes for some in (order, drawn)])
    return Circuit(
        order[:size],
        faithfulness(test[:_PAIRS_TO_REPORT], [order[:size]])[0],
        {part: {"attribution": float(slopes[-1, part]), "effect": effect} for part, effect in effects.items()},
        [{"heads": n, "faithfulness": own, "random": other} for n, own, other in zip(sizes, curve[::2], curve[1::2])],
    )
