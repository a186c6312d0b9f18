"""The interpreter's heads, and those of `program.py`, against the definition: every key for every query."""

import tracemalloc
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from random import Random

import pytest
from random_programs import random_program

import tprog
from tprog.data.task_examples import size_task
from tprog.data.tasks import TASKS
from tprog.emit import emit_python
from tprog.program import (
    EVERYTHING,
    And,
    Constant,
    Copy,
    Extreme,
    Head,
    Layout,
    Map,
    Mark,
    Mean,
    Not,
    Or,
    Program,
    Relation,
    Sum,
    Variable,
    call,
    matches,
)
from tprog.program.expressions import COMPARISONS
from tprog.program.interpreter import execute, make_batch, matching_keys
from tprog.program.operations import closeness_rank
from tprog.program.trace import trace
from tprog.program.values import sort_key

GALLERY = Path(__file__).parents[2] / "gallery"


def holds(selector, rows, key, query):
    if isinstance(selector, And | Or):
        return (all if isinstance(selector, And) else any)(holds(part, rows, key, query) for part in selector.parts)
    if isinstance(selector, Not):
        return not holds(selector.part, rows, key, query)
    return selector.holds(rows[selector.keys][key], rows[selector.queries][query])


def keys_of(head, rows, causal, query):
    seen = range(0 if head.sees_start else 1, query + 1 if causal else len(rows["tokens"]))
    return [key for key in seen if holds(head.selector, rows, key, query)]


def by_definition(head, rows, causal, query):
    size, keys = len(rows["tokens"]), keys_of(head, rows, causal, query)
    values = [1] * size if head.values is None else rows[head.values]
    if isinstance(head, Copy):
        return values[min(keys, key=lambda key: closeness_rank(query, key, size), default=0)]
    if isinstance(head, Extreme):
        found = [values[key] for key in keys if not isinstance(values[key], Mark)]
        return (max if head.greatest else min)(found, key=sort_key, default=Mark.BLANK)
    total = sum(values[key] for key in keys if not isinstance(values[key], Mark))
    return total if isinstance(head, Sum) else Fraction(total, len(keys)) if keys else head.default


def emitted(program, edit=lambda text: text):
    namespace = {"__name__": "program"}
    exec(edit(emit_python(program).text), namespace)
    return namespace["run"]


def assert_follows_the_definition(program, lengths, random):
    inputs = [random.choices(program.vocabulary, k=length) for length in lengths]
    batch = make_batch(program.layout, inputs)
    columns = execute(program.operations, batch)
    for example, size in enumerate(batch.sizes.tolist()):
        rows = {name: column.row(example)[:size] for name, column in columns.items()}
        queries = range(size) if size < 20 else {0, 63 % size, 64 % size, size - 1, *random.sample(range(size), 8)}
        for head in filter(lambda operation: isinstance(operation, Head), program.operations):
            grid = matching_keys(head, columns, batch)[example]
            for query in queries:
                assert grid[query].nonzero()[0].tolist() == keys_of(head, rows, program.layout.causal, query), program
                assert rows[head.name][query] == by_definition(head, rows, program.layout.causal, query), program
    assert emitted(program)(inputs[0]) == program(inputs[0]), program


@pytest.mark.parametrize(
    ("most_values", "lengths"), [(0, (7, 1, 0, 3)), (1000, (7, 1, 0, 3)), (0, (140, 63, 2)), (1000, (70, 2))]
)
@pytest.mark.slow
def test_random_programs(monkeypatch, most_values, lengths):
    monkeypatch.setattr(matches, "_MOST_VALUES_A_POSITION", most_values)
    for seed in range(60):
        assert_follows_the_definition(replace(random_program(seed), max_length=None), lengths, Random(seed))


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("comparison", COMPARISONS)
@pytest.mark.slow
def test_many_distinct_values_of_any_size(comparison, causal):
    relation = Relation("tokens", "tokens", comparison, 3)
    selector = Or((And((relation, Relation("positions", "positions", "<", -70))), Relation("tokens", "positions")))
    operations = (
        Map("huge", call("*", Variable("tokens"), Constant(10**30 + 7))),
        Map("ratio", call("/", Variable("tokens"), Variable("positions"))),
        Sum("a", Not(relation), "huge"),
        Mean("b", selector, "ratio", sees_start=True),
        Sum("c", selector, "tokens"),
        Copy("d", Not(selector), "a"),
        Copy("e", selector, "b"),
        Map("all", call("+", call("+", Variable("c"), Variable("d")), Variable("e"))),
    )
    program = Program(operations, "all", tuple(range(-90, 90)), layout=Layout(causal=causal, end_marker=True))
    assert_follows_the_definition(program, (135, 65), Random(0))


@pytest.mark.parametrize("name", [name for name, task in TASKS.items() if not task.generates])
@pytest.mark.slow
def test_the_gallery_takes_ten_thousand_tokens(name):
    program = tprog.load(GALLERY / name)
    tokens = Random(0).choices(size_task(TASKS[name], 16, 16).symbols, k=10_000)
    output = program(tokens)
    assert output and emitted(program)(tokens) == output


def test_a_long_line_is_reversed_in_little_memory(cli):
    tokens = Random(0).choices("0123", k=10_000)
    tracemalloc.start()
    outcome = cli("run", GALLERY / "reverse", " ".join(tokens))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert outcome.out.split() == tokens[::-1]
    assert peak < 50e6  # one byte for each pair of positions would be twice this


def test_an_edited_lambda_means_what_it_now_says():
    program = Program((Sum("x", Relation("positions", "positions", "==", -1), "tokens"),), "x", (1, 2, 3))
    for edited, expected in [("key == query - 2", "0 0 1"), ("key == query - 1 or key == 3", "3 4 5")]:
        new = f"positions, lambda key, query: {edited}"
        run = emitted(program, lambda text, new=new: text.replace("[i - 1 for i in positions], equal", new))
        assert run("1 2 3") == expected.split()


def test_the_limits_are_named():
    program = Program((Sum("x", EVERYTHING),), "x", None)
    with pytest.raises(tprog.TprogError, match="limit is 100,000"):
        program(["a"] * 100_000)
    with pytest.raises(tprog.TprogError, match="up to 10,000"):
        trace(program, ["a"] * 10_000)
