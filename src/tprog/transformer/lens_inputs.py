"""What tprog adds to a model of TransformerLens, in any version: text, padding, and care for exact weights."""

from typing import Any, NoReturn

import torch
from torch import Tensor

from tprog.errors import TprogError
from tprog.program import Mark
from tprog.transformer.network import padding_of
from tprog.transformer.precision import KeepsPrecision


class TakesText(KeepsPrecision):
    """A base class to put before TransformerLens's own. Its methods take the arguments that those do."""

    def reading_like(self: Any, model: Any) -> Any:
        """Takes its tokens from a `CompiledModel`."""
        self.compiled, self.is_exact = model, model.transformer.is_exact
        if self.is_exact:
            self.process_weights = self.process_weights_ = _refuse_processing
        return self.eval()

    def to_tokens(self: Any, input: Any, prepend_bos: bool | None = None, **_: Any) -> Tensor:
        """The ids of a text or a list of texts, padded on the right with 0. A tensor is ids already."""
        if isinstance(input, Tensor):
            return torch.atleast_2d(input)
        texts = [input] if isinstance(input, str) else input
        if not texts or not all(isinstance(text, str) for text in texts):  # numbers could be ids or tokens
            raise TprogError("Give a text, a list of texts, or a tensor of ids.")
        ids = self.compiled.encode(map(self.compiled.read, texts))
        return ids[:, prepend_bos is False :].to(self.cfg.device)

    def to_str_tokens(self: Any, input: Any, **options: Any) -> list[Any]:
        if isinstance(input, list):
            return [self.to_str_tokens(text, **options) for text in input]
        tokens = (self.compiled.config.tokens[number] for number in self.to_tokens(input, **options).flatten())
        return [token.value if isinstance(token, Mark) else str(token) for token in tokens]

    def to_string(self, *_: Any) -> NoReturn:
        raise TprogError("Inputs and logits have different ids. Read them with `to_str_tokens` and `config.classes`.")

    def forward(self, input: Any, *arguments: Any, **options: Any) -> Any:
        ids = self.to_tokens(input)
        if not ids.is_floating_point() and (padding := padding_of(ids)).any():
            options.setdefault("attention_mask", (~padding).long())
        return super().forward(ids, *arguments, **options)

    def run_with_cache(self, input: Any, *arguments: Any, **options: Any) -> Any:
        return super().run_with_cache(self.to_tokens(input), *arguments, **options)  # type: ignore[misc]


def _refuse_processing(*_: Any, **__: Any) -> NoReturn:
    raise TprogError("Centring or folding would spoil exact weights. Leave them as they are (`no_processing=True`).")
