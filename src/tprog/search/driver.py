"""The search from start to finish: rounds of growing size, until a rule stops getting shorter or time runs out."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from tprog.data.baselines import trivial_program
from tprog.data.examples import Dataset, Examples
from tprog.errors import TprogError
from tprog.program import Program
from tprog.program.variables import program_size
from tprog.progress import Monitor, Update
from tprog.search.compilation import compile_kernels
from tprog.search.context import Context, Round, Solver
from tprog.search.examples.corpus import Corpus
from tprog.search.guesses import guessed_terms
from tprog.search.judge import SHORT_BITS, Judge, listed_states
from tprog.search.language.spelling import spell_term
from tprog.search.language.terms import Term
from tprog.search.noise import errors_are_noise
from tprog.search.settings import SearchSettings
from tprog.search.solvers.fitting.solver import FittingSolver
from tprog.search.solvers.lists.solver import ListSolver
from tprog.search.solvers.machines.solver import MachineSolver
from tprog.search.solvers.patterns.solver import PatternSolver
from tprog.search.workers import Workers

SolverFactory = Callable[[Context, np.random.Generator], Solver]

SOLVERS: tuple[SolverFactory, ...] = (MachineSolver, ListSolver, FittingSolver, PatternSolver)
"""Each has its turn in every round, in this order."""

_OPENING_ROUNDS = 2  # which a resumed search runs again
_LARGEST_BUDGET = 1_500_000
_SHORT_SIZE = 2  # a fit this small ends the search at once
_LEAST_GAIN = 3.0  # bits by which a round must improve the leader not to count as idle
_LABEL_RIVAL_BITS, _MOST_LABEL_RIVALS = 20.0, 9  # one label says little, so dearer terms stay likely
_LONGEST_INEXACT_RULE = 300  # characters; more are a pile of patches
_FRONT_SIZE = 8  # each is simplified and scored afterwards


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
    rounds: int = 0  # of the schedule that were completed, those skipped included
    rule: str | None = None  # the term of `best`, on one line
    bits: float = math.inf  # of that term and its errors
    candidates: int = 0  # terms computed on a sample
    fits: bool = False  # `best` is right on every training and validation example
    exact: bool = False  # and it is a rule, far shorter than they are
    rivals: tuple[Program, ...] = ()  # nearly as short, and right on at least a sample of the examples
    disagreeing: Examples = ()  # the training examples whose labels look wrong, if `best` is a rule but for those

    @property
    def noisy(self) -> bool:
        return bool(self.disagreeing)


def search(
    dataset: Dataset,
    monitor: Monitor,
    *,
    seed: int,
    threads: int,
    settings: SearchSettings = SearchSettings(),  # noqa: B008  (it is frozen)
    solvers: Sequence[SolverFactory] = SOLVERS,
    rounds_done: int = 0,
    probes: Sequence[Sequence[str]] = (),
    guess: Program | None = None,
) -> Found:
    """Finds the program that describes the training examples in the fewest bits.

    The same seed gives the same program on any number of threads, unless the monitor expires. To go on from a search
    that was cut short, pass its `rounds`: after the opening ones, it skips to those that are new. Rivals are looked for
    that differ from the best on the `probes`. The variables of a `guess` cost little to build on.
    """
    usable = any(example.tokens and any(label is not None for label in example.output) for example in dataset.train)
    random = np.random.default_rng([seed, rounds_done])
    end_marker = guess is not None and guess.layout.end_marker
    with monitor.preparing():
        corpus = (
            Corpus(dataset, random, end_marker=end_marker) if usable and compile_kernels(monitor, threads) else None
        )
    if corpus is None:
        if usable and not monitor.interrupted.is_set():
            monitor.say("Starting and compiling the search took the whole time limit, so nothing was searched.")
        fallback = trivial_program(dataset)
        return Found(fallback, (fallback,), _why_expired(monitor) if usable else StopReason.NO_EXAMPLES, rounds_done)
    with Workers(threads) as workers, contextlib.ExitStack() as closing:
        guessed = guessed_terms(guess, corpus) if guess else ()
        context = Context(corpus, Judge(corpus, settings, monitor), settings, workers, monitor, closing, guessed)
        made = [solver(context, own) for solver, own in zip(solvers, random.spawn(len(solvers)))]
        return _found(context, *_run_rounds(context, made, rounds_done), probes)


def _run_rounds(context: Context, solvers: Sequence[Solver], done: int) -> tuple[StopReason, int]:
    """Returns why it stopped, and how many rounds are done."""
    judge, monitor, shown, idle = context.judge, context.monitor, None, 0
    for round in _schedule():
        if monitor.expired():
            break
        if _OPENING_ROUNDS < round.number <= done:
            continue
        before = judge.fit or judge.best
        for solver in solvers:
            if not monitor.expired() and not _is_unbeatable(judge):
                solver.solve(round)
        after, done = judge.fit or judge.best, max(done, round.number - monitor.expired())
        idle = 0 if abs(after.bits - before.bits) > _LEAST_GAIN else idle + 1
        leader = judge.program(judge.leader.term)
        accuracy = 1.0 if judge.fits else judge.accuracy(judge.leader.term)
        monitor.report(Update("search", round.number, None, accuracy, len(leader.operations)))
        if leader != shown:
            monitor.show(shown := leader)
        if _is_settled(context, round.number, idle):
            return StopReason.FITS, done
        if errors_are_noise(context, idle):
            return StopReason.NOISE, done
    return _why_expired(monitor), done


def _schedule() -> Iterator[Round]:
    """Rounds from scratch go ever deeper. Between them, ever more rounds build on the best so far."""
    number, most = itertools.count(1), _LARGEST_BUDGET
    yield from (Round(next(number), 3_000), Round(next(number), 12_000, builds_on_best=True))
    for cycle in itertools.count():
        yield Round(next(number), min(most, 50_000 * 3**cycle), randomized=cycle > 4)
        yield Round(next(number), min(most, 50_000 * 2**cycle), builds_on_best=True)
        for _ in range(min(16, 3 + 3 * cycle)):
            yield Round(next(number), min(most // 8, 25_000 * (1 + cycle)), builds_on_best=True, randomized=True)


def _is_unbeatable(judge: Judge) -> bool:
    """Whether many examples confirm a program so small that no search could improve on it."""
    return not judge.has_few_examples and judge.has_rule_of(_SHORT_SIZE)


def _is_settled(context: Context, number: int, idle: int) -> bool:
    """Whether a term fits, and further rounds are unlikely to find a better one."""
    judge, settings, most_idle = context.judge, context.settings, context.settings.most_idle_rounds
    if (fit := judge.fit) is None or _is_unbeatable(judge):
        return fit is not None
    if (program := judge.program(fit.term)).max_length is not None:
        return idle >= most_idle
    if program.scans and not judge.has_few_examples:
        return idle >= min(most_idle, listed_states(program) - 1)
    if judge.has_few_examples or not judge.is_rule(fit):
        if fit.size <= context.reach * min(number, 2):  # inverses join two enumerated terms
            return True
        return (idle > 0 or number >= len(settings.opening_terms)) if context.has_short_fit else number >= most_idle
    cheapest = min(each.size for each in judge.general_fits)
    return cheapest < SHORT_BITS or idle >= max(1, fit.size // settings.bits_per_idle_round)


def _why_expired(monitor: Monitor) -> StopReason:
    return StopReason.INTERRUPTED if monitor.interrupted.is_set() else StopReason.OUT_OF_TIME


def _found(context: Context, reason: StopReason, rounds: int, probes: Sequence[Sequence[str]]) -> Found:
    judge, corpus, leader = context.judge, context.corpus, context.judge.leader
    best, rule = judge.program(leader.term), spell_term(leader.term, corpus.codebook.value)
    smaller = [each for each in judge.front if each.size < leader.size]
    spread = [*smaller[:: max(1, -(-len(smaller) // (_FRONT_SIZE - 1)))], judge.best, leader]
    front = tuple(dict.fromkeys(judge.program(each.term) for each in spread))
    shown = rule if judge.fits or len(rule) <= _LONGEST_INEXACT_RULE else None
    found = Found(best, front, reason, rounds, shown, leader.bits, context.tried)
    if judge.fits:
        exact = judge.is_rule(leader) and corpus.codebook.lossless
        return replace(found, fits=True, exact=exact, rivals=_rivals(context, leader.term, probes))
    wrong = judge.failures(leader.term, corpus.train) if reason is StopReason.NOISE else None
    return found if wrong is None else replace(found, disagreeing=tuple(corpus.examples[index] for index in wrong))


def _rivals(context: Context, leader: Term, probes: Sequence[Sequence[str]]) -> tuple[Program, ...]:
    """Lists that cost about as much as the leader, and other general fits whose programs are about as large."""
    judge, found = context.judge, []
    terms = context.rivals(probes) if probes else []
    terms += judge.near_fits(_LABEL_RIVAL_BITS)[:_MOST_LABEL_RIVALS] * context.corpus.labelled
    for other in (fit.term for fit in judge.general_fits if fit.term != leader):
        if abs(program_size(judge.simplified(other)) - program_size(judge.simplified(leader))) <= 1:
            terms.append(other)
    for term in terms:
        with contextlib.suppress(TprogError):
            found.append(judge.program(term))
    return tuple(program for program in dict.fromkeys(found) if program != judge.program(leader))
