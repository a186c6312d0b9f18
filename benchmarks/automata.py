"""How often the search recovers a random minimal automaton exactly from labelled strings, and how long it takes.

With AALpy installed, its RPNI is timed on the same strings.
"""

import argparse
import importlib.util
import statistics
import time
from random import Random

from tprog.data.sources import SourceOptions, load_source
from tprog.program import Scan
from tprog.program.expressions import evaluate
from tprog.program.states import next_state
from tprog.progress import Monitor
from tprog.search.compilation import compile_kernels
from tprog.search.driver import search
from tprog.search.settings import SearchSettings
from tprog.search.solvers.machines.solver import MachineSolver


def random_automaton(random, states, symbols):
    """Its moves and its accepting states. Every state is reachable, and no two accept the same strings."""
    while True:
        moves = [{symbol: random.randrange(states) for symbol in symbols} for _ in range(states)]
        accepts, reached = [random.random() < 0.5 for _ in moves], [0]
        for state in reached:
            reached += set(moves[state].values()).difference(reached)
        kinds = accepts
        for _ in moves:
            rows = [(kind, *(kinds[after] for after in row.values())) for kind, row in zip(kinds, moves)]
            kinds = list(map(rows.index, rows))
        if len(reached) == len(set(kinds)) == states:
            return moves, accepts


def label(moves, accepts, tokens):
    state = 0
    for token in tokens:
        state = moves[state][token]
    return "yes" if accepts[state] else "no"


def is_same(moves, accepts, start, step, says_yes):
    """Whether a learned machine agrees on every string but the empty one, by a walk over pairs of states."""
    pairs, seen = [(0, start)], set()
    for ours, theirs in pairs:
        for symbol, after in moves[ours].items():
            if (pair := (after, step(theirs, symbol))) not in seen:
                seen.add(pair)
                pairs.append(pair)
    return all(accepts[ours] == says_yes(theirs) for ours, theirs in seen)


def searched(rows):
    """The search for state alone, as a start, a step and a test; None if it finds no machine over the tokens."""
    monitor, settings = Monitor(), SearchSettings(machine_rounds=(1, 2, 3, 4))
    monitor.report = lambda update: update.step >= 4 and monitor.interrupted.set()
    dataset = load_source(rows, SourceOptions()).dataset
    found = search(dataset, monitor, seed=0, threads=1, settings=settings, solvers=[MachineSolver])
    scan, *maps = found.best.operations if found.fits else [None]
    if not isinstance(scan, Scan):
        return None
    answer = (lambda value: evaluate(maps[0].expression, {scan.name: value})) if maps else str
    return (
        scan.initial,
        lambda state, symbol: next_state(scan.transition, state, {"tokens": symbol}),
        lambda state: answer(state[0]) == "yes",
    )


def by_rpni(rows):
    from aalpy.learning_algs import run_RPNI

    model = run_RPNI([(tuple(tokens), answer == "yes") for tokens, answer in rows], "dfa", print_info=False)
    return (
        model.initial_state,
        lambda state, symbol: state and state.transitions.get(symbol),
        lambda state: bool(state and state.is_accepting),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--automata", type=int, default=33, help="they take 2 to 12 states and 2 to 4 symbols in turn")
    parser.add_argument("--lengths", type=int, nargs=2, default=[1, 20])
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    compile_kernels(Monitor())
    learners = {"tprog": searched} | ({"RPNI": by_rpni} if importlib.util.find_spec("aalpy") else {})
    results = {name: [] for name in learners}
    for number in range(options.automata):
        random, symbols = Random(f"{options.seed} {number}"), "abcd"[: 2 + number % 3]
        moves, accepts = random_automaton(random, 2 + number % 11, symbols)
        inputs = (random.choices(symbols, k=random.randint(*options.lengths)) for _ in range(2000))
        rows = [(tokens, label(moves, accepts, tokens)) for tokens in inputs]
        for name, learner in learners.items():
            began = time.process_time()
            machine = learner(rows)
            results[name].append(
                (machine is not None and is_same(moves, accepts, *machine), time.process_time() - began)
            )
            if not results[name][-1][0]:
                print(f"{name} missed {len(moves)} states over {len(symbols)} symbols", flush=True)
    for name, found in results.items():
        seconds = [each for _, each in found]
        spread = f"median {statistics.median(seconds):.2f} s, at most {max(seconds):.1f} s"
        print(f"{name}: {sum(right for right, _ in found)} of {len(found)} recovered; {spread}")


if __name__ == "__main__":
    main()
