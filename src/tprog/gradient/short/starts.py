"""The weights that short models start from: each leans towards one wiring, which is random or that of a good model."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tprog.data.encoding import Array
from tprog.gradient.flat_weights import FlatWeights
from tprog.gradient.short.blueprint import GIVEN, ShortBlueprint
from tprog.gradient.short.domain import RELATIONS, Kind
from tprog.gradient.short.wiring import Wiring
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


def draw_kinds(blueprint: ShortBlueprint, random: np.random.Generator) -> list[Kind]:
    """Mostly counts. The last slot is mostly of a kind that can give the outputs: tokens, or else numbers."""
    direct = set(blueprint.classes) - {BLANK, *blueprint.constants}
    last = _INNER_KINDS if not direct else _TOKEN_KINDS if direct <= set(blueprint.vocabulary) else _NUMBER_KINDS
    return [Kind(random.choice(len(Kind), p=shares)) for shares in (*[_INNER_KINDS] * (blueprint.slots - 1), last)]


def fresh_weights(
    blueprint: ShortBlueprint, flat: FlatWeights, kinds: Sequence[Kind], count: int, random: np.random.Generator
) -> Tensor:
    """[model, weight]. A slot mostly leans towards comparing the token with itself by `==`, with no filter."""
    weights = (random.standard_normal((count, flat.size)) * _SPREAD).astype(np.float32)
    named, models = _split(weights, flat), np.arange(count)

    def sometimes(options: Array | int, share: float) -> Array:
        return options * (random.random(count) < share)

    for slot, kind in enumerate(kinds):
        reads, variables = named[f"slots.{slot}.reads"], blueprint.inputs + slot
        named[f"slots.{slot}.kind"][:] = NEVER * (np.arange(len(Kind)) != kind)
        reads[:, 1] = reads[:, 0]
        reads[:, :, GIVEN : blueprint.inputs] -= _WEAK
        reads[models, :2, sometimes(random.integers(variables, size=count), _ANY_KEY)] += _STRONG
        reads[models, 2, sometimes(random.integers(variables, size=count), _ANY_VALUE)] += _WEAK
        by_place = sometimes(
            list(RELATIONS).index("always"), _BY_PLACE * (kind in (Kind.NEAREST, Kind.GREATEST, Kind.LEAST))
        )
        named[f"slots.{slot}.relation"][models, by_place] += _STRONG
        named[f"slots.{slot}.mask"][models, random.choice(len(_MASKS), count, p=_MASKS)] += _WEAK
        named[f"slots.{slot}.filter"][:, 0] += _STRONG + _SPREAD
    for table in range(len(blueprint.table_widths)):
        named[f"token_tables.{table}"] *= 2
    if blueprint.constants:
        named["output_reads"][:, 0, -1] += _WEAK
        named["output_table"][:, 1:, :, 0] += _WEAK * bool(set(blueprint.classes) - {BLANK, *blueprint.constants})
    return torch.from_numpy(weights)


def inherited_weights(parent: Wiring, flat: FlatWeights, count: int, random: np.random.Generator) -> Tensor:
    """As `fresh_weights`, but most of the slots and tables that the parent uses lean towards its choices."""
    blueprint, first = parent.blueprint, 0
    weights = fresh_weights(blueprint, flat, draw_kinds(blueprint, random), count, random)
    kept = {variable for variable in sorted(parent.used) if random.random() > _REDRAWN}
    for name, logits in _split(weights.numpy(), flat).items():
        rows = logits[0].size // logits.shape[-1]
        chosen = np.eye(logits.shape[-1])[parent.chosen[first : (first := first + rows)]].reshape(logits.shape[1:])
        part, *place = name.split(".")
        if not place or int(place[0]) + (blueprint.inputs if part == "slots" else GIVEN) in kept:
            leaning = random.uniform(*_INHERITED, (*logits.shape[:-1], 1))
            noise = random.standard_normal(logits.shape) * _SPREAD
            logits[:] = NEVER * (1 - chosen) if name.endswith("kind") else chosen * leaning + noise
    return weights


def _split(weights: Array, flat: FlatWeights) -> dict[str, Array]:
    return {name: weights[:, flat.places[name]].reshape(len(weights), *shape) for name, shape in flat.shapes.items()}
