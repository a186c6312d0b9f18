"""Checks on stored edges and subspaces. The patcher reads only a folder's files, and shares no code with tprog's."""

import json

import torch
from safetensors.torch import load_file
from torch.nn.functional import linear
from torch.nn.utils.rnn import pad_sequence

from tprog.program.interpreter import execute, make_batch
from tprog.program.interventions import after_start


class Patcher:
    """For weights without layer norm. It tries every edge, also those from the positions and from unused heads."""

    def __init__(self, folder):
        self.config = json.loads((folder / "config.json").read_text())
        self.weights = load_file(folder / "model.safetensors")
        self.pairs = [json.loads(line) for line in (folder / "pairs.jsonl").read_text().splitlines()]

    def effects(self):
        """For each edge that changes an output, the share of the pairs on which it does."""
        clean, corrupt = ([torch.tensor(pair[f"{side}_ids"]) for pair in self.pairs] for side in ("clean", "corrupt"))
        (logits, before, seen), after = self.run(clean), self.run(corrupt)[1]
        scored = torch.zeros(logits.shape[:2], dtype=torch.bool)
        for row, pair in zip(scored, self.pairs):
            row[pair["positions"]] = True
        changes, effects = {node: after[node][:, : scored.shape[1]] - before[node] for node in before}, {}
        for reader, (sources, matrix) in seen.items():
            for source in sources:
                if (changes[source].any(0).any(0) & matrix.any(0)).any():  # or else the patch adds only zeros
                    patched = self.run(clean, reader, changes[source])[0]
                    if count := int(((patched.argmax(-1) != logits.argmax(-1)) & scored).any(1).sum()):
                        effects[source, reader] = count / len(self.pairs)
        return effects

    def run(self, rows, patched=None, change=0):
        """The logits, each node's output, and each reader's earlier nodes and matrix."""
        sizes, w, ids = self.config["architecture"], self.weights, pad_sequence(rows, batch_first=True)
        at = torch.arange(ids.shape[1])
        hidden = (at >= torch.tensor(list(map(len, rows)))[:, None, None]) | (at > at[:, None]) & sizes["causal"]
        outputs = {"embed": w["embed.weight"][ids], "pos_embed": w["pos_embed.weight"][at].expand(len(ids), -1, -1)}
        stream, seen = sum(outputs.values()), {}

        def read(reader, module, units=slice(None)):
            seen[reader] = list(outputs), w[f"{module}.weight"][units]
            return linear(stream + change if reader == patched else stream, seen[reader][1], w[f"{module}.bias"][units])

        for layer in range(sizes["n_layers"]):
            attn, mlp, heads = f"blocks.{layer}.attn", f"blocks.{layer}.mlp", {}
            for head in range(sizes["n_heads"]):
                name, units = f"{attn}.head.{head}", slice(head * sizes["d_head"], (head + 1) * sizes["d_head"])
                q, k, v = (read(f"{name}.{part}", f"{attn}.{part}", units) for part in "qkv")
                pattern = (q @ k.mT / sizes["d_head"] ** 0.5).masked_fill(hidden, -torch.inf).softmax(-1)
                heads[name] = linear(pattern @ v, w[f"{attn}.o.weight"][:, units])
            stream, outputs = stream + (sum(heads.values()) + w[f"{attn}.o.bias"]), outputs | heads
            outputs[mlp] = linear(read(mlp, f"{mlp}.in").relu(), w[f"{mlp}.out.weight"], w[f"{mlp}.out.bias"])
            stream = stream + outputs[mlp]
        return read("unembed", "unembed"), outputs, seen


def subspace_accuracies(model, program, rows):
    """For each stored variable: how often its subspace, read after its layer, gives the interpreter's value."""
    batch, network, streams = make_batch(program.layout, rows), model.transformer, []
    columns, cells = execute(program.operations, batch), after_start(batch)
    hooks = [network.blocks[0].register_forward_pre_hook(lambda _, given: streams.append(given[0]))]
    hooks += [block.register_forward_hook(lambda _, __, result: streams.append(result)) for block in network.blocks]
    with torch.no_grad():
        network(model.encode(rows))
    for hook in hooks:
        hook.remove()
    shares = {}
    for variable in model.config.variables:
        column = columns[variable.name]
        read = (streams[variable.layer + 1].numpy() @ model.subspaces[variable.name].T).argmax(-1)
        right = [variable.values[a] == column.values[b] for a, b in zip(read[cells], column.codes[cells])]
        shares[variable.name] = sum(right) / len(right)
    return shares
