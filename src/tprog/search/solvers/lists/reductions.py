"""Inverses that change the examples: each gives a sample with a simpler goal, and the way back from its solutions.

A *reduction* takes the round's examples, and gives None if they do not have its shape.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tprog.data.examples import Example
from tprog.program import BLANK, Constant, Expression, Scan, Variable, call
from tprog.program.states import STATE
from tprog.program.values import char_class, value_of
from tprog.search.codes import LARGEST_NUMBER
from tprog.search.enumeration.grammar import Grammar
from tprog.search.enumeration.sample import Sample
from tprog.search.examples.lists import MOST_EXAMPLES
from tprog.search.language.arithmetic import WHERE
from tprog.search.language.characters import AS_NUMBER, IS_DIGIT, LOWER, UPPER
from tprog.search.language.draft import choose
from tprog.search.language.fields import PICK, SAME, WORDS
from tprog.search.language.folds import DIGITS, NUMBER_OF
from tprog.search.language.leaves import CONSTANT, PREVIOUS, X, filled, given, literal
from tprog.search.language.slices import REVERSE
from tprog.search.language.terms import Operator, Template, Term, applied, build
from tprog.search.solvers.lists.leaves import AS_DIGITS, Leaves, are_numbers, fields_of, mapped
from tprog.search.term_types import FIELDS, FLAG, NUMBER, SINGLE, SYMBOL

_MOST_SEPARATORS = 4
_USUAL_EXAMPLES = 12  # where a reduction chooses its own
_SCAN_BITS = 8
_PREVIOUS = build(PREVIOUS, NUMBER, 1)


class Reduced(NamedTuple):
    sample: Sample
    restore: Callable[[Term], Iterable[Term]] = lambda term: [term]


Reduction = Callable[[Sequence[Example]], Reduced | None]


def reductions(leaves: Leaves, *, with_scans: bool) -> Iterator[tuple[Reduction, Grammar]]:
    """Those that these inputs allow, each with the operators that its terms may use."""
    corpus = leaves.corpus
    for separator in (*corpus.separators[:_MOST_SEPARATORS], *[None] * bool(corpus.token_functions)):
        yield partial(_each_field, leaves, separator), Grammar.PLAIN
        yield partial(_some_fields, leaves, separator, with_scans), Grammar.PLAIN
    labels = sorted({example.output for example in corpus.inspected}, key=str)
    if len(labels) == 2 and leaves.arguments and {len(label) for label in labels} == {1}:
        for index, (yes, no) in itertools.product((-1, 0), itertools.permutations(labels)):
            yield partial(_recognition, leaves, index, str(yes[0]), str(no[0])), Grammar.PLAIN
    if with_scans:
        yield partial(_recurrence, leaves), Grammar.ITEMWISE
        yield from ((partial(_numerals, leaves, direction), Grammar.PLAIN) for direction in (1, -1))


def _cut(tokens: Sequence[str], separator: str | None) -> list[tuple[str, ...]]:
    """What `Leaves.split` gives."""
    if separator is not None:
        return fields_of(tokens, separator)
    classes = [None, *(char_class(value_of(token)) for token in tokens)]
    pairs = enumerate(itertools.pairwise(classes))
    starts = [place for place, pair in pairs if pair[0] != pair[1] and pair != ("upper", "lower")]
    return [tuple(tokens[start:end]) for start, end in itertools.pairwise([*starts, len(tokens)])]


def _ways_to_join(leaves: Leaves, examples: Sequence[Example]) -> list[str]:
    """The tokens that may stand between the fields of an output."""
    tokens = dict.fromkeys(str(token) for example in examples for token in example.output)
    joints = (token for token in tokens if char_class(value_of(token)) in ("space", "punctuation"))
    return list(dict.fromkeys([*joints, *leaves.corpus.separators]))


def _each_field(leaves: Leaves, separator: str | None, examples: Sequence[Example]) -> Reduced | None:
    """One term on each field. Its results have a separator between them, or are single values."""
    inputs = [_cut(example.tokens, separator) for example in examples]
    for joint in (*(_ways_to_join(leaves, examples) if separator else ()), None):
        outputs = [fields_of(each.output, joint) if joint else list(zip(each.output)) for each in examples]
        if list(map(len, outputs)) == list(map(len, inputs)) and max(map(len, inputs)) > 1:
            break
    else:
        return None
    pairs = dict.fromkeys(pair for both in zip(inputs, outputs) for pair in zip(*both) if pair[0])
    parts = [Example(*pair) for pair in pairs][: 2 * _USUAL_EXAMPLES]
    numbers = [build(AS_NUMBER, NUMBER, 1, X)] * all(are_numbers(part.tokens) for part in parts)
    sample = Sample(leaves.corpus, parts, [X, *leaves.titled, *numbers])
    return Reduced(
        sample, lambda term: [mapped(leaves.split(separator), term, *map(leaves.token, filter(None, [joint])))]
    )


def _some_fields(
    leaves: Leaves, separator: str | None, with_scans: bool, examples: Sequence[Example]
) -> Reduced | None:
    """Whole fields in any order, perhaps in another case. The goal: their numbers."""
    cases = [None, *(op for op in (LOWER, UPPER) if op in leaves.corpus.token_functions)]
    for case, joint in itertools.product(cases, (*_ways_to_join(leaves, examples), None)):
        with contextlib.suppress(ValueError):
            numbered = [Example(each.tokens, tuple(_numbers_of(each, separator, joint, case))) for each in examples]
            break
    else:
        return None
    between = [leaves.token(joint)] if joint and any(len(example.output) > 1 for example in numbered) else []

    def restore(numbers: Term) -> list[Term]:
        picked = build(PICK, SYMBOL, 3, leaves.split(separator), numbers, *between)
        return [applied(case, SYMBOL, picked) if case else picked]

    summaries = (given(term, 2) for term in leaves.summaries(separator, with_scans=with_scans))
    return Reduced(Sample(leaves.corpus, numbered, [X, *summaries]), restore)


def _numbers_of(example: Example, separator: str | None, joint: str | None, case: Operator | None) -> Iterator[str]:
    """The field of the input that each of the output is. Raises `ValueError` if there is none."""
    change = getattr(str, case.name) if case else str
    waiting = [None, *(tuple(map(change, field)) for field in _cut(example.tokens, separator))]
    for field in _cut(tuple(map(str, example.output)), joint) if example.output else ():
        waiting[number := waiting.index(field)] = None
        yield str(number)


def _recognition(leaves: Leaves, index: int, yes: str, no: str, examples: Sequence[Example]) -> Reduced | None:
    """The label says whether one argument is a term of the others. The goal: that argument, where it says so."""
    argument, separator = leaves.arguments[index], leaves.separator or ""
    members = [example for example in dict.fromkeys([*examples, *leaves.corpus.inspected]) if example.output == (yes,)]
    written = [Example(each.tokens, fields_of(each.tokens, separator)[index]) for each in members[:_USUAL_EXAMPLES]]
    others = [other for other in leaves.arguments if other != argument]

    def restore(term: Term) -> list[Term]:
        test = applied(SAME, SINGLE + FLAG, term, argument)
        return [build(WHERE, SINGLE + SYMBOL, 1, leaves.token(yes, 1), leaves.token(no, 1), test)]

    numbers = [leaves.numbers[other] for other in others if other in leaves.numbers]
    return Reduced(Sample(leaves.corpus, written, [*others, *numbers]), restore)


def _numerals(leaves: Leaves, direction: int, examples: Sequence[Example]) -> Reduced | None:
    """Runs of digits as numbers, with the units last or first. The goal: the output, as a number if it spells one."""
    corpus = leaves.corpus
    digits = [value for value in corpus.token_values if isinstance(value, int)]
    if not digits or min(digits) < 0 or max(digits) > 9:
        return None
    base = max(2, max(digits) + 1) if max(digits) < 2 or len(corpus.examples) > MOST_EXAMPLES else 10
    is_numeral = not corpus.labelled and all(are_numbers(example.output) for example in examples)

    def number(tokens: Iterable[str | None]) -> int:
        return sum(int(str(digit)) * base**place for place, digit in enumerate([*tokens][::-direction]))

    def is_small(example: Example) -> bool:
        runs = itertools.groupby(
            [*example.tokens, None, *example.output * is_numeral], lambda each: are_numbers([each])
        )
        is_whole = are_numbers(example.output) or not is_numeral
        return is_whole and all(number(run) <= LARGEST_NUMBER for is_digits, run in runs if is_digits)

    def turned(items: Term) -> Term:
        return items if direction > 0 else applied(REVERSE, NUMBER, items)

    def read(items: Term) -> Term:
        """Also an argument that has one digit in every example, as the next input's may have more."""
        return build(NUMBER_OF, SINGLE + NUMBER, 3, turned(replace(items, type=NUMBER)), literal(base, 0))

    usable = list(filter(is_small, dict.fromkeys([*examples, *corpus.inspected])))[: len(examples)]
    if 2 * len(usable) < len(examples) or not (is_numeral or corpus.labelled):
        return None
    runs = applied(WORDS, FIELDS, X, applied(IS_DIGIT, FLAG, X))
    own = list(map(given, [*map(read, leaves.as_numbers)] or [mapped(runs, read(AS_DIGITS))]))
    if not is_numeral:
        return Reduced(Sample(corpus, usable, own))
    sample = Sample(corpus, [Example(each.tokens, (str(number(each.output)),)) for each in usable], own)
    return Reduced(sample, lambda term: [turned(build(DIGITS, NUMBER, 4, term, literal(base, 0)))] * term.is_single)


def _recurrence(leaves: Leaves, examples: Sequence[Example]) -> Reduced | None:
    """A fold with any formula for its step. The goal: each output, from the item there and the output before."""
    if not leaves.as_numbers or not all(are_numbers(example.output) for example in examples):
        return None
    sample = Sample(leaves.corpus, examples, [*leaves.as_numbers, _PREVIOUS])
    aligned = [
        leaf
        for leaf in leaves.as_numbers
        if leaf in sample.leaves and (sample.leaves[leaf].lengths == sample.goal.lengths).all()
    ]
    if not aligned or sample.goal.lengths.max() < 3:
        return None
    arguments = [*aligned, *(leaf for leaf in leaves.as_numbers if leaf.is_single)]
    names: dict[Term, Expression] = {leaf: Variable(Template.argument(number)) for number, leaf in enumerate(arguments)}

    def formula(term: Term) -> Expression:
        if term.op is CONSTANT:
            return Constant(term.parameter)
        if term in names or not term.op.formula:
            return {**names, _PREVIOUS: STATE}[term]
        return term.op.formula(*map(formula, term.arguments))

    def restore(term: Term) -> Iterator[Term]:
        with contextlib.suppress(KeyError):  # such as a table
            step = formula(term)
            from_first = choose(call("==", STATE, Constant(BLANK)), names[aligned[0]], step)
            for bits, scan in enumerate(
                [Scan("state", (step,), (0,)), Scan("state", (step,), (1,)), Scan("state", (from_first,), (BLANK,))]
            ):
                yield filled(Template((scan,), _SCAN_BITS + bits + term.cost), NUMBER, *arguments)

    return Reduced(sample, restore)
