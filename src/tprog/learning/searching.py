"""Search as a learner: its program made general and readable, and put to the function that made its examples."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from random import Random

from tprog.budget import Stage
from tprog.data.examples import Dataset, Example, Oracle, fit_layout
from tprog.data.generation import generating
from tprog.learning.outcome import Outcome, tidied
from tprog.learning.questions import Questions
from tprog.learning.rivals import is_right_on, probe_inputs
from tprog.learning.settings import Settings
from tprog.learning.specification import Specification
from tprog.program import Program
from tprog.progress import Monitor
from tprog.search.settings import SearchSettings
from tprog.simplify.room import with_room
from tprog.simplify.simplify import simplify
from tprog.simplify.vocabulary import opened
from tprog.verification.variants import variants_of

_SEARCHED_PROBES = 12
_MENDING_SHARE = 0.25  # of the time, for trying the variants of a guess
_MOST_SEARCHES, _MOST_FED_BACK = 4, 64
_LEAST_SECONDS_TO_SEARCH_AGAIN = 20


def search_and_ask(
    dataset: Dataset,
    oracle: Oracle | None,
    specification: Specification | None,
    guess: Program | None,
    monitor: Monitor,
    settings: Settings,
    *,
    threads: int,
    rounds_done: int,
) -> Outcome:
    """Searches, then asks an oracle longer inputs and those of rivals, and learns from answers that refute it.

    Once none does, a proof against any specification may still find an input to ask.
    """
    searching = monitor.stopwatch()
    first = outcome = searched(dataset, monitor, settings, threads, rounds_done, guess)
    if oracle is None or not first.fits:
        return first
    patience = max(_LEAST_SECONDS_TO_SEARCH_AGAIN, 3 * searching.seconds)
    with monitor.until(Stage.SIMPLIFYING).enforced():
        questions = Questions(oracle, dataset, settings.seed)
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
            outcome = searched(dataset, monitor.within(patience), settings, threads, guess=guess)
            if not outcome.fits or outcome.program.max_length is not None:
                break
        return replace(first, asked=questions.summary(), doubt=questions.doubt_about(first))
    return first


def searched(
    dataset: Dataset,
    monitor: Monitor,
    settings: Settings,
    threads: int,
    rounds_done: int = 0,
    guess: Program | None = None,
) -> Outcome:
    """One search, whose programs are then simplified and opened to other tokens."""
    with monitor.preparing():
        from tprog.search.driver import StopReason, search

    seed, tuning = settings.seed, SearchSettings() if settings.scan else SearchSettings(machine_rounds=())
    dataset = replace(dataset, validation=()) if dataset.validates_on_training else dataset
    probes = probe_inputs(dataset, seed, new_numbers=True)
    probes = Random(seed).sample(probes, min(len(probes), _SEARCHED_PROBES))
    with monitor.share(_MENDING_SHARE).enforced():
        guess = guess and _mended(guess, dataset)
    found = search(
        dataset,
        monitor,
        seed=seed,
        threads=threads,
        settings=tuning,
        rounds_done=rounds_done,
        probes=probes,
        guess=guess,
    )
    is_done = found.exact or found.noisy or (found.fits and not dataset.validation)
    cut = found.stop_reason in (StopReason.OUT_OF_TIME, StopReason.INTERRUPTED) and not is_done
    outcome = Outcome("search", found.best, (), found.disagreeing, finished=not cut, search_rounds=found.rounds * cut)
    outcome = replace(outcome, rule=found.rule, search_settings=asdict(tuning))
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


def _mended(guess: Program, dataset: Dataset) -> Program:
    """A variant of it that is right on the first examples, if it is not. The search itself makes larger repairs."""
    return next((each for each in (guess, *variants_of(guess)) if is_right_on(each, dataset.train[:400])), guess)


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
