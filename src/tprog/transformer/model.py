"""`CompiledModel`: a transformer that takes tokens and gives tokens."""

import importlib.metadata
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from tprog.errors import TprogError
from tprog.program import END, START, TOKENS, Program, Value
from tprog.program.generation import DEFAULT_LIMIT, NextTokens, generate, note_on_stop
from tprog.program.interpreter import Slots, without_blanks
from tprog.program.program import Tokens
from tprog.training.devices import seeded
from tprog.training.switches import default_switches, full_precision
from tprog.transformer.files import Config, Tensors
from tprog.transformer.network import Cache, ExactTransformer, Transformer

_FLOATS_PER_BATCH = 1 << 20


class CompiledModel:
    """A compiled program or a trained baseline. Call it on tokens, as you would a program.

    `transformer` is the PyTorch module, and `config` labels its tokens, classes, heads and residual stream.
    """

    def __init__(self, config: Config, transformer: Transformer) -> None:
        self.config, self.transformer = config, transformer
        self.layout, self.max_length = config.layout, config.max_length
        listed = tuple(token for token in config.tokens if isinstance(token, str | int))
        self.vocabulary = None if None in config.tokens else listed
        self._reader = Program((), TOKENS, self.vocabulary, config.max_length, tokenizer=config.tokenizer)
        self._ids = {token: index for index, token in enumerate(config.tokens)}

    @classmethod
    @default_switches()
    def from_tensors(cls, config: Config, tensors: Tensors) -> "CompiledModel":
        is_trained = config.architecture.layer_norm or config.realistic
        with torch.device("meta"):  # allocates nothing, as every tensor is about to be replaced
            transformer = (Transformer if is_trained else ExactTransformer)(config.architecture)
        transformer.load_state_dict({name: torch.from_numpy(array) for name, array in tensors.items()}, assign=True)
        return cls(config, transformer.eval())

    def __repr__(self) -> str:
        sizes = self.config.architecture
        shape = f"{sizes.n_layers} layers, {sizes.n_heads} heads, width {sizes.d_model}"
        return f"<CompiledModel: {shape}, {sizes.parameters:,} parameters>"

    def __call__(self, tokens: Tokens | str, *, limit: int = DEFAULT_LIMIT) -> list[str]:
        (slots,) = self.predict([tokens], limit=limit)
        self.layout.refuse_overflow(slots)
        for note in note_on_stop(self, self.read(tokens), slots):
            warnings.warn(note, stacklevel=2)
        return without_blanks(slots)

    def read(self, tokens: Tokens | str) -> list[str | int]:
        return self._reader.read(tokens)

    def ids(self, tokens: Tokens | str) -> list[int]:
        """The transformer's input, with its marks: position 0 is the start, and the first token is at 1."""
        return self._encode(self.layout.arrange(self.read(tokens)))

    def _encode(self, values: Sequence[Value]) -> list[int]:
        unknown = self._ids.get(None, -1)
        return [self._ids.get(value, unknown) for value in values]

    @torch.inference_mode()
    def predict(self, inputs: Sequence[Tokens | str], *, limit: int = DEFAULT_LIMIT) -> list[Slots]:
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
    def slots(self, rows: Sequence[Sequence[Value]]) -> list[Slots]:
        """One pass over inputs that have been read."""
        outputs: list[Slots] = [[*self.layout.when_empty] for _ in rows]
        for batch in self._batches(rows):
            logits = self._logits([self.layout.arrange(rows[index]) for index in batch])
            for index, chosen in zip(batch, self._answers(logits, len(rows[batch[0]])).argmax(-1).tolist()):
                first = rows[index].index(END) if self.layout.generates else 0
                outputs[index] = [self.config.classes[number] for number in chosen[first:]]
        return outputs

    @full_precision()
    def _logits(self, rows: Sequence[Sequence[Value]], cache: Cache | None = None) -> Tensor:
        ids = torch.tensor(list(map(self._encode, rows)), device=self.transformer.embed.weight.device)
        return self.transformer(ids, cache=cache)

    def _decoder(self) -> NextTokens:
        """For prompts of one length."""
        cache, cached = Cache(), dict[int, int]()

        def next_tokens(rows: Mapping[int, list[Value]]) -> list[str | None]:
            if 0 < len(rows) < len(cached):
                cache.keep([cached[number] for number in rows])
            cached.clear()
            cached.update({number: row for row, number in enumerate(rows)})
            logits = self._logits([row[-1:] if cache.positions else [START, *row] for row in rows.values()], cache)
            return [self.config.classes[number] for number in logits[:, -1].argmax(-1).tolist()]

        return next_tokens

    def _batches(self, rows: Sequence[Sequence[Value]]) -> Iterator[list[int]]:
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
            yield from (indices[first : first + step] for first in range(0, len(indices), step))

    def _answers(self, logits: Tensor, length: int) -> Tensor:
        """From [example, position, class] to [example, output, class]."""
        slots = logits[:, 1 : self.layout.slots(length) + 1]
        if not self.layout.gives_label:
            return slots
        return slots[:, -1:] if self.layout.answer == "last" else slots.mean(1, keepdim=True)

    @default_switches()
    @seeded(0)
    def to_transformer_lens(self) -> Any:
        """The same weights in TransformerLens, to run on a batch of `ids`.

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
        is_exact = isinstance(self.transformer, ExactTransformer)
        return converted(self.config.architecture, self.transformer.state_dict(), is_exact)
