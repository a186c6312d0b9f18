from dataclasses import replace
from itertools import chain
from random import Random

import pytest
from random_programs import random_inputs, random_program
from view.samples import BRANCHING, CLASSIFIER, SAME_TOKEN, TAGGER, wide_program

from tprog.program import Copy, Map, Program, Relation, Variable
from tprog.program.trace import trace
from tprog.view.causes import causes_of, output_positions
from tprog.view.circuit import circuit_of
from tprog.view.explanation import explain
from tprog.view.stages import stages_of


def test_a_copy_is_traced_to_the_closest_match_and_not_to_the_others():
    causes = explain(SAME_TOKEN, "a b c a a", 1).causes
    assert causes.carried == {"twin": {1}, "positions": {4}}
    assert causes.steering == {"tokens": {1, 4}}
    assert "closest key" in causes.steps[0].reason


def test_no_match_is_traced_to_position_zero():
    program = Program((Copy("next", Relation("positions", "positions", "==", 1), "tokens"),), "next", None)
    causes = explain(program, "a b", 2).causes
    assert (causes.carried["tokens"], causes.steering, causes.positions) == ({0}, {"positions": {2}}, [0, 2])
    assert "no key" in causes.steps[0].reason


def test_only_the_branch_taken_is_a_cause():
    causes = explain(BRANCHING, "a b a", 2).causes
    assert (causes.carried, causes.steering) == ({"either": {2}, "length": {2}}, {"tokens": {2}})


def test_scores_rank_classes_and_terms():
    scores = explain(TAGGER, "Ada Alan", 2).causes.scores
    assert (scores.classes[:2], scores.totals[:2]) == (["I-PER", "B-PER"], [6, 5])
    assert [term.variable for term in scores.terms] == ["before", "kind"]


def test_a_word_class_is_explained_by_its_members():
    reasons = [explain(TAGGER, "Ada Oslo Rome", position).causes.steps for position in (1, 3)]
    assert "the spelling Ada is in the class of Ada, Alan" in [step.reason for step in reasons[0]]
    assert "the spelling Rome is in the class of Paris, Rome" in [step.reason for step in reasons[1]]
    unlisted = replace(TAGGER, output="kind")
    assert "no class lists the spelling Oslo" in explain(unlisted, "Oslo", 1).causes.steps[0].reason


def test_pooled_scores_count_every_token_and_its_bias():
    scores = explain(CLASSIFIER, "good good bad film", 1).causes.scores
    assert (scores.classes, scores.terms[0].scores, scores.bias, scores.totals) == (
        ["pos", "neg"], [10, 3], [0, 4], [10, 7],
    )  # fmt: skip


@pytest.mark.slow
def test_tokens_outside_the_causes_matter_only_by_moving_attention():
    compared = 0
    for seed in range(150):
        program, random = random_program(seed), Random(seed)
        tokens = max(random_inputs(program, seed, 5), key=len)
        before = trace(program, tokens)
        for slot, position in enumerate(output_positions(before)):
            causes = causes_of(before, position)
            used = {n: causes.carried.get(n, set()) | causes.steering.get(n, set()) for n in before.variables}
            other = [t if at in used["tokens"] else random.choice(program.vocabulary) for at, t in enumerate(tokens, 1)]
            after = trace(program, other)
            same_reads = all(
                after.attention[n].reads[at] == a.reads[at] for n, a in before.attention.items() for at in used[n]
            )
            if same_reads and after.variables["tokens"] != before.variables["tokens"]:
                compared += 1
                assert all(after.variables[n][at] == before.variables[n][at] for n in used for at in used[n]), seed
                assert causes.scores or after.slots[slot] == before.slots[slot], seed
            if scores := causes.scores:
                assert list(map(sum, zip(scores.bias, *(term.scores for term in scores.terms)))) == scores.totals
                assert str(scores.classes[0]) == (before.slots[slot] or "Mark.BLANK")
    assert compared > 100


def test_a_layers_mlps_see_its_heads_and_chained_mlps_take_a_layer_each():
    steps = (*SAME_TOKEN.operations, Map("a", Variable("twin")), Map("b", Variable("a")), Map("c", Variable("tokens")))
    assert [(stage.title, stage.variables) for stage in stages_of(Program(steps, "b", None))] == [
        ("Input", ("tokens", "positions")),
        ("Layer 0 attention", ("twin",)),
        ("Layer 0 MLP", ("a", "c")),
        ("Layer 1 MLP", ("b",)),
    ]


@pytest.mark.parametrize("program", [wide_program(), *(random_program(seed, 12) for seed in range(12))])
def test_a_circuit_has_every_edge_and_nothing_overlaps(program):
    circuit = circuit_of(program)
    wanted = {(name, operation.name) for operation in program.operations for name in operation.inputs}
    assert {(edge.source, edge.target) for edge in circuit.edges if edge.target} == wanted
    heads = {operation.name for operation in program.operations if operation.sublayer == "attention"}
    assert {node.variable for node in circuit.nodes if node.kind == "attention"} == heads
    for node in circuit.nodes:
        assert 0 < node.x - node.width / 2 < node.x + node.width / 2 < circuit.width
        beside = [other for other in circuit.nodes if other.y == node.y and other is not node]
        assert all(abs(other.x - node.x) > (other.width + node.width) / 2 for other in beside)
        wires = [x for edge in circuit.edges for x, y in [*chain(*edge.curves)][1:-1] if abs(y - node.y) <= 20]
        assert all(abs(x - node.x) > node.width / 2 for x in wires)
