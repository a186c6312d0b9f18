"""Prompts as text, on a language model whose circuit is planted."""

import json
import runpy
from pathlib import Path

import pytest
import torch

import tprog
from tprog import rasp
from tprog.decompiler.circuits import finder, patching
from tprog.decompiler.circuits.model import LanguageModel, Prompt, Reply
from tprog.decompiler.mechanism.variables import untrained
from tprog.decompiler.networks.loading import prepared
from tprog.learning import refuting

transformers = pytest.importorskip("transformers")
planted = pytest.importorskip("decompiler.planted")
pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("planted"),
    pytest.mark.filterwarnings("ignore:The program was"),
]
ROWS = planted.rows(90)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    for part in (planted.planted_model(), planted.tokenizer()):
        part.save_pretrained(path := tmp_path_factory.getbasetemp() / "planted")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(finder, "_SEARCH_SECONDS", 0.1)
        patch.setattr(finder, "_MUTANTS", 150)
        patch.setattr(finder, "_UNASKED", 40)
        patch.setattr(finder, "_DISPUTES", 32)
        patch.setattr(refuting, "_MOST_SEARCHES", 2)
        patch.setattr(patching, "_SOURCES", 32)
        yield path


@pytest.fixture(scope="module")
def result(folder):
    return tprog.decompile(folder, ROWS, folder.parent / "planted-run")


def verdicts(result):
    return {each["name"]: (each["verdict"], each["heads"]) for each in result.metrics["model"]["variables"]}


def test_the_planted_heads_are_the_circuit_and_each_carries_its_variable(result):
    found = result.metrics["model"]
    assert [head["head"] for head in found["circuit"]] == ["0.1", "1.2", "2.3"]
    assert [verdicts(result)[head["variable"]] for head in found["circuit"]] == [
        ("used", [head]) for head in ("0.1", "1.2", "2.3")
    ]
    assert found["faithfulness"] == pytest.approx(1, abs=0.01) and found["agreement"] == found["agreement_on_all"] == 1
    assert found["faithfulness_by_size"][0]["faithfulness"] < 0.6


def test_the_program_takes_new_names_and_is_no_shortcut(result, cli):
    text = " when Ida and Jo left Jo and Kit thanked"  # the name that is not the nearest would be Jo, or Ida after Ida
    assert result(text) == [" Ida"] and result(text.replace("left Jo", "left Ida")) == [" Jo"]
    assert json.loads(cli("run", result.folder, text, "--json").out) == [" Ida"]
    assert runpy.run_path(result.folder / "program.py")["run"]([" Lu", " met", " Jo", " so", " Lu", " paid"]) == [" Jo"]


def test_the_report_puts_each_line_beside_its_heads(result, visit):
    page = visit(result.folder / "report.html")
    lines = page.locator("#mechanism .step", has=page.locator(".attends")).all_inner_texts()
    assert [("aggregate" in line, head in line) for line, head in zip(lines, ("0.1", "1.2", "2.3"))] == [
        (True, True)
    ] * 3
    assert "Layer 2" in page.inner_text(".by-layer") and "Faithfulness by" in page.inner_text("#mechanism")


def test_a_hypothesis_that_is_right_on_every_given_prompt_can_be_refuted(folder):
    is_name = rasp.tokens.map(lambda token: int(token in planted.NAMES))
    named = rasp.select(is_name, is_name, lambda key, query: key == 1)
    nearest = rasp.aggregate(rasp.select_closest(named), rasp.tokens).named("nearest")
    shortcut = rasp.aggregate(rasp.select_closest(named & rasp.select(rasp.tokens, nearest, rasp.NEQ)), rasp.tokens)
    tested = tprog.decompile(folder, ROWS, program=shortcut)
    assert tested.metrics["model"]["agreement"] == 1 and verdicts(tested)["nearest"][0] == "not found"
    assert "used" not in {verdict for verdict, _ in verdicts(tested).values()}


def test_a_runs_own_program_file_passes_as_a_hypothesis(folder, result, cli):
    Path("mine.py").write_text((result.folder / "program.py").read_text())
    Path("prompts.csv").write_text("clean,answer\n" + "".join(f'"{row["prompt"]}",{row["answer"]}\n' for row in ROWS))
    outcome = cli("decompile", folder, "--inputs", "prompts.csv", "--program", "mine.py", "--out", "run")
    assert "3 used" in outcome.out and "Corrupt prompts were made" in outcome.err and "start token <s>" in outcome.err


def test_nothing_is_used_in_a_model_with_random_weights(folder):
    tested = tprog.decompile(untrained(planted.planted_model()), ROWS[:40], tokens=planted.tokenizer())
    assert {verdict for verdict, _ in verdicts(tested).values()} <= {"untested"}
    assert "That is too few" in " ".join(tested.metrics["notes"])


def test_a_table_is_filled_in_for_tokens_that_no_prompt_had(folder):
    model = planted.planted_model()
    with torch.no_grad():  # it answers " left" for every second name, and " met" for the others
        for word, names in ((" left", slice(0, 12, 2)), (" met", slice(1, 12, 2))):
            model.lm_head.weight[planted.TEXTS.index(word)] = 2 * model.lm_head.weight[names].sum(0)
    prompts = [
        f"{a}{name}{b}{c}"
        for name in planted.NAMES[:8]
        for a in planted.WORDS[:3]
        for b, c in ((" at", " home"), (" so", " then"))
    ]
    found = tprog.decompile(model, prompts, tokens=planted.tokenizer(), mechanism=False)
    assert [found(f" when{name} paid") for name in planted.NAMES[8:]] == [[" left"], [" met"]] * 2


@pytest.mark.parametrize(
    ("output", "agrees"), [("b|c", True), ("b", True), ("a|b", False), ("c", False), (None, False)]
)
def test_a_set_must_hold_the_models_token_and_no_unexpected_one(output, agrees):
    prompt = Prompt((0,), answer=(1, 2, 3))
    reply = Reply(
        ("a",), answer=("b|c|d",), prompt=prompt, top="b", top_id=1, likeliest={1: 1.0}, keys=None, weights=None
    )
    assert reply.agrees(output) == agrees


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"prompt": " Ann met", "answer": " Bob and"}, r"answer ' Bob and', which is not one token"),
        ({"prompt": " Ann" * 20}, "20 tokens, and it may have 1 to 19"),
        ({"prompt": " Ann met", "corrupt": " Ann"}, "a corrupt one of 1"),
        ({"prompt": " Ann met", "answer": [" Bob", " Cy"], "wrong": " Cy"}, "the same token"),
        ({"sentence": " Ann met"}, 'no "prompt" among its columns'),
    ],
)
def test_a_mistake_in_a_prompt_is_refused_by_name(folder, row, message):
    with pytest.raises(tprog.TprogError, match=message):
        tprog.decompile(folder, [row])


def test_a_model_that_does_not_fit_in_memory_is_refused_before_its_weights_are_read(folder):
    planted.tokenizer().save_pretrained("large")
    transformers.GPT2Config(n_embd=12 << 14).save_pretrained("large")
    Path("large/model.safetensors").touch()
    with pytest.raises(tprog.TprogError, match="GB of memory"):
        tprog.decompile("large", ROWS)


@pytest.mark.parametrize("kind", ["gpt2", "llama", "gpt_neox", "bloom", "opt"])
def test_patching_every_part_gives_the_source_and_patching_none_the_plain_model(kind):
    sizes = {"vocab_size": 24, "hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 4}
    more = {"llama": {"num_key_value_heads": 2}, "opt": {"word_embed_proj_dim": 16}}.get(kind, {})
    config = transformers.AutoConfig.for_model(kind, **sizes, **more, intermediate_size=8, initializer_range=0.3)
    module = prepared(transformers.AutoModelForCausalLM.from_config(config))
    logits = module(torch.tensor([[22, 1, 2, 3], [22, 1, 5, 3]])).logits[:, -1]
    base, source = (logits[:, 0] - logits[:, 1]).tolist()
    model = LanguageModel(module, planted.tokenizer(), "cpu")
    found = model.patch([Prompt((1, 2, 3), (1, 5, 3), (0,), (1,))], model.gates([(), model.all_heads, range(10)]))[0]
    assert found[0].tolist() == pytest.approx([source, base, source, source], abs=1e-4) and abs(base - source) > 1e-4
