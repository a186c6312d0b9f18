"""A program as terms, so that a search can start from the user's guess."""

from dataclasses import replace

from tprog import program as p
from tprog.program import Program
from tprog.search.codes import BLANK
from tprog.search.examples.corpus import Corpus
from tprog.search.language.leaves import X, filled
from tprog.search.language.terms import Template, Term, type_of_codes
from tprog.search.term_types import SYMBOL

_STEP_BITS = 2.0  # far less than a head that the search must find for itself


def guessed_terms(program: Program, corpus: Corpus) -> list[Term]:
    """A list for each variable that can be computed on these examples, with any that is the output last."""
    inputs = corpus.subset(corpus.pool.examples[:100]).inputs
    terms = {p.TOKENS: X, p.POSITIONS: X}
    for operation in (operation for operation in program.operations if set(operation.inputs) <= terms.keys()):
        read = [name for name in operation.inputs if name != p.POSITIONS]
        renamed = operation.with_inputs({name: Template.argument(number) for number, name in enumerate(read)})
        template = Template((renamed,), _STEP_BITS + operation.size - 1, operation.name)
        term = filled(template, SYMBOL, *(terms[name] for name in read or [p.TOKENS]))
        if values := corpus.values(term, inputs):
            codes = set(values.items[values.items > BLANK].tolist())
            is_copy = isinstance(operation, p.Copy) and terms[operation.values].type == SYMBOL
            terms[operation.name] = replace(term, type=SYMBOL if is_copy else type_of_codes(codes))
    output = terms.get(program.output) if isinstance(program.output, str) else None
    return [*(term for term in terms.values() if term.template and term != output), *filter(None, [output])]
