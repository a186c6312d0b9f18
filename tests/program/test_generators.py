"""Generators give the same completions in every form, and stop for the same reasons."""

from dataclasses import replace

import pytest
import torch
from random_programs import random_inputs, random_program

import tprog
from tprog.budget import Budget
from tprog.compiler.weights import compile_weights
from tprog.data.examples import Example
from tprog.data.metrics import score_program
from tprog.emit import emit_python
from tprog.errors import TprogError
from tprog.program import END, Layout
from tprog.program.interpreter import without_blanks
from tprog.program.layout import GENERATING
from tprog.program.trace import trace
from tprog.rasp import aggregate_max, aggregate_min, indices, library, select_all, to_program, tokens, where
from tprog.rasp.source import rasp_source
from tprog.simplify.simplify import simplify
from tprog.store.program_json import from_json, save_program, to_json
from tprog.transformer.model import CompiledModel
from tprog.verification.forms import emitted_form

COUNT = to_program(library.count_up())
ENDLESS = to_program(indices, layout=GENERATING)


def _run(program):
    names = {"__name__": "emitted"}
    exec(emit_python(program).text, names)
    return names["run"]


@pytest.mark.slow
def test_every_form_of_a_random_generator_agrees():
    ended = long = 0
    for seed in range(60):
        program = random_program(seed, generates=True)
        prompts = random_inputs(program, seed, 12)
        slots = program.output_slots(prompts)
        exported = {}
        exec(rasp_source(program), exported)
        weights = CompiledModel.from_tensors(*compile_weights(program))
        for other in (simplify(program), from_json(to_json(program)), exported["program"], weights):
            assert other.output_slots(prompts) == slots, seed
        assert emitted_form(emit_python(program).text, program).run(prompts) == list(map(without_blanks, slots)), seed
        assert [trace(program, prompt).slots for prompt in prompts[:3]] == slots[:3], seed
        ended += sum(len(output) > 1 and output[-1] is None for output in slots)
        long += sum(len(output) > 3 for output in slots)
    assert ended > 15 and long > 60


@pytest.mark.slow
def test_a_position_at_a_time_gives_what_whole_passes_do(monkeypatch):
    for seed in range(100):
        program = random_program(seed, generates=True)
        prompts = random_inputs(program, seed, 3)
        for output in (program.output, program.operations[0].name):
            shown = replace(program, output=output, max_length=None)
            monkeypatch.setattr("tprog.program.program._BATCHED_STEPS", 0)
            stepped = shown.output_slots(prompts, limit=5)
            monkeypatch.undo()
            assert stepped == shown.output_slots(prompts, limit=5), seed


def test_an_endless_completion_costs_one_query_for_each_token():
    work = Budget().stopwatch()
    assert len(ENDLESS.output_slots(["a"], limit=2000)[0]) == 2000
    assert work.seconds < 0.5  # counted, not timed


def test_a_completion_may_be_much_longer_than_its_prompt():
    wanted = [str(number) for number in range(3, 300)]
    assert COUNT("3 299") == _run(COUNT)("3 299") == wanted


@pytest.mark.parametrize(
    ("program", "options", "wanted", "reason"),
    [
        (ENDLESS, {"limit": 3}, "1 2 3", "raise the limit"),
        (replace(ENDLESS, max_length=3), {}, "1 2", "may have 3 together"),
        (replace(ENDLESS, vocabulary=(0, 1, 2)), {}, "1 2 3", "cannot read back"),
    ],
)
def test_a_generator_that_does_not_end_is_stopped_with_the_reason(program, options, wanted, reason, capsys):
    with pytest.warns(UserWarning, match=reason):
        assert program("0", **options) == wanted.split()
    assert _run(program)("0", **options) == wanted.split()
    assert reason in capsys.readouterr().err


def test_the_command_stops_an_endless_generator(cli, tmp_path):
    save_program(ENDLESS, tmp_path / "program.json")
    result = cli("run", tmp_path, "a", "--limit", 4)
    assert result.out == "1 2 3 4\n" and "stopped after 4 tokens" in result.err


def test_an_early_end_is_not_dropped_like_a_blank():
    late_echo = to_program(where(indices > 1, tokens, END), layout=GENERATING)
    assert late_echo("a") == []
    assert not score_program(late_echo, [Example(("a",), ("b", "c"))]).exact


def test_weights_decode_with_one_query_a_step():
    model = CompiledModel.from_tensors(*compile_weights(replace(COUNT, vocabulary=tuple(range(20)), max_length=24)))
    widths = []
    model.transformer.embed.register_forward_hook(lambda _, given, __: widths.append(given[0].shape[1]))
    assert model("4 9") == list("456789")
    assert widths == [4, *[1] * 6]


@pytest.mark.slow
def test_transformer_lens_decodes_greedily():
    model = CompiledModel.from_tensors(*compile_weights(replace(COUNT, vocabulary=tuple(range(9)), max_length=12)))
    bridge, ids = model.to_transformer_lens(), model.ids("3 6")
    for _ in range(5):
        ids.append(int(bridge(torch.tensor([ids]))[0, -1].argmax()))
    assert [model.config.tokens[number] for number in ids[4:]] == [3, 4, 5, 6, END]


def test_explain_goes_step_by_step():
    assert "Step 2 writes 4" in repr(tprog.explain(COUNT, "3 5"))
    why = tprog.explain(COUNT, "3 5", position=2).to_json()
    assert (why["input"], why["output"], why["causes"]["position"]) == (["3", "5"], ["3", "4", "5"], 4)


def test_an_extreme_passes_over_marks():
    odd = where(tokens % 2 == 1, tokens, None)
    assert aggregate_min(library.before, odd)([4, 5, 2, 3, 1]) == [None, None, 5, 5, 3]
    assert aggregate_max(select_all, tokens)("bca") == ["c", "c", "c"]


def test_a_generator_must_be_causal():
    with pytest.raises(TprogError, match="causal=True, end_marker=True"):
        to_program(tokens, layout=Layout("next"))
