"""Search as a learner: its program made general and readable, and put to the function that made its examples."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from tprog.budget import Stage, current_budget
from tprog.data.examples import Dataset, Example, Oracle, fit_layout
from tprog.data.generation import generating
from tprog.data.task_examples import MAX_LENGTH
from tprog.errors import TprogError
from tprog.learning.outcome import Outcome, tidied
from tprog.learning.rivals import find_rivals, is_right_on, probe_inputs
from tprog.learning.settings import Settings
from tprog.learning.specification import Specification
from tprog.program import Program
from tprog.progress import Monitor
from tprog.sampling import spread_over
from tprog.simplify.room import with_room
from tprog.simplify.simplify import simplify
from tprog.simplify.vocabulary import opened
from tprog.verification.inputs import Input
from tprog.verification.variants import variants_of

_SEARCHED_PROBES = 12
_LONGER_INPUTS, _LONGER_FACTOR = 240, 3
_SECONDS_TO_ASK = 2.0
_MOST_SEARCHES, _MOST_QUESTION_ROUNDS = 4, 12
_LEAST_SECONDS_TO_SEARCH_AGAIN = 20
_MOST_FED_BACK, _MUTATIONS = 64, 200


def search_and_ask(
    dataset: Dataset,
    oracle: Oracle | None,
    specification: Specification | None,
    monitor: Monitor,
    settings: Settings,
    *,
    threads: int,
    rounds_done: int,
) -> Outcome:
    """Searches, then asks an oracle longer inputs and those of rivals, and learns from answers that refute it.

    Once none does, a proof against any specification may still find an input to ask.
    """
    began = time.monotonic()
    first = outcome = searched(dataset, monitor, settings, threads, rounds_done)
    if oracle is None or not first.fits:
        return first
    patience = max(_LEAST_SECONDS_TO_SEARCH_AGAIN, 3 * (time.monotonic() - began))
    questions = _Questions(oracle, dataset, settings.seed)
    with monitor.until(Stage.SIMPLIFYING).enforced():
        for attempt in range(1, _MOST_SEARCHES + 1):
            if not (wrong := questions.refutations(outcome)) and specification is not None:
                program, proof = specification.proof_of(outcome.program, monitor)
                outcome = replace(outcome, program=program, proof=proof)
                first = outcome if attempt == 1 else first
                wrong = questions.around(tuple(proof.input), program) if proof and proof.input else []
            if not wrong:
                return replace(outcome, asked=questions.summary(), contenders=(), is_confirmed=questions.asked_longer)
            if attempt == _MOST_SEARCHES or monitor.expired():
                break
            monitor.say(f"It is not right on {len(wrong):,} of the inputs that were asked. Searching again with those.")
            dataset = _with_examples(dataset, wrong[:_MOST_FED_BACK])
            outcome = searched(dataset, monitor.within(patience), settings, threads)
            if not outcome.fits or outcome.program.max_length is not None:
                break
        return replace(first, asked=questions.summary(), doubt=questions.doubt_about(first))
    return first


def searched(dataset: Dataset, monitor: Monitor, settings: Settings, threads: int, rounds_done: int = 0) -> Outcome:
    """One search, whose programs are then simplified and opened to other tokens."""
    with monitor.preparing():
        from tprog.search.search import StopReason, search

    seed, scans = settings.seed, settings.scan
    dataset = replace(dataset, validation=()) if dataset.validates_on_training else dataset
    probes = probe_inputs(dataset, seed, new_numbers=True)
    probes = Random(seed).sample(probes, min(len(probes), _SEARCHED_PROBES))
    found = search(dataset, monitor, seed=seed, threads=threads, rounds_done=rounds_done, probes=probes, scans=scans)
    is_done = found.exact or found.noisy or (found.fits and not dataset.validation)
    cut = found.stop_reason in (StopReason.OUT_OF_TIME, StopReason.INTERRUPTED) and not is_done
    outcome = Outcome("search", found.best, (), found.disagreeing, finished=not cut, search_rounds=found.rounds * cut)
    examples = (*dataset.train, *dataset.validation)
    with monitor.until(Stage.SIMPLIFYING).enforced():
        roomy = found.best if found.has_room else with_room(found.best, dataset)
        outcome = replace(outcome, program=opened(roomy, examples))
    outcome = tidied(replace(outcome, fits=found.fits), dataset, monitor)
    with monitor.until(Stage.SIMPLIFYING).enforced():
        outcome = replace(outcome, program=opened(outcome.program, examples))
        outcome = replace(outcome, contenders=tuple(opened(rival, examples) for rival in found.rivals))
        others = (simplify(opened(other, examples)) for other in found.front if other != found.best)
        return replace(outcome, others=tuple(others))
    return outcome


def _with_examples(dataset: Dataset, new: Sequence[Example]) -> Dataset:
    train, layout = (*new, *dataset.train), dataset.layout
    if layout.generates:
        return generating(replace(dataset, train=train))
    layout = fit_layout(
        [*train, *dataset.validation], labelled=layout.gives_label, causal=layout.causal, end_marker=layout.end_marker
    )
    return replace(
        dataset, train=train, layout=layout, max_length=max(dataset.max_length, *(len(e.tokens) for e in new))
    )


class _Questions:
    """The oracle's answers so far. An input that it raises an error on has none."""

    def __init__(self, oracle: Oracle, dataset: Dataset, seed: int) -> None:
        self._oracle, self._dataset, self._seed = oracle, dataset, seed
        self._answers: dict[Input, Example | None] = {}
        self._random, self._longest = Random(f"longer {seed}"), dataset.max_length

    @property
    def _examples(self) -> list[Example]:
        return sorted(filter(None, self._answers.values()), key=lambda example: len(example.tokens))

    @property
    def asked_longer(self) -> bool:
        lengths = (len(example.tokens_read(self._dataset.layout)) for example in self._examples)
        return sum(length > self._dataset.max_length for length in lengths) >= _LONGER_INPUTS // 10

    def summary(self) -> dict[str, int]:
        lengths = [len(example.tokens_read(self._dataset.layout)) for example in self._examples]
        return {"inputs": len(lengths), "longest": max(lengths, default=0)}

    def refutations(self, outcome: Outcome) -> list[Example]:
        """Asks new longer inputs, then rivals' until none is left. Returns the answers that the program lacks."""
        program, dataset = outcome.program, self._dataset
        self._ask_longer()
        probes = [*probe_inputs(dataset, self._seed, new_numbers=False), *self._answers]
        others = [*outcome.contenders, *variants_of(program)]
        for _ in range(_MOST_QUESTION_ROUNDS):
            examples = [*self._examples, *dataset.train, *dataset.validation]
            if not is_right_on(program, self._examples):
                break
            rivals = find_rivals(program, others, examples, probes, self._may_answer)
            if not rivals:
                break
            for rival in rivals:
                self._ask(rival.input)
        if is_right_on(program, self._examples):
            return []
        return [example for example in self._examples if not is_right_on(program, [example])]

    def around(self, counterexample: Input, program: Program) -> list[Example]:
        """It and inputs near it that the program gets wrong too. One alone would pass for a wrong label."""
        found, symbols = [counterexample], list(map(str, self._dataset.vocabulary or ()))
        self._ask(counterexample)
        for _ in range(_MUTATIONS):
            tokens = list(self._random.choice(found))
            start, new = self._random.randint(0, len(tokens)), self._random.choice([symbols, tokens])
            tokens[start : start + self._random.randint(0, 1)] = self._random.choices(new, k=self._random.randint(0, 2))
            if (mutant := tuple(tokens)) and mutant not in self._answers:
                self._ask(mutant)
                found += [mutant] * bool((example := self._answers[mutant]) and not is_right_on(program, [example]))
        return list(filter(None, map(self._answers.get, found)))

    def doubt_about(self, outcome: Outcome) -> str | None:
        """A program that refuses longer inputs claims nothing of them."""
        limit = outcome.program.max_length or MAX_LENGTH
        taken = (e for e in self._examples if len(e.tokens_read(self._dataset.layout)) <= limit)
        wrong = (example for example in taken if not is_right_on(outcome.program, [example]))
        if (example := next(wrong, None)) is None:
            return None
        return (
            f"It fits every example, but is wrong on a further input of {len(example.tokens)} tokens, and no "
            "program was found that is right on such inputs too. Raise --max-length or --time-limit."
        )

    def _may_answer(self, tokens: Input) -> bool:
        return self._answers.get(tokens, True) is not None and self._oracle.is_well_formed(tokens)

    def _ask_longer(self) -> None:
        """Longer than any that the program was learned from, since answers that refute it are learned."""
        shortest, self._longest = (
            self._longest + 1,
            min(MAX_LENGTH, max(self._longest + 20, _LONGER_FACTOR * self._dataset.max_length)),
        )
        with current_budget().within(_SECONDS_TO_ASK).enforced():
            for length in sorted(spread_over(range(shortest, self._longest + 1), _LONGER_INPUTS)):
                self._ask(self._oracle.draw(self._random, length))

    def _ask(self, tokens: Input) -> None:
        self._answers[tokens] = None
        with contextlib.suppress(TprogError):
            self._answers[tokens] = self._oracle.example(tokens)
