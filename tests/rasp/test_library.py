from fractions import Fraction

import pytest

from tprog.data.metrics import score_program
from tprog.data.task_examples import size_task
from tprog.data.tasks import TASKS
from tprog.rasp import indices, library, to_program, tokens


@pytest.mark.parametrize("name", TASKS)
def test_every_task_is_solved(name):
    sized = size_task(TASKS[name], 8, 25)
    program = to_program(library.TASKS[name](), vocabulary=None if name == "count" else sized.symbols)
    assert score_program(program, sized.fresh_examples(400, seed=0)).exact


@pytest.mark.parametrize(
    ("expression", "example", "expected"),
    [
        (library.frac_prevs(tokens == "l"), "hell", [0, 0, Fraction(1, 3), Fraction(1, 2)]),
        (library.pair_balance("(", ")"), "a())", [0, Fraction(1, 2), 0, Fraction(-1, 4)]),
        (library.shuffle_dyck(), "({)}", [True] * 4),
        (library.shuffle_dyck(), "{}(", [False] * 3),
        (library.shuffle_dyck(), ")(", [False] * 2),
        (library.detect_pattern("ab"), "babab", [False, False, True, False, True]),
        (library.shift_by(2), "abc", [None, None, "a"]),
        (library.shift_by(-1), "abc", ["b", "c", None]),
        (library.sort_unique(tokens, -indices), "abc", list("cba")),
        (library.sort(), [3, 1, 2, 1], [1, 1, 2, 3]),
        (library.sort(), ["2", "10", "1"], [1, 2, 10]),
        (library.sort_freq(), "2421", [2, 2, 4, 1]),
        (library.count_less_freq(2), "aaabbc", [3] * 6),
        (library.count("a"), "aba", [2] * 3),
        (library.rle(), "aab", ["a", 2, "b", 1, None, None]),
    ],
)
def test_examples(expression, example, expected):
    assert expression(example) == expected
