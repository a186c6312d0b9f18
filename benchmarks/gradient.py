"""The gradient learner against the paper.

table:  every row of the paper's table, trained by the default recipe and then refined. Resumable.
time:   seconds to train sort and reverse by the default recipe.
epoch:  seconds an epoch of the paper's recipe takes, its validation included.
memory: the peak of a whole `tprog learn` at 16/16 with 100,000 examples.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import tprog
from tprog.data.sampling import draw_splits, size_task
from tprog.data.scoring import score_program
from tprog.data.tasks import TASKS
from tprog.gradient.learner import train_one_hot
from tprog.gradient.settings import RECIPES
from tprog.gradient.stored import load_model
from tprog.gradient.training import Plan
from tprog.progress import Monitor

# L, H, M, and the published token accuracy. The last two rows are the reproduction's.
TABLE = {
    "reverse": (3, 8, 2, 99.79),
    "hist": (1, 4, 2, 100.0),
    "double-hist": (3, 4, 2, 98.40),
    "sort": (3, 8, 4, 99.83),
    "most-freq": (3, 8, 4, 75.69),
    "dyck1": (3, 8, 2, 99.30),
    "dyck2": (3, 4, 4, 99.09),
    "induction": (2, 1, 0, 100.0),
    "shift": (1, 4, 2, 100.0),
    "rle-runs": (1, 4, 2, 78.7),
}


def shape_of(task):
    return tprog.Shape(*TABLE[task][:3])


def refined(task, seed, folder):
    """What `tprog learn` does after training, kept apart so that the training need not be repeated."""
    from tprog.learning.learners import refine_and_tidy

    path = folder / "refined.json"
    if not path.exists():
        splits = draw_splits(size_task(TASKS[task]))
        trained = load_model(folder / "trained.safetensors").program()
        started = time.process_time()
        program = refine_and_tidy(trained, splits.dataset, Monitor(), seed)[0]
        figures = {"operations": len(program.operations), "cpu_seconds": time.process_time() - started}
        for name, examples in (("validation", splits.dataset.validation), ("test", splits.test)):
            figures[name] = score_program(program, examples).summary()
        path.write_text(json.dumps(figures))
    return json.loads(path.read_text())


def columns(runs):
    best = max(runs, key=lambda run: (run["validation"]["token_accuracy"], -run["operations"]))
    each = ", ".join(f"{100 * run['test']['token_accuracy']:.2f}" for run in runs)
    test = best["test"]
    return f"{each} | {100 * test['token_accuracy']:.2f} / {100 * test['sequence_accuracy']:.1f} | {best['operations']}"


def table(options):
    block = " | {0}, tokens by seed | best on validation, tokens / sequences | operations"
    print("| task | L, H, M | published" + block.format("trained") + block.format("refined") * options.refine + " |")
    print("|---" * (6 + 3 * options.refine) + "|")
    for task in options.tasks:
        trained, improved = [], []
        for seed in options.seeds:
            folder = options.out / f"{task}-{seed}"
            result = tprog.learn(task, folder, shape=shape_of(task), seed=seed, refine=False, resume=True, threads=1)
            trained.append(result.metrics)
            if options.refine:
                improved.append(refined(task, seed, folder))
        cells = [task, ", ".join(map(str, TABLE[task][:3])), f"{TABLE[task][3]:.2f}", columns(trained)]
        print("|", " | ".join([*cells, columns(improved)] if improved else cells), "|", flush=True)


def default_time(options):
    print("| task | seed | seconds | test tokens |\n|---|---|---|---|")
    for task in ("sort", "reverse"):
        for seed in options.seeds:
            metrics = tprog.learn(task, shape=shape_of(task), seed=seed, refine=False).metrics
            print(f"| {task} | {seed} | {metrics['seconds']:.0f} | {100 * metrics['test']['token_accuracy']:.2f} |")


def epoch(options):
    print("| task | seconds an epoch: median (least–most) |\n|---|---|")
    # Asked for 20,000 inputs of sort, the authors' code draws 14,124.
    for task, size, count in (("sort", 8, 14_124), ("sort", 8, 19_530), ("reverse", 16, 20_000)):
        dataset = draw_splits(size_task(TASKS[task], size, size), count).dataset
        recipe = replace(RECIPES["paper"], epochs=6, validations=6)
        steps, ends = recipe.total_steps(len(dataset.train)) // 6, []

        def note(update, steps=steps, ends=ends):
            if update.step % steps == 0:
                ends.append(time.perf_counter())

        train_one_hot(dataset, shape_of(task), Plan(recipe, threads=os.cpu_count()), Monitor(report=note))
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
    modes = {"table": table, "time": default_time, "epoch": epoch, "memory": memory}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=modes)
    parser.add_argument("--tasks", nargs="+", choices=TABLE, default=list(TABLE))
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--refine", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--out", type=Path, default=Path("runs/gradient-table"))
    options = parser.parse_args()
    modes[options.mode](options)
