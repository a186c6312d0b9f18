"""Time and size of `tprog report`, start-up included, for run folders or for tasks that it first learns by search.

Each report is written in a copy of its folder, so no run is changed.
"""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tprog.store.runs import REPORT, load

TPROG = [sys.executable, "-m", "tprog"]


def run_tprog(*arguments):
    start = time.perf_counter()
    subprocess.run([*TPROG, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", default=["shift", "induction", "reverse"], help="folders or task names")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Run | Operations | Seconds, median (range) | MB |\n|---|---|---|---|")
    for run in options.runs:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch) / "run"
            if Path(run).is_dir():
                shutil.copytree(run, folder)
            else:
                run_tprog("learn", run, "--method", "search", "--out", folder)
            seconds = [run_tprog("report", folder) for _ in range(options.repeats)]
            spread = f"{statistics.median(seconds):.2f} ({min(seconds):.2f}–{max(seconds):.2f})"
            megabytes = (folder / REPORT).stat().st_size / 1e6
            print(f"| {Path(run).name} | {len(load(folder).operations)} | {spread} | {megabytes:.2f} |", flush=True)


if __name__ == "__main__":
    main()
