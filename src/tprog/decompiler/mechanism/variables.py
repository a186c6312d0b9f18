"""`Examiner`: for each variable, the first site and the lowest rank that carry it, and the verdict of the controls."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import product
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from tprog.budget import current_budget
from tprog.decompiler.mechanism.alignment import Effect, Stream, Trial, align, orthonormal
from tprog.decompiler.mechanism.interchanges import Inputs, Interchanges, Way
from tprog.decompiler.mechanism.probe import Probe
from tprog.decompiler.mechanism.sites import Site, find_sites
from tprog.decompiler.networks.network import Case, Network, copy_of
from tprog.program import Program
from tprog.program.variables import needed_operations
from tprog.progress import Monitor, Update

FEWEST_INPUTS = 60

_PAIRS = (2000, 120, 300)  # that change the answer: to train on, to choose by, and to report on
_FEWEST_PAIRS = 30
_WORTH_TRYING, _HOLDS = 0.4, 0.9  # the probe's score
_PATIENCE, _FIRST_PATIENCE = 2, 5  # rounds; the first site that holds a variable is the likeliest
_MOST_FOR_CONTROLS = {"untrained": 0.5, "random_subspace": 0.5, "wrong_program": 0.7}  # the last is often half right
_LEAST_WHOLE_SITE_EFFECT = 0.5
_MOST_RANK = 64


@dataclass(frozen=True)
class Finding:
    """An entry of `variables` in `metrics.json`."""

    name: str
    verdict: Literal["used", "not found", "untested"]
    reason: str | None = None  # unless it is used
    layer: int | None = None
    after: str | None = None  # "embeddings", "attention" or "block"
    rank: int | None = None
    interchange_accuracy: float | None = None  # on held-out pairs whose answer should change
    pairs: int | None = None  # of those
    swapped: str | None = None
    controls: dict[str, float | None] = field(default_factory=dict)
    sites: list[dict[str, Any]] = field(default_factory=list)  # each that was tried, with its figures on validation


def untested(program: Program, reason: str) -> list[Finding]:
    return [Finding(operation.name, "untested", reason) for operation in program.operations]


class Examiner:
    """For cases on which the program and the network agree."""

    def __init__(self, program: Program, network: Network, cases: Sequence[Case], seed: int) -> None:
        self.program, self.network, self.random = program, network, np.random.default_rng(seed)
        shuffled = [cases[index] for index in self.random.permutation(len(cases))]
        first, second = len(cases) // 2, 3 * len(cases) // 4
        self.splits = [
            Inputs(program, network, part) for part in (shuffled[:first], shuffled[first:second], shuffled[second:])
        ]
        self.sites = find_sites(network.module, self.splits[0].ids_of(self.splits[0].groups[-1]))
        self.streams = cache(lambda site: [Stream(network.module, site, inputs) for inputs in self.splits])

    def findings(self, monitor: Monitor) -> list[Finding]:
        if not self.sites:
            return untested(self.program, "The model has no list of blocks that pass on a stream, and so no site.")
        findings = untested(self.program, "Time ran out. Raise --time-limit.")
        for number, operation in enumerate(self.program.operations):
            share = min(1, 2 / (len(findings) - number))
            with monitor.share(share).enforced():
                findings[number] = self._examined(operation.name)
            monitor.report(Update("interchanges", number + 1, len(findings)))
        return findings

    def _examined(self, name: str) -> Finding:
        steps = needed_operations(self.program.operations, [name])
        if name == self.program.output and all(step.sublayer != "attention" for step in steps):
            return Finding(
                name, "untested", "It is the answer, and needs no attention, so any network that gives it would pass."
            )
        way = self._way(name)
        if way is None:
            return Finding(name, "untested", "Swapping it hardly ever changes the program's answer to another one.")
        sites = self.sites[not self.splits[0].is_local(name) :]  # the embeddings hold no context
        some = _Search(self, name, way)
        tried: dict[Site, dict[str, Any]]
        tried = {s: {"layer": s.layer, "after": s.after, "accuracy": None, "probe": some.probe_score(s)} for s in sites}
        holding = [site for site in sites if tried[site]["probe"] >= _HOLDS]
        faint = [site for site in sites if _WORTH_TRYING <= tried[site]["probe"] < _HOLDS]
        everywhere = _Search(self, name, replace(way, everywhere=True, moves=False))
        finding = Finding(name, "not found", "No subspace of any site acts as it does.")
        for search, site in [*product([some], holding), *product([everywhere], holding), *product([some], faint)]:
            if search.has_pairs:
                patience = _FIRST_PATIENCE if [site] == holding[:1] else _PATIENCE
                basis, effect = search.aligned(site, search.highest_rank(site), patience)
                tried[site]["accuracy"] = max(effect.accuracy, tried[site]["accuracy"] or 0)
                finding = search.controlled(site, search.lowest(site, basis)) if effect.passes else finding
            if finding.verdict == "used":
                break
        return replace(finding, sites=list(tried.values()))

    def _way(self, name: str) -> Way | None:
        """From the same position where that changes answers, and only in the zones where it does."""
        for moves in (False, True):
            zones = [
                unscored
                for unscored in (False, True)
                if _changing(self.splits[1].interchanges(name, Way(False, moves, unscored), 60, self.random))
                >= _FEWEST_PAIRS
            ]
            if zones:
                return Way(False, moves, zones[0] if len(zones) == 1 else None)
        return None

    @cached_property
    def untrained(self) -> nn.Module:
        module = copy_of(self.network.module)
        for part in module.modules():
            if hasattr(part, "reset_parameters"):
                part.reset_parameters()  # type: ignore[operator]
            else:
                for matrix in (parameter for parameter in part.parameters(recurse=False) if parameter.ndim > 1):
                    nn.init.normal_(matrix, std=0.02)
        return module


def _changing(groups: Sequence[Interchanges]) -> int:
    return sum(int(pairs.changed.any(1).sum()) for pairs in groups)


class _Search:
    """For one variable that is swapped in one way. Each list has a part for training, validation and test."""

    def __init__(self, examiner: Examiner, name: str, way: Way) -> None:
        self.examiner, self.name, self.way, self.random = examiner, name, way, examiner.random
        self._zones = [np.logical_or.reduce(way.zones(inputs)) for inputs in examiner.splits]
        self._probe = cache(lambda stream: Probe(stream, name, self._zones[0]))

    @cached_property
    def pairs(self) -> list[list[Interchanges]]:
        parts = zip(self.examiner.splits, _PAIRS)
        return [inputs.interchanges(self.name, self.way, count, self.random) for inputs, count in parts]

    @property
    def has_pairs(self) -> bool:
        return min(map(_changing, self.pairs)) >= _FEWEST_PAIRS

    def probe_score(self, site: Site, split: int = 1) -> float:
        streams = self.examiner.streams(site)
        return self._probe(streams[0]).score(streams[split], self._zones[split])

    def highest_rank(self, site: Site) -> int:
        """One dimension for each value, and well short of the whole site."""
        stream = self.examiner.streams(site)[0]
        return max(1, min(max(4, self._probe(stream).values), _MOST_RANK, 3 * stream.components.shape[1] // 4))

    def aligned(self, site: Site, rank: int, patience: int, start: Tensor | None = None) -> tuple[Tensor, Effect]:
        return self._align(self.examiner.streams(site), rank, patience, start)

    def _align(
        self, streams: Sequence[Stream], rank: int, patience: int, start: Tensor | None = None
    ) -> tuple[Tensor, Effect]:
        guesses = self._probe(streams[0]).guesses(rank, start)
        return align(Trial(streams[0], self.pairs[0]), Trial(streams[1], self.pairs[1]), guesses, patience, self.random)

    def lowest(self, site: Site, basis: Tensor) -> Tensor:
        """By bisection, for as long as that leaves most of the time for the controls."""
        failed = 0
        with current_budget().share(1 / 6).enforced():
            while basis.shape[1] - failed > 1:
                rank = max(failed + 1, round((max(1, failed) * basis.shape[1]) ** 0.5))
                smaller, effect = self.aligned(site, rank := min(rank, basis.shape[1] - 1), 1, basis)
                basis, failed = (smaller, failed) if effect.passes else (basis, rank)
        return basis

    def controlled(self, site: Site, basis: Tensor) -> Finding:
        examiner, rank = self.examiner, basis.shape[1]
        test = Trial(examiner.streams(site)[2], self.pairs[2])
        effect, whole = test.effect(basis), test.effect(None)
        wrong = _Search(examiner, self.name, replace(self.way, is_wrong=True))
        untrained = [Stream(examiner.untrained, site, inputs) for inputs in examiner.splits]
        rivals = {
            "untrained": self._held_out(untrained, rank),
            "wrong_program": wrong._held_out(examiner.streams(site), rank) if wrong.has_pairs else None,
            "random_subspace": test.effect(orthonormal(torch.randn_like(basis))).accuracy,
        }
        others = {"whole_site": whole.accuracy, "whole_site_effect": whole.any_change, "unchanged": effect.unchanged}
        reason = _doubt(effect, rivals, whole)
        return Finding(
            self.name, "not found" if reason else "used", reason, site.layer, site.after, rank, effect.accuracy,
            _changing(self.pairs[2]), "all positions" if self.way.everywhere else "some positions",
            rivals | others | {"probe": self.probe_score(site, 2)},
        )  # fmt: skip

    def _held_out(self, streams: Sequence[Stream], rank: int) -> float:
        return Trial(streams[2], self.pairs[2]).effect(self._align(streams, rank, _PATIENCE)[0]).accuracy


def _doubt(effect: Effect, rivals: dict[str, float | None], whole: Effect) -> str | None:
    if not effect.passes:
        return "The best subspace falls short on held-out pairs."
    for control, accuracy in rivals.items():
        if accuracy is not None and accuracy > _MOST_FOR_CONTROLS[control]:
            return f"A subspace acts as it does, but the control `{control}` does well too."
    if whole.any_change < _LEAST_WHOLE_SITE_EFFECT:
        return (
            "A subspace acts as it does, but the whole site seldom changes the answer, so it may wake a dormant path."
        )
    return None
