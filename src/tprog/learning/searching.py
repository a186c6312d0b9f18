"""Search as a learner. Where the examples can be read in several ways, the one with the shorter rule is taken."""

import contextlib
import itertools
import math
from collections.abc import Callable
from dataclasses import asdict, replace
from random import Random

from tprog.budget import Stage
from tprog.data.examples import Dataset, Splits
from tprog.data.generation import for_generation, outgrows_inputs
from tprog.errors import TprogError
from tprog.learning.outcome import Outcome
from tprog.learning.probes import probe_inputs
from tprog.learning.rivals import is_right_on
from tprog.learning.settings import Settings
from tprog.program import Program
from tprog.progress import Monitor
from tprog.search.compression import FEWEST_EXAMPLES
from tprog.search.settings import SearchSettings
from tprog.simplify.simplify import simplify
from tprog.simplify.vocabulary import opened
from tprog.verification.variants import variants_of

_SEARCHED_PROBES = 12
_REPAIRING_SHARE = 0.25  # of the time, for trying the variants of a guess

Search = Callable[[Dataset, Monitor], Outcome]

_GENERATOR_SHARE, _MOST_GENERATOR_SECONDS = 0.4, 15
_SECONDS_A_READING, _FIRST_SHARE = (0.5, 7), 0.65  # a brief search of each comes first, and finds any easy rule
_SHORT_BITS = 40  # a rule that is so short ends the comparison
_BITS_A_CHARACTER = 8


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
    with monitor.share(_REPAIRING_SHARE).enforced():
        guess = guess and _repaired(guess, dataset)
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
    outcome = Outcome(
        "search", found.best, disagreeing=found.disagreeing, finished=not cut, search_rounds=found.rounds * cut,
        fits=found.fits, rule=found.rule, bits=found.bits, search_settings=asdict(tuning),
    )  # fmt: skip
    examples, simplifying = dataset.train + dataset.validation, monitor.until(Stage.SIMPLIFYING)
    with simplifying.enforced():
        outcome.program = opened(found.best, examples)
    outcome.simplify(monitor, examples)
    with simplifying.enforced():
        outcome.program = opened(outcome.program, examples)
        outcome.runners_up = tuple(opened(rival, examples) for rival in found.rivals)
        outcome.others = tuple(simplify(opened(other, examples)) for other in found.front if other != found.best)
    return outcome


def _repaired(guess: Program, dataset: Dataset) -> Program:
    """A variant of it that is right on the first examples, if it is not. The search itself makes larger repairs."""
    return next((each for each in (guess, *variants_of(guess)) if is_right_on(each, dataset.train[:400])), guess)


def as_generator(splits: Splits, search: Search, monitor: Monitor) -> Outcome | None:
    """A generator that fits, if the outputs call for one. Any other program would cut long outputs short."""
    dataset = splits.dataset
    is_open = splits.may_generate and not dataset.layout.generates and len(dataset.train) >= FEWEST_EXAMPLES
    if not (is_open and outgrows_inputs(dataset)):
        return None
    monitor.say("No multiple of an input's length holds these outputs, so a generator is tried first.")
    outcome = _search_in(
        for_generation(splits), search, monitor.share(_GENERATOR_SHARE).within(_MOST_GENERATOR_SECONDS)
    )
    return outcome if outcome.fits and outcome.program.max_length is None and outcome.doubt is None else None


def as_words_or_characters(splits: Splits, search: Search, monitor: Monitor) -> Outcome | None:
    """The shorter rule of two readings. None if there is just one, or if the first deserves a longer search."""
    if splits.other_reading is None:
        return None
    readings = [splits]
    with contextlib.suppress(TprogError):  # the other reading may be past a limit
        readings.append(replace(splits.other_reading(), source=splits.source))
    found: dict[Splits, Outcome] = {}
    for seconds, reading in itertools.product(_SECONDS_A_READING, readings):
        share = _FIRST_SHARE if reading is splits else 1
        outcome = _search_in(reading, search, monitor.share(share).within(seconds))
        found[reading] = min(outcome, found.get(reading, outcome), key=_bits)
        if _bits(outcome) <= _SHORT_BITS:
            break
    shorter = min(found, key=lambda reading: _bits(found[reading]))
    if shorter is not splits:
        monitor.say("Split in another way, the examples have a shorter rule.")
        for note in (note for note in shorter.notes if note not in splits.notes):
            monitor.say(note)
    elif not found[splits].finished and monitor.seconds_left() > _SECONDS_A_READING[-1]:
        return None
    return found[shorter]


def _search_in(splits: Splits, search: Search, monitor: Monitor) -> Outcome:
    return replace(search(splits.dataset.without_empty_inputs(), monitor), splits=splits)


def _bits(outcome: Outcome) -> float:
    """The search's cost of a rule, with the spelling of each word that it writes and that its input did not hold."""
    if not (outcome.splits and (outcome.fits or outcome.disagreeing)):
        return math.inf
    words = {token for e in outcome.splits.dataset.train for token in e.output if token and token not in e.tokens}
    return outcome.bits + _BITS_A_CHARACTER * sum(len(word) - 1 for word in words if not word.isdecimal())
