"""Scores `tprog learn` on a suite of other people's tasks, by the `program.py` that it writes.

The suite is a folder with a subfolder for each task. That holds `train.jsonl`, which alone is learned from, and any
other JSON Lines files of examples, all of which must come out right for the task to count as solved.
"""

import argparse
import contextlib
import io
import json
import statistics
import time
from collections import Counter
from pathlib import Path

import tprog
from tprog.progress import Monitor
from tprog.search.compilation import compile_kernels


def verdict(source, examples):
    """`solved`, `wrong`, or `refused` if the program is right wherever it answers."""
    names, refused = {"__name__": "program"}, False
    exec(source, names)
    for example in examples:
        try:
            with contextlib.redirect_stderr(io.StringIO()):
                if names["run"](example["input"]) != example.get("output", [example.get("label")]):
                    return "wrong"
        except ValueError:
            refused = True
    return "refused" if refused else "solved"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--tasks", nargs="+", default=["*"], help="names, or patterns such as 'div_*'")
    parser.add_argument("--time-limit", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    compile_kernels(Monitor())
    counts, times = Counter(), []
    for task in sorted({task for pattern in options.tasks for task in options.suite.glob(pattern)}):
        began = time.monotonic()
        result = tprog.learn(
            task / "train.jsonl", time_limit=options.time_limit, seed=options.seed, threads=options.threads
        )
        times.append(time.monotonic() - began)
        files = [file for file in sorted(task.glob("*.jsonl")) if file.name != "train.jsonl"]
        outcome = verdict(result.python, [json.loads(line) for file in files for line in file.read_text().splitlines()])
        exact = result.metrics["exact"]
        counts.update([outcome, *["exact"] * exact, *[f"exact but {outcome}"] * (exact and outcome != "solved")])
        claim = "exact" if exact else result.metrics["why_not_exact"][:70]
        print(
            f"{task.name:30} {outcome:8} {times[-1]:5.1f} s {result.metrics['operations']:3} operations  {claim}",
            flush=True,
        )
    print(f"Of {len(times)} tasks: {dict(counts)}; median {statistics.median(times):.1f} s")


if __name__ == "__main__":
    main()
