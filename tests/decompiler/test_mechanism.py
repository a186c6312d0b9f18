"""On realistic weights, where the truth is known."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from decompiler.modules import loaded
from edge_patching import Patcher, subspace_accuracies

import tprog
from tprog import rasp
from tprog.compiler.inputs import random_rows
from tprog.decompiler.mechanism.choice import choose_by_mechanism
from tprog.decompiler.mechanism.variables import VariableTester, untrained
from tprog.progress import Monitor

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("realistic")]
SIZES = {"vocabulary": "a b c d", "max_length": 5}


def copied(keys, queries, name):
    return rasp.aggregate(rasp.select_closest(keys, queries, rasp.EQ), rasp.tokens).named(name)


FROM_END = rasp.selector_width(rasp.select(rasp.positions, rasp.positions, rasp.GEQ)).named("from_end")
BY_KEY = rasp.to_program(copied(FROM_END, rasp.positions, "reverse"), **SIZES)
BY_QUERY = rasp.to_program(copied(rasp.positions, FROM_END, "reverse"), **SIZES)


@pytest.fixture(autouse=True)
def short_searches(monkeypatch):
    monkeypatch.setattr("tprog.decompiler.mechanism.alignment._STEPS_A_ROUND", 10)
    monkeypatch.setattr("tprog.decompiler.mechanism.variables._PAIRS", (400, 120, 200))


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return tprog.compile(BY_KEY, tmp_path_factory.mktemp("realistic"), realistic=True)


@pytest.fixture(scope="module")
def asked(weights):
    network, queries = loaded(weights.folder)
    return network, network.answer(queries)


def test_the_weights_are_dense_and_follow_the_program(weights):
    measured = weights.config.realistic
    assert min(measured.sequences, measured.interchanges, measured.strictness, measured.with_noise) > 0.99
    assert all(tensor.all() for tensor in weights.model.tensors.values())
    assert tprog.load_weights(weights.folder)("a b c c") == list("ccba")


def test_only_the_listed_heads_matter(weights):
    config, model = json.loads((weights.folder / "config.json").read_text()), tprog.load_weights(weights.folder)
    assert config["mlps"] == [["from_end"], []]
    assert ["blocks.0.mlp", f"blocks.1.attn.head.{config['heads'][1].index('reverse')}.k"] in config["edges"]
    for block, labels in enumerate(config["heads"]):
        for head, label in enumerate(labels):
            attention = model.transformer.blocks[block].attn
            kept = (torch.arange(len(labels)) != head).repeat_interleave(attention.heads[1])
            with attention.o.register_forward_pre_hook(lambda _, given, kept=kept: given[0] * kept):
                assert (model("a b c d d") == list("ddcba")) == (not label)


def test_patching_finds_the_listed_edges_and_each_subspace_gives_its_variable(weights):
    assert set(Patcher(weights.folder).effects()) == set(weights.config.edges)
    read = subspace_accuracies(weights.model, BY_KEY, random_rows(BY_KEY, 100, 0))
    assert list(read) == ["tokens", "positions", "from_end", "reverse"] and min(read.values()) > 0.99


def test_verify_gives_their_agreement_and_does_not_call_them_exact(weights, cli):
    checked = tprog.verify(weights.folder, quick=True)
    assert checked.realistic_agreement > 0.99 and "weights" not in checked.forms
    assert "no exact form" in cli("verify", weights.folder, "--quick").out


def test_the_program_that_the_network_follows_is_preferred_and_located(asked):
    chosen = choose_by_mechanism([BY_QUERY, BY_KEY], *asked, 0, Monitor().within(600))
    assert chosen.program == BY_KEY
    assert [(found.name, found.verdict, found.layer) for found in chosen.findings] == [
        ("from_end", "used", 1),
        ("reverse", "used", 2),
    ]
    assert chosen.passed_over[0].findings[0].verdict == "not found"
    assert all(found.controls["untrained"] < 0.5 > found.controls["random_subspace"] for found in chosen.findings)
    resembling = max(chosen.attention["heads"], key=lambda head: head["overlap"] * (head["layer"] == 1))
    assert (resembling["selector"], resembling["overlap"] > 0.9 > 0.3 > resembling["chance"]) == ("reverse", True)


def test_nothing_is_used_in_an_untrained_network(asked):
    network, cases = asked
    reset = replace(network, module=untrained(network.module))
    findings = VariableTester(BY_KEY, reset, cases, 0).findings(Monitor().within(600))
    assert [found.verdict for found in findings] == ["not found"] * 2


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (tprog.load(Path(__file__).parents[2] / "gallery/addition"), "is a scan"),
        (rasp.library.hist(), "the limit is 40"),
    ],
)
def test_what_cannot_be_trained_is_refused_at_once(target, message):
    with pytest.raises(tprog.TprogError, match=message):
        tprog.compile(target, vocabulary="0 1", max_length=50, realistic=True)
