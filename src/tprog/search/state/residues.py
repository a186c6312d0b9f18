"""One label that depends on a numeral's remainder. Too few examples for its machine's table still show its formula."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from tprog.data.examples import Example
from tprog.program import Constant, Lookup, Map, Scan, Variable, call
from tprog.program.expressions import table_of
from tprog.program.states import STATE
from tprog.program.values import value_of
from tprog.search.core.nodes import Template
from tprog.search.settings import SETTINGS

_EXAMPLES, _LONGEST = 1000, 40


def residue_template(examples: Sequence[Example]) -> Template | None:
    """Over tokens that are numbers: the least modulus, with a base, for which the remainder decides the label."""
    short = (example for example in examples if len(example.tokens) <= _LONGEST and example.output[0] is not None)
    rows = list(itertools.islice(short, _EXAMPLES))
    labels, wanted = np.unique([str(row.output[0]) for row in rows], return_inverse=True)
    digits = np.array([[*[0] * (_LONGEST - len(row.tokens)), *map(int, row.tokens)] for row in rows])
    for modulus in range(2, 1 + SETTINGS.most_states * (len(labels) > 1)):
        powers = np.array([[pow(base, n, modulus) for base in range(modulus)] for n in reversed(range(_LONGEST))])
        for base, residues in enumerate(((digits % modulus) @ powers % modulus).T):
            seen = np.zeros(modulus, dtype=np.intp)
            seen[residues] = wanted
            if (seen[residues] == wanted).all() and len(np.unique(residues)) == modulus:
                cells = {(residue,): value_of(str(labels[label])) for residue, label in enumerate(seen.tolist())}
                return _written(base, modulus, table_of([Variable("residue")], cells), len(labels))
    return None


def _written(base: int, modulus: int, table: Lookup, labels: int) -> Template:
    step = call("%", call("+", call("*", Constant(base), STATE), Variable(Template.argument(0))), Constant(modulus))
    bits = 2 * SETTINGS.state_operation_bits + (2 + len(table.rows)) * math.log2(modulus * labels)
    return Template((Scan("residue", (step,), (0,)), Map("label", table)), bits)
