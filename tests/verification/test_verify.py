from dataclasses import replace

import pytest

import tprog
from tprog.rasp import library, to_program
from tprog.verification import verify
from tprog.verification.comparison import compare
from tprog.verification.forms import Form
from tprog.verification.inputs import InputPlan, plan_inputs

HIST = to_program(library.hist(), vocabulary="a b")


def test_long_inputs_are_few_and_take_nothing_from_the_short_ones():
    lengths = list(map(len, plan_inputs(replace(HIST, max_length=5000), None, 200, 200)))
    assert lengths == sorted(lengths) and set(range(65)) <= set(lengths)
    assert lengths[-1] == 5000 and sum(length > 64 for length in lengths) == 4


@pytest.mark.parametrize(("options", "is_exhaustive"), [({}, False), ({"thorough": True}, True)])
def test_a_thorough_check_lists_more(monkeypatch, options, is_exhaustive):
    for name, inputs in (("_QUICK", 10), ("_USUAL", 50), ("_THOROUGH", 500)):
        monkeypatch.setattr(verify, name, inputs)
    checked = tprog.verify(replace(HIST, max_length=7), **options)
    assert checked.agree and (checked.exhaustive_length == 7) == is_exhaustive


def test_forms_are_compared_within_their_group_and_the_shortest_difference_is_given():
    def form(name, group, wrong_from):
        return Form(name, lambda inputs: [[str(group)] * (len(x) < wrong_from) for x in inputs], group=group)

    plan = InputPlan(("a", "b"), 3, 3, 0)
    assert compare([form("a", 0, 9), form("b", 0, 9), form("c", 1, 9)], plan).agree
    found = compare([form("a", 0, 9), form("b", 0, 3), form("c", 1, 9), form("d", 1, 2)], plan).counterexample
    assert (found.input, found.outputs) == (("a", "a"), {"c": ["1"], "d": []})
