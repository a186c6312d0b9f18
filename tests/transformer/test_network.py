"""`model.py` in a folder of weights, and the labels of matrices."""

import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import tprog
from tprog.rasp import Layout, library, to_program
from tprog.transformer import network

INPUTS = ["a", "b a b", "c c a b"]
LAYOUTS = {
    "plain": Layout(),
    "causal": Layout(causal=True),
    "stretched": Layout(end_marker=True, stretch=2, extra=1),
    "extra": Layout(extra=2),
}
WITHOUT_TPROG = """
import json, runpy, sys
sys.modules["tprog"] = None  # which makes importing it fail
import torch
logits = {}
for folder in sys.argv[2:]:
    model = runpy.run_path(f"{folder}/model.py")
    rows = [torch.tensor(model["encode"](text.split())) for text in json.loads(sys.argv[1])]
    logits[folder] = model["load"]()(torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)).tolist()
print(json.dumps(logits))
"""


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("weights")
    for name, layout in LAYOUTS.items():
        tprog.compile(to_program(library.hist(), vocabulary="a b c", max_length=4, layout=layout), root / name)
    examples = [(list(text), list(text)) for text in ("abca", "ba", "cc", "bab")]
    tprog.baseline(examples, root / "baseline", steps=1, width=8)
    return root


@pytest.mark.slow
def test_a_folder_runs_without_tprog_on_padded_inputs(folders):
    paths = [str(folders / name) for name in (*LAYOUTS, "baseline")]
    ran = subprocess.run([sys.executable, "-c", WITHOUT_TPROG, json.dumps(INPUTS), *paths], capture_output=True)
    assert ran.returncode == 0, ran.stderr
    for path, logits in json.loads(ran.stdout).items():
        assert Path(path, "model.py").read_bytes() == Path(network.__file__).read_bytes()
        model = tprog.load_weights(path)
        for text, padded in zip(INPUTS, logits, strict=True):
            (alone,) = model.transformer(torch.tensor([model.ids(text)]))
            assert torch.allclose(torch.tensor(padded[: len(alone)]), alone, atol=1e-5), path


def test_the_copy_refuses_what_would_go_wrong(folders):
    copy = runpy.run_path(str(folders / "plain/model.py"))
    module, ids = copy["load"](), torch.tensor([copy["encode"]("ab")])
    with pytest.raises(KeyError, match="z"):
        copy["encode"]("az")
    with torch.autocast("cpu"), pytest.raises(ValueError, match="only in float32"):
        module(ids)
    with pytest.raises(ValueError, match="only in float32"):
        module.half()(ids)


def test_a_patch_goes_in_before_the_layer_norm(folders):
    module, clean, corrupt = network.load(folders / "baseline"), torch.tensor([[0, 1, 2]]), torch.tensor([[0, 3, 1]])
    before, after = module.node_outputs(clean), module.node_outputs(corrupt)
    change = sum(after[source] - before[source] for source, reader in module.edges() if reader == "unembed")
    assert torch.allclose(module.patched(clean, "unembed", change), module(corrupt), atol=1e-4)


@pytest.mark.parametrize("name", ["stretched", "baseline"])
def test_every_matrix_has_a_label_for_each_row_and_column(folders, name):
    model = tprog.load_weights(folders / name)
    for values, rows, columns in map(model.matrix, model.tensors | model.subspaces):
        assert values.shape == (len(rows), len(columns))


def test_labels_name_what_a_weight_does(folders):
    model = tprog.load_weights(folders / "plain")
    values, rows, columns = model.matrix("unembed.weight")
    assert [columns[column] for column in values[rows.index("'3'")].nonzero()[0]] == ["hist=3"]
    assert repr(model.matrix("embed.weight")).splitlines()[2].split() == ["'b'", "0", "1", "0"]
    assert model.matrix("hist").rows == ["0", "1", "2", "3", "4"]
    with pytest.raises(tprog.TprogError, match="no tensor or variable 'embed'"):
        model.matrix("embed")
