"""Counterexample-guided search: an oracle refutes a program, and its answers are searched with the examples."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from random import Random
from typing import TypeVar

from tprog.budget import Stage, current_budget
from tprog.data.examples import MAX_LENGTH, Dataset, Example, Oracle, fit_layout, vocabulary_of
from tprog.data.generation import generating
from tprog.learning.outcome import Outcome
from tprog.learning.probes import probe_inputs
from tprog.learning.rivals import find_rivals, is_right_on
from tprog.learning.searching import Search
from tprog.learning.specification import Specification
from tprog.program import Program
from tprog.progress import Monitor
from tprog.sampling import draw_inputs, edited, spread_over
from tprog.verification.inputs import Input
from tprog.verification.variants import variants_of

_UNUSUAL_INPUTS, _MOST_UNUSUAL_TOKENS = 400, 20_000
_LONGER_INPUTS, _LONGER_FACTOR = 240, 3
_SECONDS_TO_ASK = 2.0
_MOST_ROUNDS, _MUTATIONS = 12, 200

Guess = TypeVar("Guess")
Case = TypeVar("Case")

_MOST_SEARCHES, _MOST_FED_BACK = 4, 64
_LEAST_SECONDS_TO_SEARCH_AGAIN = 20


class Queries:
    """Membership queries: further inputs put to a task or a function, to refute a program that fits its examples.

    An input that it raises an error on, or never returns from, has no answer.
    """

    def __init__(self, oracle: Oracle, dataset: Dataset, seed: int) -> None:
        self._oracle, self._dataset, self._seed = oracle, dataset, seed
        self._answers: dict[Input, Example | None] = {}
        self._random, self._longest = Random(f"longer {seed}"), dataset.max_length
        lengths = spread_over(
            range(1, oracle.longest + 1), min(_UNUSUAL_INPUTS, _MOST_UNUSUAL_TOKENS // oracle.longest)
        )
        unusual = draw_inputs(oracle.symbols, lengths, random := Random(f"unusual {seed}"))
        self._ask(tokens if oracle.is_well_formed(tokens) else oracle.draw(random, len(tokens)) for tokens in unusual)

    @property
    def _examples(self) -> list[Example]:
        return sorted(filter(None, self._answers.values()), key=lambda example: len(example.tokens))

    @property
    def asked_longer(self) -> bool:
        return (
            sum(self._length(example) > self._dataset.max_length for example in self._examples) >= _LONGER_INPUTS // 10
        )

    def summary(self) -> dict[str, int]:
        return {"inputs": len(self._examples), "longest": max(map(self._length, self._examples), default=0)}

    def refutations(self, outcome: Outcome) -> list[Example]:
        """Asks new longer inputs, then rivals' until none is left. Returns the answers that the program lacks."""
        program, dataset = outcome.program, self._dataset
        self._ask_longer()
        probes = sorted([*probe_inputs(dataset, self._seed, new_numbers=False), *self._answers], key=len)
        others = [*outcome.runners_up, *variants_of(program)]
        for _ in range(_MOST_ROUNDS):
            examples = (*self._examples, *dataset.train, *dataset.validation)
            if not is_right_on(program, self._examples):
                break
            rivals = find_rivals(program, others, examples, probes, self._may_answer)
            if not rivals:
                break
            self._ask(rival.input for rival in rivals)
        if is_right_on(program, self._examples):
            return []
        return [example for example in self._examples if not is_right_on(program, [example])]

    def around(self, counterexample: Input, program: Program) -> list[Example]:
        """It and inputs near it that the program gets wrong too. One alone would pass for a wrong label."""
        found, symbols = [counterexample], list(map(str, self._dataset.vocabulary or ()))
        self._ask(found)
        for _ in range(_MUTATIONS):
            tokens = self._random.choice(found)
            mutant = edited(tokens, self._random.choice([symbols, tokens]), self._random)
            if mutant and mutant not in self._answers:
                self._ask([mutant])
                if (example := self._answers[mutant]) and not is_right_on(program, [example]):
                    found.append(mutant)
        return list(filter(None, map(self._answers.get, found)))

    def doubt_about(self, program: Program) -> str | None:
        """A program that refuses longer inputs claims nothing of them."""
        limit = program.max_length or MAX_LENGTH
        taken = [e for e in self._examples if self._length(e) <= limit]
        if is_right_on(program, taken):
            return None
        tokens = next(example.tokens for example in taken if not is_right_on(program, [example]))
        if len(tokens) <= self._oracle.longest:
            return (
                f"is wrong on `{' '.join(tokens)}`, which is of a kind that random inputs "
                "seldom are. Give more examples, or fewer symbols."
            )
        return (
            f"is wrong on a further input of {len(tokens)} tokens, and no "
            "program was found that is right on such inputs too. Raise --max-length or --time-limit."
        )

    def _length(self, example: Example) -> int:
        return len(example.tokens_read(self._dataset.layout))

    def _may_answer(self, tokens: Input) -> bool:
        return self._answers.get(tokens, True) is not None and self._oracle.is_well_formed(tokens)

    def _ask_longer(self) -> None:
        """Longer than any that the program was learned from, since answers that refute it are learned."""
        shortest = self._longest + 1
        self._longest = min(MAX_LENGTH, max(self._longest + 20, _LONGER_FACTOR * self._dataset.max_length))
        lengths = sorted(spread_over(range(shortest, self._longest + 1), _LONGER_INPUTS))
        self._ask(self._oracle.draw(self._random, length) for length in lengths)

    def _ask(self, inputs: Iterable[Input]) -> None:
        with current_budget().within(_SECONDS_TO_ASK).enforced():
            new = dict.fromkeys(tokens for tokens in inputs if tokens not in self._answers)
            self._answers |= new
            self._answers.update((example.tokens, example) for example in self._oracle.ask(list(new)))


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
    search: Search,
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
        if (wrong := queries.refutations(outcome)) or specification is None:
            return wrong
        program, proof = specification.proof_of(outcome.program, monitor)
        proofs[outcome.program] = replace(outcome, program=program, proof=proof)
        return queries.around(tuple(proof.input), program) if proof and proof.input else []

    def search_again(new: list[Example]) -> Outcome | None:
        outcome = search(_with_examples(dataset, new), monitor.within(patience))
        return outcome if outcome.fits and outcome.program.max_length is None else None

    with monitor.until(Stage.SIMPLIFYING).enforced():
        queries = Queries(oracle, dataset, seed)
        last = until_unrefuted(first, counterexamples, search_again, monitor)
        outcome = replace(proofs.get((last or first).program, last or first), asked=queries.summary())
        if last is None:
            return replace(outcome, doubt=queries.doubt_about(outcome.program))
        return replace(outcome, runners_up=(), is_confirmed=queries.asked_longer)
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
