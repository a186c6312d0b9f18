"""How far `prove` reaches. `gallery` proves each program against the library, beside plain enumeration in the same
time. `planted` hides a bug at each of some lengths. `trained` finds where trained programs are wrong.
`random` compares its methods with enumeration on random pairs."""

import argparse
import itertools
import sys
import time
from collections import Counter
from pathlib import Path

import tprog
from tprog.data.metrics import percent
from tprog.data.task_examples import size_task
from tprog.data.tasks import TASKS
from tprog.rasp import aggregate_sum, indices, length, library, select_all, to_program, tokens, where
from tprog.verification.proof.question import Question

ROOT = Path(__file__).parent.parent
SHAPES = {"sort": (3, 8, 4), "reverse": (3, 8, 2), "double-hist": (3, 4, 2), "hist": (1, 4, 2)}
ASSUMED = {
    "addition": library.count("+") == 1,
    "count": (length == 2) & (library.at_index(0) <= library.at_index(1)),
}


def listed_length(question, seconds, longest):
    """The length up to which the interpreter could try every input in this time, from its rate on the first few."""
    inputs = list(itertools.islice(itertools.product(question.vocabulary, repeat=min(longest, 12)), 4096))
    began = time.monotonic()
    question.outputs(inputs, 40)
    affordable = seconds * len(inputs) / (time.monotonic() - began)
    totals = itertools.accumulate(len(question.vocabulary) ** n for n in range(1, longest + 1))
    return sum(total <= affordable for total in totals)


def gallery(options):
    print("| Program | Result | Up to | Seconds | Method | Enumeration reaches |\n|---|---|---|---|---|---|")
    for name in options.names or TASKS:
        sized, program = size_task(TASKS[name], 16, 16), tprog.load(ROOT / "gallery" / name)
        settings = {"vocabulary": sized.symbols, "assume": ASSUMED.get(name), "time_limit": options.seconds}
        began = time.monotonic()
        proof = tprog.prove(program, name, max_length=sized.longest, **settings)
        seconds, vocabulary = time.monotonic() - began, tuple(program.read(sized.symbols))
        question = Question(program, to_program(library.TASKS[name](), vocabulary=vocabulary), vocabulary)
        cells = [name, proof.result, " ".join(proof.input or ()) or proof.max_length, f"{seconds:.1f}"]
        print(
            "|",
            " | ".join(
                map(str, [*cells, ", ".join(proof.methods), listed_length(question, options.seconds, sized.longest)])
            ),
            "|",
            flush=True,
        )


def planted(options):
    ones = aggregate_sum(select_all, tokens == 1)
    bugs = {
        "hist, on more than 27 ones": ("hist", (ones > 27) & (indices == 0), 28),
        "sort, on 24 tokens with 20 ones": ("sort", (length >= 24) & (ones == 20), 24),
        "reverse, where 29 tokens add up to 333": (
            "reverse",
            (aggregate_sum(select_all, tokens) == 333) & (indices == 28),
            29,
        ),
        "most-freq, on a token 20 times and a 7": (
            "most-freq",
            (library.hist() == 20) & (library.at_index(20) == 7),
            21,
        ),
    }
    for label, (name, trigger, shortest) in bugs.items():
        began, wrong = time.monotonic(), where(trigger, 99, library.TASKS[name]())
        proof = tprog.prove(wrong, ROOT / "gallery" / name, vocabulary=range(13), time_limit=options.seconds)
        found = f"found at {len(proof.input)}" if proof.input else f"not found up to {proof.max_length}"
        print(f"{label}: {found}, of {shortest}, in {time.monotonic() - began:.1f} s", flush=True)


def trained(options):
    print(
        "| Task | Seed | Test tokens right | Shortest wrong input | Its output | Seconds |\n|---|---|---|---|---|---|"
    )
    for (name, shape), seed in itertools.product(SHAPES.items(), range(3)):
        result = tprog.learn(name, shape=tprog.Shape(*shape), refine=False, seed=seed)
        began, proof = time.monotonic(), tprog.prove(result, name, time_limit=options.seconds)
        found = (" ".join(proof.input), " ".join(proof.outputs[0])) if proof.input else (repr(proof), "")
        accuracy = percent(result.metrics["test"]["token_accuracy"])
        print(f"| {name} | {seed} | {accuracy} | {' | '.join(found)} | {time.monotonic() - began:.1f} |", flush=True)


def random(options):
    sys.path.insert(0, str(ROOT / "tests"))
    from random_questions import random_question, shortest_by_each_method, shortest_by_enumeration

    counts = Counter()
    for question in map(random_question, range(options.pairs)):
        shortest = shortest_by_enumeration(question)
        counts["equal" if shortest is None else f"differ at {shortest}"] += 1
        counts.update(
            f"{name} {'right' if n == shortest else 'WRONG'}" for name, n in shortest_by_each_method(question).items()
        )
    print(dict(sorted(counts.items())))


def main():
    parts = {part.__name__: part for part in (gallery, planted, trained, random)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("names", nargs="*", help="of the gallery's programs")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--pairs", type=int, default=1000)
    options = parser.parse_args()
    parts[options.part](options)


if __name__ == "__main__":
    main()
