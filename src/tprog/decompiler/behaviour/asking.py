"""`Answers`: the network's, to as many of the given inputs as there is time for, in three splits."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from random import Random
from typing import Generic, TypeVar

from tprog.budget import Budget
from tprog.data.readers.datasets import FEWEST_TO_SPLIT
from tprog.decompiler.networks.network import Case, Network, Query, seconds_for
from tprog.errors import TprogError, counted
from tprog.progress import Monitor

Answer = TypeVar("Answer", bound=Case)

FEWEST, _ENOUGH, _MOST = 10, 100, 20_000  # inputs
_MOST_TOKENS = 500_000  # in all, so that a program can be compared on them in the seconds that saving has
_SHARE = 0.25  # of the seconds for behaviour
_SHARE_FOR_ENOUGH, _SPARE_SECONDS = 0.5, 1  # of a whole time limit, and added to it
_MOST_AT_A_TIME, _SECONDS_AT_A_TIME = 2000, 0.5  # what is being asked when time runs out is lost


@dataclass(frozen=True)
class Answers(Generic[Answer]):
    train: list[Answer]
    validation: list[Answer]
    test: list[Answer]
    notes: tuple[str, ...]

    @property
    def cases(self) -> list[Answer]:
        return [*self.validation, *self.test, *self.train]


def ask(
    network: Network, queries: Sequence[Query], seed: int, seconds: float, monitor: Monitor
) -> tuple[Answers[Case], bool, float]:
    """The answers, whether they are few for lack of time, and what is left of behaviour's `seconds`.

    A slow model's first inputs come on top of those, as far as a time limit allows.
    """
    random, cases = Random(seed), list[Case]()
    most = min(_MOST, _MOST_TOKENS * len(queries) // sum(len(query.tokens) for query in queries))
    drawn = _with_lengths_together(random.sample(queries, min(len(queries), most)))
    spare = replace(monitor.extended(_SPARE_SECONDS), interrupted=monitor.interrupted)
    asked = _ask(network, drawn[:_ENOUGH], cases, spare.share(_SHARE_FOR_ENOUGH))
    are_few, behaviour = asked < len(drawn[:_ENOUGH]), monitor.within(seconds)
    if not are_few:
        _ask(network, drawn[_ENOUGH:], cases, behaviour.share(_SHARE))
    random.shuffle(cases)
    return split_answers(cases, len(queries), are_few, network.notes, monitor), are_few, behaviour.seconds_left()


def split_answers(
    cases: list[Answer], asked: int, are_few: bool, notes: Sequence[str], monitor: Monitor
) -> Answers[Answer]:
    """The cases are in a random order. They `are_few` if time ran out before enough of those `asked` were answered."""
    answered = f"{len(cases):,} of {counted(asked, 'distinct input')}"
    slow = "Raise --time-limit, or give shorter inputs."
    if len(cases) < FEWEST:
        if monitor.interrupted.is_set():
            raise KeyboardInterrupt
        if are_few:
            raise TprogError(f"The model is slow: it answered {answered} in time, and a rule takes {FEWEST}. {slow}")
        raise TprogError(
            f"The model answers {counted(len(cases), 'distinct input')}, and it takes {FEWEST} to learn a rule "
            "and hold some out. Give more with --inputs: a few hundred prompts, or a few thousand rows of ids."
        )
    share = len(cases) // 5 if len(cases) >= FEWEST_TO_SPLIT else max(2, len(cases) // 10)
    notes = [*notes, f"The model answered {answered}, and {share:,} were held out."]
    if are_few and not monitor.interrupted.is_set():
        notes.append(f"The model is too slow to answer more in time. {slow}")
    if len({token for case in cases for token in case.answer}) < 2:
        notes.append("It always gives the same answer, so agreement says little. Check the inputs and what is scored.")
    for note in notes:
        monitor.say(note)
    return Answers(cases[2 * share :], cases[:share], cases[share : 2 * share], tuple(notes))


def _with_lengths_together(queries: Sequence[Query]) -> list[Query]:
    """Within each hundred, so that a costly model gets whole batches, and those that are asked are a fair sample."""
    groups = defaultdict(list)
    for number, query in enumerate(queries):
        groups[number // _ENOUGH, len(query.tokens)].append(query)
    return list(chain(*groups.values()))


def _ask(network: Network, queries: Sequence[Query], cases: list[Case], budget: Budget) -> int:
    """Adds the answers to `cases`, and returns how many queries were asked."""
    done = 0
    with budget.enforced():
        while done < len(queries):
            affordable = int(_SECONDS_AT_A_TIME / seconds_for(network.module, len(queries[done].tokens)))
            some = queries[done : done + max(1, min(len(cases), affordable, _MOST_AT_A_TIME))]
            cases += network.answer(some)
            done += len(some)
    return done
