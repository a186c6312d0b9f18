"""The inputs on which forms are compared, shortest first."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from tprog.program import Program, WordClass
from tprog.program.variables import sample_tokens
from tprog.sampling import draw_inputs, spread_over

Input = tuple[str, ...]

UNBOUNDED_LENGTH = 64
_FEWEST_LONG = 4
_UNKNOWN_WORDS = ("Zqxj", "zqxj", "1999", "<s>", "é-ß", '"')


@dataclass(frozen=True)
class InputPlan:
    """Every input of up to `listed_length` tokens, then `samples` spread over the other lengths up to `longest`."""

    symbols: tuple[str, ...]
    listed_length: int
    longest: int
    samples: int
    known: Sequence[Input] = ()  # real inputs, tried as well

    def __iter__(self) -> Iterator[Input]:
        for length in range(self.listed_length + 1):
            yield from itertools.product(self.symbols, repeat=length)
        short = range(self.listed_length + 1, min(self.longest, UNBOUNDED_LENGTH) + 1)
        long = range(max(short.stop, short.start), self.longest + 1)
        # A head's work grows with the square of the length, so there are that many fewer of the long ones.
        few = max(_FEWEST_LONG, self.samples * UNBOUNDED_LENGTH**2 // (self.longest + 1) ** 2)
        drawn = draw_inputs(self.symbols, [*spread_over(short, self.samples), *spread_over(long, few)], Random(0))
        known = [tokens for tokens in self.known if len(tokens) > self.listed_length]
        yield from sorted(dict.fromkeys([*known, *drawn]), key=len)

    @property
    def most(self) -> int:
        """A bound on the number of inputs; repeats are left out."""
        listed = sum(len(self.symbols) ** length for length in range(self.listed_length + 1))
        return listed + self.samples * (1 + (self.longest > UNBOUNDED_LENGTH)) + len(self.known)


def plan_inputs(
    program: Program, length: int | None, listed: int, samples: int, known: Sequence[Input] = ()
) -> InputPlan:
    """All inputs of up to `length` tokens if there are at most `listed`; otherwise the shortest and a sample."""
    longest = program.max_length or max(UNBOUNDED_LENGTH, length or 0)
    if program.layout.generates:  # each token costs a run
        listed, samples, known = listed // 50, samples // 10, known[: samples // 10]
        longest = program.max_length or max(UNBOUNDED_LENGTH // 4, length or 0)
    if program.reads_language:
        classes = (members for step in program.operations if isinstance(step, WordClass) for members in step.classes)
        words = [*_UNKNOWN_WORDS, *(word for members in classes for word in members[:50])]
        return InputPlan(tuple(dict.fromkeys(words)), 0, longest, samples // 10, known)
    symbols = tuple(map(str, sample_tokens(program)))
    length = min(length or longest, longest)
    totals = list(itertools.accumulate(len(symbols) ** size for size in range(1, length + 1)))
    if totals[-1] <= listed:
        return InputPlan(symbols, length, longest, samples // 10, known)
    return InputPlan(symbols, sum(total <= samples // 2 for total in totals), longest, samples, known)
