"""`ShortModel`: the inputs, a row of slots, and an output that is the last slot, or a small table in front of it.

A slot is one attention head or one MLP, which learns what it reads and by which relation. A variable is a distribution
over codes at each position, as [B, T, code], and a match is a probability. With one-hot choices every variable is
one-hot too, and each kind of slot computes just what its operation of a `Program` does.
"""

from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from tprog.budget import spend
from tprog.data.encoding import Array
from tprog.gradient.choices import Argmax, Choose
from tprog.gradient.short.blueprint import (
    APART,
    EQUAL,
    HOLDS,
    INPUTS,
    MARK_CODES,
    MARKS,
    MASKS,
    RELATIONS,
    SAME,
    SEES,
    TIE,
    Domain,
    Kind,
    ShortBlueprint,
    bucket_of,
)
from tprog.gradient.short.extraction import program_of
from tprog.gradient.short.wiring import Wiring
from tprog.gradient.symbolic import Padded, SymbolicModel
from tprog.program import BLANK, Program, Value
from tprog.training.switches import default_switches

FLOOR = 1e-3  # is added to a label's probability, so that a wrong label cannot pull without bound


def _logits(*shape: int) -> nn.Parameter:
    """Every parameter holds the logits of choices along its last axis."""
    return nn.Parameter(torch.zeros(shape))


class Slot(nn.Module):
    """`kind` is drawn, and stays. `filter` is none, or a variable true or false."""

    def __init__(self, variables: int) -> None:
        super().__init__()
        self.kind = _logits(len(Kind))
        self.reads = _logits(3, variables)  # the query, the key and the value
        self.relation = _logits(len(RELATIONS))
        self.mask = _logits(len(MASKS))
        self.filter = _logits(1 + 2 * variables)

    def forward(self, stream: Tensor, visible: Tensor, ahead: Tensor, domain: Domain, choose: Choose) -> Tensor:
        """The new variable, from the earlier ones as [variable, B, T, code]. `ahead` is a key's offset from a query."""
        query, key, value = _mixed(self.reads, stream, choose)
        by_case = _mixed(self.relation, query.new_tensor(HOLDS), choose)
        holds = query @ by_case[_cases(domain)] @ key.mT + (by_case[TIE] * query @ key.mT).tril()
        mask = _mixed(self.mask, query.new_tensor(SEES), choose)[ahead.sign() + 1]
        codes = torch.arange(domain.size, device=query.device)
        truths = stream @ ((codes >= MARK_CODES) & (codes != domain.zero)).to(query)
        filters = torch.cat([torch.ones_like(truths[:1]), torch.stack([truths, 1 - truths], 1).flatten(0, 1)])
        match = holds * mask * _mixed(self.filter, filters, choose)[:, None] * visible

        results = {
            Kind.COUNT: lambda: _as_numbers(_count(match), domain),
            Kind.NEAREST: lambda: _nearest(match, ahead) @ value,
            Kind.GREATEST: lambda: _extreme(match, value, domain, flipped=[-1]),
            Kind.LEAST: lambda: _extreme(match, value, domain, flipped=[]),
            Kind.COMPARISON: lambda: _as_numbers(torch.stack([1 - holds, holds], -1).diagonal(0, 1, 2).mT, domain),
            Kind.DIFFERENCE: lambda: _difference(query[..., domain.zero :], key[..., domain.zero :], domain),
        }
        if isinstance(self.kind, nn.Parameter):
            return results[Kind(int(self.kind.argmax()))]()
        # `BatchedEngine` puts plain tensors in place of the parameters, for many models whose kinds differ.
        return _mixed(self.kind, torch.stack([make() for make in results.values()]), choose)


def _mixed(logits: Tensor, options: Tensor, choose: Choose) -> Tensor:
    return torch.tensordot(choose.parameter(logits), options, 1)


@lru_cache(256)
def _cases(domain: Domain) -> Array:
    """[query, key]: how one code stands to another. Symbols are never ordered against numbers."""
    query, key = np.indices((domain.size, domain.size))
    numbers = np.minimum(query, key) >= domain.zero
    symbols = (np.maximum(query, key) < domain.zero) & (np.minimum(query, key) >= domain.first_ordered)
    cases = EQUAL + (key - query).clip(-2, 2), EQUAL + 2 * np.sign(key - query), SAME
    return np.select([numbers, symbols, key == query], cases, APART)


def _count(match: Tensor) -> Tensor:
    """[B, T, number]: how many keys match, a Poisson binomial. Position 0 is never a key."""
    counts = torch.ones_like(match[..., :1])
    for chance in match[..., 1:].split(1, -1):
        counts = pad(counts * (1 - chance), (0, 1)) + pad(counts * chance, (1, 0))
    return counts


def _nearest(match: Tensor, ahead: Tensor) -> Tensor:
    """[B, query, key]: the chance that a key is the first to match in the order of `Copy`. Position 0 gets the rest."""
    ranks = torch.where(ahead == 0, 2 * len(ahead), 2 * ahead.abs() - (ahead < 0).long())
    order = pad(ranks[:, 1:], (1, 0), value=2 * len(ahead) + 1).argsort().expand_as(match)
    unmatched, chosen = match.new_ones(()), []
    for chance in pad(match[..., 1:], (1, 0), value=1).gather(-1, order).unbind(-1):
        chosen.append(unmatched * chance)
        unmatched = unmatched - chosen[-1]
    return torch.stack(chosen, -1).gather(-1, order.argsort())


def _extreme(match: Tensor, value: Tensor, domain: Domain, flipped: list[int]) -> Tensor:
    """The least value at a matching key, or the greatest if its last axis is `flipped`; or `BLANK` if there is none."""
    reaches = value[..., domain.first_ordered :].flip(flipped).cumsum(-1)
    none = torch.ones_like(reaches)  # reaches each rank
    for chance, reached in zip(match.unbind(-1), reaches.unbind(1)):
        none = none * (1 - chance[..., None] * reached[:, None])
    ranked = pad(none[..., :-1], (1, 0), value=1) - none
    return torch.cat([pad(none[..., -1:], (0, domain.first_ordered - 1)), ranked.flip(flipped)], -1)


def _difference(query: Tensor, key: Tensor, domain: Domain) -> Tensor:
    """The query less the key, but at least 0; or `BLANK` unless both are numbers. It is given those codes alone."""
    numbers = torch.arange(key.shape[-1], device=key.device)
    gaps = pad(query, (0, len(numbers)))[..., numbers[:, None] + numbers] @ key[..., None]
    positive, both = gaps[..., 1:, 0], query.sum(-1, True) * key.sum(-1, True)
    return torch.cat([pad(1 - both, (0, domain.zero - 1)), both - positive.sum(-1, True), positive], -1)


def _as_numbers(chances: Tensor, domain: Domain) -> Tensor:
    return pad(chances, (domain.zero, domain.size - domain.zero - chances.shape[-1]))


class SlotTransformer(nn.Module):
    def __init__(self, blueprint: ShortBlueprint) -> None:
        super().__init__()
        if blueprint.constants:
            self.output_reads = _logits(2, blueprint.variables)
            self.output_table = _logits(*blueprint.table_shape)  # option 0 lets the last slot through
        self.token_tables = nn.ParameterList(_logits(len(blueprint.vocabulary), n) for n in blueprint.table_widths)
        self.slots = nn.ModuleList(map(Slot, range(INPUTS, blueprint.variables)))


class ShortModel(SymbolicModel):
    """Its scores are log-probabilities, with a last class for the values that no example had. It takes any length."""

    blueprint: ShortBlueprint
    transformer: SlotTransformer

    def __init__(self, blueprint: ShortBlueprint) -> None:
        super().__init__(blueprint, SlotTransformer(blueprint))

    def outputs(self, batch: Padded, domain: Domain, choose: Choose) -> Tensor:
        """[B, T, code or constant]: the output's distribution."""
        blueprint, weights, sees_later = self.blueprint, self.transformer, not self.blueprint.layout.causal
        like, positions = weights.token_tables[0], torch.arange(batch.tokens.shape[1], device=batch.tokens.device)
        ahead, one_hot = positions - positions[:, None], like.new_ones(domain.size).diag()
        visible = (batch.exists & (positions > 0))[:, None] & ((ahead <= 0) | sees_later)
        from_end = (visible & (ahead >= 0)).sum(-1) * sees_later
        given = self.codes(batch, domain), domain.zero + positions.expand_as(from_end), domain.zero + from_end
        stream = [one_hot[codes] for codes in given]
        for table in weights.token_tables:
            of_marks = one_hot[0, : table.shape[1]].expand(len(blueprint.layout.marks), -1)
            stream.append(_as_numbers(torch.cat([of_marks, choose.parameter(table)])[batch.tokens.long()], domain))
        for slot in weights.slots:
            spend()
            stream.append(slot(torch.stack(stream), visible, ahead, domain, choose))
        if not blueprint.constants:
            return stream[-1]
        first, second = (
            key @ like.new_ones(rows).diag()[[bucket_of(code, rows, domain.zero) for code in range(domain.size)]]
            for key, rows in zip(_mixed(weights.output_reads, torch.stack(stream), choose), blueprint.table_shape)
        )
        cell = torch.einsum("bti,btj,ijk->btk", first, second, choose.parameter(weights.output_table))
        return torch.cat([cell[..., :1] * stream[-1], cell[..., 1:]], -1)

    def scores(self, batch: Padded, choose: Choose) -> Tensor:
        domain, classes = self.blueprint.domain(batch.tokens.shape[1]), self.blueprint.classes
        outputs, meanings = self.outputs(batch, domain, choose), self.meanings(batch, domain, classes)
        return (outputs @ outputs.new_ones(len(classes) + 1).diag()[meanings] + FLOOR).log()

    def codes(self, batch: Padded, domain: Domain) -> Tensor:
        """[B, T]: each token's code. A symbol's follows from its rank among the symbols of its own example."""
        ids, marks = batch.tokens.long(), [MARKS.index(mark) for mark in self.blueprint.layout.marks]
        numbers = [domain.zero + token for token in self.blueprint.numbers] or [0] * len(self.vocabulary)
        is_symbol = (ids >= len(marks)) & (not self.blueprint.numbers)
        is_new = is_symbol & ~(ids[..., None] == ids[:, None]).tril(-1).any(-1)
        ranks = ((ids[..., None] > ids[:, None]) & is_new[:, None]).sum(-1)
        return torch.where(is_symbol, MARK_CODES + ranks, ids.new_tensor(marks + numbers)[ids])

    def meanings(self, batch: Padded, domain: Domain, values: tuple[Value, ...]) -> Tensor:
        """[B, code or constant]: which of the values each stands for, or one past the last. Any mark is `BLANK`."""
        ids, places = batch.tokens.long(), {value: place for place, value in enumerate(values)}
        fixed = *[BLANK] * domain.zero, *range(domain.size - domain.zero), *self.blueprint.constants
        tokens = *[BLANK] * len(self.blueprint.layout.marks), *self.vocabulary
        of_fixed, of_tokens = (ids.new_tensor([places.get(v, len(values)) for v in some]) for some in (fixed, tokens))
        return of_fixed.expand(len(ids), -1).scatter(1, self.codes(batch, domain), of_tokens[ids])

    @torch.no_grad()
    def values(self, batch: Padded) -> list[list[Value]]:
        blueprint, rows = self.blueprint, []
        codes = blueprint.domain(batch.tokens.shape[1]).size
        values = BLANK, *blueprint.vocabulary, *range(codes), *blueprint.constants
        for part in batch.to(self.transformer.token_tables[0].device).parts(4 * blueprint.variables * codes):
            domain = blueprint.domain(part.tokens.shape[1])
            chosen = self.meanings(part, domain, values).gather(1, self.outputs(part, domain, Argmax()).argmax(-1))
            rows += [[values[place] for place in row] for row in chosen.tolist()]
        return rows

    def wiring(self, weights: Tensor) -> Wiring:
        """The likeliest option of each choice, in a model like this one with those weights."""
        parts = self.flat.split(weights.cpu()).values()
        return Wiring(self.blueprint, torch.cat([part.argmax(-1).flatten() for part in parts]).numpy())

    @default_switches()
    def program(self) -> Program:
        return program_of(self.wiring(self.weights()))

    def choice_names(self) -> dict[str, list[str]]:
        parts = {"reads": ["query", "key", "value"], "relation": ["relation"], "mask": ["mask"], "filter": ["filter"]}
        return {
            f"slots.{slot}.{part}": [f"slot_{slot} {role}" for role in roles]
            for slot in range(self.blueprint.slots)
            for part, roles in parts.items()
        }
