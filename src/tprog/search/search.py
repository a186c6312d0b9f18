"""The search from start to finish: rounds of growing size, until a rule stops getting shorter or time runs out.

A round enumerates on two levels at once. *Terms* over whole lists are matched exactly against a few examples, and nest
deeply. *Columns* over the input's positions are fitted by counting on many, which finds tables and bears wrong labels.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

import numpy as np

from tprog.budget import spend, uncounted
from tprog.data.baselines import trivial_program
from tprog.data.examples import Dataset, Examples
from tprog.program import Program
from tprog.progress import Monitor, Update
from tprog.search.column_rounds import ColumnSearcher, RoundSpec
from tprog.search.compilation import compile_kernels
from tprog.search.contest import Contest
from tprog.search.core.corpus import Corpus
from tprog.search.core.workers import Workers
from tprog.search.job_processes import JobProcesses
from tprog.search.list_rounds import ListSearcher
from tprog.search.settings import SETTINGS
from tprog.search.state.rounds import StateSearcher

_OPENING_ROUNDS = 2
_SECONDS_A_ROUND, _SECONDS_A_VARIABLE, _SECONDS_A_TERM, _USUAL_POSITIONS = 0.2, 1e-5, 1.5e-6, 32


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
    fits: bool = False  # `best` is right on every training and validation example
    exact: bool = False  # and it is a rule, far shorter than they are
    noisy: bool = False  # `best` is a rule that is right but for a few labels that look wrong
    disagreeing: Examples = ()  # the training examples with those labels
    rivals: tuple[Program, ...] = ()  # nearly as short, and right on at least a sample of the examples
    has_room: bool = False  # the slots of `best` follow from its operations, and not just from the examples
    candidates: int = 0  # terms and variables computed on a sample
    rounds: int = 0  # of the schedule that were completed, those skipped included


def search(
    dataset: Dataset,
    monitor: Monitor,
    *,
    seed: int,
    threads: int,
    rounds_done: int = 0,
    probes: Sequence[Sequence[str]] = (),
    scans: bool = True,
) -> Found:
    """Finds the program that describes the training examples in the fewest bits.

    The same seed gives the same program on any number of threads, unless the monitor expires. To go on from a search
    that was cut short, pass its `rounds`: after the opening ones, it skips to those that are new. Rivals are looked for
    that differ from the best on the `probes`. With `scans`, a program may carry state if none of fixed depth is found.
    """
    usable = any(example.tokens and any(label is not None for label in example.output) for example in dataset.train)
    random = np.random.default_rng([seed, rounds_done] if rounds_done else seed)
    with monitor.preparing():
        corpus = Corpus(dataset, random) if usable and compile_kernels(monitor, threads) else None
    if corpus is None:
        fallback = trivial_program(dataset)
        if usable and not monitor.interrupted.is_set():
            monitor.say("Starting and compiling the search took the whole time limit, so nothing was searched.")
        reason = _why_expired(monitor) if usable else StopReason.NO_EXAMPLES
        return Found(fallback, (fallback,), reason, rounds=rounds_done)
    with Workers(threads) as workers, JobProcesses(threads, monitor) as processes:
        lists = ListSearcher(corpus, random.spawn(1)[0], workers, processes, monitor)
        contest = Contest(ColumnSearcher(corpus, random, workers, monitor), lists)
        states = StateSearcher(contest.columns, np.random.default_rng([seed, rounds_done, 1]), is_allowed=scans)
        noisy, rounds = _run_rounds(contest, states, monitor, rounds_done)
        reason = _why_expired(monitor) if monitor.expired() else StopReason.NOISE if noisy else StopReason.FITS
        if states.best is not None and states.beats(contest.leader() if contest.has_general_fit() else None):
            return Found(states.best, (*contest.front(), states.best), reason, fits=True, exact=True, rounds=rounds)
        fits, best = contest.fits(), contest.leader()
        disagreeing = contest.training_failures() if noisy else ()
        rivals, tried = contest.rivals(probes) if fits else (), contest.columns.tried + lists.tried
        exact = fits and contest.is_confirmed_rule()
        verdict = fits, exact, bool(disagreeing), disagreeing
        return Found(best, contest.front(), reason, *verdict, rivals, contest.term_leads(), tried, rounds)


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


def _run_rounds(contest: Contest, states: StateSearcher, monitor: Monitor, rounds_done: int) -> tuple[bool, int]:
    """Returns whether the search ended on a rule under wrong labels, and how many rounds are done."""
    shown, idle = None, 0  # `idle` counts the rounds since the last improvement
    states.try_recurrences()
    patience, skipped = SETTINGS.rounds_after_a_scan, max(0, rounds_done - _OPENING_ROUNDS)
    for step, spec in enumerate(_schedule(), start=1):
        if monitor.expired():
            break
        if _OPENING_ROUNDS < step <= rounds_done:
            continue
        before, work = contest.standing(), _work(contest)
        with uncounted():
            _run_round(contest, step, spec)
        idle = 0 if contest.has_improved(before) else idle + 1
        rounds_done = max(rounds_done, step - monitor.expired())
        if not contest.has_general_fit() and (step - skipped) in SETTINGS.state_rounds:
            states.run()
        is_waiting = states.best is not None and not contest.has_general_fit()
        leader = states.best if is_waiting and states.best else contest.leader()
        monitor.report(Update("search", step, None, 1.0 if is_waiting else contest.accuracy(), len(leader.operations)))
        if leader != shown:
            monitor.show(shown := leader)
        patience -= is_waiting
        if contest.is_settled(step, idle) or (is_waiting and patience < 0):
            break
        if not is_waiting and contest.errors_are_noise(idle):
            return True, rounds_done
        spend(_SECONDS_A_ROUND + _work(contest) - work)
    return False, rounds_done


def _work(contest: Contest) -> float:
    """The seconds that two cores take for all that was enumerated so far, with the fitting that goes with it."""
    stretch = max(1, contest.corpus.pool.size / _USUAL_POSITIONS)
    return stretch * (_SECONDS_A_VARIABLE * contest.columns.tried + _SECONDS_A_TERM * contest.lists.tried)


def _run_round(contest: Contest, step: int, spec: RoundSpec) -> None:
    """The first terms come before any column, as they often end the search. After that the two run side by side."""
    columns, lists, opening = contest.columns, contest.lists, SETTINGS.opening_terms
    if step == 1 and lists.applies:
        lists.run(opening[0], retries=0)
        if lists.sees_all or contest.is_settled(step, 0):
            return
    if shrinking := contest.has_general_fit():
        spec = replace(spec, budget=min(spec.budget, SETTINGS.shrinking_budget))
    elif step > _OPENING_ROUNDS:
        columns.nest_inverses()
    if not lists.applies or (shrinking and not contest.terms_may_shrink()):
        columns.run(spec)
    elif lists.sees_all:
        budget = opening[step - 1] if step <= len(opening) else SETTINGS.most_terms_a_round
        lists.run(budget, [lambda: columns.run(spec)] * (step > _OPENING_ROUNDS and not contest.term_compresses()))
    else:
        lists.tables = columns.token_tables()
        share = SETTINGS.terms_for_a_variable // (2 if spec.randomized else 1)
        budget = min(spec.budget * share, SETTINGS.most_terms_a_round)
        lists.run(budget, [lambda: columns.run(spec)], contest.has_general_fit)
