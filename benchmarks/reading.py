"""Processor seconds of `verify`, `prove`, `explain`, `report` and `export`, from Python and from the shell.

The programs look up a token by its rank among the earlier ones, in three operations, or do so ten times in a row.
`prove` compares two spellings of one on up to 16 tokens.
"""

import argparse
import contextlib
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from random import Random

import tprog
from tprog.emit import emit_python
from tprog.rasp import EQ, GEQ, LT, aggregate, positions, select, select_closest, selector_width, to_program, tokens
from tprog.store.program_json import save_program

SIZES = {  # rounds of three operations, symbols, and tokens in an input
    "small": (1, 7, 7),
    "10 × the tokens": (1, 7, 160),
    "100 × the tokens": (1, 7, 1600),
    "10 × the operations": (10, 7, 16),
    "10 × the symbols": (1, 160, 16),
}


def ranking(rounds, earlier):
    values = tokens
    for _ in range(rounds):
        smaller = selector_width(select(values, values, LT) & earlier)
        values = aggregate(select_closest(positions, smaller % 7 + 1, EQ), values)
    return values


def seconds(function, *arguments, **options):
    def used():
        return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

    began = used()
    function(*arguments, **options)
    return used() - began


def commands(rounds, symbols, length):
    """Writes two equal programs, and gives each command's call and its arguments in the shell."""
    for name, earlier in (("a", select(positions, positions, LT)), ("b", ~select(positions, positions, GEQ))):
        program = to_program(ranking(rounds, earlier), vocabulary=range(symbols), max_length=length)
        save_program(program, Path(name, "program.json"))
        Path(name, "program.py").write_text(emit_python(program).text, encoding="utf-8")
    text, proved = " ".join(map(str, Random(0).choices(range(symbols), k=length))), min(length, 16)
    return {
        "verify": (lambda: tprog.verify("a"), []),
        "prove": (lambda: tprog.prove("a", "b", max_length=proved), ["b", "--max-length", str(proved)]),
        "explain": (lambda: str(tprog.explain("a", text, 1)), [text, "--position", "1"]),
        "report": (lambda: tprog.report("a", [text]), ["--example", text]),
        "export": (lambda: tprog.export("a"), []),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commands", nargs="*", default=["verify", "prove", "explain", "report", "export"])
    parser.add_argument("--sizes", nargs="*", type=int, default=range(len(SIZES)), help="rows, from 0")
    parser.add_argument("--shell", action="store_true", help="time the commands, start-up included, not the functions")
    options = parser.parse_args()
    print("| Input |", *(f"`{name}` |" for name in options.commands), "\n|---|" + "---|" * len(options.commands))
    for label, size in map([*SIZES.items()].__getitem__, options.sizes):
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            calls = commands(*size)
            print(f"| {label} |", end="")
            for name in options.commands:
                function, arguments = calls[name]
                line = [sys.executable, "-m", "tprog", name, "a", *arguments]
                spent = (
                    seconds(subprocess.run, line, check=True, capture_output=True)
                    if options.shell
                    else seconds(function)
                )
                print(f" {spent:.1f} |", end="", flush=True)
            print()


if __name__ == "__main__":
    main()
