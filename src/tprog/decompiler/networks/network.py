"""`Network`: a trained model that answers inputs of named tokens."""

import contextlib
import copy
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from tprog.budget import bounded, spend
from tprog.data.examples import Example
from tprog.errors import TprogError
from tprog.program import Layout, Value
from tprog.program.values import value_of
from tprog.transformer.model import CompiledModel
from tprog.transformer.network import Transformer

SET_SEPARATOR = "|"
_LEAST_LOGIT = -1e30  # in place of minus infinity, with which a class is masked
_LOGITS_PER_BATCH, _POSITIONS_PER_BATCH = 1 << 23, 1 << 12
_SECONDS_A_BATCH = 1.0
_SECONDS_A_PART, _TOKENS_A_CALL = 2e-5, 10  # reading the weights takes as long as that many tokens do
_TOKEN_SECONDS_A_PART, _TOKEN_SECONDS_A_WEIGHT = 1e-7, 3e-11
_WRAP_IT = "Wrap it in a module that returns logits as [input, position, class], or [input, class]."

Words = tuple[str, ...]
Item = TypeVar("Item")


@dataclass(frozen=True)
class Query:
    tokens: Words
    scored: tuple[int, ...] | None = None  # indices of the outputs that count; None for all


@dataclass(frozen=True)
class Case(Query):
    """A query with the network's answer."""

    answer: Words = ()
    margin: float = math.inf  # the least distance, in logits, to another answer

    @property
    def example(self) -> Example:
        return Example(self.tokens, self.answer)


@dataclass(frozen=True, eq=False)
class Network:
    module: nn.Module
    tokens: Sequence[Value | None]  # by id
    classes: Sequence[str | None]  # by logit; None is a blank
    layout: Layout
    longest: int  # the most tokens in an input
    sets: bool = False  # an answer is every class with a logit above 0, and not just the top one
    compiled: CompiledModel | None = None  # for tprog's own weights, whose inputs get their layout's marks
    scores_positions: bool = False  # the module gives [input, position], and not [input, class]
    notes: tuple[str, ...] = ()  # on how it and its inputs were read

    @property
    def shift(self) -> int:
        """A program's position less the network's. Only tprog's own have a start mark."""
        return int(self.compiled is None)

    @cached_property
    def _ids(self) -> dict[Value | None, int]:
        return {token: number for number, token in enumerate(self.tokens)}

    def ids(self, rows: Sequence[Sequence[Value]]) -> Tensor:
        """For rows of one length."""
        arranged = (row if self.compiled is None else self.layout.arrange(row) for row in rows)
        return torch.tensor([[self._ids[value] for value in row] for row in arranged])

    def logits(self, ids: Tensor, module: nn.Module | None = None) -> Tensor:
        """[input, position, class]. One label for a whole input is repeated at every position."""
        logits = logits_of(module or self.module, ids, self.scores_positions)
        if self.layout.answer == "pooled":
            logits = logits[:, 1 : self.layout.slots(ids.shape[1] - 1 - self.layout.end_marker) + 1].mean(1, True)
        return logits.expand(-1, ids.shape[1], -1)

    def answer(self, queries: Sequence[Query]) -> list[Case]:
        """In their order. A generator's prompt whose completion never ends is left out."""
        if self.compiled is not None and self.layout.generates:
            written = bounded(partial(self.compiled.output_slots, [query.tokens for query in queries]))
            spend(seconds_for(self.module, sum(len(query.tokens) + len(s) for query, s in zip(queries, written))))
            ended = ((query, slots) for query, slots in zip(queries, written) if slots[-1:] == [None])
            return [Case(query.tokens, None, tuple(map(str, slots[:-1]))) for query, slots in ended]
        cases: dict[int, Case] = {}
        for batch in in_batches(range(len(queries)), lambda index: len(queries[index].tokens), self.rows_per_batch):
            with torch.no_grad(), blaming_the_model(f"an input of {len(queries[batch[0]].tokens)} tokens"):
                logits = self.logits(self.ids([list(map(value_of, queries[index].tokens)) for index in batch]))
            count = self.layout.slots(len(queries[batch[0]].tokens))
            slots = logits[:, 1 - self.shift : 1 - self.shift + count]
            for index, answers, margins in zip(batch, *self._read(slots[:, -1:] if self.layout.gives_label else slots)):
                query = queries[index]
                scored = range(len(answers)) if query.scored is None or self.layout.gives_label else query.scored
                answer = tuple(token for at in scored if (token := answers[at]) is not None)
                cases[index] = Case(query.tokens, query.scored, answer, min(margins[at] for at in scored))
        return [cases[index] for index in range(len(queries))]

    def _read(self, logits: Tensor) -> tuple[list[list[str | None]], list[list[float]]]:
        if not logits.isfinite().all():
            raise TprogError("The model gives logits that are not numbers. Check its weights.")
        if self.sets:
            distinct, numbers = (logits > 0).flatten(0, 1).unique(dim=0, return_inverse=True)
            members = ([str(self.classes[n]) for n in row.nonzero()[:, 0].tolist()] for row in distinct)
            names: Sequence[str | None] = list(map(SET_SEPARATOR.join, members))
            chosen, margins = numbers.view(logits.shape[:2]), logits.abs().amin(-1)
        else:
            top = logits.topk(min(2, logits.shape[-1])).values
            names, chosen, margins = self.classes, logits.argmax(-1), top[..., 0] - top[..., -1]
        return [[names[number] for number in row] for row in chosen.tolist()], margins.tolist()

    def rows_per_batch(self, length: int) -> int:
        """How many inputs of this length one call may take, so that it is short and its logits fit in memory."""
        positions = min(_POSITIONS_PER_BATCH, _LOGITS_PER_BATCH // len(self.classes)) // length
        return max(1, min(positions, int(_SECONDS_A_BATCH / seconds_for(self.module, length))))


def in_batches(
    items: Iterable[Item], length: Callable[[Item], int], most: Callable[[int], int]
) -> Iterator[list[Item]]:
    """Those of one length share a batch, of the `most` for that length, so that nothing is padded."""
    by_length = defaultdict(list)
    for item in items:
        by_length[length(item)].append(item)
    for size, group in by_length.items():
        step = max(1, most(size))
        yield from (group[first : first + step] for first in range(0, len(group), step))


def seconds_for(module: nn.Module, tokens: int) -> float:
    """What this many tokens add to a pass on a laptop's core. A table that is only looked up costs nothing."""
    parts = [part for part in module.modules() if not isinstance(part, nn.Embedding)]
    weights = sum(weight.numel() for part in parts for weight in part.parameters(recurse=False))
    return tokens * (_TOKEN_SECONDS_A_PART * (10 + len(parts)) + _TOKEN_SECONDS_A_WEIGHT * weights)


def call_model(module: nn.Module, ids: Tensor, call: Callable[[Tensor], Any] | None = None) -> Any:
    """One pass, by `call` or else the module itself. It is counted, with any pass back, and a budget can cut it off."""
    seconds = _SECONDS_A_PART * (10 + len(list(module.modules()))) + seconds_for(module, _TOKENS_A_CALL + ids.numel())
    spend(seconds * (1 + torch.is_grad_enabled()))
    return bounded(partial(call or module, ids))


def result_of(module: nn.Module, ids: Tensor) -> Tensor:
    """The tensor that the module gives, or has first or as `logits` in what it gives."""
    result = given = call_model(module, ids)
    result = result.get("logits") if isinstance(result, Mapping) else result
    result = getattr(result, "logits", result[0] if isinstance(result, tuple | list) else result)
    if not isinstance(result, Tensor):
        raise TprogError(f"The model gives a {type(given).__name__} with no tensor of logits. {_WRAP_IT}")
    return result


def logits_of(module: nn.Module, ids: Tensor, scores_positions: bool = False) -> Tensor:
    """[input, position, class], with one position for an answer to the whole input. A lone logit is 1's against 0's."""
    logits = result = result_of(module, ids)
    logits = logits[..., None] if scores_positions or logits.ndim == 1 else logits
    logits = logits[:, None] if logits.ndim == 2 else logits
    if logits.shape[:-1] not in (ids.shape, (len(ids), 1)):
        raise TprogError(f"For ids of shape {list(ids.shape)}, the model gives {list(result.shape)}. {_WRAP_IT}")
    is_lone = logits.shape[-1] == 1 and not isinstance(module, Transformer)
    if is_lone and not logits.is_floating_point() and logits.max() > 1:
        raise TprogError(f"The model gives whole numbers, such as the ids of its answers. {_WRAP_IT}")
    logits = logits.float().clamp(min=_LEAST_LOGIT) if logits.amin() < _LEAST_LOGIT else logits.float()
    return nn.functional.pad(logits, (1, 0)) if is_lone else logits


@contextlib.contextmanager
def blaming_the_model(place: str) -> Iterator[None]:
    """Whatever a model raises within the block becomes one message."""
    try:
        yield
    except TprogError:
        raise
    except Exception as error:
        raise TprogError(
            f"The model fails on {place}: {type(error).__name__}: {str(error).strip()[:200].rstrip('.')}. It must take "
            "a tensor of ids as [input, position]; check those, and the input's length."
        ) from error


def copy_of(module: nn.Module) -> nn.Module:
    """Activations that it keeps are copied without their graphs, which cannot be."""
    held = [item for part in module.modules() for item in vars(part).values()]
    held += [item for some in held if isinstance(some, list | tuple) for item in some]
    held += [item for some in held if isinstance(some, dict) for item in some.values()]
    detached = {id(item): item.detach() for item in held if isinstance(item, Tensor) and not item.is_leaf}
    try:
        return copy.deepcopy(module, detached)
    except Exception as error:
        raise TprogError(f"The model cannot be copied ({str(error)[:200]}). Pass one that was just loaded.") from error
