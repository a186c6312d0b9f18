"""`Scan` in about log₂ N layers (Liu et al. 2023, *Transformers Learn Shortcuts to Automata*).

Each position holds what a window of inputs that ends there does to every state. A layer doubles the windows: a head
copies the one before, and an MLP composes the two. Position 0 sends every state to the initial one, and so does any
window past the last position, as a head that finds no key reads position 0.
"""

from collections.abc import Mapping
from operator import itemgetter

from tprog.compiler.aggregates import Aggregate
from tprog.compiler.circuit import Circuit, too_large
from tprog.compiler.maps import apply, pick, tabulate
from tprog.compiler.signals import Signal, constant
from tprog.program import POSITIONS, Copy, Relation, Scan
from tprog.program.states import State, explore

_MOST_MOVES = 100_000
_MOST_NEURONS = 40_000  # in one layer


def compile_scan(circuit: Circuit, scan: Scan, signals: Mapping[str, Signal]) -> Signal:
    inputs = tuple((name, tuple(signals[name].distinct)) for name in scan.inputs)
    machine = explore(scan.transition, scan.initial, inputs, circuit.size - 1, _MOST_MOVES)
    if machine is None:
        raise too_large(scan.name, f"has a machine of more than {_MOST_MOVES:,} moves")
    # States with the same moves, such as all totals with the same carry, are one *group*. The initial state's is 0.
    numbers: dict[tuple[State, ...], int] = {}
    group = {state: numbers.setdefault(tuple(row.values()), len(numbers)) for state, row in machine.items() if row}
    rows = list({number: machine[state] for state, number in group.items()}.values())
    if len(rows) ** 2 * len(machine) > _MOST_NEURONS:
        raise too_large(scan.name, f"has a machine of {len(machine):,} states, which takes too many neurons")

    read = [signals[name] for name in scan.inputs]
    moves = tabulate(circuit, f"{scan.name} (move)", lambda *cell: tuple(row[cell] for row in rows), *read)
    is_start = signals[POSITIONS].map(lambda position: position == 0)
    moves = apply(circuit, f"{scan.name} (move or start)", "if", is_start, constant((scan.initial,) * len(rows)), moves)
    windows = [moves.map(itemgetter(number)) for number in range(len(rows))]
    width = 1
    while width < circuit.size - 1:
        wanted = windows if 2 * width < circuit.size - 1 else windows[:1]
        neighbour = Relation(POSITIONS, POSITIONS, offset=width if scan.backward else -width)
        doubled = []
        for number, window in enumerate(wanted):
            name = f"{scan.name} (over {2 * width} positions, from group {number})"
            head = Aggregate(circuit, Copy(f"{name}, half way", neighbour, ""), signals, isolated=False)
            half_way = head.copy(window.map(lambda state: group.get(state, 0)))
            doubled.append(pick(circuit, name, half_way, windows))
        windows, width = doubled, 2 * width
    return windows[0].map(itemgetter(0))
