"""The examples that a report shows: the user's own, and some that the program gets right and wrong."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from random import Random

from tprog.data.examples import Example
from tprog.data.metrics import is_right, predict_examples, rows_of
from tprog.errors import TprogError
from tprog.program import Program, WordClass
from tprog.program.interpreter import Slots
from tprog.program.operations import values_in
from tprog.program.program import Tokens
from tprog.program.trace import Trace, trace
from tprog.program.variables import sample_tokens
from tprog.sampling import draw_inputs
from tprog.view.grids import DRAWN_POSITIONS

MOST_POSITIONS = 2_000
_TRACED = 3  # of the right examples, and of the wrong
_MOST_CELLS = 2_400  # operations times positions, over the examples of one verdict: about a megabyte of page
_CHUNK, _MOST_TRIED = 400, 4_000
_LEGIBLE_LENGTH = 8
_LONGEST_HARMLESS = 2  # characters


@dataclass(frozen=True)
class TracedExample:
    origin: str  # "yours", "right", "wrong" or "sample"
    trace: Trace
    expected: tuple[str | None, ...] | None = None


@dataclass(frozen=True)
class Attempt:
    example: Example
    slots: Slots
    right: bool


def bounded_trace(program: Program, tokens: Tokens | str, limit: int = MOST_POSITIONS) -> Trace:
    """A trace lists every pair of positions that a head joins, so it has a lower limit than running has."""
    size = program.layout.size(len(program.read(tokens)))
    if size > limit:
        raise TprogError(f"The input takes {size:,} positions, and this view's limit is {limit:,}. Shorten it.")
    return trace(program, tokens)


def try_examples(program: Program, examples: Sequence[Example]) -> list[Attempt]:
    """Enough of the examples to find some of each verdict, those that make the best pictures first."""
    fitting = [example for example in examples if _size(program, example) <= DRAWN_POSITIONS]
    Random(0).shuffle(fitting)  # neighbours in a file are often alike
    fitting.sort(key=lambda example: _awkwardness(example, program))
    outcomes: list[Attempt] = []
    for start in range(0, min(len(fitting), _MOST_TRIED), _CHUNK):
        chunk = [example for example in fitting[start : start + _CHUNK] if _admits(program, example)]
        predictions = predict_examples(program, chunk)
        outcomes += [Attempt(example, slots, is_right(slots, example)) for example, slots in zip(chunk, predictions)]
        if _TRACED <= sum(outcome.right for outcome in outcomes) <= len(outcomes) - _TRACED:
            break
    return outcomes


def _size(program: Program, example: Example) -> int:
    return program.layout.size(len(example.tokens_read(program.layout)))


def _awkwardness(example: Example, program: Program) -> tuple[bool, int, int]:
    """Prefers sentences to headlines and tables of figures, then a length that fits a screen, then varied outputs."""
    tokens, prose = example.tokens_read(program.layout), program.reads_language
    tabular = prose and 2 * sum(map(str.islower, tokens)) < len(tokens)
    return tabular, abs(len(tokens) - _LEGIBLE_LENGTH) // (5 if prose else 3), -min(4, len(set(example.output)))


def _admits(program: Program, example: Example) -> bool:
    try:
        return bool(example.tokens and rows_of(program, [example]))
    except TprogError:
        return False


def choose_examples(
    program: Program, own: Sequence[Tokens | str], outcomes: Sequence[Attempt], test: Sequence[Example]
) -> list[TracedExample]:
    traced = [TracedExample("yours", _trace_own(program, tokens, number)) for number, tokens in enumerate(own, 1)]
    for origin, right in (("right", True), ("wrong", False)):
        chosen = list(dict.fromkeys(outcome.example for outcome in outcomes if outcome.right == right))[:_TRACED]
        cells = accumulate(_size(program, e) * len(program.operations) for e in chosen)
        chosen = chosen[: max(1, sum(total <= _MOST_CELLS for total in cells))]
        traced += [TracedExample(origin, trace(program, e.tokens, len(e.output) + 3), e.output) for e in chosen]
    return traced or [TracedExample("sample", trace(program, _sample(program, test), 2 * _LEGIBLE_LENGTH))]


def _trace_own(program: Program, tokens: Tokens | str, number: int) -> Trace:
    try:
        return bounded_trace(program, tokens)
    except TprogError as error:
        raise TprogError(f"Example {number}: {error}") from error


def _sample(program: Program, test: Sequence[Example]) -> Tokens:
    """An input for a program that has no test example short enough to draw."""
    length = min(6, program.max_length or 6)
    if test and _admits(program, start := Example(test[0].tokens[: min(16, program.max_length or 16)], ())):
        return start.tokens
    classes = [members for op in program.operations if isinstance(op, WordClass) for members in op.classes]
    symbols = harmless_tokens(program) or [members[0] for members in classes if members]
    draws = draw_inputs(symbols[:50] or sample_tokens(replace(program, checked=None))[:3], [length] * 40, Random(0))
    return max(draws, key=lambda tokens: min(len(set(tokens)), length - 2))


def harmless_tokens(program: Program) -> list[str | int]:
    """The known tokens that give nothing of the examples away: those that the logic names, and the very short."""
    named = values_in(*program.parts)
    return [token for token in program.known_tokens if token in named or len(str(token)) <= _LONGEST_HARMLESS]
