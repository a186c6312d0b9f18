"""`VariableTester`: for each of a program's variables, the first site and the lowest rank that carry it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import product
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tprog.budget import bounded, current_budget, spend
from tprog.decompiler.mechanism.alignment import Effect, Run, Stream, align, orthonormal
from tprog.decompiler.mechanism.contents import Contents
from tprog.decompiler.mechanism.interchanges import Inputs, Interchanges, SwapKind
from tprog.decompiler.mechanism.probe import Probe
from tprog.decompiler.mechanism.sites import Site, find_sites
from tprog.decompiler.mechanism.verdicts import (
    NO_PAIRS,
    OUT_OF_TIME,
    Finding,
    in_turn,
    untested,
)
from tprog.decompiler.networks.network import Case, Network, copy_of
from tprog.program import Program
from tprog.program.variables import needed_operations
from tprog.progress import Monitor
from tprog.store.controls import ACCURACY, CONTROLS, first_failed

_PAIRS = (2000, 120, 300)  # that change the answer: to train on, to choose by, and to report on
_FEWEST_PAIRS = 30
_WORTH_TRYING, _HOLDS = 0.4, 0.9  # the probe's score
_PATIENCE, _FIRST_PATIENCE = 2, 5  # rounds; the first site that holds a variable is the likeliest
_LEAST_SEEN = 0.5  # the share of held-out values that occur in training too
_MOST_RANK, _INPUTS_FOR_SITES, _RANDOM_SUBSPACES = 64, 8, 5
_SECONDS_A_WEIGHT = 2e-8


class VariableTester:
    """For cases on which the program and the network agree."""

    def __init__(self, program: Program, network: Network, cases: Sequence[Case], seed: int) -> None:
        self.program, self.network, self.cases, self.random = program, network, cases, np.random.default_rng(seed)
        self.sites: list[Site] = []

    def findings(self, monitor: Monitor) -> list[Finding]:
        reason = OUT_OF_TIME
        with monitor.enforced():
            ids = self.splits[0].unlike(_INPUTS_FOR_SITES)
            self.sites = find_sites(self.network, ids[: max(2, self.network.rows_per_batch(ids.shape[1]))])
            reason = "The model has no list of blocks that pass on its whole stream."
        if not self.sites:
            return untested(self.program, reason).findings
        return in_turn([operation.name for operation in self.program.operations], self._examined, monitor)

    def _examined(self, name: str) -> Finding:
        steps = needed_operations(self.program.operations, [name])
        if name == self.program.output and all(step.sublayer != "attention" for step in steps):
            return Finding(
                name, reason="It is the answer, and needs no attention, so any network that gives it would pass."
            )
        if (kind := self._kind(name)) is None or not (some := _SubspaceSearch(self, name, kind)).has_pairs:
            return Finding(name, reason=NO_PAIRS)
        seen = set(some.labels[0])
        if np.mean([value in seen for value in some.labels[1]]) < _LEAST_SEEN:
            return Finding(name, reason="Its values seldom recur. Give more inputs, or fewer distinct tokens.")
        sites = [site for site in self.sites if site.layer or self.splits[0].is_local(name)]  # layer 0 has no context
        tried: dict[Site, dict[str, Any]]
        tried = {s: {"layer": s.layer, "after": s.after, "accuracy": None, "probe": some.probe_score(s)} for s in sites}
        holding = [site for site in sites if tried[site]["probe"] >= _HOLDS]
        faint = [site for site in sites if _WORTH_TRYING <= tried[site]["probe"] < _HOLDS]
        if not holding + faint:  # a probe only orders the sites, and gives no verdict
            faint = [max(sites, key=lambda site: tried[site]["probe"])]
        everywhere = _SubspaceSearch(self, name, replace(kind, everywhere=True, moves=False))
        finding = Finding(name, "not found", "No subspace that was tried acts as it does.")
        for search, site in [*product([some], holding), *product([everywhere], holding), *product([some], faint)]:
            if search.has_pairs:
                patience = _FIRST_PATIENCE if [site] == holding[:1] else _PATIENCE
                basis, effect = search.aligned(self.runs, site, search.highest_rank(site), patience)
                tried[site]["accuracy"] = max(effect.accuracy, tried[site]["accuracy"] or 0)
                finding = search.controlled(site, search.lowest(site, basis, effect)) if effect.passes else finding
            if finding.verdict == "used":
                break
        return replace(finding, sites=list(tried.values()))

    def _kind(self, name: str) -> SwapKind | None:
        """From the same position where that changes answers, and only in the zones where it does."""
        for moves in (False, True):
            zones = [
                unscored
                for unscored in (False, True)
                if _changing(self.splits[1].interchanges(name, SwapKind(False, moves, unscored), 60, self.random))
                >= _FEWEST_PAIRS
            ]
            if zones:
                return SwapKind(False, moves, zones[0] if len(zones) == 1 else None)
        return None

    @cached_property
    def splits(self) -> list[Inputs]:
        shuffled = [self.cases[index] for index in self.random.permutation(len(self.cases))]
        first, second = len(shuffled) // 2, 3 * len(shuffled) // 4
        parts = shuffled[:first], shuffled[first:second], shuffled[second:]
        return [Inputs(self.program, self.network, part) for part in parts]

    @cached_property
    def runs(self) -> list[Run]:
        return [Run(self.network.module, inputs) for inputs in self.splits]

    @cached_property
    def untrained_runs(self) -> list[Run]:
        module = untrained(self.network.module)
        return [Run(module, inputs) for inputs in self.splits]


def untrained(module: nn.Module) -> nn.Module:
    """A copy with new random weights."""
    module = bounded(partial(copy_of, module))
    for part in module.modules():
        weights = list(part.parameters(recurse=False))
        spend(_SECONDS_A_WEIGHT * sum(map(Tensor.numel, weights)))
        if hasattr(part, "reset_parameters"):
            part.reset_parameters()  # type: ignore[operator]
        else:
            for matrix in (weight for weight in weights if weight.ndim > 1):
                nn.init.normal_(matrix, std=0.02)
    return module


def _changing(groups: Sequence[Interchanges]) -> int:
    return sum(int(pairs.changed.any(1).sum()) for pairs in groups)


class _SubspaceSearch:
    """For one variable that is swapped in one way. Each list has a part for training, validation and test."""

    def __init__(self, tester: VariableTester, name: str, kind: SwapKind) -> None:
        self.tester, self.name, self.kind, self.random = tester, name, kind, tester.random
        self.labels = [inputs.labels(name, kind, self.random) for inputs in tester.splits]
        self._probe = cache(lambda stream: Probe(self._cells(stream, stream), self.labels[0]))
        self._contents = Contents(name, kind, tester.splits[0], self.random)

    @cached_property
    def pairs(self) -> list[list[Interchanges]]:
        parts = zip(self.tester.splits, _PAIRS)
        return [inputs.interchanges(self.name, self.kind, count, self.random) for inputs, count in parts]

    @property
    def has_pairs(self) -> bool:
        return min(map(_changing, self.pairs)) >= _FEWEST_PAIRS

    def _streams(self, site: Site) -> list[Stream]:
        return [run.stream(site) for run in self.tester.runs]

    def _cells(self, stream: Stream, train: Stream) -> Tensor:
        return stream.cells_in(self.kind.zone(stream.inputs), train.components)

    def probe_score(self, site: Site, split: int = 1) -> float:
        streams = self._streams(site)
        return self._probe(streams[0]).score(self._cells(streams[split], streams[0]), self.labels[split]) or 0.0

    def highest_rank(self, site: Site) -> int:
        """One dimension for each value, and well short of the whole site."""
        width = self._streams(site)[0].components.shape[1]
        return max(1, min(max(4, len(set(self.labels[0]))), _MOST_RANK, 3 * width // 4))

    def aligned(
        self, runs: Sequence[Run], site: Site, rank: int, patience: int, start: Tensor | None = None
    ) -> tuple[Tensor, Effect]:
        streams = [run.stream(site) for run in runs]
        axes = streams[0].components
        guesses = self._probe(streams[0]).guesses(rank, None if start is None else axes.T @ start)
        return align(streams, self.pairs, [axes @ guess for guess in guesses], patience, self.random)

    def lowest(self, site: Site, basis: Tensor, effect: Effect) -> Tensor:
        """The smallest subspace that stands as well, by bisection, while that leaves most of the time for controls."""
        streams = self._streams(site)[:2]

        def standing(basis: Tensor, effect: Effect) -> tuple[bool, bool]:
            """Whether it holds just the variable, and passes with room to spare, on the many training pairs too."""
            is_ample = effect.is_ample and streams[0].effect(self.pairs[0], basis).is_ample
            return not first_failed(self._contents.figures(streams, basis)), is_ample

        failed, best = 0, standing(basis, effect)
        with current_budget().share(1 / 6).enforced():
            while basis.shape[1] - failed > 1:
                rank = min(max(failed + 1, round((max(1, failed) * basis.shape[1]) ** 0.5)), basis.shape[1] - 1)
                smaller, effect = self.aligned(self.tester.runs, site, rank, 1, basis)
                if effect.passes and (tried := standing(smaller, effect)) >= best:
                    basis, best = smaller, tried
                else:
                    failed = rank
        return basis

    def controlled(self, site: Site, basis: Tensor) -> Finding:
        """The controls that take a search of their own are only run if all else holds."""
        tester, rank, streams = self.tester, basis.shape[1], self._streams(site)
        test = partial(streams[2].effect, self.pairs[2])
        effect, whole = test(basis), test(None)
        drawn = [test(orthonormal(torch.randn_like(basis))).accuracy for _ in range(_RANDOM_SUBSPACES)]
        figures = dict.fromkeys(CONTROLS) | self._contents.figures(streams[::2], basis)
        figures |= {
            "unchanged": effect.unchanged,
            "whole_site_effect": whole.any_change,
            "random_subspace": sum(drawn) / len(drawn),
            "whole_site": whole.accuracy,
            "probe": self.probe_score(site, 2),
        }
        finding = Finding(
            self.name, layer=site.layer, after=site.after, rank=rank, interchange_accuracy=effect.accuracy,
            pairs=_changing(self.pairs[2]), swapped="all positions" if self.kind.everywhere else "some positions",
            controls=figures,
        )  # fmt: skip
        if finding.judged(ACCURACY, CONTROLS).verdict == "used":
            wrong = _SubspaceSearch(tester, self.name, replace(self.kind, is_wrong=True))
            figures["untrained"] = self._held_out(tester.untrained_runs, site, rank)
            figures["wrong_program"] = wrong._held_out(tester.runs, site, rank) if wrong.has_pairs else None
        return finding.judged(ACCURACY, CONTROLS)

    def _held_out(self, runs: Sequence[Run], site: Site, rank: int) -> float:
        return runs[2].stream(site).effect(self.pairs[2], self.aligned(runs, site, rank, _PATIENCE)[0]).accuracy
