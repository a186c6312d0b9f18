"""Distributed alignment search (Geiger et al. 2024): the subspace of a site whose swap acts as a variable's does."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import torch
from torch import Tensor, nn

from tprog.budget import bounded, spend
from tprog.decompiler.mechanism.interchanges import Inputs, Interchanges
from tprog.decompiler.mechanism.sites import Site
from tprog.program.columns import Mask
from tprog.store.controls import ACCURACY, CONTROLS

SECONDS_A_PRODUCT = 1e-10  # of two numbers, in a product of matrices

_STEPS_A_ROUND, _MOST_ROUNDS, _RATE, _MOMENTUM = 30, 12, 0.15, 0.8
_POSITIONS_A_STEP, _MOST_COMPONENTS = 384, 320
_SECONDS_A_SWAP = 5e-4
_LEAST_GAIN, _PROMISING, _GOAL = 0.03, 0.3, 0.95


@dataclass(frozen=True)
class Effect:
    """Shares of pairs. The first two are of those in which the network's answer must change to follow the program's.

    So a network that always gives one of two answers scores nothing, and not a half.
    """

    accuracy: float  # the network's changes likewise, and nowhere else
    any_change: float
    unchanged: float  # of the other pairs: the network's stays too

    @property
    def passes(self) -> bool:
        return ACCURACY.allows(self.accuracy) and CONTROLS["unchanged"].allows(self.unchanged)

    @property
    def is_ample(self) -> bool:
        return self.merit >= _GOAL

    @property
    def merit(self) -> float:
        return self.accuracy - max(0.0, _GOAL - self.unchanged) / 2


class Run:
    """One network on some inputs. Each of its streams is read once."""

    def __init__(self, module: nn.Module, inputs: Inputs) -> None:
        self.module, self.inputs, self.sets = module, inputs, inputs.network.sets
        self.logits = partial(inputs.network.logits, module=module)
        self.stream = cache(partial(Stream, self))

    @cached_property
    def answers(self) -> Tensor:
        return self.gathered(lambda ids: self.chosen(self.logits(ids)))

    @torch.no_grad()
    def gathered(self, compute: Callable[[Tensor], Tensor]) -> Tensor:
        """[input, position, ...], from a function of each batch's ids."""
        parts = [compute(self.inputs.ids_of(rows)) for rows in self.inputs.batches]
        whole = parts[0].new_zeros(*self.inputs.ids.shape, *parts[0].shape[2:])
        for rows, part in zip(self.inputs.batches, parts):
            whole[rows, : part.shape[1]] = part
        return whole

    def chosen(self, logits: Tensor) -> Tensor:
        return logits > 0 if self.sets else logits.argmax(-1)


class Stream:
    """One site of a run."""

    def __init__(self, run: Run, site: Site) -> None:
        self.run, self.site, self.inputs = run, site, run.inputs
        self._scored = run.inputs.aligned(run.inputs.scored)

    @cached_property
    def cells(self) -> Tensor:
        """[input, position, width]"""
        return self.run.gathered(partial(self.site.read, self.run.module))

    def cells_in(self, zone: Mask, basis: Tensor) -> Tensor:
        """[cell, rank]: their coordinates, in the order of `Inputs.labels`."""
        spend(SECONDS_A_PRODUCT * int(zone.sum()) * basis.numel())
        return (self.cells[self.inputs.aligned(zone)].float().nan_to_num(0, 0, 0) @ basis).double()

    @cached_property
    def components(self) -> Tensor:
        """[width, component]: orthonormal directions that hold most of the variance. A narrow site keeps its axes."""
        cells = self.cells[self.inputs.aligned(self.inputs.exists)].float().nan_to_num(0, 0, 0)
        if cells.shape[1] <= _MOST_COMPONENTS:
            return torch.eye(cells.shape[1])
        spend(SECONDS_A_PRODUCT * cells.shape[1] ** 2 * (len(cells) + 10 * cells.shape[1]))
        return torch.linalg.eigh(cells.T.cov()).eigenvectors[:, -_MOST_COMPONENTS:]

    def _run(self, pairs: Interchanges, basis: Tensor | None) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The logits after the swap, the answers wanted, those without it, and the positions that count."""
        sources, size = self.cells.flatten(0, 1)[pairs.sources], pairs.swapped.shape[1]

        def swapped(stream: Tensor) -> Tensor:
            change = (sources - stream).float() * pairs.swapped[..., None]
            return stream + (change if basis is None else change @ basis @ basis.T).to(stream.dtype)

        spend(_SECONDS_A_SWAP)
        with self.site.edited(self.run.module, swapped):
            logits = self.run.logits(self.inputs.ids_of(pairs.bases))
        unedited = self.run.answers[pairs.bases, :size]
        changed = pairs.changed[..., None] if self.run.sets else pairs.changed
        wanted = torch.where(changed, self.inputs.targets(pairs.answers), unedited)
        return logits, wanted, unedited, self._scored[pairs.bases, :size]

    @torch.no_grad()
    def effect(self, groups: Sequence[Interchanges], basis: Tensor | None) -> Effect:
        """Of swapping the span of `basis`, which is [width, rank] and orthonormal, or else the whole site."""
        rows = []
        for pairs in groups:
            logits, wanted, unedited, scored = self._run(pairs, basis)
            chosen = self.run.chosen(logits)
            compared = (wanted != unedited, chosen != wanted, chosen != unedited)
            rows.append(torch.stack([(c.reshape(*scored.shape, -1).any(-1) & scored).any(1) for c in compared], 1))
        changes, misses, moves = torch.cat(rows).T
        shares = (~misses[changes], moves[changes], ~misses[~changes])
        return Effect(*(float(share.double().mean()) if len(share) else 1.0 for share in shares))

    def loss(self, pairs: Interchanges, basis: Tensor) -> Tensor:
        logits, wanted, _, scored = self._run(pairs, basis)
        if self.run.sets:
            losses = nn.functional.binary_cross_entropy_with_logits(logits, wanted.float(), reduction="none").sum(-1)
        else:
            losses = nn.functional.cross_entropy(logits.mT, wanted, reduction="none")
        return (losses * scored).sum(1).mean()


def align(
    streams: Sequence[Stream],
    splits: Sequence[Sequence[Interchanges]],
    guesses: Sequence[Tensor],
    patience: int,
    random: np.random.Generator,
) -> tuple[Tensor, Effect]:
    """The best basis on the second split, trained on the first from the best guess. `patience` is in idle rounds."""
    validate = partial(streams[1].effect, splits[1])
    best, effect = guesses[0], validate(guesses[0])
    for guess in guesses[1:]:
        if not effect.is_ample and (tried := validate(guess)).merit > effect.merit:
            best, effect = guess, tried
    raw, momentum = best.clone().requires_grad_(), torch.zeros_like(best)
    counts = np.array([len(pairs.bases) for pairs in splits[0]])
    idle = 0
    for _ in range(_MOST_ROUNDS):
        if effect.is_ample or idle >= (patience if effect.accuracy > _PROMISING else 1):
            break
        for step, group in enumerate(random.choice(len(counts), _STEPS_A_ROUND, p=counts / counts.sum())):
            pairs = splits[0][group]
            rows = random.permutation(len(pairs.bases))[: max(8, _POSITIONS_A_STEP // pairs.swapped.shape[1])]
            with torch.enable_grad():
                loss = streams[0].loss(pairs[torch.from_numpy(rows)], orthonormal(raw))
                if not loss.requires_grad:
                    return best, effect
                gradient = bounded(partial(torch.autograd.grad, loss, raw))[0].nan_to_num(0, 0, 0)
            # Adam would scale up the many axes that the network hardly reads, and blur the subspace.
            momentum = _MOMENTUM * momentum + (1 - _MOMENTUM) * gradient / gradient.norm().clamp(min=1e-12)
            raw.data -= _RATE * (1 - 0.9 * step / _STEPS_A_ROUND) * math.sqrt(raw.shape[1]) * momentum
        tried = validate(basis := orthonormal(raw.detach()))
        idle = 0 if tried.merit >= effect.merit + _LEAST_GAIN else idle + 1
        best, effect = (basis, tried) if tried.merit > effect.merit else (best, effect)
    return best, effect


def orthonormal(directions: Tensor) -> Tensor:
    return torch.linalg.qr(directions).Q
