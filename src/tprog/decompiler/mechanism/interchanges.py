"""`Interchanges`: pairs of a base input and a source of one variable, with the answer that the program then gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from tprog.budget import spend
from tprog.data.metrics import rows_of
from tprog.decompiler.mechanism.execution import Execution
from tprog.decompiler.networks.network import SET_SEPARATOR, Case, Network
from tprog.program import POSITIONS, TOKENS, Program, Value
from tprog.program.columns import Column, Mask
from tprog.program.interpreter import make_batch
from tprog.program.interventions import Swap
from tprog.program.values import spell

_MOST_DRAWS = 24
_UNCHANGED_SHARE = 0.3  # of the pairs that change the answer
_NO_ANSWER = -1
_SECONDS_A_DRAW, _SECONDS_A_CELL = 1e-3, 1e-7  # the latter for each operation


@dataclass(frozen=True)
class Interchanges:
    """Of base inputs of one length. Tensors are [pair, position], by the network's positions."""

    bases: Tensor  # [pair]: an index into the inputs
    swapped: Tensor
    sources: Tensor  # an index into the inputs' cells, taken row by row
    answers: Tensor  # the program's after the swap, as the numbers that `Inputs.targets` takes
    changed: Tensor

    def __getitem__(self, rows: Tensor) -> "Interchanges":
        return Interchanges(*(tensor[rows] for tensor in vars(self).values()))


class Inputs(Execution):
    """Cases laid out for a program and a network alike. Arrays are [input, position], by the program's positions."""

    def __init__(self, program: Program, network: Network, cases: Sequence[Case]) -> None:
        self.network, rows = network, rows_of(program, [case.example for case in cases])
        super().__init__(program, make_batch(program.layout, rows))
        ids = [network.ids([row])[0] for row in rows]
        self.sizes = np.array(list(map(len, ids)))  # as the network counts
        self.ids = nn.utils.rnn.pad_sequence(ids, batch_first=True)
        self.exists &= np.arange(self.batch.shape[1]) < self.sizes[:, None] + network.shift
        self.scored &= self.exists
        for row, case in zip(self.scored, cases):
            row &= np.isin(np.arange(len(row)) - 1, case.scored or ()) | (not case.scored)
        self._numbers = {None if network.sets else name: n for n, name in reversed(list(enumerate(network.classes)))}
        self._sets: list[str] = []
        self.own = self._numbered(self.output)

    @cached_property
    def groups(self) -> list[Tensor]:
        """The indices of the inputs of each length."""
        return [torch.from_numpy(np.flatnonzero(self.sizes == size)) for size in np.unique(self.sizes)]

    @cached_property
    def batches(self) -> list[Tensor]:
        """The groups, in parts that the network may be run on."""
        sizes = map(self.network.rows_per_batch, np.unique(self.sizes).tolist())
        return [rows for group, size in zip(self.groups, sizes) for rows in group.split(size)]

    def unlike(self, count: int) -> Tensor:
        """The ids of a few inputs of one length, with as many different answers as possible."""
        distinct = (np.unique(self.own[group.numpy()], axis=0, return_index=True)[1].tolist() for group in self.groups)
        group, firsts = max(zip(self.groups, distinct), key=lambda pair: (len(pair[1]), len(pair[0])))
        return self.ids_of(group[list(dict.fromkeys([*firsts, *range(len(group))]))[:count]])

    def labels(self, name: str, kind: "SwapKind", random: np.random.Generator) -> list[Value]:
        """For each cell of the zone, the value that the program would take from it as a source."""
        column = self.columns[name]
        if kind.is_wrong:
            own = Swap(self.exists, *np.indices(self.exists.shape))
            column = replace(own, positions=self._beside(own, random)).of(column)
        return [column.values[code] for code in column.codes[kind.zone(self)].tolist()]

    def is_local(self, name: str) -> bool:
        """Whether, on these inputs, the token and the position settle the variable."""
        cells = np.stack([self.columns[some].codes[self.exists] for some in (TOKENS, POSITIONS, name)])
        return np.unique(cells, axis=1).shape[1] == np.unique(cells[:2], axis=1).shape[1]

    def ids_of(self, indices: Tensor) -> Tensor:
        return self.ids[indices, : self.sizes[int(indices[0])]]

    def aligned(self, array: np.ndarray) -> Tensor:
        """The array by the network's positions."""
        cut = array[:, self.network.shift :][:, : self.ids.shape[1]]
        return torch.from_numpy(np.pad(cut, [(0, 0), (0, self.ids.shape[1] - cut.shape[1])]))

    def targets(self, answers: Tensor) -> Tensor:
        """Classes, or for sets a last axis that says which are members."""
        if not self.network.sets:
            return answers
        members = [[name in text.split(SET_SEPARATOR) for name in self.network.classes] for text in self._sets]
        return torch.tensor(members)[answers]

    def _numbered(self, output: Column) -> np.ndarray:
        texts = list(map(spell, output.values))
        if self.network.sets:
            self._sets += (text for text in texts if text is not None and text not in self._sets)
            numbers = [_NO_ANSWER if text is None else self._sets.index(text) for text in texts]
        else:
            end = self._numbers.get(None, _NO_ANSWER)
            if self.program.layout.generates:  # a generator may end on any mark, and its weights on this one
                end = max((n for n, name in enumerate(self.network.classes) if name is None), default=end)
            numbers = [end if text is None else self._numbers.get(text, _NO_ANSWER) for text in texts]
        return np.where(self.scored, np.array(numbers)[output.codes], 0)

    def interchanges(self, name: str, kind: "SwapKind", count: int, random: np.random.Generator) -> list[Interchanges]:
        """Up to so many pairs that change the answer, and some that do not, in batches of one length."""
        drawn, changing, allowed = [], 0, kind.zones(self)
        for draw in range(_MOST_DRAWS):
            swap = kind.swap(self, allowed[draw % len(allowed)], random)
            answers = self.answers_after(name, swap)
            is_valid = swap.where.any(axis=1) & (answers != _NO_ANSWER).all(axis=1)
            if kind.is_wrong:
                right, answers = answers, self.answers_after(name, replace(swap, positions=self._beside(swap, random)))
                is_valid &= (answers != right).any(axis=1) & (answers != _NO_ANSWER).all(axis=1)
            changes = (answers != self.own).any(axis=1)
            wanted = np.flatnonzero(is_valid & changes)[: count - changing]
            idle = random.permutation(np.flatnonzero(is_valid & ~changes))[: int(_UNCHANGED_SHARE * len(wanted) + 0.5)]
            width = self.ids.shape[1]
            cells = swap.examples * width + np.clip(swap.positions - self.network.shift, 0, width - 1)
            parts = map(self.aligned, (swap.where, cells, answers, answers != self.own))
            drawn.append(Interchanges(torch.arange(len(answers)), *parts)[torch.from_numpy(np.r_[wanted, idle])])
            if (changing := changing + len(wanted)) >= count:
                break
        pairs = Interchanges(*(torch.cat(parts) for parts in zip(*(vars(some).values() for some in drawn))))
        sizes = torch.from_numpy(self.sizes)[pairs.bases]
        return [
            _cut(pairs[rows], size)
            for size in sizes.unique().tolist()
            for rows in (sizes == size).nonzero()[:, 0].split(self.network.rows_per_batch(size))
        ]

    def answers_after(self, name: str, swap: Swap) -> np.ndarray:
        """The program's, as the numbers that `targets` takes."""
        spend(_SECONDS_A_DRAW + _SECONDS_A_CELL * self.exists.size * len(self.program.operations))
        return self._numbered(self.output_after(name, swap))

    def _beside(self, swap: Swap, random: np.random.Generator) -> np.ndarray:
        """Other positions of the same sources."""
        sizes = self.batch.sizes[swap.examples] - 1
        return 1 + (swap.positions + (random.random(sizes.shape) * (sizes - 1)).astype(np.intp)) % np.maximum(1, sizes)


def _cut(pairs: Interchanges, size: int) -> Interchanges:
    return Interchanges(pairs.bases, *(tensor[:, :size] for tensor in list(vars(pairs).values())[1:]))


@dataclass(frozen=True)
class SwapKind:
    """Which positions of a variable are swapped, and with which of the source."""

    everywhere: bool = False  # and otherwise at one position or a few
    moves: bool = False  # from any position, and otherwise from the same one
    unscored: bool | None = None  # only the positions that are not scored, or only the others
    is_wrong: bool = False  # the program gets the value at another position than the network does

    def zones(self, inputs: Inputs) -> list[Mask]:
        """A network need not compute alike where it is scored and where it is not, so no swap crosses between them."""
        zones = {False: inputs.scored, True: inputs.exists & ~inputs.scored}
        return [zone for key, zone in zones.items() if self.unscored in (None, key) and zone.any()] or [inputs.exists]

    def zone(self, inputs: Inputs) -> Mask:
        return np.logical_or.reduce(self.zones(inputs))

    def swap(self, inputs: Inputs, allowed: Mask, random: np.random.Generator) -> Swap:
        if not self.everywhere:
            return Swap.draw(random, inputs.batch, allowed, self.moves)
        partners = np.arange(len(allowed))
        for group in inputs.groups:
            partners[group.numpy()] = random.permutation(group.numpy())
        examples, positions = np.broadcast_arrays(partners[:, None], np.arange(allowed.shape[1]))
        return Swap(np.logical_or.reduce([zone & zone[partners] for zone in self.zones(inputs)]), examples, positions)
