"""`CompiledModel`: a transformer that takes tokens and gives tokens."""

import importlib.metadata
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, islice
from typing import Any

import torch
from torch import Tensor

from tprog.budget import spend
from tprog.errors import TprogError
from tprog.program import END, TOKENS, Program, Value
from tprog.program.generation import DEFAULT_LIMIT, generate, note_on_stop
from tprog.program.interpreter import Slots, without_blanks
from tprog.program.program import Tokens
from tprog.training.devices import seeded
from tprog.training.switches import default_switches, full_precision
from tprog.transformer.files import Config, Pairs, Tensors
from tprog.transformer.labels import Matrix, labelled
from tprog.transformer.network import Cache, Transformer
from tprog.transformer.precision import LoadedTransformer

_FLOATS_PER_BATCH = 1 << 20

Rows = Sequence[Sequence[Value]]


@dataclass(eq=False)
class CompiledModel:
    """A compiled program or a trained baseline. Call it on tokens, as you would a program.

    `transformer` is the PyTorch module, and `config` labels its tokens, classes, heads and residual stream. Compiled
    weights also have each variable's matrix in `subspaces`, and the `pairs` that their edges were measured on.
    """

    config: Config
    transformer: Transformer
    subspaces: Tensors = field(default_factory=dict)
    pairs: Pairs = ()

    def __post_init__(self) -> None:
        config = self.config
        self.layout, self.max_length = config.layout, config.max_length
        listed = tuple(token for token in config.tokens if isinstance(token, str | int))
        self.vocabulary = None if None in config.tokens else listed
        self.read = Program((), TOKENS, self.vocabulary, config.max_length, tokenizer=config.tokenizer).read
        self._ids = {token: index for index, token in enumerate(config.tokens)}

    @classmethod
    @default_switches()
    def from_tensors(cls, config: Config, tensors: Tensors, *ground_truth: Any) -> "CompiledModel":
        weights = {name: torch.from_numpy(array) for name, array in tensors.items()}
        transformer = LoadedTransformer.from_weights(config.architecture, weights, config.realistic)
        return cls(config, transformer, *ground_truth)

    @property
    def tensors(self) -> Tensors:
        return {name: tensor.numpy(force=True) for name, tensor in self.transformer.state_dict().items()}

    def matrix(self, name: str) -> Matrix:
        """A tensor such as `embed.weight`, or a variable's subspace, with its `values`, `rows` and `columns`."""
        return labelled(name, self.tensors | self.subspaces, self.config)

    def __repr__(self) -> str:
        sizes = self.config.architecture
        shape = f"{sizes.n_layers} layers, {sizes.n_heads} heads, width {sizes.d_model}"
        return f"<CompiledModel: {shape}, {sizes.parameters:,} parameters>"

    def __call__(self, tokens: Tokens | str, *, limit: int = DEFAULT_LIMIT) -> list[str]:
        (slots,) = self.output_slots([tokens], limit=limit)
        self.layout.refuse_overflow(slots)
        for note in note_on_stop(self, self.read(tokens), slots):
            warnings.warn(note, stacklevel=2)
        return without_blanks(slots)

    def ids(self, tokens: Tokens | str) -> list[int]:
        """The transformer's input, with its marks: position 0 is the start, and the first token is at 1."""
        return self.encode([self.read(tokens)])[0].tolist()

    def encode(self, rows: Iterable[Sequence[Value]]) -> Tensor:
        """The ids of inputs that have been read, as [input, position], padded with 0."""
        unknown = self._ids.get(None, -1)
        ids = [[self._ids.get(value, unknown) for value in self.layout.arrange(row)] for row in rows]
        size = max(map(len, ids))
        return torch.tensor([row + [0] * (size - len(row)) for row in ids], device=self.transformer.embed.weight.device)

    def positions(self, row: Sequence[Value]) -> range:
        """Where the output is read, for an input that has been read. A generator's goes on with `END`."""
        if self.layout.generates:
            return range(1 + row.index(END), 1 + len(row))
        last = self.layout.slots(len(row))
        return range(last if self.layout.answer == "last" else 1, last + 1)

    def output_slots(self, inputs: Sequence[Tokens | str], *, limit: int = DEFAULT_LIMIT) -> list[Slots]:
        """Each input's output, with None for a blank. A generator decodes greedily."""
        rows = list(map(self.read, inputs))
        return self._in_batches(rows, partial(self._completions, limit)) if self.layout.generates else self.slots(rows)

    def slots(self, rows: Rows) -> list[Slots]:
        """One pass over inputs that have been read."""
        return self._in_batches(rows, self._one_pass)

    def _one_pass(self, rows: Rows) -> list[Slots]:
        if not rows[0]:
            return [[*self.layout.when_empty] for _ in rows]
        logits, classes = self.transformer(self.encode(rows)), self.config.classes
        if self.layout.answer == "pooled":
            return [[classes[number]] for number in logits[:, self.positions(rows[0])].mean(1).argmax(-1).tolist()]
        return [
            [classes[best[at]] for at in self.positions(row)] for row, best in zip(rows, logits.argmax(-1).tolist())
        ]

    def _completions(self, limit: int, prompts: Rows) -> list[Slots]:
        cache, cached = Cache(), list(range(len(prompts)))

        def next_tokens(rows: Mapping[int, list[Value]]) -> Slots:
            spend()
            if len(rows) < len(cached):
                goes_on = [number in rows for number in cached]
                cached[:] = rows
                cache.update({layer: held[:, goes_on] for layer, held in cache.items()})
            logits = self.transformer(self.encode(rows.values()), cache)
            return [self.config.classes[number] for number in logits[:, -1].argmax(-1).tolist()]

        return generate(next_tokens, self, prompts, limit)

    @torch.inference_mode()
    @full_precision()
    def _in_batches(self, rows: Rows, run: Callable[[Rows], list[Slots]]) -> list[Slots]:
        """Inputs of one length share a batch, so none is padded."""
        sizes, length_of, outputs = self.config.architecture, list(map(len, rows)).__getitem__, dict[int, Slots]()
        for length, indices in groupby(sorted(range(len(rows)), key=length_of), length_of):
            positions = sizes.n_ctx if self.layout.generates else self.layout.size(length)
            widest = max(sizes.d_model, sizes.d_mlp, sizes.d_vocab_out, sizes.n_heads * max(sizes.d_head, positions))
            while batch := list(islice(indices, max(1, _FLOATS_PER_BATCH // (positions * widest)))):
                spend()
                outputs.update(zip(batch, run([rows[index] for index in batch])))
        return [outputs[index] for index in range(len(rows))]

    @default_switches()
    @seeded(0)
    def to_transformer_lens(self) -> Any:
        """The same weights in TransformerLens, to run on a text, a list of texts, or ids that are padded with 0.

        That is a `TransformerBridge` in its version 4.5, and a `HookedTransformer` in versions 2 and 3.
        """
        try:
            version = importlib.metadata.version("transformer-lens")
            if re.match(r"[23]\.", version):
                from tprog.transformer.hooked import converted
            elif version.startswith("4.5."):  # its hooks on each head rest on private methods
                from tprog.transformer.lens import converted
            else:
                raise ImportError(f"this is {version}")
        except ImportError as error:
            raise TprogError(
                f"TransformerLens 2, 3 or 4.5 is needed ({error}). Install tprog with its `lens` extra."
            ) from error
        return converted(self.transformer).reading_like(self)
