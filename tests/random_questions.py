"""Seeded pairs of programs, most of which differ by one small edit or not at all, and what enumeration says of them."""

import contextlib
import itertools
from dataclasses import replace
from random import Random

from random_programs import random_program

from tprog.errors import TprogError
from tprog.program.interpreter import without_blanks
from tprog.sampling import draw_inputs
from tprog.simplify.simplify import simplify
from tprog.verification.proof.bounded import BoundedChecker
from tprog.verification.proof.miter import Effort, solve
from tprog.verification.proof.question import GaveUp, Question
from tprog.verification.proof.symmetry import is_symmetric
from tprog.verification.proof.unbounded import shortest_counterexample
from tprog.verification.variants import variants_of

LONGEST = 5


def random_question(seed):
    random = Random(seed)
    program = random_program(seed, generates=seed % 8 == 0)
    if not program.layout.generates:
        program = replace(program, max_length=None)
    kind = random.choice(["stranger", "same", *["mutant"] * 4])
    other = _stranger(program, random) if kind == "stranger" else program
    if kind == "mutant":
        mutants = random.sample(edits := list(variants_of(program)), min(4, len(edits)))
        # Most edits show on one token, so take the one that hides longest.
        other = max(mutants, key=lambda mutant: _hides_until(program, mutant), default=program)
    return Question(program, simplify(other), program.vocabulary)


def _hides_until(program, mutant):
    return shortest_by_enumeration(Question(program, mutant, program.vocabulary), 3) or 3


def _stranger(program, random):
    """Another random program that takes the same inputs, and gives the same kind of output."""
    while True:
        other = random_program(random.random(), generates=program.layout.generates)
        if other.layout.gives_label == program.layout.gives_label:
            with contextlib.suppress(TprogError):
                return replace(other, vocabulary=program.vocabulary, max_length=program.max_length)


def lengths_of(question, longest=LONGEST):
    return range(1, min(longest, question.first.max_length or longest) + 1)


def differs(question, inputs):
    first, second = (map(without_blanks, program.output_slots(inputs)) for program in (question.first, question.second))
    return list(first) != list(second)


def shortest_by_enumeration(question, longest=LONGEST):
    every = (list(itertools.product(question.vocabulary, repeat=n)) for n in lengths_of(question, longest))
    return next((len(inputs[0]) for inputs in every if differs(question, inputs)), None)


def shortest_by_each_method(question):
    """The length of each method's counterexample, or None. Automata are left out where they give up."""

    def by_solver(length, sweeps):
        symmetric = sweeps and is_symmetric(question)
        samples = draw_inputs(question.vocabulary, [length] * 64, Random(length))
        samples = BoundedChecker(question).samples(length) if symmetric else samples
        return solve(question, samples, Effort(sweeps), symmetric=symmetric)

    found = {
        name: next(filter(None, (by_solver(length, sweeps) for length in lengths_of(question))), None)
        for name, sweeps in (("solver", False), ("sweeping", True))
    }
    with contextlib.suppress(GaveUp):
        found["automata"] = shortest_counterexample(question)
    assert all(differs(question, [tokens]) for tokens in found.values() if tokens)
    return {name: len(tokens) if tokens and len(tokens) <= LONGEST else None for name, tokens in found.items()}
