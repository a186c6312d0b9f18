"""How long the search takes on each task, how short its programs are, and whether they are exact.

Searches run first and alone, so that checking never counts as searching. Identical programs are checked once.
"""

import argparse
import functools
import itertools
import os
import statistics
import time
from dataclasses import dataclass, replace
from random import Random

from further_tasks import HELD_OUT, TUNING

from tprog.data.examples import Example
from tprog.data.metrics import score_program
from tprog.data.task_examples import draw_splits, size_task
from tprog.data.tasks import TASKS
from tprog.emit import emit_python
from tprog.program import Program
from tprog.progress import Monitor
from tprog.search.compilation import compile_kernels
from tprog.search.driver import search
from tprog.simplify.generalize import generalize
from tprog.simplify.simplify import simplify
from tprog.simplify.vocabulary import opened

SETS = {"built-in": TASKS, "tuning": TUNING, "held-out": HELD_OUT}
EVERY_TASK = TASKS | TUNING | HELD_OUT
LONG = 64


@dataclass(frozen=True)
class Run:
    program: Program
    seconds: float
    claimed: bool  # the search called it exact, or a clean rule under noise


def with_wrong_labels(dataset, share, seed):
    """The data set with this share of its labels replaced by other labels."""
    random = Random(f"noise {seed}")
    labels = sorted({label for example in dataset.train for label in example.output if label is not None})

    def spoil(label):
        wrong = label is not None and random.random() < share
        return random.choice([other for other in labels if other != label]) if wrong else label

    def spoiled(examples):
        return tuple(Example(example.tokens, tuple(map(spoil, example.output))) for example in examples)

    return replace(dataset, train=spoiled(dataset.train), validation=spoiled(dataset.validation))


def timed(seconds):
    monitor = Monitor()
    monitor.start(seconds)
    return monitor


def learn(task, size, seed, options):
    dataset = draw_splits(size_task(task, size, size), options.examples, seed).dataset
    if options.noise:
        dataset = with_wrong_labels(dataset, options.noise, seed)
    if options.no_causal_hint:
        dataset = replace(dataset, layout=replace(dataset.layout, causal=False))
    clock = time.process_time if options.cpu_time else time.monotonic
    start = clock()
    found = search(dataset, timed(options.time_limit), seed=seed, threads=options.threads)
    seconds = clock() - start
    examples = dataset.train + dataset.validation
    program = opened(simplify(generalize(opened(found.best, examples), examples)), examples)
    return Run(program, seconds, found.exact or found.noisy)


def exact_runs(runs, examples):
    """How many of the runs are right on every example."""

    @functools.cache
    def is_exact(program):
        longest = max(len(example.tokens) for example in examples)
        return (program.max_length or longest) >= longest and score_program(program, examples).exact

    return f"{sum(is_exact(run.program) for run in runs)}/{len(runs)}" if examples else "–"


def spread(values, form):
    low, middle, high = (format(value, form) for value in (min(values), statistics.median(values), max(values)))
    return middle if low == high else f"{middle} ({low}–{high})"


def row(task, options):
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    runs = [learn(task, 16, seed, options) for seed in seeds]
    sources = [emit_python(run.program) for run in runs]
    cells = [
        task.name,
        spread([run.seconds for run in runs], ".1f"),
        spread([len(run.program.operations) for run in runs], ".0f"),
        spread([source.logic_lines for source in sources], ".0f"),
        f"{sum(run.claimed for run in runs)}/{len(runs)}",
        exact_runs(runs, size_task(task, 16, 16).fresh_examples(options.fresh, 1)),
        exact_runs(runs, size_task(task, 16, LONG).fresh_examples(options.long, 2)),
    ]
    if options.every_input:
        small = size_task(task, 8, 8)
        cells.append(
            exact_runs([learn(task, 8, seed, options) for seed in seeds], list(map(small.example, small.every_input())))
        )
    print("| " + " | ".join(cells) + " |", flush=True)
    for source in dict.fromkeys(source.text for source in sources) if options.show else ():
        print(f"\n```python\n{source[source.index('def run(') :].split(chr(10) * 3)[0]}\n```\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=["built-in"], help=f"task names, or any of {', '.join(SETS)}")
    parser.add_argument("--seeds", type=int, default=5, help="each seed draws its own examples")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--examples", type=int, default=20_000)
    parser.add_argument("--time-limit", type=float, default=120)
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--noise", type=float, default=0, help="the share of labels to make wrong")
    parser.add_argument("--no-causal-hint", action="store_true")
    parser.add_argument("--fresh", type=int, default=100_000, help="fresh inputs to check at 16/16")
    parser.add_argument("--long", type=int, default=2_000, help=f"fresh inputs to check at N = {LONG}")
    parser.add_argument("--every-input", action="store_true", help="also learn at 8/8, and check every input there")
    parser.add_argument("--cpu-time", action="store_true", help="report processor time instead of elapsed time")
    parser.add_argument("--show", action="store_true", help="print the programs")
    options = parser.parse_args()
    names = list(itertools.chain.from_iterable(SETS.get(name, [name]) for name in options.tasks))
    if unknown := [name for name in names if name not in EVERY_TASK]:
        parser.error(f"unknown task {unknown[0]}")
    compile_kernels(Monitor())
    header = ["Task", "Seconds", "Operations", "Lines", "Claimed", f"Exact on {options.fresh:,}", f"Exact at {LONG}"]
    header += ["Exact on all at 8/8"] * options.every_input
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for name in names:
        row(EVERY_TASK[name], options)


if __name__ == "__main__":
    main()
