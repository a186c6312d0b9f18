import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tprog.data.encoding import encode_examples
from tprog.data.examples import Example, target_slots
from tprog.program import BLANK, END, START, Layout
from tprog.program.values import value_of

TEXTS = ["a", "7", "007", "<s>"]
VALUES = [None, START, END, BLANK, *map(value_of, TEXTS)]
NO_TARGET, PAD = -1, -2

answers = st.sampled_from(["each", "last", "pooled"])
layouts = st.builds(Layout, answers, st.booleans(), st.booleans(), st.integers(1, 2), st.integers(0, 2))


@st.composite
def cases(draw):
    layout, examples = draw(layouts), []
    for tokens in draw(st.lists(st.lists(st.sampled_from(TEXTS), min_size=1, max_size=4), min_size=1, max_size=5)):
        size = draw(st.integers(0, layout.slots(len(tokens)))) if layout.answer == "each" else 1
        output = draw(st.lists(st.sampled_from([None, *TEXTS]), min_size=size, max_size=size))
        examples.append(Example(tuple(tokens), tuple(output)))
    return layout, examples, draw(st.lists(st.integers(0, len(examples) - 1), min_size=1))


def expected_rows(example, layout):
    tokens = [VALUES.index(value) for value in layout.arrange(list(map(value_of, example.tokens)))]
    wanted = [VALUES.index(value) for value in target_slots(example, layout)]
    end = layout.slots(len(example.tokens)) + 1
    return tokens, [NO_TARGET] * (end - len(wanted)) + wanted + [NO_TARGET] * (len(tokens) - end)


@settings(derandomize=True, deadline=None)
@given(cases())
def test_examples_are_laid_out_as_the_interpreter_lays_them_out(case):
    layout, examples, chosen = case
    encoded = encode_examples(examples, layout, VALUES.index, VALUES.index, NO_TARGET)
    tokens, targets = zip(*(expected_rows(examples[row], layout) for row in chosen))
    cells = encoded.cells_of(np.array(chosen))
    assert encoded.tokens[cells].tolist() == [code for row in tokens for code in row]
    assert encoded.targets[cells].tolist() == [code for row in targets for code in row]
    places = [(example, position) for example, row in zip(chosen, tokens) for position in range(len(row))]
    assert list(zip(encoded.example_of[cells], encoded.positions[cells])) == places
    for padded, rows in zip(encoded.padded(np.array(chosen), PAD, PAD), (tokens, targets)):
        assert padded.tolist() == [row + [PAD] * (max(map(len, rows)) - len(row)) for row in rows]
