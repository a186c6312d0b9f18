"""Counterexample-guided search: an oracle refutes a program, and its answers are searched with the examples."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import TypeVar

from tprog.budget import Stage
from tprog.data.examples import Dataset, Example, Oracle, fit_layout, vocabulary_of
from tprog.data.generation import generating
from tprog.learning.outcome import Outcome
from tprog.learning.questions import Questions
from tprog.learning.specification import Specification
from tprog.program import Program
from tprog.progress import Monitor

Guess = TypeVar("Guess")
Case = TypeVar("Case")

_MOST_SEARCHES, _MOST_FED_BACK = 4, 64
_LEAST_SECONDS_TO_SEARCH_AGAIN = 20


def until_unrefuted(
    guess: Guess,
    oracle: Callable[[Guess], Sequence[Case]],
    search: Callable[[list[Case]], Guess | None],
    monitor: Monitor,
) -> Guess | None:
    """The first guess against which the oracle has no counterexample, or None if the searches end without one.

    `search` is given all counterexamples so far, the newest first, and returns None to give up.
    """
    counterexamples: list[Case] = []
    for attempt in range(1, _MOST_SEARCHES + 1):
        if not (wrong := oracle(guess)):
            return guess
        if attempt == _MOST_SEARCHES or monitor.expired():
            break
        monitor.say(f"It is not right on {len(wrong):,} of the inputs that were asked. Searching again with those.")
        counterexamples = [*wrong[:_MOST_FED_BACK], *counterexamples]
        if (better := search(counterexamples)) is None:
            break
        guess = better
    return None


def search_and_ask(
    search: Callable[[Dataset, Monitor], Outcome],
    dataset: Dataset,
    oracle: Oracle | None,
    specification: Specification | None,
    seed: int,
    monitor: Monitor,
) -> Outcome:
    """Searches, then asks any oracle longer inputs and those of rivals, and learns from answers that refute it.

    Once no answer refutes a program, a proof against any specification may still find an input to ask.
    """
    searching, proofs = monitor.stopwatch(), dict[Program, Outcome]()
    first = search(dataset, monitor)
    if oracle is None or not first.fits:
        return first
    patience = max(_LEAST_SECONDS_TO_SEARCH_AGAIN, 3 * searching.seconds)

    def counterexamples(outcome: Outcome) -> list[Example]:
        if (wrong := questions.refutations(outcome)) or specification is None:
            return wrong
        program, proof = specification.proof_of(outcome.program, monitor)
        proofs[outcome.program] = replace(outcome, program=program, proof=proof)
        return questions.around(tuple(proof.input), program) if proof and proof.input else []

    def search_again(new: list[Example]) -> Outcome | None:
        outcome = search(_with_examples(dataset, new), monitor.within(patience))
        return outcome if outcome.fits and outcome.program.max_length is None else None

    with monitor.until(Stage.SIMPLIFYING).enforced():
        questions = Questions(oracle, dataset, seed)
        last = until_unrefuted(first, counterexamples, search_again, monitor)
        outcome = replace(proofs.get((last or first).program, last or first), asked=questions.summary())
        if last is None:
            return replace(outcome, doubt=questions.doubt_about(outcome))
        return replace(outcome, contenders=(), is_confirmed=questions.asked_longer)
    return first


def _with_examples(dataset: Dataset, new: Sequence[Example]) -> Dataset:
    train, layout = (*new, *dataset.train), dataset.layout
    if layout.generates:
        return generating(replace(dataset, train=train))
    layout = fit_layout(
        [*train, *dataset.validation], labelled=layout.gives_label, causal=layout.causal, end_marker=layout.end_marker
    )
    inputs = [example.tokens for example in new]
    vocabulary = vocabulary_of(chain(map(str, dataset.vocabulary or ()), *inputs))
    longest = max(dataset.max_length, *map(len, inputs))
    return replace(dataset, train=train, layout=layout, vocabulary=vocabulary, max_length=longest)
