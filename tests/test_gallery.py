import runpy
from dataclasses import replace
from pathlib import Path

import pytest

import tprog
from tprog.data.metrics import score_program
from tprog.data.task_examples import size_task
from tprog.data.tasks import TASKS
from tprog.emit import emit_python
from tprog.program.checked import Checked
from tprog.store.program_json import load_program
from tprog.store.runs import Run

GALLERY = Path(__file__).parent.parent / "gallery"


@pytest.mark.parametrize("name", TASKS)
def test_each_program_is_short_exact_and_current(name):
    program = tprog.load(GALLERY / name)
    assert Run(GALLERY / name).edit() is None
    source = emit_python(load_program(GALLERY / name / "program.json"))
    assert (GALLERY / name / "program.py").read_text(encoding="utf-8") == source.text
    assert source.logic_lines <= 40
    assert f"tprog learn {name} " in (GALLERY / "README.md").read_text(encoding="utf-8")

    examples = size_task(TASKS[name], 16, 16).fresh_examples(300, seed=7)
    examples += size_task(TASKS[name], 16, 64).fresh_examples(126, seed=7)
    assert score_program(program, examples).exact
    run = runpy.run_path(str(GALLERY / name / "program.py"))["run"]
    assert [run(list(example.tokens)) for example in examples[::10]] == [program(e.tokens) for e in examples[::10]]


def test_a_learned_reverse_has_at_most_90_lines():
    program = load_program(GALLERY / "reverse" / "program.json")
    checked = Checked(1, 14, frozenset(range(14)), rule="reverse(x)")
    assert emit_python(replace(program, checked=checked)).text.count("\n") <= 90


@pytest.mark.parametrize("name", ["parity", "swap-case"])
def test_the_finite_state_programs_are_proved_for_any_length(name):
    proof = tprog.prove(tprog.load(GALLERY / name), name)
    assert (proof.result, proof.max_length) == ("proved", None)
