import pytest

from tprog.rasp import (
    EQ,
    GT,
    LT,
    NEQ,
    aggregate,
    aggregate_max,
    aggregate_sum,
    length,
    positions,
    scan,
    select,
    select_closest,
    selector_width,
    to_program,
    tokens,
    where,
)
from tprog.simplify.simplify import with_names

EARLIER, SAME = select(positions, positions, LT), select(tokens, tokens, EQ)
REPEATS = selector_width(SAME & EARLIER)


@pytest.mark.parametrize(
    ("expression", "name"),
    [
        (REPEATS, "earlier_same_count"),
        (REPEATS == 0, "no_earlier_same"),
        (selector_width(select(tokens, tokens, GT) | (SAME & EARLIER)), "rank"),
        (aggregate_sum(EARLIER, tokens == "+"), "earlier_plus_sign_count"),
        (aggregate_max(~EARLIER, positions), "greatest_position"),
        (aggregate_max(EARLIER, tokens), "greatest_earlier_token"),
        (aggregate(select_closest(positions, positions + 1, EQ), tokens), "next_token"),
        (aggregate(select_closest(select(tokens, tokens, NEQ) & EARLIER), positions), "previous_other_position"),
        (aggregate(select_closest(positions, length - positions, EQ), tokens), "moved_token"),
        (length - positions, "length_minus_position"),
        (positions % 2 == 0, "position_is_even"),
        ((tokens == "(") | (tokens == "["), "is_left"),
        ((tokens == "a") | (tokens == "b"), "is_a_or_is_b"),
        (tokens == "é", "is_chosen"),
        (where(positions > 2, tokens, None), "kept_token"),
        (scan(lambda state: (state + positions) % 3, 0), "residue"),
    ],
)
def test_a_name_follows_from_what_is_computed(expression, name):
    program = to_program(where(expression.named("x") == 5, "yes", "no"), vocabulary=list("ab+([é"))
    assert [operation.name for operation in with_names(program).operations][-2:] == [name, "output"]
