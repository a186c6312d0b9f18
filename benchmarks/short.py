"""What `--recipe short` finds: on built-in tasks, on others, under wrong labels, and with a part of it taken away.

A run counts if its program is right on 1,000 fresh inputs of the trained lengths, and on 200 of up to 64 tokens. Its
seconds are the processor's, for training alone; `tprog learn` adds a few to start, score and save.
"""

import argparse
import time
from contextlib import nullcontext
from dataclasses import replace
from functools import cache
from itertools import groupby
from random import Random
from statistics import median
from unittest.mock import patch

from tprog.data.metrics import score_program
from tprog.data.sources import SourceOptions, find_task, load_source
from tprog.gradient.plan import Plan
from tprog.gradient.recipes import Recipe
from tprog.gradient.short import starts
from tprog.gradient.short.learner import train_short
from tprog.gradient.short.trainer import ShortTrainer
from tprog.progress import Monitor
from tprog.simplify.simplify import simplify

SHORT = Recipe.named("short")
PAPER = ["reverse", "hist", "double-hist", "sort", "most-freq", "dyck1", "dyck2", "induction"]
OTHERS = {  # written after the recipe was fixed, and over the tokens 0 to 5
    "larger to the right": lambda x: [sum(b > a for b in x[i:]) for i, a in enumerate(x)],
    "least from here on": lambda x: [min(x[i:]) for i in range(len(x))],
    "last occurrences": lambda x: [a for i, a in enumerate(x) if a not in x[i + 1 :]],
    "dense rank": lambda x: [sorted(set(x)).index(a) for a in x],
    "first place": lambda x: [x.index(a) + 1 for a in x],
    "without the greatest": lambda x: [a for a in x if a != max(x)],
    "below the greatest": lambda x: [int(max(x)) - int(a) for a in x],
    "runs as one": lambda x: [a for a, _ in groupby(x)],
    "rarest first": lambda x: sorted(x, key=x.count),
    "palindrome": lambda x: "yes" if x == x[::-1] else "no",
}


def without(part, options=slice(1, None)):
    """Training in which no slot can take those options of that choice."""
    first_weights = ShortTrainer.first_weights

    def restricted(trainer, count):
        weights = first_weights(trainer, count)
        for name, logits in trainer.model.flat.split(weights).items():
            if name.endswith(part):
                logits[:, options] = starts.NEVER
        return weights

    return patch.object(ShortTrainer, "first_weights", restricted)


CHANGES = {
    "nothing": (SHORT, nullcontext),
    "no restart inherits": (replace(SHORT, inherits=False), nullcontext),
    "only == for a relation": (SHORT, lambda: without("relation")),
    "no masks": (SHORT, lambda: without("mask")),
    "no filters": (SHORT, lambda: without("filter")),
    "no leaning start": (SHORT, lambda: patch.multiple(starts, _WEAK=0, _STRONG=0)),
    "the paper's cooling": (SHORT.with_flags(start_temperature=3, end_temperature=0.01), nullcontext),
    "no training": (replace(SHORT.with_flags(learning_rate=1e-12), steps=1), nullcontext),
}


@cache
def examples_of(name):
    source = OTHERS.get(name, name)
    fresh = find_task(source, SourceOptions()).fresh_examples(1000, 1)
    long = find_task(source, SourceOptions(max_length=65 + (name in ("reverse", "sort")))).fresh_examples(200, 1)
    return load_source(source, SourceOptions()).dataset, (*fresh, *long)


def with_wrong_labels(dataset, share, random):
    labels = [label for label in dataset.output_counts if label is not None]

    def spoiled(example):
        wrong = (random.choice([other for other in labels if other != label]) for label in example.output)
        return replace(
            example, output=tuple(w if random.random() < share else r for r, w in zip(example.output, wrong))
        )

    return replace(
        dataset, train=tuple(map(spoiled, dataset.train)), validation=tuple(map(spoiled, dataset.validation))
    )


def run(name, seed, options, recipe=SHORT, restarts=0):
    """Whether it is right, its operations, the seconds, and the models that were trained until one was exact."""
    dataset, tests = examples_of(name)
    dataset = with_wrong_labels(dataset, options.noise, Random(seed)) if options.noise else dataset
    first, began = [], time.process_time()
    monitor = Monitor(lambda update: update.accuracy == 1 and first.append(update.step // recipe.steps))
    trained = train_short(dataset, Plan(recipe, seed, restarts, options.threads), monitor)
    seconds, program = time.process_time() - began, simplify(trained.model.program())
    return score_program(program, tests).exact, len(program.operations), seconds, min(first, default=None)


def span(numbers, digits=0):
    return f"{median(numbers):.{digits}f} ({min(numbers):.{digits}f}–{max(numbers):.{digits}f})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["paper", "others", "changes"])
    parser.add_argument("--tasks", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--noise", type=float, default=0, help="the share of labels that are wrong, in validation too")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    run("hist", 0, argparse.Namespace(noise=0, threads=1))  # compiles
    if options.part == "changes":
        for change, (recipe, patched) in CHANGES.items():
            cells, restarts = [], 20 if recipe.steps > 1 else 200
            for name in options.tasks or ["sort", "double-hist", "most-freq"]:
                with patched(), patch("tprog.gradient.short.trainer._PATIENCE", 0):
                    models = [run(name, seed, options, recipe, restarts)[3] for seed in range(options.seeds)]
                cells.append(", ".join("none" if count is None else f"{count:,}" for count in models))
            print(f"| {change} | {' | '.join(cells)} |", flush=True)
        return
    for name in options.tasks or (PAPER if options.part == "paper" else OTHERS):
        right, operations, seconds, _ = zip(*(run(name, seed, options) for seed in range(options.seeds)))
        short = sum(is_right and count <= 6 for is_right, count in zip(right, operations))
        print(
            f"| {name} | {sum(right)} of {len(right)} | {short} | {span(operations)} | {span(seconds, 1)} |", flush=True
        )


if __name__ == "__main__":
    main()
