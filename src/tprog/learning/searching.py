"""Search as a learner: its program made general and readable, and put to the function that made its examples."""

from dataclasses import asdict, replace
from random import Random

from tprog.budget import Stage
from tprog.data.examples import Dataset
from tprog.learning.outcome import Outcome, tidied
from tprog.learning.probes import probe_inputs
from tprog.learning.rivals import is_right_on
from tprog.learning.settings import Settings
from tprog.program import Program
from tprog.progress import Monitor
from tprog.search.settings import SearchSettings
from tprog.simplify.room import with_enough_slots
from tprog.simplify.simplify import simplify
from tprog.simplify.vocabulary import opened
from tprog.verification.variants import variants_of

_SEARCHED_PROBES = 12
_MENDING_SHARE = 0.25  # of the time, for trying the variants of a guess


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
    outcome = replace(outcome, rule=found.rule, bits=found.bits, search_settings=asdict(tuning))
    examples = (*dataset.train, *dataset.validation)
    with monitor.until(Stage.SIMPLIFYING).enforced():
        roomy = found.best if found.has_room else with_enough_slots(found.best, dataset)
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
