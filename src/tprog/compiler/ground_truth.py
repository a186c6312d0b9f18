"""The edges of a compiled circuit, measured by edge patching, and the pairs of inputs that show them.

A patch runs the clean input, while one node's input gets what one earlier node wrote on the corrupt input. The corrupt
input is never the shorter, so it has something to give at every position. Lengths do differ, as a node that counts the
tokens shows no effect otherwise.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any

import torch

from tprog.budget import spend
from tprog.compiler.inputs import Row, random_rows
from tprog.program import END, Program
from tprog.training.switches import default_switches
from tprog.transformer.model import CompiledModel

_WITNESSES = 32  # the pairs that are sought for each edge
_LENGTHS = (8, 16, 32, 32, 64, 128, 512)  # the most tokens in each round, where the weights take so many
_MOST_DRAWN, _FEWEST_AT_FIRST, _LATEST = 256, 8, 8  # pairs
_PRODUCTS_A_ROUND = 2 * 10**10

Edge = tuple[str, str]
Pair = tuple[Row, Row]


@default_switches()
@torch.no_grad()
def with_measured_edges(model: CompiledModel, program: Program, seed: int) -> CompiledModel:
    """Each round draws pairs, and keeps those that show an edge which few show yet. Short ones cost least."""
    config, pairs, changes, random = model.config, list[Pair](), Counter[Edge](), Random(seed)
    spare = {f"blocks.{n}.attn.head.{h}" for n, row in enumerate(config.heads) for h, it in enumerate(row) if not it}
    edges = [(source, reader) for source, reader in model.transformer.edges() if not spare & {source, reader[:-2]}]
    passes = 4 * config.architecture.n_layers  # a guess, until a round has counted them
    for length in _LENGTHS:
        longest = min(length, model.max_length)
        affordable = _PRODUCTS_A_ROUND // (config.architecture.parameters * model.layout.size(longest) * passes)
        count = min(_MOST_DRAWN, max(affordable, 0 if pairs else _FEWEST_AT_FIRST))
        rows = random_rows(replace(program, max_length=longest), 2 * count, random.getrandbits(62))
        # The latest pairs show the rarest edges, so their inputs are tried again with new partners.
        partners = rows[count:] + [row for pair in pairs[-_LATEST:] for row in pair] * (count // _LATEST)
        drawn = ((a, b) if len(a) <= len(b) else (b, a) for a, b in zip(rows, random.sample(partners, count)))
        new = [pair for pair in dict.fromkeys(drawn) if pair not in pairs]
        shown = _patch(model, new, [edge for edge in edges if changes[edge] < _WITNESSES])
        kept = {pair: None for edge, witnesses in shown.items() for pair in witnesses[: _WITNESSES - changes[edge]]}
        others = _patch(model, list(kept), [edge for edge in edges if changes[edge] >= _WITNESSES])
        changes.update({edge: len(kept.keys() & witnesses) for edge, witnesses in (shown | others).items()})
        pairs += kept
        passes = 3 + len(shown)
        if not shown and longest == model.max_length:
            break
    effects = {edge: changes[edge] / len(pairs) for edge in edges if changes[edge]}
    config = replace(config, edges=tuple(effects), edge_effects=tuple(effects.values()))
    return replace(model, config=config, pairs=[_record(model, *pair) for pair in pairs])


def _patch(model: CompiledModel, pairs: Sequence[Pair], edges: Sequence[Edge]) -> dict[Edge, list[Pair]]:
    """The pairs whose output each edge changes. An edge whose reader ignores all that differs is left out."""
    if not (pairs and edges):
        return {}
    network, (clean, corrupt), shown = model.transformer, zip(*pairs), {}
    ids = model.encode(clean)
    before, after, answers = network.node_outputs(ids), network.node_outputs(model.encode(corrupt)), network(ids)
    differences = {node: after[node][:, : ids.shape[1]] - before[node] for node in before}
    differs = {node: difference.any(1) for node, difference in differences.items()}  # [pair, width]
    for source, reader in edges:
        _, linear, rows = network.reader(reader)
        if reached := (differs[source] & linear.weight[rows].any(0)).any(1).nonzero()[:, 0].tolist():
            spend()
            logits = network.patched(ids[reached], reader, differences[source][reached])
            changed = (logits.argmax(-1) != answers[reached].argmax(-1)).tolist()
            shown[source, reader] = [
                pairs[n] for n, flags in zip(reached, changed) if any(flags[at] for at in model.positions(clean[n]))
            ]
    return shown


def _record(model: CompiledModel, clean: Row, corrupt: Row) -> dict[str, Any]:
    """A line of `pairs.jsonl`. A generator's input is its prompt, and its ids go on with the completion."""
    sides = {"clean": clean, "corrupt": corrupt}
    return {
        **{side: list(map(str, row[: row.index(END) if END in row else None])) for side, row in sides.items()},
        **{f"{side}_ids": model.encode([row])[0].tolist() for side, row in sides.items()},
        "positions": list(model.positions(clean)),
    }
