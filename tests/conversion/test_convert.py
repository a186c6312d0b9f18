"""Tiny random checkpoints in the layout of the authors' code, and a plain reading of what their model does."""

import json
import pickle
from pathlib import Path
from random import Random

import pytest
import torch

import tprog
from tprog.conversion.checkpoint import read_flags, read_weights
from tprog.conversion.examples import THEIR_TASKS, their_splits
from tprog.conversion.model import their_program

FLAGS = {
    "dataset": "sort", "dataset_size": 120, "seed": 0, "unique": 1, "vocab_size": 6, "min_length": 1, "max_length": 7,
    "autoregressive": False, "one_hot_embed": True, "unembed_mask": 1, "n_layers": 2, "n_heads_cat": 2,
    "n_heads_num": 1, "n_cat_mlps": 1, "n_num_mlps": 1, "n_vars_cat": 1, "n_vars_num": 1, "standard": False,
    "attention_type": "cat", "rel_pos_bias": "fixed", "count_only": True, "mlp_vars_in": 2, "pool_outputs": 0,
}  # fmt: skip
DIGITS = ["<pad>", "0", "1", "2"]
TOKENS = [*DIGITS, "</s>", "<s>"]
K, HIDDEN = 8, 5


def save(folder, tokens=TOKENS, classes=DIGITS, size=7, prefers_right=False, **changes):
    flags, generator, weights = FLAGS | changes, torch.Generator().manual_seed(1), {}

    def add(name, *shape):
        weights[name] = torch.randn(shape, generator=generator)

    add("embed.W_E", flags["n_vars_cat"] * K, len(tokens))
    if flags["one_hot_embed"]:
        weights["embed.W_E"] = torch.eye(K, len(tokens))
    weights["pos_embed.W"], categorical, numerical = torch.eye(size, K), flags["n_vars_cat"] + 1, 1
    offsets = torch.tensor([*range(size), *range(-size, 0)])
    bias = torch.where(offsets == 0, -2, (1 - offsets.abs()) / (size - 1 - 1.0 * (offsets > 0)))
    bias[-1] -= 1e-8 * prefers_right
    for layer in range(flags["n_layers"]):
        weights[f"blocks.{layer}.cat_attn.rel_pos_bias.bias"] = bias.repeat(flags["n_heads_cat"], 1)
        for kind, values in [("cat", categorical), ("num", numerical)][: 1 + bool(flags["n_heads_num"])]:
            for part, shape in {"Q": [categorical], "K": [categorical], "V": [values], "pred": [K, K]}.items():
                add(f"blocks.{layer}.{kind}_attn.W_{part}.W", flags[f"n_heads_{kind}"], *shape)
            weights[f"blocks.{layer}.{kind}_attn.W_K.W"][:, 0] += 1  # or few keys would match
            weights[f"blocks.{layer}.{kind}_attn.W_pred.W"][..., 1:3] += 3
        categorical, numerical = categorical + flags["n_heads_cat"], numerical + flags["n_heads_num"]
        for kind, variables, width in ("cat", categorical, K), ("num", numerical, 1):
            shapes = {"W_read.W": [2, variables], "W_in": [HIDDEN, 2 * width], "b_in": [HIDDEN], "W_out": [K, HIDDEN]}
            for number in range(flags[f"n_{kind}_mlps"]):
                for part, shape in (shapes | {"b_out": [K]}).items():
                    add(f"blocks.{layer}.{kind}_mlp.mlps.{number}.{part}", *shape)
        categorical += flags["n_cat_mlps"] + flags["n_num_mlps"]
    add("unembed.W_U", categorical * K + numerical, len(classes))
    weights["unembed.W_U"][-numerical:] *= 0.01
    folder.mkdir(exist_ok=True)
    (folder / "args.json").write_text(json.dumps(flags))
    torch.save(weights, folder / "model.pt")
    return flags, weights


def their_classes(flags, weights, ids):
    """The class at each position of one input."""

    def chosen(name):
        return weights[name].argmax(-1).tolist()

    places, size = range(len(ids)), len(weights["pos_embed.W"])
    codes = [[int(rows[:, each].argmax()) for each in ids] for rows in weights["embed.W_E"].split(K)] + [places]
    numbers = [[1] * len(ids)]
    for layer in (f"blocks.{number}" for number in range(flags["n_layers"])):
        for kind, variables in [("cat", codes), ("num", numbers)][: 1 + bool(flags["n_heads_num"])]:
            choices = (chosen(f"{layer}.{kind}_attn.W_{part}.W") for part in ("Q", "K", "V", "pred"))
            for query, key, value, wanted in zip(*choices):
                bias, written = weights[f"{layer}.cat_attn.rel_pos_bias.bias"].flatten()[: 2 * size].tolist(), []
                for i in places:
                    seen = places[: i + 1] if flags["autoregressive"] else places
                    matches = [j for j in seen if codes[key][j] == wanted[codes[query][i]]]
                    if kind == "cat":
                        written.append(codes[value][max(matches, key=lambda j, i=i, by=bias: by[j - i], default=0)])
                    else:
                        written.append(sum(numbers[value][j] for j in matches))
                variables.append(written)
        for kind in ("cat", "num"):
            for mlp in (f"{layer}.{kind}_mlp.mlps.{number}" for number in range(flags[f"n_{kind}_mlps"])):
                read = torch.tensor([[*(codes if kind == "cat" else numbers)[n]] for n in chosen(f"{mlp}.W_read.W")]).T
                read = torch.eye(K)[read].flatten(1) if kind == "cat" else read.float()
                hidden = (read @ weights[f"{mlp}.W_in"].T + weights[f"{mlp}.b_in"]).relu()
                codes.append((hidden @ weights[f"{mlp}.W_out"].T + weights[f"{mlp}.b_out"]).argmax(1).tolist())
    stream = torch.cat([*(torch.eye(K)[[*column]] for column in codes), torch.tensor(numbers).T], 1)
    first = flags["unembed_mask"]
    return (first + (stream @ weights["unembed.W_U"][:, first:]).argmax(1)).tolist()


CASES = {
    "sort": {},
    "the right neighbour first": {"prefers_right": True},
    "learned embeddings": {"one_hot_embed": False, "n_vars_cat": 2},
    "no categorical heads": {"n_heads_cat": 0, "n_num_mlps": 3, "n_heads_num": 3, "n_layers": 3},
    "a filler": {"dataset": "most_freq", "vocab_size": 5, "tokens": [*DIGITS, "<s>"], "classes": [*DIGITS, "<s>"]},
    "induction": {
        "dataset": "induction", "min_length": 7, "autoregressive": True, "unembed_mask": 0, "n_heads_num": 0,
        "n_cat_mlps": 0, "n_num_mlps": 0, "size": 8, "prefers_right": True,
        "tokens": ["<pad>", "0", "1", "<s>", "a", "b"], "classes": ["<pad>", "0", "1", "unk"],
    },
}  # fmt: skip


@pytest.mark.parametrize("listed_cells", [2000, 0], ids=["tables", "steps"])
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_program_equals_their_model(tmp_path, monkeypatch, case, listed_cells):
    monkeypatch.setattr("tprog.conversion.model._LISTED_CELLS", listed_cells)
    (flags, weights), random = save(tmp_path, **case), Random(0)
    read = read_flags(tmp_path, THEIR_TASKS)
    program = their_program(read, read_weights(tmp_path), their_splits(read).dataset)
    tokens, classes = case.get("tokens", TOKENS), case.get("classes", DIGITS)
    inputs = [random.choices([*map(str, program.vocabulary)], k=random.randint(1, 5)) for _ in range(40)]
    outputs = program.output_slots(inputs)
    for row, output in zip(inputs, outputs):
        ids = [tokens.index(token) for token in ["<s>", *row, *["</s>"] * ("</s>" in tokens)]]
        wanted = their_classes(flags, weights, ids)[1 : len(row) + 1]
        assert [token or "<s>" for token in output] == [classes[number] for number in wanted]
    assert len({token for output in outputs for token in output}) > 1


@pytest.mark.slow
def test_it_is_an_ordinary_run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(Path("theirs"), n_layers=1, prefers_right=True)
    metrics = json.loads(cli("convert", "theirs", "--out", "run", "--json").out)
    assert (metrics["source"], metrics["test"]["examples"]) == ("sort", 12) and len(metrics["front"]) > 1
    assert metrics["why_not_exact"].endswith("test examples.")
    assert tprog.convert("theirs").program.operations == tprog.load("run").operations
    assert "already holds a run" in cli("convert", "theirs", "--out", "run").err
    assert "Module" in cli("explain", "run", 2, 0).out
    assert cli("pick", "run", 0, "--out", "small").status == 0
    assert cli("prove", "run", "sort").status == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"standard": True}, "--standard True"),
        ({"attention_type": "score"}, "--attention_type score"),
        ({"rel_pos_bias": "clipped"}, "--rel_pos_bias clipped"),
        ({"count_only": False}, "--count_only False"),
        ({"mlp_vars_in": 3}, "--mlp_vars_in 3"),
        ({"dataset": "conll_ner", "pool_outputs": 1}, "--dataset conll_ner, and tprog converts only"),
        ({"n_layers": "2"}, "'n_layers' is malformed"),
        ({"n_layers": 3}, "is not the model that the authors' code trains"),
        ({"n_layers": 1}, "is not the model that the authors' code trains"),
        ({"vocab_size": 7}, r"number \(6, 7, 4\), not \(7, 7, 5\)"),
    ],
)
def test_flags_that_cannot_be_followed_are_named(tmp_path, change, message):
    flags, _ = save(tmp_path)
    (tmp_path / "args.json").write_text(json.dumps(flags | change))
    with pytest.raises(tprog.TprogError, match=message):
        tprog.convert(tmp_path, tmp_path / "run")
    assert not (tmp_path / "run").exists()


class Touch:
    def __reduce__(self):
        return Path.touch, (Path("executed"),)


@pytest.mark.filterwarnings("ignore:Detected pickle protocol")
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.pt", None, "not a folder with args.json and model.pt"),
        ("model.pt", b"PK cut short", "model.pt is damaged"),
        ("model.pt", pickle.dumps(Touch()), "more than the named tensors"),
        ("args.json", b"{", "does not list the flags"),
        ("args.json", b'{"hidden_size": 8}', "does not list the flags"),
    ],
)
def test_a_damaged_or_foreign_folder_is_refused_and_never_run(tmp_path, monkeypatch, name, content, message):
    monkeypatch.chdir(tmp_path)
    save(tmp_path)
    Path(name).unlink() if content is None else Path(name).write_bytes(content)
    with pytest.raises(tprog.TprogError, match=message):
        tprog.convert(tmp_path)
    assert not Path("executed").exists()


def test_a_folder_of_runs_names_one(tmp_path):
    save(tmp_path / "s0")
    with pytest.raises(tprog.TprogError, match=r"such as .*s0"):
        tprog.convert(tmp_path)
