"""What a module is like, found by trying it: its sizes, how to read its result, and whether it is causal."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

import torch
from torch import Tensor, nn

from tprog.decompiler.networks.inputs import Row
from tprog.decompiler.networks.network import (
    SET_SEPARATOR,
    Network,
    Query,
    blaming_the_model,
    call_model,
    logits_of,
    result_of,
    seconds_for,
)  # fmt: skip
from tprog.decompiler.networks.token_names import Names, listed_names
from tprog.errors import TprogError, counted
from tprog.program import Layout
from tprog.program.values import value_of

_MOST_OFFSET = 2  # RoBERTa's first position is its table's third
_SECONDS_TO_TRY = 0.5  # on trials that a costly model can do without
_TRIED_ROWS, _MOST_CAUSAL_TRIALS = 200, 8


def size_in_use(names: Names | None, rows: Sequence[Row]) -> int:
    written = (str(token) for row in rows for token in row.tokens)
    return 1 + max(names or (int(token) for token in written if token.isdecimal() and len(token) < 7), default=0)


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


def inspected(
    network: Network, names: Names | None, rows: Sequence[Row], queries: Sequence[Query], positions: int | None
) -> Network:
    """With the classes, layout and longest input that trying it shows, and a note if its result is an unusual one."""
    longest = max(queries, key=lambda query: len(query.tokens))
    tried = [network.ids([list(map(value_of, query.tokens))])[0] for query in (longest, *queries[:_TRIED_ROWS])]
    with blaming_the_model(max(rows, key=lambda row: len(row.tokens)).place):
        network, shape = _with_reading(network, tried[0])
        is_lone = network.scores_positions or len(shape) == 1 or shape[-1:] == [1]
        answers_each = network.scores_positions or shape[1:-1] == [len(tried[0])]
        _check_rows_are_independent(network, tried)
        causal = answers_each and _is_causal(network, tried)
        if is_lone or network.sets:
            _check_signs_can_be_read(network, tried)
    count = 2 if is_lone else shape[-1]
    is_over_tokens = not is_lone and (count == len(network.tokens) or (len(shape) == 3 and count > 2))
    classes = _labels(network.module, count) or listed_names(names if is_over_tokens else None, count)
    if network.sets and (odd := next((name for name in classes if SET_SEPARATOR in name), None)):
        raise TprogError(f"--sets joins tokens with {SET_SEPARATOR}, which {odd!r} holds. Rename it with --tokens.")
    earlier = next((row for row in rows if row.scored not in (None, (len(row.tokens) - 1,))), None)
    if earlier and not answers_each and (is_over_tokens or len(earlier.scored or ()) > 1):
        raise TprogError(
            f"{earlier.place} scores a position before its last, but the model gives only the last answer, as "
            f"{shape}. Score that alone, or have the model return logits for every position."
        )
    only_last = not earlier and all(row.scored or len(row.tokens) == 1 for row in rows)
    layout = Layout("each" if answers_each and not only_last else "last", causal)
    top = f"the top of {count:,} classes, the first of which is {classes[0]!r}"
    note = (
        f"For {counted(len(tried[0]), 'token')} the model gives the shape {shape}. That is read as one answer for each "
        f"{'position' if answers_each else 'input'}: {'1 where its score is above 0, or else 0' if is_lone else top}."
    )
    is_usual = answers_each and not is_lone and count == len(network.tokens)
    most = _longest_taken(network.module, tried[0], positions or len(tried[0]))
    return replace(network, classes=classes, layout=layout, longest=most, notes=() if is_usual else (note,))


def _labels(module: Any, count: int) -> list[str] | None:
    """Those of a Hugging Face classifier, which may be wrapped in a module of the user's."""
    for part in module.modules():
        labels: Mapping[int, str] = getattr(getattr(part, "config", None), "id2label", None) or {}
        if "Classification" in type(part).__name__ and len(labels) == count:
            return listed_names(labels, count)
    return None


def _with_reading(network: Network, ids: Tensor) -> tuple[Network, list[int]]:
    """The network, knowing whether it scores each position, and the shape of its result for these ids.

    Two axes are [input, position] if the second follows the input's length, and otherwise [input, class].
    """
    result, follows = result_of(network.module, ids[None]), False
    if result.ndim > 1 and result.shape[-1] == len(ids):
        with contextlib.suppress(Exception):  # it may take inputs of one length only
            other = ids[:-1] if len(ids) > 1 else ids.repeat(2)
            follows = result_of(network.module, other[None]).shape[1:][-1:] != result.shape[-1:]
    if follows and result.ndim > 2:
        raise TprogError("The model gives [input, class, position]. Wrap it in a module that exchanges the last two.")
    return replace(network, scores_positions=follows), list(result.shape)


def _longest_taken(module: nn.Module, ids: Tensor, stated: int) -> int:
    """About the stated length, if the module does take that, and otherwise that of these ids."""
    least = max(len(ids), stated - _MOST_OFFSET)
    if seconds_for(module, stated) > _SECONDS_TO_TRY:
        return least
    for length in range(stated, least - 1, -1):
        with contextlib.suppress(Exception):
            call_model(module, ids[torch.arange(length) % len(ids)][None])
            return length
    return len(ids)


def _is_causal(network: Network, rows: Sequence[Tensor]) -> bool:
    """Whether changing the second half of some rows, to other ids of the rows, leaves the first half's logits alone."""
    used = torch.cat(list(rows)).unique()
    count = min(_MOST_CAUSAL_TRIALS, int(_SECONDS_TO_TRY / seconds_for(network.module, 2 * len(rows[0]))))
    for ids in [ids for ids in rows if len(ids) > 1][: 1 + count]:
        half = len(ids) // 2
        changed = torch.cat([ids[:half], used[(torch.searchsorted(used, ids[half:]) + 1) % len(used)]])
        before, after = (network.logits(row[None])[0, :half] for row in (ids, changed))
        if _differ(before, after, 1e-5):
            return False
    return True


def _check_rows_are_independent(network: Network, rows: Sequence[Tensor]) -> None:
    ids, used = rows[0], torch.cat(list(rows))
    others = [used[-len(ids) :], ids.flip(0), used[len(used) // 3 :][: len(ids)]]
    batch = torch.stack([ids, *(other for other in others if len(other) == len(ids))])
    if _differ(network.logits(ids[None])[0], network.logits(batch[: 1 + network.rows_per_batch(len(ids))])[0], 1e-2):
        raise TprogError(
            "The model's answer to an input depends on the others in its batch, or on chance. It must take ids as "
            "[input, position], as with `batch_first=True`, and have no dropout in `eval` mode."
        )


def _check_signs_can_be_read(network: Network, rows: Sequence[Tensor]) -> None:
    """For a model whose answer is whether a logit is above zero."""
    results = (logits_of(network.module, ids[None], network.scores_positions) for ids in rows)
    within = list(takewhile(lambda logits: logits.equal(logits.clamp(0, 1)), results))
    if len(within) == len(rows) and any(logits.frac().any() for logits in within):
        raise TprogError(
            "The model gives only numbers between 0 and 1, but an answer is read from a logit's sign. "
            "Wrap it in a module that leaves out the sigmoid."
        )


def _differ(first: Tensor, second: Tensor, share: float) -> bool:
    """By more than this share of the usual size of a logit."""
    return bool((first - second).abs().max() > share * max(1.0, float(first.abs().median())))
