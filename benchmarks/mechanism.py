"""Realistic weights of the gallery's fixed-depth programs at 8/8, and what `decompile` finds in them.

`compile` trains the weights into FOLDER. The other parts read them: `known` tests the true program's variables, `blind`
decompiles the weights and matches what it finds with those, and `controls` tests them where they should not be found.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import torch

import tprog
from tprog.budget import Stopwatch
from tprog.data.task_examples import size_task
from tprog.data.tasks import TASKS
from tprog.decompiler.mechanism.variables import VariableTester, untrained
from tprog.decompiler.networks.loading import load_network
from tprog.program.interpreter import execute, make_batch
from tprog.progress import Monitor
from tprog.rasp.programs import read_vocabulary

GALLERY = Path(__file__).parent.parent / "gallery"
NAMES = [name for name in TASKS if name not in ("addition", "parity", "count")]
SECONDS = 230


def gallery_program(name):
    sized = size_task(TASKS[name], 8, 8)
    return replace(tprog.load(GALLERY / name), vocabulary=read_vocabulary(sized.symbols), max_length=sized.longest)


def compiled(name, folder, seed):
    tprog.compile(gallery_program(name), folder / name, realistic=True, seed=seed, overwrite=True)
    return []


def true_layers(config):
    """As sites count them, where 0 is the embeddings."""
    return [(variable.name, variable.layer + 1) for variable in config.variables[2:]]


def examined(program, network, queries, seed):
    """On the network's own answers, even where they are not the program's, so that no control is let off."""
    cases = network.answer(queries[:1600])
    return VariableTester(program, network, cases, seed).findings(Monitor().within(SECONDS))


def located(findings, layers):
    """`findings` by the true variables' names."""
    right = [name for name, layer in layers if findings.get(name, {}).get("used") == layer]
    return [f"{len(right)} of {len(layers)}", {name: findings.get(name) for name, _ in layers if name not in right}]


def where(finding):
    return {finding["verdict"]: finding["layer"] if finding["verdict"] == "used" else finding["reason"]}


def known(name, folder, seed):
    network, queries = load_network(folder / name, [], None, False, seed)
    findings = examined(tprog.load(folder / name), network, queries, seed)
    return located({f.name: where(vars(f)) for f in findings}, true_layers(network.compiled.config))


def partitions(program):
    """For each variable, which cells of some inputs hold equal values. Two variables that agree in that are one."""
    random = Random(0)
    rows = [random.choices(program.vocabulary, k=program.max_length) for _ in range(300)]
    batch = make_batch(program.layout, rows)
    found = {}
    for name, column in execute(program.operations, batch).items():
        _, firsts, classes = np.unique(column.codes[:, 1:].ravel(), return_index=True, return_inverse=True)
        found[name] = firsts[classes].tobytes()
    return found


def blind(name, folder, seed):
    truth = tprog.load(folder / name)
    result = tprog.decompile(folder / name, out=folder / f"{name}-found", seed=seed, overwrite=True)
    own = partitions(replace(result.program, vocabulary=truth.vocabulary, max_length=truth.max_length))
    by_partition = {own[finding["name"]]: where(finding) for finding in result.metrics["model"]["variables"]}
    findings = {name: by_partition[key] for name, key in partitions(truth).items() if key in by_partition}
    layers = true_layers(tprog.load_weights(folder / name).config)
    return [f"{100 * result.metrics['model']['agreement']:.1f}", *located(findings, layers)]


def controls(name, folder, seed):
    """How many variables are `used` in an untrained copy, and of another task's program in the trained weights."""
    program, (network, queries) = tprog.load(folder / name), load_network(folder / name, [], None, False, seed)
    others = [gallery_program(other) for other in NAMES[NAMES.index(name) + 1 :] + NAMES[: NAMES.index(name)]]
    wrong = replace(others[0], vocabulary=program.vocabulary, max_length=program.max_length, layout=program.layout)
    wrong = next((other for other in others if other.vocabulary == program.vocabulary), wrong)
    reset = replace(network, module=untrained(network.module))
    trials = [(program, reset), (replace(wrong, max_length=program.max_length, layout=program.layout), network)]
    found = [examined(*trial, queries, seed) for trial in trials]
    return [f"{sum(finding.verdict == 'used' for finding in some)} of {len(some)}" for some in found]


if __name__ == "__main__":
    parts = {"compile": compiled, "known": known, "blind": blind, "controls": controls}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    for name in options.names:
        watch = Stopwatch()
        figures = parts[options.part](name, options.folder, options.seed)
        print("|", " | ".join(map(str, [name, *figures, f"{watch.seconds:.0f} s"])), "|", flush=True)
