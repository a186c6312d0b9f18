"""Processor seconds of each command, from Python and from the shell, on a small input and on one ten times its size.

The task replaces each token by the number of earlier tokens that are smaller, modulo 7. The large input has ten times
the examples for the commands that learn or score, and ten times the tokens for the others.
"""

import argparse
import contextlib
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

import tprog

UNKNOWN = 3  # the status of a proof that ran out of work
SYMBOLS = [str(digit) for digit in range(7)]


def seconds(function, *arguments, **options):
    def used():
        return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    began = used()
    function(*arguments, **options)
    return used() - began


def commands(scale):
    """Each command's positional arguments and options, in an order in which each finds the files that it needs."""
    random, length = Random(0), 16 * scale
    with Path("examples.jsonl").open("w") as file:
        for _ in range(2000 * scale):
            tokens = random.choices(range(7), k=random.randint(1, 12))
            answer = [sum(other < token for other in tokens[:place]) % 7 for place, token in enumerate(tokens)]
            print(json.dumps({"input": tokens, "output": answer}), file=file)
    Path("grid.toml").write_text(f'source = "hist"\nmethod = "search"\nexamples = 200\nseed = {[*range(scale)]}\n')
    text, again = " ".join(random.choices(SYMBOLS, k=length)), {"overwrite": True}
    return {
        "learn": (["examples.jsonl"], {"out": "run", **again}),
        "run": (["run", text], {}),
        "evaluate": (["run", "examples.jsonl"], {}),
        "explain": (["run", text], {"position": 1}),
        "report": (["run"], {}),
        "pick": (["run", 0], {"out": "picked", **again}),
        "export": (["run"], {}),
        "prove": (["run", "run/program.json"], {"max_length": length}),
        "compile": (["run"], {"out": "weights", "max_length": length, **again}),
        "verify": (["weights"], {}),
        "baseline": (["examples.jsonl"], {"out": "network", "steps": 100, **again}),
        "decompile": (["network"], {"out": "read", "mechanism": False, "time_limit": 5, **again}),
        "sweep": (["grid.toml"], {"out": "grid", "workers": 1}),
    }


def in_python(name, arguments, options):
    return tprog.load(arguments[0])(arguments[1]) if name == "run" else str(getattr(tprog, name)(*arguments, **options))


def in_shell(name, arguments, options):
    flags = []
    for option, value in options.items():
        flag = option.replace("_", "-")
        flags += [f"--{'' if value else 'no-'}{flag}"] if isinstance(value, bool) else [f"--{flag}", str(value)]
    done = subprocess.run([sys.executable, "-m", "tprog", name, *map(str, arguments), *flags], capture_output=True)
    assert done.returncode in (0, UNKNOWN), done.stderr


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--skip", nargs="*", default=[], help="commands to leave out")
    skipped, rows = parser.parse_args().skip, {}
    for call in (in_python, in_shell):
        for scale in (1, 10):
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                for name, given in commands(scale).items():
                    if name not in skipped:
                        rows.setdefault(name, []).append(f"{seconds(call, name, *given):.1f}")
                        print(call.__name__, scale, name, rows[name][-1], file=sys.stderr)
    print("| | Python | × 10 | Shell | × 10 |\n|---|---|---|---|---|")
    for name, figures in rows.items():
        print(f"| `{name}` |", *(f"{figure} |" for figure in figures))


if __name__ == "__main__":
    main()
