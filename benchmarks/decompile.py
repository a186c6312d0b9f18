"""Decompiles the checkpoints of D-RASP (arXiv 2602.08857) that are in FOLDER, each in a subfolder under its own name.

It is given 2,000 inputs of the training sizes, up to 50. Agreement is then measured on 600 fresh ones, a third each of
up to 50, 100 and 150. `rule` is how often the program gives the task's own answer on those.
"""

import argparse
import itertools
import json
import string
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from random import Random

import tprog
from tprog.decompiler.networks.inputs import read_inputs
from tprog.decompiler.networks.loading import load_network

SPECIAL = ["<bos>", "<sep>", "<eos>", "<pad>"]
NUMBERS = list(map(str, range(150)))


def completing(prompt, answer, end=True):
    tokens = ["<bos>", *prompt, "<sep>", *answer, *["<eos>"] * end]
    return {"input": tokens, "scored": list(range(len(prompt) + 1, len(tokens) - 1)), "rule": tokens[len(prompt) + 2 :]}


def untied_bits(random, size):
    ones = random.choice([count for count in range(size + 1) if 2 * count != size])
    return random.sample(["1"] * ones + ["0"] * (size - ones), size), str(int(2 * ones > size))


def bin_majority(random, size):
    bits, answer = untied_bits(random, size)
    return completing(bits, [answer], end=False)


def interleave(random, size):
    streams, answers = zip(*(untied_bits(random, max(1, size // 3)) for _ in range(3)))
    return completing(list(itertools.chain(*zip(*streams))), answers)


def majority(random, size):
    while True:
        letters = random.choices(string.ascii_lowercase, k=size)
        (top, count), *second = Counter(letters).most_common(2)
        if not second or second[0][1] < count:
            return completing(letters, [top], end=False)


def addition(random, size):
    first = random.randint(1, max(4, size) - 2)
    lengths = (first, max(4, size) - 1 - first)
    left, right = (random.getrandbits(n) | (n > 1) << (n - 1) for n in lengths)
    return completing(f"{left:b}+{right:b}", f"{left + right:b}")


def count(random, size):
    size = max(2, size)
    first = random.randint(0, 150 - size)
    return completing([NUMBERS[first], NUMBERS[first + size - 1]], NUMBERS[first : first + size])


def bigram_copy(random, size):
    unused, tokens = {a: set(NUMBERS[:16]) for a in NUMBERS[:16]}, [random.choice(NUMBERS[:16])]
    while len(tokens) < size:
        tokens.append(max(sorted(unused[tokens[-1]]), key=lambda b: len(unused[b]) + 3 * random.random()))
        unused[tokens[-2]].remove(tokens[-1])
    return completing(tokens, tokens)


def distinct(step):
    return lambda random, size: completing(tokens := random.sample(NUMBERS, size), tokens[::step])


def language(symbols, moves, accepting, in_runs=False):
    """`moves` has each state's successors by symbol. Each word is a random walk that can still end at its length.

    The network for Tomita 3 was trained on words of a few long runs, so that walk keeps to its symbol for a while.
    """
    alive = [set(accepting)]
    for _ in range(160):
        alive.append({state for state, row in enumerate(moves) if alive[-1] & set(row.values())})

    def draw(random, size):
        size = next(n for n in (*range(size, 0, -1), *range(size, 9)) if 0 in alive[n])
        states, word, run = [0], [], 0
        for left in reversed(range(size)):
            allowed = [symbol for symbol, after in moves[states[-1]].items() if after in alive[left]]
            word.append(word[-1] if run and word[-1] in allowed else random.choice(allowed))
            run = run - 1 if run else in_runs * int(random.triangular(0, left + 1, 0))
            states.append(moves[states[-1]][word[-1]])
        sets = ([*(s for s in symbols if s in moves[state]), *["<eos>"] * (state in accepting)] for state in states)
        return {"input": ["<bos>", *word], "rule": list(map("|".join, sets))}

    return list(symbols), draw


def brackets(most):
    steps = (("a", 1), ("b", -1))
    return language("ab", [{s: d + step for s, step in steps if 0 <= d + step <= most} for d in range(most + 1)], [0])


TASKS = {
    "addition": (["0", "1", "+"], addition),
    "bce_D2": brackets(2),
    "bce_D4": brackets(4),
    "bce_aastar": language("a", [{"a": 1}, {"a": 0}], [0]),
    "bce_ababstar": language("ab", [{"a": 1}, {"b": 2}, {"a": 3}, {"b": 0}], [0]),
    "bce_tomita1": language("01", [{"1": 0}], [0]),
    "bce_tomita3": language("01", [{"0": 0, "1": 1}, {"0": 2, "1": 0}, {"0": 3}, {"0": 2, "1": 1}], [0, 1, 3], True),
    "bce_tomita5": language("01", [{"0": state ^ 1, "1": state ^ 2} for state in range(4)], [0]),
    "bin_majority": (["0", "1"], bin_majority),
    "bin_majority_interleave": (["0", "1"], interleave),
    "count": (NUMBERS, count),
    "majority": (list(string.ascii_lowercase), majority),
    "unique_bigram_copy": (NUMBERS[:16], bigram_copy),
    "unique_copy": (NUMBERS, distinct(1)),
    "unique_reverse": (NUMBERS, distinct(-1)),
}


def measure(folder, out, options):
    (symbols, draw), random, sets = (
        TASKS[folder.name.split("-")[0]],
        Random(options.seed),
        folder.name.startswith("bce"),
    )
    names = [*symbols, *SPECIAL]
    spelled = (lambda token: names.index(token)) if options.ids else str

    def rows(count, low, high):
        drawn = [draw(random, random.randint(low, high)) for _ in range(count)]
        rules = [["|".join(str(spelled(t)) for t in answer.split("|")) for answer in row.pop("rule")] for row in drawn]
        return [row | {"input": list(map(spelled, row["input"]))} for row in drawn], rules

    out.mkdir(parents=True, exist_ok=True)
    (out / "inputs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows(2000, 1, options.size)[0]))
    (out / "tokens.txt").write_text("\n".join(names))
    flags = (
        ["--sets"] * sets
        + ["--no-mechanism"] * (not options.mechanism)
        + ["--tokens", out / "tokens.txt"] * (not options.ids)
    )
    began = time.monotonic()
    with (out / "log.txt").open("w") as log:
        command = ["decompile", folder, "--inputs", out / "inputs.jsonl", "--out", out / "run", "--overwrite", *flags]
        subprocess.run(
            [sys.executable, "-m", "tprog", *command, "--seed", str(options.seed)], stdout=log, stderr=log, check=True
        )
    seconds, program, agreements, as_rule = time.monotonic() - began, tprog.load(out / "run"), [], []
    for low in (1, 51, 101):
        fresh, rules = rows(200, low, low + 49)
        network, queries = load_network(folder, read_inputs(fresh), None if options.ids else names, sets, 0)
        answers = {case.tokens: list(case.answer) for case in network.answer(queries)}
        outputs = [
            [token for token in slots if token is not None]
            for slots in program.output_slots([row["input"] for row in fresh])
        ]
        agreements.append(
            sum(answers[tuple(map(str, row["input"]))] == output for row, output in zip(fresh, outputs)) / 2
        )
        as_rule += map(list.__eq__, rules, outputs)
    model = json.loads((out / "run" / "metrics.json").read_text())["model"]
    shortest = len(model["disagreements"][0]["input"]) if model["disagreements"] else "none"
    verdicts = Counter(variable["verdict"] for variable in model["variables"])
    used = f"{verdicts['used']} of {verdicts['used'] + verdicts['not found']}"
    figures = [
        f"{sum(agreements) / 3:.1f}",
        " / ".join(f"{share:g}" for share in agreements),
        f"{sum(as_rule) / 6:.1f}",
    ]
    print(
        "|",
        " | ".join(map(str, [folder.name, *figures, len(program.operations), shortest, used, round(seconds)])),
        "|",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="beginnings of the checkpoints' names; by default all")
    parser.add_argument("--mechanism", action="store_true")
    parser.add_argument("--ids", action="store_true", help="give ids, and no token list")
    parser.add_argument("--size", type=int, default=50, help="the largest size of a given input")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="keeps the runs")
    options = parser.parse_args()
    print("| Checkpoint | Agreement | By size | Rule | Operations | Shortest difference | Variables used | Seconds |")
    with tempfile.TemporaryDirectory() as scratch:
        for folder in sorted(options.folder.iterdir()):
            if folder.name.split("-")[0] in TASKS and folder.name.startswith(tuple(options.names) or ""):
                measure(folder, (options.out or Path(scratch)) / folder.name, options)
