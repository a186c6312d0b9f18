"""What a module is like, found by trying it: its sizes, whether it is causal, and whether it keeps inputs apart."""

import contextlib
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from tprog.decompiler.networks.network import call_model, logits_of
from tprog.errors import TprogError

_MOST_OFFSET = 2  # RoBERTa's first position is its table's third


@torch.no_grad()
def stated_sizes(module: Any) -> tuple[int | None, int | None]:
    """The number of ids and of positions, from the model's settings, or else from the tables that look them up."""
    settings = getattr(module, "cfg", None) or getattr(module, "config", None)

    def first(*names: str) -> int | None:
        return next((size for name in names if isinstance(size := getattr(settings, name, 0), int) and size > 0), None)

    by_token, by_position = list[int](), list[int]()

    def record(table: nn.Embedding, given: tuple[Tensor, ...]) -> None:
        (by_position if given[0].any() else by_token).append(table.num_embeddings)

    with contextlib.ExitStack() as hooks, contextlib.suppress(Exception):  # it may take inputs of one length only
        for table in (part for part in module.modules() if isinstance(part, nn.Embedding)):
            hooks.enter_context(table.register_forward_pre_hook(record))
        call_model(module, torch.zeros(1, 2, dtype=torch.long))
    return (
        first("d_vocab", "vocab_size") or max(by_token, default=None),
        first("n_ctx", "max_position_embeddings", "block_size") or min(by_position, default=None),
    )


@torch.no_grad()
def longest_taken(module: nn.Module, ids: Tensor, stated: int) -> int:
    """About the stated length, if the module does take that, and otherwise that of these ids."""
    for length in range(stated, max(len(ids), stated - _MOST_OFFSET - 1), -1):
        with contextlib.suppress(Exception):
            logits_of(module, ids[torch.arange(length) % len(ids)][None])
            return length
    return len(ids)


def is_causal(module: nn.Module, rows: Sequence[Tensor]) -> bool:
    """Whether changing the second half of each row, to other ids of the rows, leaves the first half's logits alone."""
    used = torch.cat(list(rows)).unique()
    for ids in (ids for ids in rows if len(ids) > 1):
        half = len(ids) // 2
        changed = torch.cat([ids[:half], used[(torch.searchsorted(used, ids[half:]) + 1) % len(used)]])
        before, after = (logits_of(module, row[None])[0, :half] for row in (ids, changed))
        if _differ(before, after, 1e-5):
            return False
    return True


def check_rows_are_independent(module: nn.Module, ids: Tensor, used: Tensor) -> None:
    others = [used[-len(ids) :], used[len(used) // 3 :][: len(ids)], ids.flip(0)]
    batch = torch.stack([ids, *(other for other in others if len(other) == len(ids))])
    if _differ(logits_of(module, ids[None])[0], logits_of(module, batch)[0], 1e-2):
        raise TprogError(
            "The model's answer to an input depends on the others in its batch, or on chance. It must take ids as "
            "[input, position], as with `batch_first=True`, and have no dropout in `eval` mode."
        )


def _differ(first: Tensor, second: Tensor, share: float) -> bool:
    """By more than this share of the usual size of a logit."""
    return bool((first - second).abs().max() > share * max(1.0, float(first.abs().median())))
