"""A program as terms, so that a search can start from the user's guess."""

import contextlib
from dataclasses import replace

from tprog import program as p
from tprog.errors import TprogError
from tprog.program import Program
from tprog.search.codes import BLANK
from tprog.search.examples.corpus import Corpus
from tprog.search.language.columns import POSITION_COLUMN, type_of_codes
from tprog.search.language.leaves import filled
from tprog.search.language.terms import Template, Term
from tprog.search.term_types import COLUMN, TOKEN

_STEP_BITS = 4.0  # far less than a head that the search must find for itself


def guessed_terms(program: Program, corpus: Corpus) -> list[Term]:
    """A column for each variable that can be computed on these examples, with any that is the output last."""
    terms = {p.TOKENS: corpus.tokens, p.POSITIONS: POSITION_COLUMN}
    for operation in (operation for operation in program.operations if set(operation.inputs) <= terms.keys()):
        read = [name for name in operation.inputs if name != p.POSITIONS]
        renamed = operation.with_inputs({name: Template.argument(number) for number, name in enumerate(read)})
        template = Template((renamed,), _STEP_BITS + operation.size - 1, operation.name)
        term = filled(template, COLUMN, *(terms[name] for name in read))
        with contextlib.suppress(TprogError):
            corpus.program(term)
            terms[operation.name] = replace(term, type=_type_on(term, corpus))
    output = terms.get(program.output) if isinstance(program.output, str) else None
    return [*(term for term in terms.values() if term.template and term != output), *filter(None, [output])]


def _type_on(term: Term, corpus: Corpus) -> int:
    """As far as its values on a few examples show it."""
    grid = corpus.grid(corpus.pool.examples[:100])
    values = grid.values(term)[grid.has_token]
    codes = set(values[values > BLANK].tolist())
    are_tokens = codes <= set(corpus.common_tokens) and any(argument.type & TOKEN for argument in term.arguments)
    return type_of_codes(codes) | corpus.tokens.type * (are_tokens and not codes <= {0, 1})
