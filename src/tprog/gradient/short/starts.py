"""The weights that short models start from: each leans towards one wiring, which is random or that of a good model."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tprog.data.encoding import Array
from tprog.gradient.short.blueprint import ALWAYS, GIVEN, INPUTS, Kind
from tprog.gradient.short.model import ShortModel
from tprog.program import BLANK

NEVER = -1e4  # the logit of every kind but a slot's own, which gives that choice no gradient

# Shares, in the order of `Kind` and of `MASKS`.
_INNER_KINDS = 0.55, 0.2, 0.03, 0.03, 0.1, 0.09
_TOKEN_KINDS, _NUMBER_KINDS = (0.15, 0.6, 0.1, 0.1, 0.02, 0.03), (0.5, 0.1, 0.05, 0.05, 0.15, 0.15)
_MASKS = 0.4, 0.2, 0.2, 0.05, 0.1, 0.05
_ANY_KEY, _ANY_VALUE, _BY_PLACE = 0.3, 0.5, 0.4  # of the slots, that lean away from the token, or from `==`
_REDRAWN = 0.15  # of the variables that a parent uses

# Logits.
_SPREAD, _WEAK, _STRONG, _INHERITED = 0.5, 2, 3, (2, 5)


def fresh_weights(model: ShortModel, count: int, random: np.random.Generator, kinds: Sequence[int] = ()) -> Tensor:
    """[model, weight]. A slot mostly leans towards comparing the token with itself by `==`, with no filter.

    Drawn `kinds` are mostly counts, but the last is mostly of a kind that can give the outputs: tokens, or numbers.
    """
    blueprint, models = model.blueprint, np.arange(count)
    direct = set(blueprint.classes) - {BLANK, *blueprint.constants}
    last = _INNER_KINDS if not direct else _TOKEN_KINDS if direct <= set(blueprint.vocabulary) else _NUMBER_KINDS
    kinds = kinds or [random.choice(len(Kind), p=shares) for shares in (*[_INNER_KINDS] * (blueprint.slots - 1), last)]
    weights = torch.from_numpy(random.standard_normal((count, model.flat.size)) * _SPREAD).float()
    named = {name: part.numpy() for name, part in model.flat.split(weights).items()}

    def sometimes(options: Array | int, share: float) -> Array:
        return options * (random.random(count) < share)

    for slot, kind in enumerate(kinds):
        reads, variables = named[f"slots.{slot}.reads"], INPUTS + slot
        named[f"slots.{slot}.kind"][:] = NEVER * (np.arange(len(Kind)) != kind)
        reads[:, 1] = reads[:, 0]
        reads[..., GIVEN:INPUTS] -= _WEAK
        reads[models, :2, sometimes(random.integers(variables, size=count), _ANY_KEY)] += _STRONG
        reads[models, 2, sometimes(random.integers(variables, size=count), _ANY_VALUE)] += _WEAK
        by_place = sometimes(ALWAYS, _BY_PLACE * (Kind.NEAREST <= kind <= Kind.LEAST))
        named[f"slots.{slot}.relation"][models, by_place] += _STRONG
        named[f"slots.{slot}.mask"][models, random.choice(len(_MASKS), count, p=_MASKS)] += _WEAK
        named[f"slots.{slot}.filter"][:, 0] += _STRONG + _SPREAD
    named["token_tables.0"] *= 2
    named["token_tables.1"] *= 2
    if blueprint.constants:
        named["output_reads"][:, 0, -1] += _WEAK
        named["output_table"][:, 1:, :, 0] += _WEAK * bool(direct)
    return weights


def inherited_weights(model: ShortModel, count: int, random: np.random.Generator, parent: Tensor) -> Tensor:
    """As `fresh_weights`, but most of the slots and tables that the parent uses lean towards its choices."""
    weights, inherited = fresh_weights(model, count, random), model.flat.split(parent.cpu())
    kept = {variable for variable in sorted(model.wiring(parent).used) if random.random() > _REDRAWN}
    for name, logits in model.flat.split(weights).items():
        part, *place = name.split(".")
        if not place or int(place[0]) + (INPUTS if part == "slots" else GIVEN) in kept:
            chosen = np.eye(logits.shape[-1])[inherited[name].argmax(-1).numpy()]
            leaning = chosen * random.uniform(*_INHERITED, (*logits.shape[:-1], 1))
            leaning += random.standard_normal(logits.shape) * _SPREAD
            logits.numpy()[:] = NEVER * (1 - chosen) if name.endswith("kind") else leaning
    return weights
