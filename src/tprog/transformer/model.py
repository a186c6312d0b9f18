"""`CompiledModel`: a transformer that takes tokens and gives tokens."""

import importlib.metadata
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from tprog.budget import spend
from tprog.errors import TprogError
from tprog.program import END, TOKENS, Program, Value
from tprog.program.generation import DEFAULT_LIMIT, NextTokens, generate, note_on_stop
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

    @torch.inference_mode()
    @full_precision()
    def output_slots(self, inputs: Sequence[Tokens | str], *, limit: int = DEFAULT_LIMIT) -> list[Slots]:
        """Each input's output, with None for a blank. A generator decodes greedily."""
        rows = [self.read(tokens) for tokens in inputs]
        if not self.layout.generates:
            return self.slots(rows)
        outputs: list[Slots] = [[*self.layout.when_empty, None] for _ in rows]
        for batch in self._batches(rows):
            for index, slots in zip(batch, generate(self._decoder(), self, [rows[index] for index in batch], limit)):
                outputs[index] = slots
        return outputs

    @torch.inference_mode()
    @full_precision()
    def slots(self, rows: Rows) -> list[Slots]:
        """One pass over inputs that have been read."""
        outputs: list[Slots] = [[*self.layout.when_empty] for _ in rows]
        for batch in self._batches(rows):
            logits = self.transformer(self.encode(rows[index] for index in batch))
            if pooled := self.layout.answer == "pooled":
                logits = logits[:, self.positions(rows[batch[0]])].mean(1, keepdim=True)
            for index, chosen in zip(batch, logits.argmax(-1).tolist()):
                positions = range(1) if pooled else self.positions(rows[index])
                outputs[index] = [self.config.classes[chosen[position]] for position in positions]
        return outputs

    def _decoder(self) -> NextTokens:
        """For prompts of one length."""
        cache, cached = Cache(), dict[int, int]()

        def next_tokens(rows: Mapping[int, list[Value]]) -> list[str | None]:
            nonlocal cached
            spend()
            if len(rows) < len(cached):
                cache.keep([cached[number] for number in rows])
            cached = {number: row for row, number in enumerate(rows)}
            logits = self.transformer(self.encode(rows.values())[:, cache.positions :], cache)
            return [self.config.classes[number] for number in logits[:, -1].argmax(-1).tolist()]

        return next_tokens

    def _batches(self, rows: Rows) -> Iterator[list[int]]:
        """Indices of the inputs that are not empty. Those of one length share a batch, so none is padded."""
        by_length: dict[int, list[int]] = defaultdict(list)
        for index, row in enumerate(rows):
            if row:
                by_length[len(row)].append(index)
        sizes = self.config.architecture
        for length, indices in by_length.items():
            positions = sizes.n_ctx if self.layout.generates else self.layout.size(length)
            widest = max(sizes.d_model, sizes.d_mlp, sizes.d_vocab_out, sizes.n_heads * max(sizes.d_head, positions))
            step = max(1, _FLOATS_PER_BATCH // (positions * widest))
            for first in range(0, len(indices), step):
                spend()
                yield indices[first : first + step]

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
