"""The gradient learner's time and memory.

time:   seconds to train sort and reverse by the default recipe.
epoch:  seconds an epoch of the paper's recipe takes, its validation included.
memory: the peak of a whole `tprog learn` at 16/16 with 100,000 examples.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace

import tprog
from tprog.data.task_examples import draw_splits, size_task
from tprog.data.tasks import TASKS
from tprog.gradient.learner import train_one_hot
from tprog.gradient.plan import Plan
from tprog.gradient.recipes import RECIPES
from tprog.progress import Monitor

SHAPES = {"reverse": tprog.Shape(3, 8, 2), "sort": tprog.Shape(3, 8, 4)}


def default_time(options):
    print("| task | seed | seconds | test tokens |\n|---|---|---|---|")
    for task in ("sort", "reverse"):
        for seed in options.seeds:
            metrics = tprog.learn(task, shape=SHAPES[task], seed=seed, refine=False).metrics
            print(f"| {task} | {seed} | {metrics['seconds']:.0f} | {100 * metrics['test']['token_accuracy']:.2f} |")


def epoch(options):
    print("| task | seconds an epoch: median (least–most) |\n|---|---|")
    # Asked for 20,000 inputs of sort, the authors' code draws 14,124.
    for task, size, count in (("sort", 8, 14_124), ("sort", 8, 19_530), ("reverse", 16, 20_000)):
        dataset = draw_splits(size_task(TASKS[task], size, size), count).dataset
        recipe = replace(RECIPES["paper"], epochs=11, validations=11)
        steps, ends = recipe.total_steps(len(dataset.train)) // 11, []

        def note(update, steps=steps, ends=ends):
            if update.step % steps == 0:
                ends.append(time.perf_counter())

        train_one_hot(dataset, SHAPES[task], Plan(recipe, threads=os.cpu_count()), Monitor(report=note))
        seconds = [end - start for start, end in zip(ends, ends[1:])]  # noqa: RUF007
        spread = f"{statistics.median(seconds):.2f} ({min(seconds):.2f}–{max(seconds):.2f})"
        print(f"| {task} {size}/{size}, {count:,} examples | {spread} |")


def memory(options):
    with tempfile.TemporaryDirectory() as folder:
        command = "learn reverse --vocab-size 16 --max-length 16 --examples 100000 --recipe paper --steps 60"
        arguments = [sys.executable, "-m", "tprog", *command.split(), "--time-limit", "90", "--out", folder]
        subprocess.run(arguments, check=True, capture_output=True)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20:.2f} GB")


if __name__ == "__main__":
    modes = {"time": default_time, "epoch": epoch, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=modes)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    options = parser.parse_args()
    modes[options.mode](options)
