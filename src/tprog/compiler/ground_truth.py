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
from tprog.compiler.inputs import Row, edited_rows, input_of, random_rows
from tprog.program import Program
from tprog.training.switches import default_switches
from tprog.transformer.files import Config
from tprog.transformer.model import CompiledModel

_WITNESSES = 32  # the pairs that are sought for each edge
_LENGTHS = (8, 16, 32, 32, 64, 128, 512)  # the most tokens in each round, where the weights take so many
_MOST_DRAWN, _FEWEST_AT_FIRST, _LATEST = 256, 8, 8  # pairs
_GENERATIONS, _RARE_LENGTH = 24, 16  # of the search for rare inputs, and their most tokens
_MOST_NAMED = 3
_PRODUCTS_A_ROUND = 2 * 10**10

Edge = tuple[str, str]
Pair = tuple[Row, Row]


@default_switches()
@torch.no_grad()
def with_measured_edges(model: CompiledModel, program: Program, seed: int) -> CompiledModel:
    """Each round draws pairs, and keeps those that show an edge which few show yet. Short ones cost least."""
    config, pairs, changes, random = model.config, list[Pair](), Counter[Edge](), Random(seed)
    spare = {node for node, label in _labels(config).items() if not label}
    edges = [(source, reader) for source, reader in model.transformer.edges() if not spare & {source, reader[:-2]}]
    passes = 4 * config.architecture.n_layers  # a guess, until a round has counted them
    rare = _rare_rows(model, program, random)
    for length in _LENGTHS:
        longest = min(length, model.max_length)
        count = max(_affordable(model, longest, passes), 0 if pairs else _FEWEST_AT_FIRST)
        rows = random_rows(replace(program, max_length=longest), 2 * count, random.getrandbits(62))
        # The latest pairs show the rarest edges, so their inputs are tried again, also edited, with new partners.
        latest = [row for pair in pairs[-_LATEST:] for row in pair]
        for again in (random.choices(pool, k=count) for pool in (rare, latest) if pool):
            rows += again + edited_rows(program, again, random)
        random.shuffle(rows)
        drawn = ((a, b) if len(a) <= len(b) else (b, a) for a, b in zip(rows[:count], rows[count:]))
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


def note_on_idle_nodes(config: Config) -> list[str]:
    """Names the heads and MLPs of the circuit from which no edge starts."""
    used = {source for source, _ in config.edges}
    idle = [f"{node} ({label})" for node, label in _labels(config).items() if label and node not in used]
    listed = "; ".join(idle[:_MOST_NAMED]) + "; …" * (len(idle) > _MOST_NAMED)
    return [f"No edge starts at {listed}. Such a node is constant, or matters only on rare inputs."] if idle else []


def _labels(config: Config) -> dict[str, str]:
    """What each head and MLP computes. A head with an empty label is outside the circuit."""
    heads = {f"blocks.{n}.attn.head.{h}": it for n, row in enumerate(config.heads) for h, it in enumerate(row)}
    return heads | {f"blocks.{n}.mlp": ", ".join(row) for n, row in enumerate(config.mlps) if row}


def _affordable(model: CompiledModel, length: int, passes: int) -> int:
    """How many inputs a round can pass through the model so many times."""
    products = model.config.architecture.parameters * model.layout.size(length) * passes
    return min(_MOST_DRAWN, _PRODUCTS_A_ROUND // products)


def _rare_rows(model: CompiledModel, program: Program, random: Random) -> list[Row]:
    """Inputs that fire neurons which random ones leave silent, as a long pattern or a long carry does.

    Each generation edits the inputs that come nearest to firing such a neuron.
    """
    longest = min(_RARE_LENGTH, model.max_length)
    program, count = replace(program, max_length=longest), _affordable(model, longest, _GENERATIONS)
    if count < _FEWEST_AT_FIRST:
        return []
    levels = _neuron_levels(model, rows := random_rows(program, count, random.getrandbits(62)))
    silent = levels.amax(0) <= 0
    for _ in range(_GENERATIONS if silent.any() else 0):
        nearest = [rows[number] for number in levels[:, silent].argmax(0).unique()]
        rows = edited_rows(program, random.choices(nearest, k=count), random) + nearest  # of equals, an edit wins
        levels = _neuron_levels(model, rows)
    highest, firing = levels[:, silent].max(0)
    return [rows[number] for number in firing[highest > 0].unique()]


def _neuron_levels(model: CompiledModel, rows: Sequence[Row]) -> torch.Tensor:
    """[row, neuron]: each neuron's highest input at any position."""
    spend()
    given = model.transformer.module_inputs(ids := model.encode(rows))
    levels = [given[block.mlp.relu][0] for block in model.transformer.blocks]
    return torch.cat(levels, -1).masked_fill(ids[..., None] == 0, -torch.inf).amax(1)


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
    return {
        "clean": list(map(str, input_of(clean))),
        "corrupt": list(map(str, input_of(corrupt))),
        "clean_ids": model.encode([clean])[0].tolist(),
        "corrupt_ids": model.encode([corrupt])[0].tolist(),
        "positions": list(model.positions(clean)),
    }
