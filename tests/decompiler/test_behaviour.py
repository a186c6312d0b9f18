import json
import time
from itertools import islice, pairwise
from pathlib import Path
from random import Random
from statistics import multimode

import pytest
from decompiler.modules import Rule, each_prefix, previous, random_inputs

import tprog
from tprog import rasp
from tprog.decompiler.behaviour.fuzzing import disagreements
from tprog.decompiler.behaviour.invariants import Invariants
from tprog.decompiler.networks.network import Case

pytestmark = [pytest.mark.filterwarnings("ignore:The program was"), pytest.mark.usefixtures("briefly")]


@pytest.mark.slow
def test_a_causal_module_without_hooks_gets_a_causal_program_that_is_untested():
    result = tprog.decompile(Rule(previous, 5), random_inputs(5, 8), "run")
    model = result.metrics["model"]
    assert result.program.layout.causal and result([4, 0, 3, 3, 1]) == list("44033")
    assert (model["agreement"], model["disagreements"], model["longest"] > 8) == (1, [], True)
    assert {(variable["verdict"], variable["layer"]) for variable in model["variables"]} == {("untested", None)}
    assert tprog.verify("run", quick=True).agree


@pytest.mark.slow
def test_a_bug_past_the_given_lengths_is_found_shortest_first():
    buggy = Rule(lambda ids: ids[::-1] if len(ids) < 13 else ids, 4)
    result = tprog.decompile(buggy, random_inputs(4, 6), mechanism=False)
    found = result.metrics["model"]["disagreements"]
    assert (result.metrics["model"]["agreement"], result.metrics["exact"]) == (1, False)
    assert len(found[0]["input"]) == 13 and found == sorted(found, key=lambda case: len(case["input"]))
    assert all(case["model"] == case["input"] == case["program"][::-1] for case in found)


@pytest.mark.slow
def test_a_hypothesis_is_compared_with_the_network_and_not_replaced():
    result = tprog.decompile(Rule(lambda ids: ids[::-1], 4), random_inputs(4, 4, 100), program=rasp.tokens)
    found = result.metrics["model"]
    assert result([1, 2]) == ["1", "2"] and found["agreement"] < 0.5
    assert all(case["program"] == case["input"] == case["model"][::-1] for case in found["disagreements"])


@pytest.mark.slow
def test_a_trigger_is_shown(visit):
    planted = Rule(each_prefix(lambda ids: 0 if ids[-2:] == [7, 3] else previous(ids)[-1]), 12)
    inputs = [ids for ids in random_inputs(12, 8) if "7, 3" not in str(ids)]
    model = tprog.decompile(planted, inputs, "run", mechanism=False).metrics["model"]
    assert (model["trigger"]["tokens"], model["trigger"]["adjacent"]) == (["7", "3"], True)
    assert model["disagreements"][0] == {
        "input": ["7", "3"],
        "model": ["7", "0"],
        "program": ["7", "7"],
        "given": False,
    }
    assert "A possible trigger is 7 3" in visit(Path("run/report.html").resolve()).inner_text("#network")


@pytest.mark.slow
def test_a_generator_is_read_with_its_special_tokens():
    def next_token(ids):
        prompt = ids[1 : ids.index(5)] if 5 in ids else []
        return [*prompt[::-1], *[6] * 40][max(0, len(ids) - len(prompt) - 2)]

    names = [*"abcd", "<bos>", "<sep>", "<eos>"]

    def row(prompt):
        ids = [4, *prompt, 5, *prompt[::-1], 6]
        return {"input": [names[n] for n in ids], "scored": list(range(len(prompt) + 1, len(ids) - 1))}

    module = Rule(each_prefix(next_token), 7)
    result = tprog.decompile(module, map(row, random_inputs(4, 6)), tokens=names, mechanism=False)
    assert result.program.layout.causal and result.metrics["model"]["disagreements"] == []
    assert result(row([0, 1, 2, 3, 3] * 3)["input"]) == [*"ddcba" * 3, "<eos>"]


@pytest.mark.parametrize(
    ("holds", "like", "unlike"),
    [
        (lambda row: len(set(row)) == len(row), "hgfedcba", "abca"),
        (lambda row: len(set(pairwise(row))) == len(row) - 1, "aabbcc", "abcab"),
        (lambda row: len(multimode(row)) == 1, "aaabbc", "aabbc"),
        (lambda row: list(row) == sorted(row), "aabchhhh", "abdc"),
        (lambda row: set(row[::2]) <= set("abcd") and set(row[1::2]) <= set("efgh"), "aebfag", "aeeb"),
        (lambda row: "cf" not in "".join(row), "cfcf", None),  # one pair that is missing may be a trigger
    ],
)
def test_what_all_inputs_have_in_common_is_inferred(holds, like, unlike):
    random = Random(0)
    drawn = (tuple(random.choices("abcdefgh", k=random.randint(2, 7))) for _ in range(100_000))
    invariants = Invariants(list(islice(filter(holds, drawn), 400)), random)
    assert invariants.holds(tuple(like)) and not (unlike and invariants.holds(tuple(unlike)))


def test_reading_the_fed_completion_is_no_agreement():
    case = Case(tuple("ba=ab"), scored=(2, 3), answer=("a", "b"))
    late = rasp.to_program(rasp.where(rasp.positions > 3, rasp.tokens, rasp.BLANK))
    assert late(case.tokens) == list(case.answer) and disagreements(late, [case]) == [case]


@pytest.mark.slow
def test_sets_of_next_tokens_through_the_command(cli):
    Path("net.py").write_text(
        "from decompiler.modules import Rule, each_prefix\n"
        "net = Rule(each_prefix(lambda ids: [{0, 2}, {0, 1}, {1}][min(2, abs(ids.count(0) - ids.count(1)))]), 4)"
    )
    random = Random(0)
    words = ("".join("a" + "ab" * random.randrange(4) + "b" for _ in range(random.randint(1, 3))) for _ in range(300))
    Path("words.jsonl").write_text("".join(json.dumps({"input": ["^", *word]}) + "\n" for word in words))
    Path("tokens.txt").write_text("a\r\nb\r\n$\r\n^\r\n", encoding="utf-8-sig")
    flags = "--inputs words.jsonl --tokens tokens.txt --sets --no-mechanism --out run --json"
    assert json.loads(cli("decompile", "net.py:net", *flags.split()).out)["model"]["agreement"] == 1
    assert cli("run", "run", *"^aabb").out.split() == ["a|$", "a|b", "b", "a|b", "a|$"]


@pytest.mark.slow
def test_a_fault_that_the_program_copies_is_shown_against_a_shorter_rule():
    capped = Rule(lambda ids: [min(4, ids.count(token)) for token in ids], 5)
    inputs = set(map(tuple, random_inputs(5, 8, 400)))
    result = tprog.decompile(capped, sorted(inputs), "run", mechanism=False)
    rule = result.metrics["model"]["shorter_rule"]
    faulty = {ids for ids in inputs if max(map(ids.count, ids)) > 4}
    assert result([1] * 5) == ["4"] * 5 and rule["agreement"] == 1 - len(faulty) / len(inputs) < 1
    assert {tuple(map(int, case["input"])) for case in rule["disagreements"]} == faulty
    assert (rule["changes"][0]["program"], rule["changes"][0]["model"]) == ("5", "4")
    assert "A shorter rule, of 1 operation, fits" in Path("run/report.html").read_text()
    assert tprog.pick("run", rule["number"], "rule")([1] * 6) == ["6"] * 6


@pytest.mark.slow
def test_a_seed_repeats_however_long_the_model_takes():
    def found(delay):
        model = Rule(lambda ids: ids if len(ids) < 12 else ids[::-1], 4)
        model.register_forward_hook(lambda *_: time.sleep(delay))
        return tprog.decompile(model, random_inputs(4, 5, 100), mechanism=False, seed=3).metrics["model"]

    assert (first := found(0))["disagreements"] and found(0.002) == first
