"""How far past `--time-limit` a command ends, and its peak memory, at sizes that strain each stage in turn."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from random import Random

CASES = {
    "vocabulary": "learn sort --vocab-size 10000 --time-limit 10",
    "length": "learn sort --max-length 1024 --time-limit 10",
    "model": "learn sort --layers 12 --heads 64 --mlps 64 --examples 2000 --time-limit 5",
    "symbols": "learn tags.jsonl --method gradient --time-limit 10",
    "examples": "learn reverse --examples 200000 --vocab-size 16 --max-length 16 --time-limit 3",
    "most-examples": "learn most-freq --examples 2000000 --vocab-size 100000 --max-length 1024 --time-limit 5",
    "long-training": "learn hist --max-length 512 --method gradient --time-limit 15",
    "baseline": "baseline sort --max-length 1024 --time-limit 5",
}


def write_tags(path):
    """300 examples over 500 symbols, with a tag for each token."""
    random = Random(0)
    rows = [[f"s{random.randrange(500)}" for _ in range(random.randint(5, 20))] for _ in range(300)]
    lines = (json.dumps({"input": row, "output": [f"t{int(token[1:]) % 7}" for token in row]}) for row in rows)
    path.write_text("\n".join(lines))


def measure(name, folder, show):
    arguments = CASES[name].split()
    began, quiet = time.monotonic(), None if show else subprocess.DEVNULL
    command = [sys.executable, "-m", "tprog", *arguments, "--out", name]
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=quiet, stderr=quiet).pid, 0)
    late = time.monotonic() - began - float(arguments[-1])
    result = f"exit status {os.waitstatus_to_exitcode(status)}"
    if not status:
        metrics = json.loads((folder / name / "metrics.json").read_text())
        result = f"{metrics['test']['token_accuracy']:.1%} of test tokens, exact: {metrics['exact']}"
    print(f"{name:14} {late:+5.1f} s  {usage.ru_maxrss / 1e6:.1f} GB  {result}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--show", action="store_true", help="print the commands' output")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        write_tags(Path(folder, "tags.jsonl"))
        for name in arguments.cases:
            measure(name, Path(folder), arguments.show)


if __name__ == "__main__":
    main()
