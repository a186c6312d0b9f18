from dataclasses import replace

import pytest
from view.samples import remainder

from tprog.program.trace import trace
from tprog.rasp import scan, to_program, tokens, where
from tprog.view.machines import moves_made, moves_of


def moves_for(program, text):
    return moves_of(program.scans[0], program, [trace(program, text)])


def test_the_table_holds_every_move_with_like_inputs_in_one_column():
    (table,) = moves_for(remainder(3, 10), "1").tables
    assert table.columns == ["0, 7", "1, 8", "2, 9", "3", "4", "5", "6"]
    rows = {int(state): [int(after) for _, after in cells] for state, cells in table.rows}
    assert rows == {state: [(3 * state + digit) % 7 for digit in range(7)] for state in range(7)}


def test_arrows_have_labels_only_where_none_is_on_a_crossing():
    ring, crossing, tangle = (moves_for(remainder(*shape), "1").diagram for shape in ((1, 2), (2, 2), (3, 10)))
    assert (len(ring.labels), ring.legend) == (14, [])
    assert (crossing.labels, crossing.legend) == ([], ["0", "1"])
    assert (tangle.labels, tangle.legend) == ([], [])


@pytest.mark.parametrize("backward", [False, True])
def test_the_moves_made_are_the_traces_even_in_parts_that_it_hides(backward):
    delayed = scan(lambda _, second: (second, where(tokens == "a", 1, 0)), (0, 0), backward=backward)
    program = replace(to_program(delayed, vocabulary="a b"), vocabulary=None)
    traced, (step,) = trace(program, "a b other a"), program.scans
    made, moves = moves_made(step, traced), moves_of(step, program, [traced])
    assert [after[0] for _, after in made.values()] == traced.variables[step.name][1:]
    cells = dict(cell for _, row in moves.tables[0].rows for cell in row)
    assert all(cells[moves.numbers[move]] == "{},{}".format(*after) for move, after in made.values())
    assert moves.is_partial


def test_a_counter_without_a_bound_is_not_listed():
    assert moves_for(to_program(scan(lambda state: state + tokens, 0), vocabulary=[0, 1]), "1 1") is None
