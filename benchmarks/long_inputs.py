"""Processor time and peak memory of the gallery's programs, and of compound selectors, on long and short inputs."""

import argparse
import time
import tracemalloc
from pathlib import Path
from random import Random

import tprog
from tprog.data.task_examples import size_task
from tprog.data.tasks import TASKS
from tprog.emit import emit_python
from tprog.program import And, Copy, Layout, Mean, Not, Or, Program, Relation, Sum


def programs():
    for folder in sorted((Path(__file__).parent.parent / "gallery").glob("*/")):
        yield folder.name, tprog.load(folder)
    smaller, near = Relation("tokens", "tokens", "<", 2), Not(Relation("positions", "positions", ">", -5))
    selector = Or((And((smaller, near)), Relation("tokens", "positions", "==", 1)))
    heads = (Sum("a", selector, "positions"), Mean("b", Not(selector), "tokens"), Copy("c", selector, "b"))
    yield "compound, causal", Program(heads, "c", tuple(range(10_000)), layout=Layout(causal=True))


def seconds(function, *arguments):
    began = time.process_time()
    function(*arguments)
    return time.process_time() - began


def megabytes(function, *arguments):
    tracemalloc.start()
    function(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokens", type=int, default=10_000, help="in each input")
    parser.add_argument("--inputs", type=int, default=1)
    parser.add_argument("--memory", action="store_true", help="report the peak of allocated megabytes, not seconds")
    arguments, random = parser.parse_args(), Random(0)
    measure = megabytes if arguments.memory else seconds
    print("| Program | `output_slots` | One call each | `program.py` |\n|---|---|---|---|")
    for name, program in programs():
        if program.layout.generates:
            continue
        tokens = list(map(str, program.vocabulary or size_task(TASKS[name], 16, 16).symbols))
        inputs = [random.choices(tokens, k=arguments.tokens) for _ in range(arguments.inputs)]
        namespace = {"__name__": "program"}
        exec(emit_python(program).text, namespace)
        each = [measure(list, map(run, inputs)) for run in (program, namespace["run"])]
        print(f"| {name} |", *(f"{figure:.3f} |" for figure in (measure(program.output_slots, inputs), *each)))


if __name__ == "__main__":
    main()
