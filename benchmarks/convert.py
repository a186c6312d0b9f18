"""Converts each run of the authors' code under a folder, and sets its test accuracy beside that in its `results.csv`.

The seconds are the processor's, for the whole command.
"""

import argparse
import csv
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path


def seconds_of_children():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="such as a clone of github.com/nadinekuo/TransformerPrograms")
    print("| run | operations | seconds | test tokens | theirs |\n|---|---|---|---|---|")
    for run in sorted(path.parent for path in parser.parse_args().folder.rglob("model.pt")):
        with tempfile.TemporaryDirectory() as out:
            command, began = (
                [sys.executable, "-m", "tprog", "convert", run, "--out", out, "--json"],
                seconds_of_children(),
            )
            metrics = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        flags = json.loads((run / "args.json").read_text())
        *_, last = csv.DictReader((run / "results.csv").read_text().splitlines())
        name = f"{flags['dataset']} {flags['vocab_size']}/{flags['max_length']}"
        accuracies = f"{100 * metrics['test']['token_accuracy']:.2f} | {100 * float(last['acc']):.2f}"
        print(f"| {name} | {metrics['operations']} | {seconds_of_children() - began:.1f} | {accuracies} |", flush=True)


if __name__ == "__main__":
    main()
