"""The search from start to finish: rounds of growing size, until a rule stops getting shorter or time runs out."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from tprog.data.baselines import trivial_program
from tprog.data.examples import Dataset, Examples
from tprog.data.metrics import score_program
from tprog.deadline import cut_off_at
from tprog.program import Program
from tprog.progress import Monitor, Stage, Update
from tprog.search.core import nodes
from tprog.search.core.compilation import compile_kernels
from tprog.search.core.corpus import Corpus
from tprog.search.core.judge import Candidate
from tprog.search.core.program_writer import lower
from tprog.search.core.workers import Workers
from tprog.search.rounds import RoundSpec, Searcher
from tprog.search.settings import SETTINGS
from tprog.search.verdict import explained_share, failures, has_few_errors, is_rule

_OPENING_ROUNDS = 2


class StopReason(Enum):
    """Why a search ended."""

    FITS = auto()  # a program is right on every example, and further rounds found no shorter one
    NOISE = auto()  # a program is right on all but a few examples, whose labels look wrong
    NO_EXAMPLES = auto()  # no training example has both an input and a label
    OUT_OF_TIME = auto()
    INTERRUPTED = auto()


@dataclass(frozen=True)
class Found:
    """The result of a search. A program that fits too few examples to be trusted is neither exact nor noisy."""

    best: Program
    front: tuple[Program, ...]  # from the smallest to the most accurate
    stop_reason: StopReason
    exact: bool = False  # `best` is a rule that is right on every training and validation example
    noisy: bool = False  # `best` is a rule that is right but for a few labels that look wrong
    disagreeing: Examples = ()  # the training examples with those labels
    candidates: int = 0  # variables computed on a sample and, unless they repeated an earlier one, scored
    rounds: int = 0  # of the schedule that were completed, those skipped included


def search(dataset: Dataset, monitor: Monitor, *, seed: int, threads: int, rounds_done: int = 0) -> Found:
    """Finds the program that describes the training examples in the fewest bits.

    The same seed gives the same program on any number of threads, unless the monitor expires. To go on from a search
    that was cut short, pass its `rounds`: after the opening ones, it skips to those that are new.
    """
    usable = any(example.tokens and any(label is not None for label in example.output) for example in dataset.train)
    random = np.random.default_rng([seed, rounds_done] if rounds_done else seed)
    with monitor.preparing():
        corpus = Corpus(dataset, random) if usable and compile_kernels(monitor) else None
    if corpus is None:
        fallback = trivial_program(dataset)
        if usable and not monitor.interrupted.is_set():
            monitor.say("Starting and compiling the search took the whole time limit, so nothing was searched.")
        reason = _why_expired(monitor) if usable else StopReason.NO_EXAMPLES
        return Found(fallback, (fallback,), reason, rounds=rounds_done)
    with Workers(threads) as workers:
        return _Run(Searcher(corpus, random, workers, monitor)).finish(rounds_done)


def _why_expired(monitor: Monitor) -> StopReason:
    return StopReason.INTERRUPTED if monitor.interrupted.is_set() else StopReason.OUT_OF_TIME


def _schedule() -> Iterator[RoundSpec]:
    """Rounds from scratch go ever deeper. Between them, ever more rounds build on the best so far."""
    largest = SETTINGS.largest_budget
    yield from (RoundSpec(3_000), RoundSpec(12_000, builds_on_best=True))
    for cycle in itertools.count():
        yield RoundSpec(min(largest, 50_000 * 3**cycle), randomized=cycle > 4)
        yield RoundSpec(min(largest, 50_000 * 2**cycle), builds_on_best=True)
        for _ in range(min(16, 3 + 3 * cycle)):
            yield RoundSpec(min(largest // 8, 25_000 * (1 + cycle)), builds_on_best=True, randomized=True)


class _Run:
    """Runs the schedule, and decides after each round whether to stop."""

    def __init__(self, searcher: Searcher) -> None:
        self.searcher, self.judge = searcher, searcher.judge
        self.corpus, self.monitor = searcher.corpus, searcher.monitor
        self._checked: dict[nodes.Node, bool] = {}
        self._shown: Program | None = None
        self._validation = self.corpus.validation_grid()
        self._accuracies: dict[nodes.Node, float] = {}
        self._leader = self.judge.best.node

    def finish(self, rounds_done: int) -> Found:
        idle, noisy = 0, False  # `idle` counts the rounds since the last improvement
        for step, spec in enumerate(_schedule(), start=1):
            if self.monitor.expired():
                break
            if _OPENING_ROUNDS < step <= rounds_done:
                continue
            before = self.judge.best
            shrinking = self._fits() and not nodes.needs_length_limit(before.node)
            self.searcher.run(replace(spec, budget=min(spec.budget, SETTINGS.shrinking_budget)) if shrinking else spec)
            best = self.judge.best
            idle = 0 if best.bits < before.bits - 3 else idle + 1
            rounds_done = max(rounds_done, step - self.monitor.expired())
            self._report(step)
            if self._fits() and idle >= self._patience(best):
                break
            if noisy := self._errors_are_noise(best, idle):
                break
        return replace(self._found(noisy), rounds=rounds_done)

    def _report(self, step: int) -> None:
        program = lower(leader := self._update_leader(), self.corpus)
        self.monitor.report(Update("search", step, None, self._accuracy(leader), len(program.operations)))
        if program != self._shown:
            self._shown = program
            self.monitor.show(program)

    def _update_leader(self) -> nodes.Node:
        """The program that a stop would deliver: the best by bits, unless another is more accurate on validation."""
        best = self.judge.best.node
        rivals = [] if self._accuracy(best) == 1 else [*(entry.node for entry in self.judge.front), self._leader]
        self._leader = max([best, *rivals], key=self._accuracy)
        return self._leader

    def _accuracy(self, node: nodes.Node) -> float:
        """Per token on validation examples, as `data.metrics.score` counts it."""
        if node not in self._accuracies:
            grid = self._validation
            wrong = grid.wrong(node, grid.target).sum(axis=0) @ (grid.errors(node) > 0)
            self._accuracies[node] = 1 - int(wrong) / max(1, grid.scored)
        return self._accuracies[node]

    def _patience(self, best: Candidate) -> int:
        """How many rounds without a shorter program end the search."""
        if nodes.needs_length_limit(best.node):
            return SETTINGS.length_bound_rounds
        if best.size < SETTINGS.short_program_bits:
            return 0
        return max(2, int(best.size / SETTINGS.bits_per_shrinking_round))

    def _fits(self) -> bool:
        """Whether the best program is right on all examples. Those that it fails outside the pool join the pool."""
        best, corpus = self.judge.best, self.corpus
        if best.errors or not (is_rule(best, self.judge) or len(corpus.train) < SETTINGS.fewest_examples):
            return False
        if best.node not in self._checked:
            rest = np.setdiff1d(np.arange(len(corpus.examples)), corpus.pool.examples)
            failed = failures(best.node, corpus, rest, self.monitor)
            self._checked[best.node] = failed is not None and not len(failed)
            if failed is not None:
                # A large table could take in validation examples without becoming any more right on new ones.
                failed = failed if best.size < SETTINGS.longest_plain_rule else failed[failed < len(corpus.train)]
                if len(failed):
                    shortest_first = failed[np.argsort(corpus.sizes[failed], kind="stable")]
                    self.searcher.learn_from(shortest_first[: SETTINGS.fed_back_examples])
        return self._checked[best.node]

    def _errors_are_noise(self, best: Candidate, idle: int) -> bool:
        """Whether its errors look like wrong labels. The longer the search is idle, the more pattern they may show."""
        if idle < max(4, best.size / SETTINGS.bits_per_idle_round):
            return False
        if not best.errors or not is_rule(best, self.judge) or not has_few_errors(best, self.judge):
            return False
        held_out = failures(best.node, self.corpus, self.corpus.validation, self.monitor)
        expected = (self.corpus.pool.errors(best.node) > 0).mean() * len(self.corpus.validation)
        if held_out is None or len(held_out) > expected + 4 * expected**0.5 + 2:
            return False
        explained = explained_share(best.node, self.corpus, self.searcher.variables, self.searcher.workers)
        return explained < min(SETTINGS.most_explained, SETTINGS.explained_per_round * idle)

    def _found(self, noisy: bool) -> Found:
        corpus, judge = self.corpus, self.judge
        finished = StopReason.NOISE if noisy else StopReason.FITS
        reason = _why_expired(self.monitor) if self.monitor.expired() else finished
        fits = self._fits()
        best = lower(judge.best.node if fits or noisy else self._update_leader(), corpus)
        exact = fits and is_rule(judge.best, judge) and self._interpreter_agrees(best)
        smaller = [entry for entry in judge.front if entry.size < judge.best.size]
        spread = smaller[:: max(1, -(-len(smaller) // (SETTINGS.front_size - 1)))]
        front = tuple(dict.fromkeys([*(lower(entry.node, corpus) for entry in (*spread, judge.best)), best]))
        wrong = failures(judge.best.node, corpus, corpus.train, self.monitor) if noisy else None
        disagreeing = () if wrong is None else tuple(corpus.examples[index] for index in wrong)
        return Found(best, front, reason, exact, wrong is not None, disagreeing, self.searcher.tried)

    def _interpreter_agrees(self, program: Program) -> bool:
        """Whether the interpreter confirms the kernels' verdict, on as many examples as it can check quickly."""
        work = np.cumsum(self.corpus.sizes[::-1] ** 2)
        count = max(1, int(np.searchsorted(work, SETTINGS.interpreted_pairs, side="right")))
        with cut_off_at(self.monitor.deadline_of(Stage.LEARNING)):
            return self.corpus.codebook.lossless and score_program(program, self.corpus.examples[-count:]).exact
        return False
