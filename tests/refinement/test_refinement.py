"""Refinement, from poor programs over tasks that it has never been told about."""

import subprocess
import sys
from dataclasses import replace
from random import Random

import pytest

from tprog.data.examples import Dataset, Example
from tprog.data.metrics import score_program
from tprog.program import Copy, Layout, Lookup, Map, Pairs, Program, Readout, Sum, Variable, Votes, WordClass
from tprog.program.variables import program_size, variable_domains
from tprog.progress import Monitor
from tprog.refinement.refine import refine

LETTERS = ("p", "q", "r", "s")


def dataset_of(answer, layout=None, count=500):
    random = Random(0)
    inputs = [tuple(random.choices(LETTERS, k=random.randint(1, 6))) for _ in range(count)]
    examples = tuple(Example(tokens, tuple(answer(tokens))) for tokens in inputs)
    return Dataset(examples[100:], examples[:100], layout or Layout(), LETTERS, 6)


def untrained(dataset, seed=0, layers=2):
    """A program shaped like the gradient learner's, with every choice made at random."""
    random, program = Random(seed), Program((), "tokens", LETTERS, 6, dataset.layout)
    for index in range(3 * layers):
        domains = variable_domains(program)
        first, second, third = random.choices(list(domains), k=3)
        pairs = Pairs(first, second, tuple((random.choice(domains[first]), query) for query in domains[second]))
        rows = tuple(((a, b), random.randrange(4)) for a in domains[first] for b in domains[second])
        options = [
            Copy(f"v{index}", pairs, third, sees_start=True),
            Sum(f"v{index}", pairs, sees_start=True),
            Map(f"v{index}", Lookup((Variable(first), Variable(second)), rows, 0)),
        ]
        program = replace(program, operations=(*program.operations, options[index % 3]))
    classes = dataset.classes
    terms = tuple(
        Votes(name, tuple((value, tuple(random.randrange(9) for _ in classes)) for value in domain))
        for name, domain in variable_domains(program).items()
    )
    return replace(program, output=Readout(classes, (0,) * len(classes), terms))


def accuracy(program, dataset):
    return score_program(program, dataset.validation).token_accuracy


@pytest.mark.parametrize(
    ("answer", "layout"),
    [
        (lambda tokens: ["twice" if tokens.count(token) > 1 else "once" for token in tokens], Layout()),
        (lambda tokens: [str(tokens[: i + 1].count("q") % 2) for i in range(len(tokens))], Layout(causal=True)),
        (lambda tokens: ["yes" if "r" in tokens else "no"], Layout("last")),
    ],
)
def test_a_poor_program_becomes_a_short_exact_one(answer, layout):
    dataset, updates = dataset_of(answer, layout), []
    pick, *others = refine(untrained(dataset), dataset, Monitor(report=updates.append), seed=0)
    assert accuracy(pick, dataset) == 1 and len(pick.operations) <= 3 and isinstance(pick.output, str)
    assert all(program_size(other) < program_size(pick) and accuracy(other, dataset) < 1 for other in others)
    assert updates and updates[0].stage == "refining"


@pytest.mark.slow
def test_random_labels_give_a_front_that_repeats_and_loses_nothing():
    random = Random(1)
    dataset = dataset_of(lambda tokens: random.choices("xy", k=len(tokens)), count=160)
    program = untrained(dataset)
    front = refine(program, dataset, Monitor(), seed=3)
    assert accuracy(program, dataset) <= accuracy(front[0], dataset) < 0.7
    assert front == refine(program, dataset, Monitor(), seed=3)
    accuracies = [accuracy(member, dataset) for member in sorted(front, key=program_size)]
    assert accuracies == sorted(set(accuracies))


def test_an_interruption_returns_the_best_so_far():
    dataset = dataset_of(lambda tokens: sorted(tokens))
    program, updates = untrained(dataset), []
    monitor = Monitor(report=lambda update: (updates.append(update), monitor.interrupted.set()))
    assert accuracy(refine(program, dataset, monitor, seed=0)[0], dataset) > accuracy(program, dataset)
    assert len(updates) == 1
    assert refine(program, dataset, monitor, seed=0) == (program,)


@pytest.mark.parametrize("answer", ["each", "pooled"])
def test_a_language_program_loses_the_terms_that_do_not_help(answer):
    def label(tokens):
        tags = ["x" if token in "pq" else "y" for token in tokens]
        return tags if answer == "each" else [max("xy", key=tags.count)]

    dataset = replace(dataset_of(label, Layout(answer)), vocabulary=None)
    words = (WordClass("useful", "word", (("p", "q"),), 1), WordClass("noise", "word", (("p", "r"),), 1))
    terms = (Votes("useful", ((0, (5, 0)), (1, (0, 5)))), Votes("noise", ((0, (0, 6)), (1, (6, 0)))))
    program = Program(words, Readout(("x", "y"), (0, 0), terms), None, layout=dataset.layout)
    pick = refine(program, dataset, Monitor(), seed=0)[0]
    assert accuracy(pick, dataset) > accuracy(program, dataset)
    assert "noise" not in [operation.name for operation in pick.operations]


def test_numba_loads_only_for_refinement():
    code = "import sys, tprog.simplify, tprog.emit; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
