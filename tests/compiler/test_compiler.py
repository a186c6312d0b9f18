import itertools
from dataclasses import replace
from fractions import Fraction
from random import Random

import pytest
import torch
from random_programs import random_inputs, random_program

from tprog.compiler.weights import compile_weights
from tprog.data.task_examples import size_task
from tprog.data.tasks import TASKS
from tprog.errors import TprogError
from tprog.program import (
    BLANK,
    EVERYTHING,
    START,
    Constant,
    Copy,
    Layout,
    Lookup,
    Map,
    Mean,
    Or,
    Pairs,
    Program,
    Readout,
    Relation,
    Slope,
    Sum,
    Variable,
    Votes,
    WordClass,
    call,
)  # fmt: skip
from tprog.program.variables import rename_variables
from tprog.rasp import (
    EQ,
    GT,
    LT,
    aggregate,
    aggregate_sum,
    indices,
    length,
    library,
    maximum,
    positions,
    select,
    select_all,
    select_closest,
    selector_width,
    to_program,
    tokens,
    where,
)  # fmt: skip
from tprog.transformer.model import CompiledModel


def compiled(program):
    return CompiledModel.from_tensors(*compile_weights(program))


def assert_same(program, inputs):
    model = compiled(program)
    assert model.output_slots(inputs) == program.output_slots(inputs)
    return model


def every_input(program):
    sizes = range(program.max_length + 1)
    return [list(item) for size in sizes for item in itertools.product(program.vocabulary, repeat=size)]


def samples(program, count=12):
    """Uniform inputs of all lengths, and the longest runs of one token, where counts and sums peak."""
    random, longest = Random(0), program.max_length
    lengths = [longest, *(random.randint(1, longest) for _ in range(count))]
    drawn = [random.choices(program.vocabulary, k=size) for size in lengths]
    return drawn + [[token] * longest for token in (program.vocabulary[0], program.vocabulary[-1])]


@pytest.mark.parametrize("first", range(0, 200, 50))
@pytest.mark.slow
def test_random_programs(first):
    for seed in range(first, first + 50):
        program = random_program(seed, operations=5 if seed % 5 else 10)
        inputs = random_inputs(program, seed)
        assert compiled(program).output_slots(inputs) == program.output_slots(inputs), seed


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.slow
def test_tasks_at_length_64(name):
    symbols = size_task(TASKS[name], 72 if name == "count" else 8).symbols
    program = to_program(library.TASKS[name](), vocabulary=symbols, max_length=64)
    drawn = size_task(TASKS[name], 8, 65).fresh_examples(64, seed=0)[7::8]
    assert_same(program, samples(program, 2) + [example.tokens for example in drawn])


@pytest.mark.parametrize(
    ("expression", "vocabulary", "layers", "width"),
    [
        (length, "a b c d", 1, 19),
        (library.frac_prevs(tokens == "a"), "a b c d", 2, 14),
        (library.shift_by(2), "a b c d", 1, 16),
        (library.detect_pattern("abc"), "a b c", 3, 25),
        (library.reverse(), "a b c d", 4, 43),
        (library.pair_balance("(", ")"), "a b ( )", 2, 17),
        (library.shuffle_dyck(), "( ) { }", 8, 55),
        (library.hist(), "a b c d", 1, 19),
        (library.sort_unique(), "1 2 3 4", 2, 23),
        (library.sort(), "1 2 3 4", 3, 43),
        (library.sort_freq(), "1 2 3 4", 5, 66),
        (library.count_less_freq(2), "a b c d", 2, 26),
        (library.count("a"), "a b c d", 1, 19),
    ],
)
def test_the_library_is_exact_and_no_larger_than_in_tracr(expression, vocabulary, layers, width):
    """The bounds are what Tracr 1.0.0 gives its own programs at this vocabulary and length."""
    program = to_program(expression, vocabulary=vocabulary, max_length=5)
    sizes = assert_same(program, every_input(program)).config.architecture
    assert sizes.n_layers <= layers
    assert sizes.d_model <= width


@pytest.mark.parametrize(
    ("expression", "vocabulary", "text", "expected"),
    [
        (aggregate(select_closest(tokens, tokens, EQ), indices), "a b c", "a b c a", "3 1 2 0"),
        (aggregate(select_closest(tokens, "z", EQ), indices + 1), "a b", "a b", "0 0"),
        (length, "a b", "a a a", "3 3 3"),
        (library.sort(), "1 2 3", "1 1 2", "1 1 2"),
        (library.sort(), "1 2 3", [3, 1, 2], "1 2 3"),
        (library.sort(), "1 2 3", "", ""),
        (library.prefix_sum(), "1 2 3", "3 2 1 1", "3 5 6 7"),
        (tokens - 1, "0 1 2", "0 1 2", "-1 0 1"),
        (tokens == "aa", "aa a b", "aa a b", "True False False"),
        (indices % 2, "a", "a a a", "0 1 0"),
        (library.reverse(), "1 11", "1 11", "11 1"),
        (aggregate(select_closest(tokens == "a", True, EQ), indices), "a b", "b a b b a", "1 4 1 4 1"),
        (library.reverse(), r'<s> " \ </script> =1+1', r'<s> " \ </script> =1+1', r'=1+1 </script> \ " <s>'),
        (tokens, "a b", "b a", "b a"),
        (aggregate(select(tokens, tokens, GT), tokens, default="none"), "1 2 4", "1 2 4", "3 4 none"),
    ],
)
def test_inputs_that_break_similar_tools(expression, vocabulary, text, expected):
    program = to_program(expression, vocabulary=vocabulary, max_length=5)
    assert compiled(program)(text) == program(text) == expected.split()


def test_renaming_the_output_changes_no_weight():
    program = to_program(library.reverse(), vocabulary="a b", max_length=4)
    first, second = compile_weights(program)[1], compile_weights(rename_variables(program, {"reverse": "x"}))[1]
    assert all((first[name] == second[name]).all() for name in first)


def test_unknown_tokens_and_long_inputs_are_named():
    model = compiled(to_program(tokens, vocabulary="a b", max_length=2))
    with pytest.raises(TprogError, match="'z'"):
        model("a z")
    with pytest.raises(TprogError, match="limit is 2"):
        model("a a a")


WIDE = {
    "fraction": (library.frac_prevs(tokens == "a"), "a b", 40),
    "difference of fractions": (library.frac_prevs(tokens == "a") - library.frac_prevs(tokens == "b") < 0, "a b c", 64),
    "negative sum": (library.prefix_sum(), "-7 0 3", 64),
    "sum of counts": (aggregate_sum(select(tokens, tokens, EQ), library.hist()) % 7, "a b c", 64),
    "huge sum": (library.prefix_sum(), "-1000000007 1 999999999999", 8),
    "sum of fractions": (aggregate_sum(select_all, 1 / tokens), "2 3 7", 8),
    "linear": (length + library.hist() - 2 * indices < library.count("a") - library.count("b"), "a b c", 64),
    "product": (library.hist() * indices % 5, "a b", 40),
    "maximum": (maximum(library.prefix_sum(), aggregate_sum(select_all, tokens)) // 9, "-1 2", 40),
    "choice": (where(tokens == 2, library.prefix_sum(), -indices), "-1 2", 64),
    "either": (aggregate(select_closest(select(tokens, tokens, LT) | select(indices, 3, EQ)), indices), "1 2 3", 64),
    "long count": (library.hist(), "a b", 511),
    "long copy": (aggregate(select_closest(tokens, tokens, EQ), indices), "a b c d", 200),
}


@pytest.mark.parametrize("name", WIDE)
@pytest.mark.slow
def test_wide_variables(name):
    expression, vocabulary, longest = WIDE[name]
    program = to_program(expression, vocabulary=vocabulary, max_length=longest)
    assert_same(program, samples(program, 6))


@pytest.mark.parametrize("longest", [7, 64, 300])
def test_sums_are_exact_up_to_the_largest_that_one_head_takes(longest):
    largest = 2**22 // (longest * (longest + 24))
    total = Sum("total", Relation("tokens", "tokens", ">="), "tokens")
    readout = Readout(("x", "y"), (0, 0), (Slope("total", (0, 1)),))
    program = Program((total,), readout, (-largest, 1, largest - 1, largest), longest)
    model = compiled(program)
    assert model.config.architecture.n_layers == 2
    for example in samples(program, 6):
        logits = model.transformer(torch.tensor([model.ids(example)]))
        assert logits[0, 1:, 1].tolist() == [sum(key for key in example if key >= query) for query in example]


def test_sums_of_sums_of_sums_at_length_15():
    program = replace(paper_shaped(0, Layout(), 10**4), max_length=15)
    assert_same(program, samples(program, 50))


def test_exact_in_any_order_of_addition():
    """Shuffling the neurons and the residual stream changes the order in which matrix products add."""
    program = to_program(library.most_freq(), vocabulary="a b c d", max_length=48)
    config, tensors, _ = compile_weights(program)
    generator = torch.Generator().manual_seed(0)
    stream, neurons = (
        torch.randperm(size, generator=generator).numpy()
        for size in (config.architecture.d_model, config.architecture.d_mlp)
    )
    shuffled = {}
    for name, tensor in tensors.items():
        writes = ".o." in name or ".out." in name
        tensor = tensor[stream] if writes else tensor[neurons] if ".in." in name else tensor
        if name.endswith("weight"):
            tensor = tensor[:, neurons] if ".out." in name else tensor if writes else tensor[:, stream]
        shuffled[name] = tensor.copy()
    ids = torch.tensor([compiled(program).ids(samples(program)[0])])
    with torch.no_grad():
        logits = CompiledModel.from_tensors(config, shuffled).transformer(ids)
        assert torch.equal(logits, compiled(program).transformer(ids))
    assert set(logits.unique().tolist()) == {0, 1}


def paper_shaped(seed, layout, scale):
    """Three layers like the gradient learner's: tables as predicates, position 0 as a key, and sums of sums."""
    random, operations = Random(seed), []
    kinds, numbers = {"tokens": [START, 0, 1, 2], "positions": list(range(7))}, [None]

    def pairs():
        keys, queries = random.choices(list(kinds), k=2)
        return Pairs(keys, queries, tuple((random.choice(kinds[keys][:3]), query) for query in kinds[queries]))

    for layer in range(3):
        copied = random.choice(list(kinds))
        operations += [Copy(f"c{layer}", pairs(), copied, True), Sum(f"s{layer}", pairs(), numbers[-1], True)]
        numbers.append(f"s{layer}")
        keys = tuple(call("min", Variable(random.choice(numbers[1:])), Constant(8)) for _ in range(2))
        rows = tuple((cell, random.randrange(4)) for cell in itertools.product(range(9), repeat=2))
        operations.append(Map(f"m{layer}", Lookup(keys, rows, 0)))
        kinds |= {f"c{layer}": kinds[copied], f"m{layer}": list(range(4))}

    def scores():
        return tuple(random.randint(-1, 1) * scale + random.randint(-1, 1) for _ in range(3))

    terms = [Votes(name, tuple((value, scores()) for value in values)) for name, values in kinds.items()]
    terms += [Slope(name, scores()) for name in numbers[1:]]
    return Program(tuple(operations), Readout(("x", "y", "z"), scores(), tuple(terms)), (0, 1, 2), 5, layout)


@pytest.mark.parametrize("scale", [0, 10**4, 10**6])
@pytest.mark.parametrize("layout", [Layout(), Layout(causal=True), Layout("pooled", end_marker=True)])
@pytest.mark.slow
def test_readouts_keep_their_ties_at_any_scale(layout, scale):
    for seed in range(3):
        program = paper_shaped(seed, layout, scale)
        assert_same(program, every_input(program))


def test_a_lead_of_one_survives_beside_scores_past_float32():
    rows = (("a", (10**9, 10**9 + 1, 10**9 + 1)), ("b", (10**9 + 1, 10**9, 10**9 + 1)))
    program = Program((), Readout(("x", "y", "z"), (0, 0, 0), (Votes("tokens", rows),)), ("a", "b"), 2)
    assert compiled(program)("a b") == ["y", "x"]


def test_position_0_as_a_key_of_several_terms():
    selector = Or((Relation("count", "count", ">"), Relation("positions", "positions", "==", -2)))
    count = Sum("count", Relation("tokens", "tokens", "!="))
    for head in (Copy("out", selector, "count", True), Mean("out", selector, "count", Fraction(1, 3), True)):
        program = Program((count, head), "out", ("a", "b", "c"), 4)
        assert_same(program, every_input(program))


@pytest.mark.parametrize("default", [0, 5, BLANK])
def test_means_over_one_selector_merge(default):
    earlier = Relation("positions", "positions", "<")
    operations = (
        Map("x", Lookup((Variable("tokens"),), (((1,), 4),), BLANK)),
        Mean("a", earlier, "x", 1),
        Mean("b", earlier, "tokens", default),
        Mean("c", EVERYTHING, "tokens"),
        Map("a - b", call("-", Variable("a"), Variable("b"))),
        Map("out", call("-", call("+", Variable("a - b"), Variable("a")), Variable("c"))),
    )
    program = Program(operations, "out", (1, 2), 4)
    assert len(assert_same(program, every_input(program)).config.heads[0]) == 2


def test_word_classes_need_no_dimension_per_word():
    words = tuple(f"w{'abcdefghij'[i % 10]}{'x' * (i // 10)}" for i in range(500))
    word = WordClass("word", "prefix", (("wax", "wbx"), ("wc",)), 2)
    previous = Copy("previous", Relation("positions", "positions", "==", -1), "word")
    program = Program((word, previous), "previous", words, 6)
    assert assert_same(program, samples(program)).config.architecture.d_model < 20


def test_independent_operations_share_a_layer():
    expression = library.hist() + library.count("a") + length
    config, *_ = compile_weights(to_program(expression, vocabulary="a b", max_length=12))
    assert sorted(config.heads[0]) == ["count", "hist", "length"]


def test_labels_say_what_the_residual_stream_holds():
    model = compiled(
        to_program(
            library.at_index((length - positions).named("mirror")).named("reverse"), vocabulary="a b c", max_length=4
        )
    )
    streams = []
    model.transformer.blocks[-1].register_forward_hook(lambda module, given, result: streams.append(result[0]))
    model("a b c")
    assert len(model.config.residual) == streams[0].shape[1]
    first = {label: value for label, value in zip(model.config.residual, streams[0][1].tolist()) if value}
    assert first == {
        "positions=1": 1, "tokens='a'": 1, "1 / (1 + length)": 0.25, "length": 3, "mirror=2": 1, "reverse='c'": 1,
    }  # fmt: skip


@pytest.mark.parametrize(
    ("program", "blamed"),
    [
        (Program((), "tokens", ("a",), 600), "positions"),
        (Program((), "tokens", tuple(range(20_000)), 4), "tokens"),
        (to_program((library.prefix_sum() * library.hist(indices // 2)).named("big"), vocabulary="1 97 701"), "big"),
        (to_program(selector_width(select(tokens, tokens, EQ)).named("same"), vocabulary=range(9000)), "same"),
        (Program((Mean("average", EVERYTHING, "tokens"),), "average", tuple(range(12))), "average"),
    ],
)
def test_what_is_too_large_is_refused_by_name(program, blamed):
    with pytest.raises(TprogError, match=f"too large to compile: .*'{blamed}"):
        compile_weights(replace(program, max_length=program.max_length or 64))
