"""How sweeps scale.

throughput: the same runs on one local worker, and on two.
planning:   seconds to plan 10,000 runs, and to call again once they have all finished.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import tprog


def timed(folder, out, *flags):
    began = time.perf_counter()
    command = [sys.executable, "-m", "tprog", "sweep", folder / "sweep.toml", "--out", folder / out, *flags]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began


def throughput(folder, options):
    settings = f"steps = {options.steps}\nexamples = 5000\nseed = {list(range(options.runs))}"
    (folder / "sweep.toml").write_text(f'source = "sort"\nmethod = "gradient"\n{settings}')
    one, two = (timed(folder, count, "--workers", count) for count in "12")
    print(f"{options.runs} runs: {one:.1f} s on one worker, {two:.1f} s on two, {one / two:.2f} times the throughput")


def planning(folder, options):
    """Ten thousand real runs would take days, so every folder gets a copy of one real run's record."""
    (folder / "sweep.toml").write_text('source = "hist"\nmethod = "gradient"\nsteps = 5\nexamples = 100')
    record = folder / "one" / "runs" / tprog.sweep(folder / "sweep.toml", folder / "one")[0]["folder"] / "run.json"
    grid = {
        "source": ["reverse", "hist", "double-hist", "sort", "most-freq"],
        "method": ["gradient", "refined"],
        "max_length": [8, 16],
        "examples": [5000, 10000, 20000, 50000, 100000],
        "layers": [2, 3],
        "heads": [4, 8],
        "seed": list(range(25)),
    }
    (folder / "sweep.toml").write_text("\n".join(f"{key} = {values}" for key, values in grid.items()))
    planned = timed(folder, "many", "--dry-run")
    rows = tprog.sweep(folder / "sweep.toml", folder / "many", dry_run=True)
    for row in rows:
        (run := folder / "many" / "runs" / row["folder"]).mkdir(parents=True)
        shutil.copy(record, run)
    resumed = timed(folder, "many")
    print(f"{len(rows):,} runs: planned and checked in {planned:.1f} s; resumed, with the results, in {resumed:.1f} s")


if __name__ == "__main__":
    modes = {"throughput": throughput, "planning": planning}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=modes)
    parser.add_argument("--runs", type=int, default=8)
    parser.add_argument("--steps", type=int, default=1500)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        modes[arguments.mode](Path(temporary), arguments)
