"""Modules from ids to logits whose behaviour, or whose mechanism, is known."""

from random import Random

import torch
from torch import nn

from tprog.decompiler.networks.inputs import read_inputs
from tprog.decompiler.networks.loading import load_network


def loaded(model, inputs=None, tokens=None, sets=False):
    """The network and its queries."""
    return load_network(model, read_inputs(inputs), tokens, sets, 0)


class Rule(nn.Module):
    """Answers by a function from a list of ids to an id, or a set of them, for each position. It has no hooks."""

    def __init__(self, answers, size, positions=40):
        super().__init__()
        self.answers, self.table, self.pos_table = answers, nn.Embedding(size, 1), nn.Embedding(positions, 1)

    def forward(self, ids):
        self.table(ids), self.pos_table(torch.arange(ids.shape[1]))  # these raise past their sizes
        classes = range(self.table.num_embeddings)
        rows = [[a if isinstance(a, set) else {a} for a in self.answers(row)] for row in ids.tolist()]
        return torch.tensor([[[1.0 if n in chosen else -1.0 for n in classes] for chosen in row] for row in rows])


def each_prefix(answer):
    return lambda ids: [answer(ids[: at + 1]) for at in range(len(ids))]


def previous(ids):
    return [ids[0], *ids[:-1]]


def random_inputs(size, longest, count=500):
    random = Random(0)
    return [random.choices(range(size), k=random.randint(2, longest)) for _ in range(count)]
