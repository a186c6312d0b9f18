"""Inverses of generating: from the next token at each step to simpler goals, to which the inverses of heads apply."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from tprog.search.codes import BLANK, END, PAD, Codes
from tprog.search.examples.grid import Grid
from tprog.search.examples.prompts import PromptVariables
from tprog.search.goals import Step, only
from tprog.search.kernels import columns as k
from tprog.search.language.arithmetic import AND, BELOW, SUBTRACT, UNEQUAL, WHERE
from tprog.search.language.columns import constant, fetch, make, total, where
from tprog.search.language.terms import Term
from tprog.search.term_types import FLAG

SHAPE_SHARE = 0.93  # of the examples must have a shape for it to be assumed, allowing for wrong labels


def completion_steps(prompt: PromptVariables, pool: Grid) -> Iterator[Step]:
    """The first target of each is the one that holds tokens."""
    yield [_tokens_written, _stops], _stopping
    spare = pool.is_input.sum(axis=0) - pool.output_lengths
    if (spare >= 0).mean() > SHAPE_SHARE and (pool.output_lengths > 1).any():
        read = _reading_all if (spare == 0).mean() > SHAPE_SHARE else _reading_some
        for backward in (False, True):
            yield [partial(_over_prompt, backward)], partial(read, prompt, backward)


def _tokens_written(grid: Grid) -> Codes:
    return only(grid.target > BLANK, grid.target)


def _stops(grid: Grid) -> Codes:
    return only(grid.target != PAD, grid.target == BLANK)


def _stopping(solutions: Sequence[Term]) -> Iterator[Term]:
    token, stops = solutions
    yield token
    yield where(stops, constant(END), token)


def _over_prompt(backward: bool, grid: Grid) -> Codes:
    """The completion as an ordinary output over the prompt's positions, for the generator to read out in turn."""
    place, written = np.arange(grid.size)[:, None], grid.output_lengths
    steps = written + 1 - place if backward else place
    moved = np.take_along_axis(grid.target, np.clip(grid.is_input.sum(axis=0) + steps, 0, grid.size - 1), axis=0)
    return only(grid.is_input, np.where(place <= written, moved, np.int16(BLANK)))


def _reading_all(prompt: PromptVariables, backward: bool, solutions: Sequence[Term]) -> Iterator[Term]:
    yield (read := prompt.at(solutions[0], prompt.step_from_end if backward else prompt.step))
    yield where(make(BELOW, prompt.written, prompt.length), read, constant(END))


def _reading_some(prompt: PromptVariables, backward: bool, solutions: Sequence[Term]) -> Iterator[Term]:
    """Reads out the values that are not blank, each of which is found by its number among them."""
    value, kept = solutions[0], make(UNEQUAL, solutions[0], constant(BLANK))
    if value.op is WHERE and value.arguments[1] == constant(BLANK) and value.arguments[2].type & FLAG:
        value, _, kept = value.arguments
    kept = make(AND, kept, prompt.in_prompt)
    count = total(kept, k.UP_TO)
    wanted = make(SUBTRACT, count, prompt.written) if backward else prompt.step
    yield (read := fetch(value, where(kept, count, constant(BLANK)), wanted, k.UP_TO))
    yield where(make(BELOW, prompt.written, count), read, constant(END))
