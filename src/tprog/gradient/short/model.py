"""`ShortModel`: the inputs, a row of slots, and an output that is the last slot, or a small table in front of it."""

import torch
from torch import Tensor, nn

from tprog.budget import spend
from tprog.gradient.choices import Argmax, Choose
from tprog.gradient.encoding import Padded
from tprog.gradient.flat_weights import FlatWeights
from tprog.gradient.short.blueprint import ShortBlueprint
from tprog.gradient.short.domain import MARKS, Domain
from tprog.gradient.short.extraction import program_of
from tprog.gradient.short.slots import Slot
from tprog.gradient.short.wiring import ROLES, Wiring
from tprog.gradient.symbolic import SymbolicModel
from tprog.program import BLANK, Program, Value
from tprog.training.switches import default_switches

FLOOR = 1e-3  # is added to a label's probability, so that a wrong label cannot pull without bound


class SlotTransformer(nn.Module):
    """Every parameter holds the logits of choices along its last axis."""

    def __init__(self, blueprint: ShortBlueprint) -> None:
        super().__init__()
        if blueprint.constants:
            self.output_reads = nn.Parameter(torch.zeros(2, blueprint.variables))
            self.output_table = nn.Parameter(torch.zeros(blueprint.table_shape))  # option 0 lets the last slot through
        self.token_tables = nn.ParameterList(torch.zeros(len(blueprint.vocabulary), n) for n in blueprint.table_widths)
        self.slots = nn.ModuleList(map(Slot, range(blueprint.inputs, blueprint.variables)))


class ShortModel(SymbolicModel):
    """Its scores are log-probabilities, with a last class for the values that no example had. It takes any length."""

    blueprint: ShortBlueprint
    transformer: SlotTransformer
    length_limit = None

    def __init__(self, blueprint: ShortBlueprint) -> None:
        super().__init__()
        self.blueprint, self.transformer = blueprint, SlotTransformer(blueprint)

    def outputs(self, batch: Padded, domain: Domain, choose: Choose) -> Tensor:
        """[B, T, code or constant]: the output's distribution."""
        blueprint, weights = self.blueprint, self.transformer
        like, positions = weights.token_tables[0], torch.arange(batch.tokens.shape[1], device=batch.tokens.device)
        visible = (batch.exists & (positions > 0))[:, None]
        visible = visible & ((positions <= positions[:, None]) | (not blueprint.layout.causal))
        from_end = (visible & (positions >= positions[:, None])).sum(-1) * (not blueprint.layout.causal)
        given = self.codes(batch, domain), domain.zero + positions.expand_as(from_end), domain.zero + from_end
        stream = list(torch.eye(domain.size, dtype=like.dtype, device=like.device)[torch.stack(given)])
        for table in weights.token_tables:
            of_marks = torch.eye(1, table.shape[1], device=like.device).expand(len(blueprint.layout.marks), -1)
            classes = torch.cat([of_marks, choose.parameter(table)])[batch.tokens.long()]
            stream.append(nn.functional.pad(classes, (domain.zero, domain.numbers - table.shape[1])))
        for slot in weights.slots:
            spend()
            stream.append(slot(torch.stack(stream), visible, domain, choose))
        if not blueprint.constants:
            return stream[-1]
        keys = torch.einsum("rv,vbtc->rbtc", choose.parameter(weights.output_reads), torch.stack(stream))
        first, second = (key @ domain.buckets(rows, like) for key, rows in zip(keys, blueprint.table_shape))
        cell = torch.einsum("bti,btj,ijk->btk", first, second, choose.parameter(weights.output_table))
        return torch.cat([cell[..., :1] * stream[-1], cell[..., 1:]], -1)

    def scores(self, batch: Padded, choose: Choose) -> Tensor:
        domain = self.blueprint.domain(batch.tokens.shape[1])
        outputs, meanings = self.outputs(batch, domain, choose), self.meanings(batch, domain, self.blueprint.classes)
        classes = meanings[..., None] == torch.arange(len(self.blueprint.classes) + 1, device=meanings.device)
        return (outputs @ classes.to(outputs) + FLOOR).log()

    def codes(self, batch: Padded, domain: Domain) -> Tensor:
        """[B, T]: each token's code. A symbol's follows from its rank among the symbols of its own example."""
        ids, marks = batch.tokens.long(), [MARKS.index(mark) for mark in self.blueprint.layout.marks]
        numbers = [domain.zero + token for token in self.blueprint.numbers] or [0] * len(self.blueprint.vocabulary)
        is_symbol = (ids >= len(marks)) & (not self.blueprint.numbers)
        is_new = is_symbol & ~(ids[:, :, None] == ids[:, None]).tril(-1).any(-1)
        ranks = ((ids[:, :, None] > ids[:, None]) & is_new[:, None]).sum(-1)
        return torch.where(is_symbol, len(MARKS) + ranks, ids.new_tensor([*marks, *numbers])[ids])

    def meanings(self, batch: Padded, domain: Domain, values: tuple[Value, ...]) -> Tensor:
        """[B, code or constant]: which of the values each stands for, or one past the last. Any mark is `BLANK`."""
        blueprint, places = self.blueprint, {value: place for place, value in enumerate(values)}
        fixed = *[BLANK] * domain.zero, *range(domain.numbers), *blueprint.constants
        tokens = *[BLANK] * len(blueprint.layout.marks), *blueprint.vocabulary
        of_fixed, of_tokens = (
            batch.tokens.new_tensor([places.get(value, len(values)) for value in some]).long()
            for some in (fixed, tokens)
        )
        return of_fixed.expand(len(batch), -1).scatter(1, self.codes(batch, domain), of_tokens[batch.tokens.long()])

    @torch.no_grad()
    def values(self, batch: Padded) -> list[list[Value]]:
        blueprint, rows = self.blueprint, []
        for _, part in batch.parts(4 * blueprint.variables * blueprint.domain(batch.tokens.shape[1]).size):
            domain, part = blueprint.domain(part.tokens.shape[1]), part.to(self.transformer.token_tables[0].device)
            values = tuple(dict.fromkeys([BLANK, *blueprint.vocabulary, *range(domain.numbers), *blueprint.constants]))
            chosen = self.meanings(part, domain, values).gather(1, self.outputs(part, domain, Argmax()).argmax(-1))
            rows += [[values[place] for place in row] for row in chosen.tolist()]
        return rows

    def wiring(self) -> Wiring:
        flat = FlatWeights(self.transformer)
        return Wiring.of(self.blueprint, flat, flat.joined(self.transformer.state_dict()).cpu())

    @default_switches()
    def program(self) -> Program:
        return program_of(self.wiring())

    def choice_names(self) -> dict[str, list[str]]:
        parts = {"reads": ROLES[1:4], "relation": ["relation"], "mask": ["mask"], "filter": ["filter"]}
        return {
            f"slots.{slot}.{part}": [f"slot_{slot} {role}" for role in roles]
            for slot in range(self.blueprint.slots)
            for part, roles in parts.items()
        }
