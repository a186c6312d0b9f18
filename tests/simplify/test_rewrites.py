"""What particular programs become."""

import itertools
from dataclasses import replace
from random import Random

import pytest

from tprog.data.examples import Example
from tprog.emit import emit_python
from tprog.program import (
    BLANK,
    EVERYTHING,
    START,
    Constant,
    Copy,
    Layout,
    Lookup,
    Map,
    Pairs,
    Program,
    Readout,
    Relation,
    Slope,
    Sum,
    Variable,
    Votes,
    call,
)  # fmt: skip
from tprog.program.variables import program_size
from tprog.simplify.generalize import generalize
from tprog.simplify.prune import prune
from tprog.simplify.simplify import simplify

LETTERS = ("a", "b", "c")
LENGTH, SAME = Sum("n", EVERYTHING), Sum("same", Relation("tokens", "tokens"))


def table(name, keys, function, cells, default=BLANK):
    return Map(name, Lookup(tuple(map(Variable, keys)), tuple((cell, function(*cell)) for cell in cells), default))


def program_of(*operations, output=None, max_length=6, **options):
    return Program(operations, output or operations[-1].name, LETTERS, max_length, **options)


def pointer(target):
    cells = [(n, i) for n in range(1, 7) for i in range(1, n + 1)]
    return program_of(
        LENGTH, table("t", ["n", "positions"], target, cells), Copy("c", Relation("positions", "t"), "tokens")
    )


def statements(program):
    source = emit_python(program)
    return [line.strip() for line in source.text.split("\n")[2 : source.logic_lines]]


def examples_of(program):
    inputs = [tokens for n in range(1, 7) for tokens in itertools.product(LETTERS, repeat=n)]
    return [Example(tokens, tuple(program(tokens))) for tokens in Random(0).sample(inputs, 200) + inputs[:12]]


def test_a_table_of_mirror_positions_becomes_arithmetic():
    program = pointer(lambda n, i: n + 1 - i)
    assert statements(simplify(generalize(program, examples_of(program)))) == [
        "length = count(select_all(tokens))",
        "wanted_position = [n + 1 - i for n, i in zip(length, positions)]",
        "return finish(aggregate(select_closest(positions, wanted_position, equal), tokens))",
    ]


def test_pairs_become_a_relation():
    previous = Copy("x", Pairs("positions", "positions", tuple((i - 1, i) for i in range(1, 7))), "tokens")
    program = simplify(program_of(previous, Map("y", call("==", Variable("x"), Variable("tokens")))))
    assert program.operations[0] == Copy("previous_token", Relation("positions", "positions", "==", -1), "tokens")


def test_a_label_that_is_the_count_itself():
    equal = Sum("x", Pairs("tokens", "tokens", tuple((token, token) for token in LETTERS)))
    votes = Votes("x", tuple((count, tuple(int(count == c) for c in range(7))) for count in range(7)))
    program = simplify(program_of(equal, output=Readout(tuple(range(7)), (0,) * 7, (votes,))))
    assert statements(program) == ["return finish(count(select(tokens, tokens, equal)))"]


def test_thresholds_and_names():
    label = table("y", ["same"], lambda count: "often" if count > 2 else "rarely", [(c,) for c in range(7)])
    assert statements(simplify(program_of(SAME, label)))[:2] == [
        "same_count = count(select(tokens, tokens, equal))",
        'output = ["often" if c > 2 else "rarely" for c in same_count]',
    ]


def test_short_formulas_used_once_are_inlined():
    double, less = Map("x", call("*", Variable("same"), Constant(2))), Map("y", call("-", Variable("x"), Constant(1)))
    assert statements(simplify(program_of(SAME, double, less)))[1] == "output = [c * 2 - 1 for c in same_count]"


def test_pruning_drops_twins_constants_idle_keys_and_idle_terms():
    cells = list(itertools.product([START, *LETTERS, "unreachable"], range(7)))
    operations = (
        SAME,
        replace(SAME, name="twin"),
        LENGTH,
        table("constant", ["tokens"], lambda token: 1, [(token,) for token in LETTERS], 1),
        table("is_a", ["tokens", "n"], lambda token, n: int(token == "a"), cells),
    )
    terms = (
        Slope("same", (0, 1)), Slope("twin", (0, 1)), Slope("n", (4, 4)), Slope("constant", (5, 0)),
        Votes("is_a", ((1, (0, 2)), (7, (9, 0)))),
    )  # fmt: skip
    pruned = prune(program_of(*operations, output=Readout(("x", "y"), (0, 0), terms)))
    assert pruned.operations == (SAME, Map("is_a", Lookup((Variable("tokens"),), ((("a",), 1),), 0)))
    assert pruned.output == Readout(("x", "y"), (5, 0), (Slope("same", (0, 2)), Votes("is_a", ((1, (0, 2)),))))
    assert program_size(pruned) == 2 + 1 + 3


@pytest.mark.parametrize(
    "target", [lambda n, i: n + 1 - i, lambda n, i: i % n + 1, lambda n, i: (i + 1) // 2, lambda n, i: i - 1 or n]
)
def test_generalized_pointers_hold_at_length_64(target):
    program = pointer(target)
    tokens = Random(1).choices(LETTERS, k=64)
    assert generalize(program, examples_of(program))(tokens) == [tokens[target(64, i) - 1] for i in range(1, 65)]


def test_generalizing_joins_and_coarsens():
    cells = list(itertools.product(LETTERS, range(1, 7)))
    for function in (lambda token, count: f"{token}{count}", lambda token, count: token.upper() * min(count, 2)):
        program = program_of(SAME, table("y", ["tokens", "same"], function, cells))
        assert generalize(program, examples_of(program))(["b"] * 20) == [function("b", 20)] * 20


def test_generalizing_pairs_of_positions():
    pairs = tuple((2 * i, i) for i in range(1, 4))
    program = program_of(Copy("x", Pairs("positions", "positions", pairs), "tokens"), layout=Layout())
    assert generalize(program, examples_of(program))(["a", "b"] * 10) == ["b"] * 10


def test_a_formula_that_holds_only_at_the_limit_keeps_it():
    program = pointer(lambda n, i: 7 - i)
    assert generalize(program, examples_of(program)).max_length == 6


def test_tables_that_only_feed_a_table_are_fused():
    first = table("x", ["tokens", "same"], lambda t, c: (ord(t) * c * c) % 5, itertools.product(LETTERS, range(7)))
    program = program_of(SAME, first, table("y", ["x"], lambda x: "vwxyz"[x], [(x,) for x in range(5)]))
    assert len(simplify(program).operations) == 2


def test_a_constant_query_needs_no_variable():
    program = program_of(Map("one", Constant(1)), Copy("x", Relation("positions", "one"), "tokens"))
    general = simplify(generalize(program, examples_of(program)))
    assert general.max_length is None
    assert statements(general) == [
        "return finish(aggregate(select_closest(positions, tokens, lambda key, query: key == 1), tokens))"
    ]


def test_a_memorised_table_keeps_the_limit():
    random = Random(0)
    program = pointer(lambda n, i: random.randint(1, n))
    assert generalize(program, examples_of(program)).max_length == 6


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({START: "unk"}, '"unk" if t == START else t'),
        ({START: "unk", 3: "x"}, '"unk" if t == START else "x" if t == 3 else t'),
        ({START: "unk", 3: "x", 2: "y"}, "output_of(t)"),
    ],
)
def test_a_table_that_passes_nearly_every_scored_value_on_becomes_a_test(changes, code):
    previous = Copy("x", Relation("positions", "positions", "==", -1), "tokens")
    label = table("y", ["x"], lambda x: changes.get(x, x), [(START,), (1,), (2,), (3,), (4,)], default=0)
    program = Program((previous, label), "y", (0, 1, 2, 3, 4, *LETTERS))
    inputs = [("a", str(digit), "b") for digit in range(5)]
    examples = [Example(tokens, (program(tokens)[0], None, program(tokens)[2])) for tokens in inputs]
    assert f"output = [{code} for t in previous_token]" in statements(simplify(generalize(program, examples)))
