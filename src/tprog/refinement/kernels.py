"""The Numba kernels of refinement.

Examples lie end to end, as in `Cells`. `values` is [gate, cell], `wiring` and `tables` come from `circuit.pack`, and
`odds` [cell, class] are the readout's class probabilities, up to a factor for each cell.
"""

from functools import partial

import numba
import numpy as np

from tprog.data.encoding import Array
from tprog.jit import cached_jit

INPUT, MAP, COPY, SUM = range(4)
KIND, FIRST, SECOND, SOURCE, LOWEST_KEY, LARGEST = range(6)  # the columns of a wiring row

_SMALLEST_CHANCE = 1e-12
_FIRST_LOOK = 12  # examples tried before an edit can be given up


_compiled = partial(cached_jit, nogil=True, error_model="numpy", fastmath=True)


@numba.njit(inline="always")
def _run(wiring: Array, tables: Array, gate: int, values: Array, out: Array, low: int, high: int, causal: bool) -> None:
    """One gate over one example's cells, into `out` from index 0. Heads' tables are [query, key]."""
    kind, first, second, source = wiring[gate, KIND], wiring[gate, FIRST], wiring[gate, SECOND], wiring[gate, SOURCE]
    lowest = low + wiring[gate, LOWEST_KEY]
    for cell in range(low, high):
        query, end = values[first, cell], cell + 1 if causal else high
        if kind == MAP:
            out[cell - low] = tables[gate, query, values[second, cell]]
        elif kind == SUM:
            total = 0
            for key in range(lowest, end):
                total += tables[gate, query, values[second, key]] * max(values[source, key], source == 0)
            out[cell - low] = min(total, wiring[gate, LARGEST])
        else:
            chosen = cell if cell >= lowest and tables[gate, query, values[second, cell]] else low
            for distance in range(1, max(cell - lowest, end - 1 - cell) + 1):
                if cell - distance >= lowest and tables[gate, query, values[second, cell - distance]]:
                    chosen = cell - distance
                    break
                if cell + distance < end and tables[gate, query, values[second, cell + distance]]:
                    chosen = cell + distance
                    break
            out[cell - low] = values[source, chosen]


@_compiled
def run_gates(wiring: Array, tables: Array, gates: Array, values: Array, bounds: Array, causal: bool) -> None:
    """Computes the given gates' rows of `values`, in order."""
    out = np.empty(256, np.uint8)
    for gate in gates:
        for example in range(len(bounds) - 1):
            low, high = bounds[example], bounds[example + 1]
            _run(wiring, tables, gate, values, out, low, high, causal)
            for cell in range(low, high):
                values[gate, cell] = out[cell - low]


@_compiled
def try_edit(
    wiring: Array, tables: Array, gate: int, examples: Array, values: Array, edited: Array, bounds: Array,
    causal: bool, factors: Array, targets: Array, weights: Array, odds: Array, losses: Array, allowance: float,
    keep: bool,
) -> float:  # fmt: skip
    """The change of loss over `examples` now that `gate`'s table differs, or a huge number once that looks hopeless.

    It is hopeless when it exceeds `allowance` and is two standard errors above 0.
    `edited` is a copy of `values` to work in. With `keep`, the change is written to `values`, `odds` and `losses`.
    """
    out, changed, row = np.empty(256, np.uint8), np.zeros(len(wiring), np.bool_), np.empty(odds.shape[1])
    moved = np.empty(len(wiring), np.int64)
    change = squares = 0.0
    for index in range(len(examples)):
        low, high = bounds[examples[index]], bounds[examples[index] + 1]
        count, before = 0, change
        for later in range(gate, len(wiring)):
            reads = changed[wiring[later, FIRST]] or changed[wiring[later, SECOND]] or changed[wiring[later, SOURCE]]
            if later == gate or reads:
                _run(wiring, tables, later, edited, out, low, high, causal)
                for cell in range(low, high):
                    changed[later] |= out[cell - low] != values[later, cell]
                    edited[later, cell] = out[cell - low]
                moved[count] = later
                count += changed[later]
            if not count:
                break
        for cell in range(low, high if count else low):
            differs = False
            for slot in range(count if weights[cell] else 0):
                variable = moved[slot]
                new, old = edited[variable, cell], values[variable, cell]
                if new != old:
                    for label in range(len(row)):
                        base = row[label] if differs else odds[cell, label]
                        row[label] = base * factors[variable, new, label] / factors[variable, old, label]
                    differs = True
            if differs:
                total = 0.0
                for label in range(len(row)):
                    total += row[label]
                loss = -np.log(max(row[targets[cell]] / total, _SMALLEST_CHANCE))
                change += weights[cell] * (loss - losses[cell])
                if keep:
                    losses[cell] = loss
                    for label in range(len(row)):
                        odds[cell, label] = row[label]
        for slot in range(count):
            variable = moved[slot]
            changed[variable] = False
            for cell in range(low, high):
                if keep:
                    values[variable, cell] = edited[variable, cell]
                edited[variable, cell] = values[variable, cell]
        squares += (change - before) ** 2
        if not keep and index >= _FIRST_LOOK and change > allowance and change * change > 4 * squares:
            return 1e30
    return change


@_compiled
def joint_gains(
    values: Array, widths: Array, feature: Array, width: int, right: Array, wrong: Array, mass: Array, classes: int
) -> Array:
    """For each variable, how much of the readout's error a table of it and `feature` could explain.

    Each *probe* is a sampled error, which pushes its `right` class up and a `wrong` one down by its `mass`. A table
    entry gains as far as the pushes on it agree, less what chance would give.
    """
    gains = np.zeros(len(values))
    sums = np.empty((width * widths.max() * classes, 3))
    for variable in range(len(values)):
        size = width * widths[variable] * classes
        sums[:size] = 0.0
        for probe in range(len(feature)):
            cell, push = (values[variable, probe] * width + feature[probe]) * classes, mass[probe]
            up, down = cell + right[probe], cell + wrong[probe]
            sums[up, 0] += push
            sums[down, 1] += push
            sums[up, 2] += push * push
            sums[down, 2] += push * push
        for cell in range(size):
            if sums[cell, 2]:
                up, down = sums[cell, 0], sums[cell, 1]
                gains[variable] += (np.sqrt(up) - np.sqrt(down)) ** 2 - sums[cell, 2] / (up + down)
    return gains


@_compiled
def pointer_votes(
    queries: Array, keys: Array, sources: Array, wanted: Array, weights: Array, bounds: Array, causal: bool, out: Array
) -> None:
    """Adds to `out` [query, key] each cell's weight if the closest such key holds the value that the cell wants."""
    seen = np.full(out.shape[1], -1)
    for example in range(len(bounds) - 1):
        low, high = bounds[example], bounds[example + 1]
        for cell in range(low, high):
            end = cell + 1 if causal else high
            for step in range(2 * (high - low) + 1 if weights[cell] else 0):
                key = cell if step == 2 * (high - low) else cell + (step // 2 + 1) * (1 if step % 2 else -1)
                if low < key < end and seen[keys[key]] != cell:
                    seen[keys[key]] = cell
                    out[queries[cell], keys[key]] += weights[cell] * (sources[key] == wanted[cell])
