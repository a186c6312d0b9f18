"""The stored edges, pairs and subspaces. `benchmarks/weights.py truth` checks the whole gallery at a larger size."""

from pathlib import Path

import pytest
from edge_patching import Patcher, subspace_accuracies
from random_programs import random_program

import tprog
from tprog.compiler.inputs import random_rows
from tprog.compiler.realistic import training
from tprog.compiler.weights import compile_weights
from tprog.rasp import library, tokens
from tprog.transformer.files import save_weights

GALLERY = Path(__file__).parents[2] / "gallery"


@pytest.mark.parametrize(
    ("name", "vocabulary"),
    [("sort", "1 2 3"), ("dyck2", "( ) { }"), ("rle-runs", "a b"), ("parity", "0 1"), ("count", "1 2 3 4")],
)
def test_patching_finds_the_listed_edges_and_each_subspace_gives_its_variable(name, vocabulary, tmp_path):
    program = tprog.compile(GALLERY / name, tmp_path, vocabulary=vocabulary, max_length=4).program
    model = tprog.load_weights(tmp_path)
    config = model.config
    assert Patcher(tmp_path).effects() == pytest.approx(dict(zip(config.edges, config.edge_effects)), abs=0.05)
    heads = {f"blocks.{n}.attn.head.{h}" for n, labels in enumerate(config.heads) for h in range(len(labels))}
    assert heads <= {source for source, _ in config.edges}
    names = ["tokens", "positions", *(operation.name for operation in program.operations)]
    assert subspace_accuracies(model, program, random_rows(program, 50, 0)) == dict.fromkeys(names, 1)
    for pair in model.pairs:
        assert pair["clean_ids"][: len(ids := model.ids(pair["clean"]))] == ids
        assert len(pair["clean_ids"]) <= len(pair["corrupt_ids"])


@pytest.mark.slow
def test_the_files_of_realistic_weights_hold_their_truth_too(tmp_path, monkeypatch):
    for name in ("_STEPS_A_ROUND", "_NOISE_DRAWS"):
        monkeypatch.setattr(training, name, 1)
    weights = tprog.compile((tokens == "a").named("is_a"), tmp_path, vocabulary="a b c", max_length=3, realistic=True)
    model, rows = tprog.load_weights(tmp_path), random_rows(weights.program, 20, 0)
    assert list(Patcher(tmp_path).effects()) == list(model.config.edges) == [("embed", "unembed")]
    assert subspace_accuracies(model, weights.program, rows) == dict.fromkeys(
        ["tokens", "positions", "is_a", "answer"], 1
    )


def test_pairs_of_different_lengths_show_the_nodes_that_count():
    config = tprog.compile(library.reverse(), vocabulary="a b c", max_length=6).config
    assert set(config.edges) == {
        ("blocks.0.attn.head.0", "blocks.0.mlp"),
        ("blocks.0.mlp", "blocks.1.mlp"),
        ("blocks.1.mlp", "blocks.2.attn.head.0.q"),
        ("embed", "blocks.2.attn.head.0.v"),
        ("blocks.2.attn.head.0", "unembed"),
    }


def test_an_edge_that_only_long_inputs_use_is_found():
    model = tprog.compile(library.hist() > 12, vocabulary="a b", max_length=16).model
    assert ("blocks.0.mlp", "unembed") in model.config.edges
    assert min(len(pair["corrupt"]) for pair in model.pairs) > 12


def test_the_edges_of_a_pattern_that_random_inputs_miss_are_found():
    weights = tprog.compile(library.detect_pattern([*"abcde"]), vocabulary=[*"abcdefgh"], max_length=6)
    assert len(weights.config.edges) == 10 and not weights.notes


def test_a_node_without_an_edge_is_named():
    (note,) = tprog.compile(library.hist(), vocabulary="a", max_length=1).notes
    assert note.startswith("No edge starts at blocks.0.attn.head.0 (hist)")


def test_a_constant_has_no_edges(tmp_path):
    tprog.compile(tokens == "z", tmp_path, vocabulary="a b", max_length=3)
    model = tprog.load_weights(tmp_path)
    assert (model.config.edges, model.pairs, model("a")) == ((), [], ["False"])


@pytest.mark.slow
def test_the_subspaces_of_random_programs(tmp_path):
    for seed in range(25):
        program = random_program(seed)
        save_weights(tmp_path, *compile_weights(program))
        model = tprog.load_weights(tmp_path)
        assert set(subspace_accuracies(model, program, random_rows(program, 20, seed)).values()) == {1}, seed
