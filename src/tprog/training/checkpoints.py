"""Tensors and a versioned JSON header in one safetensors file, which loads without executing anything."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
from torch import Tensor, nn

from tprog.errors import TprogError
from tprog.store.atomic import replacing
from tprog.store.stamps import parse_stamped, stamp

VERSION = 1


def save_tensors(path: Path, kind: str, tensors: Mapping[str, Tensor], header: dict[str, Any]) -> None:
    stored = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as draft:
        try:  # straight to the file, since making its bytes first takes twice their size again
            safetensors.torch.save_file(stored, draft, {"tprog": json.dumps(stamp(kind, VERSION, header))})
        except safetensors.SafetensorError as error:
            raise TprogError(f"Cannot write {path}: {error}. Choose another place.") from error


def load_tensors(path: Path, kind: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safetensors.safe_open(path, framework="pt") as file:
            header = parse_stamped((file.metadata() or {}).get("tprog", "{}"), kind, VERSION, path)
            return {name: file.get_tensor(name).clone() for name in file.keys()}, header  # noqa: SIM118
    except (OSError, safetensors.SafetensorError) as error:
        raise damaged(path, error) from error


def load_state(model: nn.Module, tensors: Mapping[str, Tensor], path: Path | None) -> None:
    """`load_state_dict`, blaming the file `path` if the tensors do not fit."""
    try:
        model.load_state_dict(tensors)
    except RuntimeError as error:
        raise damaged(path, "its tensors do not fit its model") from error


def damaged(path: Path | None, cause: object) -> TprogError:
    return TprogError(f"{path} is cut short or damaged ({cause}). Restore it, or learn again with --overwrite.")


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {prefix + name: tensor for name, tensor in tensors.items()}


def under(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
