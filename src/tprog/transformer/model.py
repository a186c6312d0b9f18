"""`CompiledModel`: a transformer that takes tokens and gives tokens."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from tprog.errors import TprogError
from tprog.program import TOKENS, Program
from tprog.program.interpreter import Slots, without_blanks
from tprog.program.program import Tokens
from tprog.transformer.files import Config, Tensors
from tprog.transformer.network import Transformer

_FLOATS_PER_BATCH = 1 << 20


class CompiledModel:
    """A compiled program or a trained baseline. Call it on tokens, as you would a program.

    `transformer` is the PyTorch module, and `config` labels its tokens, classes, heads and residual stream.
    """

    def __init__(self, config: Config, transformer: Transformer) -> None:
        self.config, self.transformer, self.max_length = config, transformer, config.max_length
        listed = tuple(token for token in config.tokens if isinstance(token, str | int))
        self.vocabulary = None if None in config.tokens else listed
        self._reader = Program((), TOKENS, self.vocabulary, config.max_length, tokenizer=config.tokenizer)
        self._ids = {token: index for index, token in enumerate(config.tokens)}

    @classmethod
    def from_tensors(cls, config: Config, tensors: Tensors) -> "CompiledModel":
        with torch.device("meta"):  # allocates nothing, as every tensor is about to be replaced
            transformer = Transformer(config.architecture)
        transformer.load_state_dict({name: torch.from_numpy(array) for name, array in tensors.items()}, assign=True)
        return cls(config, transformer.eval())

    def __repr__(self) -> str:
        sizes = self.config.architecture
        shape = f"{sizes.n_layers} layers, {sizes.n_heads} heads, width {sizes.d_model}"
        return f"<CompiledModel: {shape}, {sizes.parameters:,} parameters>"

    def __call__(self, tokens: Tokens | str) -> list[str]:
        return without_blanks(self.predict([tokens])[0])

    def ids(self, tokens: Tokens | str) -> list[int]:
        """The transformer's input, with its marks: position 0 is the start, and the first token is at 1."""
        return self._arrange(self._reader.read(tokens))

    def _arrange(self, values: Sequence[Any]) -> list[int]:
        unknown = self._ids.get(None, -1)
        return [self._ids.get(value, unknown) for value in self.config.layout.arrange(values)]

    @torch.inference_mode()
    def predict(self, inputs: Sequence[Tokens | str]) -> list[Slots]:
        """Each input's output, with None for a blank. Inputs of one length share a batch, so none is padded."""
        rows = [self._reader.read(tokens) for tokens in inputs]
        by_length: dict[int, list[int]] = defaultdict(list)
        for index, row in enumerate(rows):
            if row:
                by_length[len(row)].append(index)
        outputs: list[Slots] = [[*self.config.layout.when_empty] for _ in inputs]
        device, classes = self.transformer.embed.weight.device, self.config.classes
        for length, indices in by_length.items():
            step = self._batch_size(length)
            for batch in (indices[first : first + step] for first in range(0, len(indices), step)):
                logits = self.transformer(torch.tensor([self._arrange(rows[index]) for index in batch], device=device))
                for index, chosen in zip(batch, self._answers(logits, length).argmax(-1).tolist()):
                    outputs[index] = [classes[number] for number in chosen]
        return outputs

    def _batch_size(self, length: int) -> int:
        sizes, positions = self.config.architecture, self.config.layout.size(length)
        widest = max(sizes.d_model, sizes.d_mlp, sizes.d_vocab_out, sizes.n_heads * max(sizes.d_head, positions))
        return max(1, _FLOATS_PER_BATCH // (positions * widest))

    def _answers(self, logits: Tensor, length: int) -> Tensor:
        """From [example, position, class] to [example, output, class]."""
        layout = self.config.layout
        slots = logits[:, 1 : layout.slots(length) + 1]
        if layout.answer == "each":
            return slots
        return slots[:, -1:] if layout.answer == "last" else slots.mean(1, keepdim=True)

    def to_transformer_lens(self) -> Any:
        """The same weights in a TransformerLens `TransformerBridge`. Run it on a batch of `ids`."""
        try:
            from transformer_lens.model_bridge import TransformerBridge
        except ImportError as error:
            raise TprogError(
                f"TransformerLens 4.5 or later is needed ({error}). Install tprog with its `lens` extra."
            ) from error
        settings = dict(vars(self.config.architecture))
        causal, layer_norm = settings.pop("causal"), settings.pop("layer_norm")
        settings |= {
            "act_fn": "relu",
            "normalization_type": "LN" if layer_norm else None,
            "attention_dir": "causal" if causal else "bidirectional",
        }
        bridge = TransformerBridge.boot_native(settings, device="cpu")
        bridge.load_state_dict(self.transformer.state_dict(), strict=True)
        return bridge.eval()
