"""Exact weights rely on float32's own rounding, so tprog's passes through them set PyTorch's switches for that."""

import contextlib
from typing import Any

import torch

from tprog.errors import TprogError
from tprog.training.switches import full_precision
from tprog.transformer.network import Transformer


class KeepsPrecision:
    """A base class for a module that says whether it `is_exact`."""

    def forward(self: Any, *arguments: Any, **options: Any) -> Any:
        if self.is_exact and (others := {parameter.dtype for parameter in self.parameters()} - {torch.float32}):
            raise TprogError(f"Exact weights are right only in float32, and these are {others.pop()}. Load them again.")
        with full_precision() if self.is_exact else contextlib.nullcontext():
            return super().forward(*arguments, **options)  # type: ignore[misc]


class LoadedTransformer(KeepsPrecision, Transformer):
    """The module of stored or compiled weights. Where `model.py` refuses autocast and TF32, this turns them off."""
