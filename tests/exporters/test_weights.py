import importlib
import json
import shutil
from dataclasses import replace

import pytest
import safetensors.numpy

import tprog
from tprog.compiler.weights import compile_weights
from tprog.data.examples import Example
from tprog.errors import TprogError
from tprog.exporters.weights import compile_program
from tprog.progress import Monitor
from tprog.rasp import library, to_program
from tprog.store.program_json import save_program
from tprog.store.runs import CONFIG, MODULE, PAIRS, SUBSPACES, WEIGHTS, Run
from tprog.transformer.load import load_weights
from tprog.transformer.model import CompiledModel
from tprog.verification.before_saving import ExportError

REVERSE = to_program(library.reverse(), vocabulary="a b c")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text("from tprog.rasp import *\nback = library.reverse()\nhist = library.hist()\n")
    save_program(REVERSE, tmp_path / "run/program.json")
    Run(tmp_path / "run").save_metrics({})
    return tmp_path


@pytest.fixture(scope="module")
def compiled_once(tmp_path_factory):
    return compile_program(REVERSE, tmp_path_factory.mktemp("weights"), max_length=3).folder


@pytest.fixture
def compiled(compiled_once, folder):
    return shutil.copytree(compiled_once, folder / "w")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_run_gets_weights_in_its_own_folder(cli, folder):
    before = contents(folder)
    outcome = cli("compile", "run")
    assert outcome.status == 0
    assert "up to 32 tokens" in outcome.out
    assert before.items() <= contents(folder).items()
    model = load_weights("run")
    assert (model.vocabulary, model.max_length, model("a b c c")) == (("a", "b", "c"), 32, list("ccba"))


@pytest.mark.slow
def test_a_fresh_folder_runs_and_verifies(cli):
    summary = json.loads(
        cli("compile", "mine.py:back", "--out", "w", "--vocabulary", "x y", "--max-length", 4, "--json").out
    )
    assert (summary["max_length"], summary["vocabulary_size"], summary["n_layers"]) == (4, 2, 3)
    assert cli("run", "w", "x", "y").out.split() == ["y", "x"]
    verified = cli("verify", "w")
    assert verified.status == 0
    assert "weights" in verified.out


def test_verify_finds_edited_weights(cli, folder, compiled):
    tensors = safetensors.numpy.load_file(folder / "w" / WEIGHTS)
    tensors["unembed.bias"] = tensors["unembed.bias"] + [0, 5, 0, 0]
    safetensors.numpy.save_file({name: tensor.astype("float32") for name, tensor in tensors.items()}, f"w/{WEIGHTS}")
    assert cli("verify", "w").status == 1


def test_an_open_vocabulary_takes_the_test_examples_tokens(folder):
    save_program(replace(REVERSE, vocabulary=None), folder / "run/program.json")
    Run(folder / "run").save_test_examples((Example(("the", "cat") * 20, ()),))
    result = compile_program("run")
    assert (result.program.vocabulary, result.program.max_length, len(result.notes)) == (("cat", "the"), 40, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("mine.py:back --vocabulary a", "--out"),
        ("mine.py:back --out new", "--vocabulary"),
        ("mine.py --out new", "mine.py:NAME"),
        ("mine.py:bakc --out new", "Did you mean 'back'"),
        ("mine.py:select_all --out new", "not a RASP expression"),
        ("missing", "no folder"),
        ("run --vocabulary z", "Unknown token 'z'"),
        ("run --max-length 0", "1 or more"),
        ("run --max-length 100000", "limit is 512"),
        ("w --max-length 9 --out new", "up to 3 tokens"),
        ("w", "already holds weights"),
        ("mine.py:hist --vocabulary a --out w", "another program"),
        ("mine.py:hist --vocabulary a --out run --overwrite", "learned another program"),
        ("run --out mine.py", "is a file"),
        ("run --out other --overwrite", "did not write"),
        ("run --out . --overwrite", "'model.py', which tprog did not write"),
    ],
)
def test_mistakes_are_explained_and_harm_nothing(cli, folder, compiled, arguments, message):
    (folder / "model.py").write_text("mine = True")
    (folder / "other").mkdir()
    (folder / "other" / CONFIG).write_text("{}")
    before = contents(folder)
    outcome = cli("compile", *arguments.split())
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err
    assert contents(folder) == before


def test_overwrite_replaces_a_compiled_folder(cli, compiled):
    assert cli("compile", "mine.py:hist", "--vocabulary", "a b", "--out", "w", "--overwrite").status == 0
    assert load_weights("w")("a b a") == cli("run", "w", "a", "b", "a").out.split() == ["2", "1", "2"]


def test_compiling_again_can_raise_the_length():
    compile_program("run", "w", max_length=3)
    assert compile_program("run", "w", max_length=5, overwrite=True).config.max_length == 5


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        (WEIGHTS, lambda data: data[:-20], "is damaged"),
        (SUBSPACES, lambda data: data[:-20], "is damaged"),
        (PAIRS, lambda data: data[:-20], "is damaged"),
        (CONFIG, lambda data: data[:-20], "cut short or damaged"),
        (CONFIG, lambda data: data.replace(b'"version": 4', b'"version": 9'), "Upgrade tprog"),
        (CONFIG, lambda data: data.replace(b'"n_layers": 3', b'"n_layers": 2'), "does not belong"),
        (CONFIG, lambda data: data.replace(b'"max_length": 3', b'"max_length": 30'), "does not belong"),
        (CONFIG, lambda data: data.replace(b'"c"', b'"d"'), "does not belong"),
    ],
)
def test_damaged_files_are_refused(compiled, name, damage, message):
    path = compiled / name
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(TprogError, match=message):
        load_weights("w")


def test_loading_needs_only_the_weights_and_runs_no_code(compiled):
    (compiled / MODULE).write_text("raise SystemExit")
    (compiled / PAIRS).unlink()
    assert load_weights(compiled)("a b") == ["b", "a"]


def test_weights_stay_in_memory_and_list_their_edges(folder):
    before = contents(folder)
    weights = compile_program(library.hist(), vocabulary="a b", max_length=4)
    assert (weights.folder, weights.model("a b a"), contents(folder)) == (None, ["2", "1", "2"], before)
    head = "blocks.0.attn.head.0"
    assert {("embed", f"{head}.k"), (head, "blocks.0.mlp"), ("blocks.0.mlp", "unembed")} <= set(weights.config.edges)
    assert (head, "unembed") not in weights.config.edges


@pytest.mark.parametrize("writer", ["weights.emit_python", "weights.compile_weights", "rasp.rasp_source"])
def test_a_form_that_differs_from_the_interpreter_is_not_saved(folder, monkeypatch, writer):
    module, name = writer.split(".")
    module, before = importlib.import_module(f"tprog.exporters.{module}"), contents(folder)
    write = getattr(module, name)
    monkeypatch.setattr(module, name, lambda program: write(replace(program, output="tokens")))
    with pytest.raises(ExportError, match="disagree"):
        tprog.export("run", "new.py") if name == "rasp_source" else compile_program("run", "new", max_length=3)
    assert contents(folder) == before


def test_realistic_weights_that_were_cut_short_spare_finished_ones(folder, compiled, monkeypatch):
    before = contents(folder)
    trainer = "tprog.compiler.realistic.training.train_realistic"
    monkeypatch.setattr(trainer, lambda program, *_: CompiledModel.from_tensors(*compile_weights(program)))
    cut = compile_program("w", max_length=2, overwrite=True, realistic=True, monitor=Monitor(deadline=0))
    assert before.items() <= contents(folder).items()
    assert (load_weights("w").max_length, load_weights(cut.folder).max_length) == (3, 2)
