"""What a report says of interchanges, sites and heads."""

from dataclasses import asdict
from itertools import product

import pytest
import torch
from torch import nn

from tprog.decompiler.mechanism.attention import compare_heads
from tprog.decompiler.mechanism.variables import Finding
from tprog.decompiler.networks.network import Network, Query
from tprog.program import POSITIONS, TOKENS, Copy, Layout, Program, Relation
from tprog.view.network import mechanism_text, variable_table


class Even(nn.Module):
    """One head, which attends evenly to the keys that it sees."""

    def __init__(self, causal):
        super().__init__()
        self.causal, self.attention = causal, nn.MultiheadAttention(2, 1, batch_first=True)

    def forward(self, ids):
        stream, later = torch.zeros(*ids.shape, 2), torch.ones(ids.shape[1], ids.shape[1]).triu(1).bool()
        return self.attention(stream, stream, stream, attn_mask=later if self.causal else None)[0]


@pytest.mark.parametrize("causal", [False, True])
def test_a_head_that_attends_evenly_resembles_a_selector_just_as_chance_does(causal):
    layout = Layout("each", causal)
    network = Network(Even(causal), ["a", "b"], ["a", "b"], layout, 4)
    previous = Copy("previous", Relation(POSITIONS, POSITIONS, "<"), TOKENS)
    cases = network.answer([Query(tokens) for tokens in product("ab", repeat=4)])
    [head] = compare_heads(Program((previous,), "previous", ("a", "b"), 4, layout), network, cases)["heads"]
    shares = [1 / 2, 1 / 2, 1 / 3] if causal else [1 / 4, 1 / 3, 1 / 3]  # the first key counts only where it is read
    assert head["overlap"] == head["chance"] == round(sum(shares) / 3, 3)


def test_each_column_says_what_it_must_be_and_a_figure_that_is_not_is_marked():
    controls = {"untrained": 0.6, "unchanged": 1.0, "whole_site_effect": 0.75}
    table = variable_table(
        {"variables": [asdict(Finding("x", "not found", "", 1, "block", 2, 1.0, controls=controls))]}
    )
    assert all("(at least" in title or "(at most" in title for title in table.header[4:])
    assert {title: cell for title, cell in list(zip(table.header, table.rows[0]))[4:] if cell != "–"} == {
        "Accuracy (at least 90%)": "100%",
        "Unchanged (at least 80%)": "100%",
        "Whole site's effect (at least 50%)": "75%",
        "Untrained (at most 50%)": "✗ 60%",
    }


def test_sites_that_are_left_out_are_named():
    model = {"variables": [], "passed_over": []}
    assert "left out" not in mechanism_text(model)
    assert "left out: 1, attention." in mechanism_text(model | {"sites_left_out": [{"layer": 1, "after": "attention"}]})
