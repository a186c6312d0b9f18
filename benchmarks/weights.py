"""Compiled weights against the interpreter, and what compiling costs.

every    each library and gallery program on every input at |V| = N = 8
long     each of them at length 64: the time and peak memory of `tprog compile`, and sampled inputs
random   random well-typed programs
files    the given program.json files or runs, such as trained ones, on sampled inputs
truth    the stored edges and subspaces of the gallery's exact weights, against a separate patcher and the interpreter
realistic  the same for realistic weights, with their accuracies
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import astuple, replace
from pathlib import Path
from random import Random

import tprog
from tprog.compiler.inputs import random_rows
from tprog.compiler.weights import compile_weights
from tprog.data.task_examples import size_task
from tprog.data.tasks import TASKS
from tprog.rasp import length, library, to_program, tokens
from tprog.rasp.programs import read_vocabulary
from tprog.store.program_json import save_program
from tprog.targets import load_target
from tprog.transformer.load import load_weights

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "tests"))
LONG = 64
COUNTERPARTS = {
    "length": length,
    "frac_prevs": library.frac_prevs(tokens == 0),
    "prefix_sum": library.prefix_sum(),
    "shift_by": library.shift_by(2),
    "detect_pattern": library.detect_pattern([0, 1, 2]),
    "pair_balance": library.pair_balance(0, 1),
    "shuffle_dyck": library.shuffle_dyck([(0, 1), (2, 3), (4, 5)]),
    "sort_unique": library.sort_unique(),
    "sort_freq": library.sort_freq(),
    "count_less_freq": library.count_less_freq(2),
    "count": library.count(0),
}


def programs(names, vocab_size, longest=None):
    """Each program's name, the task that sizes it and draws its inputs, and the program at that size."""
    found = {name: (name, build()) for name, build in library.TASKS.items()}
    found |= {name: ("hist", expression) for name, expression in COUNTERPARTS.items()}
    found |= {
        f"gallery/{name}": (name, ROOT / "gallery" / name) for name in TASKS if (ROOT / "gallery" / name).exists()
    }
    for name, (task, target) in found.items():
        if names and name not in names and name.split("/")[0] not in names:
            continue
        sized = size_task(TASKS[task], vocab_size, 8)
        most, vocabulary = longest or sized.longest, read_vocabulary(sized.symbols)
        if isinstance(target, Path):
            program = load_target(target)
            program = replace(program, vocabulary=vocabulary, max_length=min(most, program.max_length or most))
        else:
            program = to_program(target, vocabulary=vocabulary, max_length=most)
        yield name, replace(sized, longest=program.max_length), program


def built(program):
    from tprog.transformer.model import CompiledModel

    return CompiledModel.from_tensors(*compile_weights(program))


def disagreements(model, program, inputs):
    return sum(
        ours != theirs for ours, theirs in zip(model.output_slots(inputs), program.output_slots(inputs), strict=True)
    )


def sizes(model):
    sizes = model.config.architecture
    return sizes.n_layers, sizes.d_model, sizes.parameters


def every(arguments):
    yield "Program", "Layers", "Width", "Parameters", "Inputs", "Disagreements"
    for name, sized, program in programs(arguments.only, 8):
        inputs = [item for n in range(1, sized.longest + 1) for item in itertools.product(sized.symbols, repeat=n)]
        yield name, *sizes(model := built(program)), len(inputs), disagreements(model, program, inputs)


def long(arguments):
    yield "Program", "Length", "Seconds", "Peak MB", "Layers", "Width", "Parameters", "Inputs", "Disagreements"
    with tempfile.TemporaryDirectory() as root:
        # All compile before any is loaded, because a child's peak memory starts from its parent's.
        compiled = []
        for name, sized, program in programs(arguments.only, 16, LONG):
            save_program(program, (folder := Path(root, name)) / "program.json")
            began = time.perf_counter()
            child = subprocess.Popen([sys.executable, "-m", "tprog", "compile", folder], stdout=subprocess.DEVNULL)
            _, child.returncode, usage = os.wait4(child.pid, 0)
            megabytes = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
            compiled.append((name, sized, program, folder, f"{time.perf_counter() - began:.1f}", megabytes))
        for name, sized, program, folder, seconds, megabytes in compiled:
            model, inputs = (
                load_weights(folder),
                [example.tokens for example in sized.fresh_examples(arguments.inputs, 0)],
            )
            yield (
                name,
                sized.longest,
                seconds,
                megabytes,
                *sizes(model),
                len(inputs),
                disagreements(model, program, inputs),
            )


def random(arguments):
    from random_programs import random_inputs, random_program

    yield "Random programs", "Inputs each", "Disagreements"
    drawn = ((seed, random_program(seed)) for seed in range(arguments.programs))
    wrong = sum(disagreements(built(program), program, random_inputs(program, seed, 100)) for seed, program in drawn)
    yield arguments.programs, 100, wrong


def files(arguments):
    yield "Program", "Operations", "Layers", "Width", "Parameters", "Inputs", "Disagreements"
    for path in arguments.only:
        program, draw = load_target(path), Random(0)
        program = replace(program, max_length=program.max_length or LONG)
        lengths = itertools.islice(itertools.cycle(range(1, program.max_length + 1)), arguments.inputs)
        inputs, model = [draw.choices(program.vocabulary, k=n) for n in lengths], built(program)
        yield path, len(program.operations), *sizes(model), len(inputs), disagreements(model, program, inputs)


def truth(arguments, realistic=False):
    from edge_patching import Patcher, subspace_accuracies

    accuracies = ("Sequences", "Interchanges", "Strictness", "With noise") * realistic
    circuit = "Pairs", "Edges", "Missed", "Extra", "Largest gap in effect", "Nodes with no edge"
    yield "Program", "CPU seconds", *circuit, "Subspaces", "Worst reading", *accuracies
    for name, _, program in programs(arguments.only or ["gallery"], 8, arguments.length):
        if realistic and program.scans:
            continue
        with tempfile.TemporaryDirectory() as folder:
            began = time.process_time()
            tprog.compile(program, folder, realistic=realistic, seed=arguments.seed)
            seconds, found, model = time.process_time() - began, Patcher(Path(folder)).effects(), load_weights(folder)
        config = model.config
        listed = dict(zip(config.edges, config.edge_effects))
        gap = max(abs(listed.get(edge, 0) - found.get(edge, 0)) for edge in listed | found)
        nodes = {f"blocks.{n}.attn.head.{h}" for n, row in enumerate(config.heads) for h, it in enumerate(row) if it}
        nodes |= {f"blocks.{n}.mlp" for n, variables in enumerate(config.mlps) if variables}
        readings = subspace_accuracies(model, program, random_rows(program, arguments.inputs, 10**6))
        shares = [min(readings.values()), *(astuple(config.realistic)[1:] if realistic else ())]
        yield (
            name, f"{seconds:.1f}", len(model.pairs), len(listed), len(listed.keys() - found),
            len(found.keys() - listed), f"{gap:.3f}", len(nodes - {source for source, _ in listed}),
            f"{len(readings)} of {len(program.operations) + 2}", *(f"{100 * share:.2f}" for share in shares),
        )  # fmt: skip


def realistic(arguments):
    return truth(arguments, realistic=True)


def main():
    parts = {part.__name__: part for part in (every, long, random, files, truth, realistic)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("only", nargs="*", help="names of programs, `gallery`, or the files")
    parser.add_argument("--inputs", type=int, default=512, help="sampled for each program")
    parser.add_argument("--programs", type=int, default=1000, help="random ones")
    parser.add_argument("--length", type=int, help="the most tokens, for `truth` and `realistic`; by default as at 8/8")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for number, row in enumerate(parts[arguments.part](arguments)):
        print("|", " | ".join(f"{cell:,}" if isinstance(cell, int) else cell for cell in row), "|", flush=True)
        if number == 0:
            print("|---" * len(row) + "|")


if __name__ == "__main__":
    main()
