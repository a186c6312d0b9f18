"""What a person with a handful of examples gets: a program for any token, and word of what is left open."""

import json
import runpy
from random import Random

import pytest

import tprog

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:The program was")]


def pairs(rule, *inputs):
    return [(text.split(), rule(text.split())) for text in inputs]


def forms(result, tmp_path):
    """The interpreter, the stored program, the Python and the RASP."""
    (tmp_path / "exported.py").write_text(tprog.export(result.folder))
    exported = runpy.run_path(str(tmp_path / "exported.py"))["program"]
    return result, tprog.load(result.folder), runpy.run_path(str(result.folder / "program.py"))["run"], exported


def test_a_program_that_copies_takes_any_token_in_every_form(tmp_path):
    result = tprog.learn(pairs(lambda x: x[::-1], "a b c", "d e", "c a d b"), tmp_path / "run")
    assert all(form(["z", "7", "</s>"]) == ["</s>", "7", "z"] for form in forms(result, tmp_path))
    assert result.program.vocabulary is None
    assert tprog.compile(result.folder).program.vocabulary == tuple("abcde")
    assert tprog.verify(result.folder, quick=True).agree
    assert tprog.load_weights(tprog.compile(result, tmp_path / "other", vocabulary="x y").folder)("x y") == ["y", "x"]


def test_arithmetic_takes_any_whole_number_and_names_any_other_token(tmp_path):
    doubled = pairs(lambda x: [str(2 * int(token)) for token in x], "1 2 3", "9 4", "5 0 7 7")
    result = tprog.learn(doubled, tmp_path / "run")
    for form in forms(result, tmp_path):
        assert form(["123456789", "-4"]) == ["246913578", "-8"]
        with pytest.raises((ValueError, tprog.TprogError), match="'x'"):
            form(["1", "x"])


def test_an_order_takes_numbers_or_symbols_but_no_mixture(tmp_path):
    result = tprog.learn(pairs(sorted, "c a b", "d b", "e c d a", "b e a"), tmp_path / "run")
    for form in forms(result, tmp_path):
        assert (form(["z", "k"]), form(["10", "9"])) == (["k", "z"], ["9", "10"])
        with pytest.raises((ValueError, tprog.TprogError), match="'k'"):
            form(["10", "k"])


def test_a_table_has_a_default_only_where_most_tokens_share_it():
    def vowels(tokens):
        return ["V" if token in "aeiou" else "C" for token in tokens]

    assert tprog.learn(vowels, symbols="abcdefghijklmnou", examples=300)("e z") == ["V", "C"]
    with pytest.raises(tprog.TprogError, match="Unknown token 'z'"):
        tprog.learn(lambda x: ["uqsp"["abcd".index(token)] for token in x], symbols="abcd", examples=100)("z")


@pytest.mark.parametrize("shown", [True, False])
def test_an_empty_input_has_its_output_in_every_form(tmp_path, shown):
    examples = pairs(lambda x: [*x, "end"], "a b c", "d", "c a", *[""] * shown)
    result = tprog.learn(examples, tmp_path / "run")
    weights = tprog.load_weights(tprog.compile(result.folder, max_length=4).folder)
    assert [form([]) for form in (*forms(result, tmp_path), weights)] == [["end"]] * 5
    assert result.metrics["train"]["sequence_accuracy"] == 1
    assert tprog.verify(result.folder, quick=True).agree


def test_a_label_for_the_empty_input_is_kept_by_training_too(tmp_path):
    examples = [([], "none"), *((list(f"{n:b}"), "odd" if n % 2 else "even") for n in range(1, 9))]
    result = tprog.learn(examples, tmp_path, steps=5, refine=False, shape=tprog.Shape(1, 2, 2))
    assert result([]) == ["none"]
    assert tprog.verify(tmp_path, quick=True).agree


def test_it_says_that_none_was_held_out_and_asks_for_the_example_that_would_decide(cli, tmp_path):
    (tmp_path / "few.txt").write_text("a b c -> b c\nd e f -> e f\ng h i -> h i\nj k l -> k l\n")
    outcome = cli("learn", tmp_path / "few.txt", "--out", tmp_path / "run")
    metrics, program = json.loads((tmp_path / "run/metrics.json").read_text()), tprog.load(tmp_path / "run")
    assert "None was held out" in outcome.out and metrics["validation"] is metrics["test"] is None
    assert not metrics["exact"] and metrics["finished"]
    first = metrics["rivals"][0]
    assert len(first["input"]) <= 2 and first["outputs"][0] == program(first["input"]) != first["outputs"][1]
    assert f"Add an example for this: {' '.join(first['input'])}" in outcome.out
    assert "What the examples leave open" in (tmp_path / "run/report.html").read_text(encoding="utf-8")


def test_a_rival_keeps_a_dozen_examples_from_being_exact():
    random = Random(0)
    inputs = [" ".join(map(str, random.sample([*range(10), *range(30, 40)], 6))) for _ in range(12)]
    unsure = tprog.learn(pairs(lambda x: [token for token in x if int(token) > 25], *inputs)).metrics
    assert unsure["rivals"] and "another program" in unsure["why_not_exact"]
    inputs = [" ".join(random.choices("abcdefgh", k=1 + n % 7)) for n in range(14)]
    sure = tprog.learn(pairs(lambda x: x[::-1], *inputs)).metrics
    assert (sure["exact"], sure["rivals"], sure["checked"]["held_out"]) == (True, [], 0)


def test_a_rule_that_only_the_longest_examples_complete_is_not_exact():
    random = Random(0)
    inputs = [" ".join(random.choices("abcdef", k=random.randint(2, 9))) for _ in range(300)]
    result = tprog.learn(pairs(lambda x: x[:8], *inputs), method="search")
    assert result.metrics["test"]["sequence_accuracy"] == 1
    assert "only the longest" in result.metrics["why_not_exact"]
    assert tprog.learn(pairs(lambda x: x[:4], *inputs), method="search").metrics["exact"]


def test_a_function_is_asked_until_the_program_holds_on_longer_inputs():
    result = tprog.learn(lambda x: x[:9], symbols="abc", max_length=6, examples=200)
    assert result(list("abc" * 9)) == list("abc" * 3)
    assert (result.metrics["exact"], result.metrics["rivals"]) == (True, [])
    assert result.metrics["asked"]["longest"] > 20


def test_a_function_that_refuses_longer_inputs_is_still_learned():
    def short_only(tokens):
        assert len(tokens) <= 7
        return tokens[1:]

    assert tprog.learn(short_only, symbols="abc", examples=300).metrics["exact"]


def test_numbers_too_large_to_compute_with_are_still_copied():
    result = tprog.learn(pairs(lambda x: x[::-1], "20000 5 30000", "1 2", "70000 8 9 1"))
    assert result("123456 7") == ["7", "123456"]


def test_punctuation_in_text_is_not_taken_for_a_list():
    words = tprog.learn(pairs(lambda x: x[::-1], "ab cd ef", "gh ij", "kl mn ab cd"))
    assert (words("Smith, John"), words("ab,cd")) == (["John", "Smith,"], ["cd", "ab"])
    letters = tprog.learn([("abc", "cba"), ("de", "ed"), ("fgha", "ahgf")])
    assert letters("a,b") == ["b", ",", "a"]


def test_tokens_that_a_rule_leaves_alone_include_new_ones():
    random = Random(0)
    inputs = [" ".join(random.choices("abcdefg", k=5)) for _ in range(60)]
    result = tprog.learn(pairs(lambda x: [{"a": "b", "b": "a"}.get(token, token) for token in x], *inputs))
    assert result("a B apple 7") == ["b", "B", "apple", "7"]
