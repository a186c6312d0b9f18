"""`opened`: a program without its vocabulary, where it has an answer for tokens that its examples lack."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from tprog.data.examples import Example
from tprog.program import BLANK, Expression, Lookup, Pairs, Program, Readout, Relation
from tprog.program.domains import expression_domain
from tprog.program.expressions import children, evaluate, tables_in, variables_in, with_children
from tprog.program.kinds import misfit
from tprog.program.operations import values_in
from tprog.program.values import value_of
from tprog.program.variables import variable_domains
from tprog.simplify.evidence import ExampleBatches

_FEWEST_FOR_A_DEFAULT, _FEWEST_UNNAMED = 3, 20
_MOST_EXAMPLES = 2000


def opened(program: Program, examples: Sequence[Example]) -> Program:
    """The same outputs on its vocabulary, and no vocabulary unless it lists tokens without a default for the rest."""
    if program.vocabulary is None or isinstance(program.output, Readout):
        return program
    general = replace(program, vocabulary=None)
    if misfit(program.vocabulary, general.token_kinds) is not None:
        return program
    if _has_many_unnamed(program, examples):
        return general
    domains = variable_domains(replace(general, max_length=1))  # so that only what holds tokens is unbounded
    if any(scan.tables for scan in program.scans):
        return program  # a machine's table has no move for another token
    for part in program.parts:
        if isinstance(part, Pairs):
            if domains[part.keys] is None or domains[part.queries] is None:
                return program
        elif not isinstance(part, Relation):
            for table in tables_in(part):
                lists_tokens = any(expression_domain(key, domains) is None for key in table.keys)
                if lists_tokens and not _has_default(table, part, program, examples[:_MOST_EXAMPLES]):
                    return program
    return general


def _has_many_unnamed(program: Program, examples: Sequence[Example]) -> bool:
    """Whether most of its tokens occur once and stand in no table, so that the next input will bring more like them."""
    named = values_in(*program.parts)
    counts = Counter(token for example in examples for token in set(example.tokens))
    unnamed = sum(count == 1 and value_of(token) not in named for token, count in counts.items())
    return unnamed >= max(_FEWEST_UNNAMED, len(counts) / 2)


def _has_default(table: Lookup, whole: Expression, program: Program, examples: Sequence[Example]) -> bool:
    """Whether the examples show the default to be the usual case: more of their cells rely on it than have a row."""
    names = variables_in(whole)
    reached = [dict(zip(names, cell)) for cell in ExampleBatches(program, examples).cells(program, names).after_start]
    without = _replacing(whole, table, replace(table, default=next((result for _, result in table.rows), BLANK)))
    relying = (values for values in reached if evaluate(without, values) != evaluate(whole, values))
    usual = len({tuple(evaluate(key, values) for key in table.keys) for values in relying})
    return usual >= _FEWEST_FOR_A_DEFAULT and usual > len(table.rows)


def _replacing(expression: Expression, old: Expression, new: Expression) -> Expression:
    parts = (_replacing(part, old, new) for part in children(expression))
    return new if expression == old else with_children(expression, parts)
