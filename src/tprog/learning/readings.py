"""Other readings of the same examples, which are searched to see which has the shorter rule."""

import contextlib
import itertools
import math
from collections.abc import Callable
from dataclasses import replace

from tprog.data.examples import Dataset, Splits
from tprog.data.generation import for_generation, outgrows_inputs
from tprog.errors import TprogError
from tprog.learning.outcome import Outcome
from tprog.progress import Monitor
from tprog.search.compression import FEWEST_EXAMPLES

Search = Callable[[Dataset, Monitor], Outcome]

_GENERATOR_SHARE, _MOST_GENERATOR_SECONDS = 0.4, 15
_SECONDS_A_READING, _FIRST_SHARE = (0.5, 7), 0.65  # a glance at each finds an easy rule, wherever it is
_SHORT_BITS = 40  # a rule that is so short ends the comparison
_BITS_A_CHARACTER = 8


def as_generator(splits: Splits, search: Search, monitor: Monitor) -> Outcome | None:
    """A generator that fits, if the outputs call for one. Any other program would cut long outputs short."""
    dataset = splits.dataset
    is_open = splits.may_generate and not dataset.layout.generates and len(dataset.train) >= FEWEST_EXAMPLES
    if not (is_open and outgrows_inputs(dataset)):
        return None
    monitor.say("No multiple of an input's length holds these outputs, so a generator is tried first.")
    outcome = _searched(for_generation(splits), search, monitor.share(_GENERATOR_SHARE).within(_MOST_GENERATOR_SECONDS))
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
        outcome = _searched(reading, search, monitor.share(share).within(seconds))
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


def _searched(splits: Splits, search: Search, monitor: Monitor) -> Outcome:
    return replace(search(splits.dataset.without_empty_inputs(), monitor), splits=splits)


def _bits(outcome: Outcome) -> float:
    """The search's cost of a rule, with the spelling of each word that it writes and that its input did not hold."""
    if not (outcome.splits and (outcome.fits or outcome.disagreeing)):
        return math.inf
    words = {token for e in outcome.splits.dataset.train for token in e.output if token and token not in e.tokens}
    return outcome.bits + _BITS_A_CHARACTER * sum(len(word) - 1 for word in words if not word.isdecimal())
