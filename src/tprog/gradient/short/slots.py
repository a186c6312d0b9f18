"""A slot: one attention head or one MLP, which learns what it reads and by which relation.

A variable is a distribution over codes at each position, as [B, T, code], and a match is a probability. With one-hot
choices every variable is one-hot too, and each kind computes just what its operation of a `Program` does.
"""

import torch
from torch import Tensor, nn

from tprog.gradient.choices import Choose
from tprog.gradient.short.domain import MASKS, RELATIONS, Domain, Kind


class Slot(nn.Module):
    """Every parameter holds logits. `kind` is drawn, and stays. `filter` is none, or a variable true or false."""

    is_batched = False  # as a template for many models, whose kinds differ, it computes every kind

    def __init__(self, variables: int) -> None:
        super().__init__()
        self.kind = nn.Parameter(torch.zeros(len(Kind)))
        self.reads = nn.Parameter(torch.zeros(3, variables))  # the query, the key and the value
        self.relation = nn.Parameter(torch.zeros(len(RELATIONS)))
        self.mask = nn.Parameter(torch.zeros(len(MASKS)))
        self.filter = nn.Parameter(torch.zeros(1 + 2 * variables))

    def forward(self, stream: Tensor, visible: Tensor, domain: Domain, choose: Choose) -> Tensor:
        """The new variable, from the earlier ones as [variable, B, T, code] and the keys that each query can see."""
        query, key, value = torch.einsum("rv,vbtc->rbtc", choose.parameter(self.reads), stream)
        positions = torch.arange(query.shape[1], device=query.device)
        ahead = positions - positions[:, None]  # [query, key]

        relation = torch.einsum("r,rlkq->lkq", choose.parameter(self.relation), domain.relations(query))
        no_later, later = torch.einsum("biq,lkq,bjk->lbij", query, relation, key)
        holds = torch.where(ahead > 0, later, no_later)
        mask = (choose.parameter(self.mask) @ query.new_tensor([*MASKS.values()]))[ahead.sign() + 1]
        truths = stream @ domain.truth(query)
        filters = torch.cat([torch.ones_like(truths[:1]), torch.stack([truths, 1 - truths], 1).flatten(0, 1)])
        match = holds * mask * torch.einsum("f,fbj->bj", choose.parameter(self.filter), filters)[:, None] * visible

        results = {
            Kind.COUNT: lambda: _as_numbers(count(match), domain),
            Kind.NEAREST: lambda: nearest(match, ahead) @ value,
            Kind.GREATEST: lambda: extreme(match, value, domain, greatest=True),
            Kind.LEAST: lambda: extreme(match, value, domain, greatest=False),
            Kind.COMPARISON: lambda: _as_numbers(torch.stack([1 - holds, holds], -1).diagonal(0, 1, 2).mT, domain),
            Kind.DIFFERENCE: lambda: difference(query, key, domain),
        }
        if not self.is_batched:
            return results[Kind(int(self.kind.argmax()))]()
        return torch.einsum(
            "k,kbtc->btc", choose.parameter(self.kind), torch.stack([make() for make in results.values()])
        )


def count(match: Tensor) -> Tensor:
    """[B, T, number]: how many keys match, a Poisson binomial. Position 0 is never a key."""
    counts = torch.ones_like(match[..., :1])
    for chance in match[..., 1:].split(1, -1):
        counts = nn.functional.pad(counts * (1 - chance), (0, 1)) + nn.functional.pad(counts * chance, (1, 0))
    return counts


def nearest(match: Tensor, ahead: Tensor) -> Tensor:
    """[B, query, key]: the chance that a key is the first to match in the order of `Copy`. Position 0 gets the rest."""
    ranks = torch.where(ahead == 0, 2 * len(ahead), 2 * ahead.abs() - (ahead < 0).long())
    ranks = torch.where(torch.arange(len(ahead), device=match.device) == 0, 2 * len(ahead) + 1, ranks)
    order, match = ranks.argsort(), nn.functional.pad(match[..., 1:], (1, 0), value=1)
    unmatched, chosen = torch.ones_like(match[..., 0]), []
    for chance in match.gather(-1, order.expand_as(match)).unbind(-1):
        chosen.append(unmatched * chance)
        unmatched = unmatched - chosen[-1]
    return torch.stack(chosen, -1).gather(-1, order.argsort().expand_as(match))


def extreme(match: Tensor, value: Tensor, domain: Domain, *, greatest: bool) -> Tensor:
    """The greatest or the least value at a matching key, or `BLANK` if there is none."""
    turned = [-1] if greatest else []
    reaches = value[..., domain.first_ordered :].flip(turned).cumsum(-1)
    none = torch.ones_like(reaches)  # reaches each rank
    for chance, reached in zip(match.unbind(-1), reaches.unbind(1)):
        none = none * (1 - chance[..., None] * reached[:, None])
    ranked = nn.functional.pad(none[..., :-1], (1, 0), value=1) - none
    return torch.cat([nn.functional.pad(none[..., -1:], (0, domain.first_ordered - 1)), ranked.flip(turned)], -1)


def difference(query: Tensor, key: Tensor, domain: Domain) -> Tensor:
    """The query less the key, but at least 0; or `BLANK` unless both are numbers."""
    query, key = query[..., domain.zero :], key[..., domain.zero :]
    numbers = torch.arange(domain.numbers, device=key.device)
    gaps = nn.functional.pad(query, (0, domain.numbers))[..., numbers[:, None] + numbers] @ key[..., None]
    positive, both = gaps[..., 1:, 0], query.sum(-1, keepdim=True) * key.sum(-1, keepdim=True)
    return torch.cat(
        [nn.functional.pad(1 - both, (0, domain.zero - 1)), both - positive.sum(-1, keepdim=True), positive], -1
    )


def _as_numbers(chances: Tensor, domain: Domain) -> Tensor:
    return nn.functional.pad(chances, (domain.zero, domain.numbers - chances.shape[-1]))
