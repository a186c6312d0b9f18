"""Taking operations out together, with the readout fitted again."""

from dataclasses import replace
from random import Random

import pytest
from random_programs import random_program

from tprog.budget import Budget
from tprog.data.examples import Dataset, Example
from tprog.data.metrics import score_program
from tprog.program import Layout, Program, Readout, Slope, Sum, Votes, WordClass
from tprog.program.selectors import Relation
from tprog.pruning.elimination import eliminate
from tprog.pruning.results import rank_operations, smaller_programs
from tprog.rasp import indices, to_program, tokens, where

LETTERS = ("p", "q", "r", "s")


def dataset_of(answer, layout):
    random = Random(0)
    inputs = [tuple(random.choices(LETTERS, k=random.choice([1, 3, 5]))) for _ in range(300)]
    examples = tuple(Example(words, tuple(answer(words))) for words in inputs)
    return Dataset(examples[100:], examples[:100], layout, LETTERS, 5)


def twins(answer):
    """Either of two classes of words can do the task alone, and a third only does harm."""

    def label(words):
        tags = ["x" if word in "pq" else "y" for word in words]
        return {"each": tags, "last": tags[-1:], "pooled": [max("xy", key=tags.count)]}[answer]

    members = {"one": ("p", "q"), "other": ("r", "s"), "noise": ("p", "r")}
    classes = tuple(WordClass(name, "word", (listed,), 1) for name, listed in members.items())
    for_x, for_y = ((0, (50, 0)), (1, (0, 50))), ((0, (0, 50)), (1, (50, 0)))
    readout = Readout(("x", "y"), (0, 0), (Votes("one", for_x), Votes("other", for_y), Votes("noise", for_y)))
    return Program(classes, readout, None, layout=Layout(answer)), dataset_of(label, Layout(answer))


@pytest.mark.parametrize("answer", ["each", "last", "pooled"])
def test_of_two_operations_that_stand_in_for_each_other_one_matters(answer):
    program, dataset = twins(answer)
    removals = list(eliminate(program, dataset, 0))
    ranking = rank_operations(program, removals, dataset.validation)
    first = ranking.operations[0]
    assert first.name != "noise" and first.accuracy_lost > 0.25
    assert ranking.minor == {"one", "other", "noise"} - {first.name}
    alone = removals[-2][1].readable()
    assert [each.name for each in alone.operations if isinstance(each, WordClass)] == [first.name]
    assert score_program(alone, dataset.validation).exact


def test_the_readout_is_fitted_again_and_keeps_its_slopes():
    dataset = dataset_of(lambda words: ["many" if words.count(word) > 2 else "few" for word in words], Layout())
    counts = Sum("same", Relation("tokens", "tokens", "==")), Sum("unlike", Relation("tokens", "tokens", "!="))
    poor = Readout(("few", "many"), (0, 0), (Slope("same", (0, 10)), Slope("unlike", (10, 0))))
    program = Program(counts, poor, LETTERS, 5)
    pruned = next(eliminate(program, dataset, 0))[1]
    assert [(type(term), term.variable) for term in pruned.output.terms] == [(Slope, "same")]
    assert score_program(pruned.readable(), dataset.validation).exact
    assert not score_program(program, dataset.validation).exact


def test_a_program_without_a_readout_is_ranked():
    is_first = (indices == 0).named("is_first")
    program = to_program(where(is_first, "x", tokens).named("marked"), vocabulary=["a", "b"], max_length=4)
    examples = (Example(tuple("aaab"), tuple("xaab")),)
    removals = eliminate(program, Dataset(examples, examples, program.layout, ("a", "b"), 4), 0)
    ranked = rank_operations(program, removals, examples).operations
    assert (ranked[0].name, ranked[0].accuracy_lost) == ("marked", 0.5)
    assert {each.name: each.accuracy_lost for each in ranked}["is_first"] == 0.25


def test_a_seed_repeats_whatever_the_validation_examples_and_a_budget_stops_it():
    program, dataset = twins("each")
    found = [list(smaller_programs(eliminate(program, d, 1))) for d in (dataset, replace(dataset, validation=()))]
    assert found[0] == found[1]
    removals = None
    with Budget().within(1e-4).enforced():
        removals = list(eliminate(program, dataset, 1))
    assert removals is None


@pytest.mark.slow
def test_any_program_is_pruned_to_its_inputs():
    for seed in range(40):
        program, random = random_program(seed, 3), Random(seed)
        if program.vocabulary and not program.layout.generates:
            inputs = [tuple(map(str, random.choices(program.vocabulary, k=min(3, program.max_length or 3))))] * 2
            answers = program.output_slots(inputs)
            examples = tuple(Example(words, tuple(filter(None, slots))) for words, slots in zip(inputs, answers))
            removals = list(eliminate(program, Dataset(examples, examples, program.layout, program.vocabulary, 3), 0))
            assert sorted(each.name for each, _ in removals) == sorted(each.name for each in program.operations)
            assert not removals or len(removals[-1][1].readable().operations) <= 1
