"""Ordinary training: AdamW on cross-entropy, keeping the weights that do best on validation."""

import copy
import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from random import Random
from typing import Any

import torch
from torch import Tensor, nn

from tprog.data.examples import Dataset, Example, target_slots
from tprog.data.metrics import split_metrics
from tprog.errors import TprogError
from tprog.program.values import spell, value_of
from tprog.progress import Monitor, Update
from tprog.transformer.files import MAX_PARAMETERS, Architecture, Config
from tprog.transformer.model import CompiledModel
from tprog.transformer.network import Transformer
from tprog.transformer.settings import Settings

MAX_WORDS = 20_000

_BATCH = 64
_PAIRS_PER_BATCH = 1 << 22  # long inputs get smaller batches
_BATCHES_SORTED_TOGETHER = 8
_LEARNING_RATE = 3e-3  # at a width of 64
_WARMUP = 0.05
_EMBEDDING_SCALE = 0.1
_WORD_DROPOUT = 0.15
_CHECKS = 20
_CHECKED_EXAMPLES = 4000
_IGNORED = -100


def train(
    dataset: Dataset, settings: Settings, device: torch.device, monitor: Monitor
) -> tuple[CompiledModel, list[dict[str, Any]], bool]:
    """The best model, the learning curve, and whether training reached its end or an exact fit.

    Ctrl-C, like the time limit, ends with the best so far.
    """
    model = _untrained(dataset, settings)
    transformer, began = model.transformer.to(device), time.monotonic()
    rate = _LEARNING_RATE * min(1, 64 / settings.width)
    optimizer = torch.optim.AdamW(transformer.parameters(), rate, (0.9, 0.98), weight_decay=0.1, fused=True)
    batches = _batches(model, dataset, settings.seed)
    best, best_score = copy.deepcopy(transformer.state_dict()), (-1.0, 0.0)
    curve: list[dict[str, Any]] = []
    losses: list[float] = []
    finished = False
    try:
        for step in range(1, settings.steps + 1):
            progress = step / (settings.steps + 1)
            optimizer.param_groups[0]["lr"] = rate * min(progress / _WARMUP, (1 + math.cos(math.pi * progress)) / 2)
            loss = _loss(model, *(part.to(device) for part in next(batches)))
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(transformer.parameters(), 1.0)
            optimizer.step()
            losses.append(loss.item())
            finished = step == settings.steps
            stopping = finished or monitor.expired()
            if stopping or step % math.ceil(settings.steps / _CHECKS) == 0:
                if (score := _validate(model, dataset.validation[:_CHECKED_EXAMPLES])) >= best_score:
                    best, best_score = copy.deepcopy(transformer.state_dict()), score
                finished |= score[1] == 1 and _validate(model, dataset.train[:_CHECKED_EXAMPLES])[1] == 1
                update = Update("baseline", step, settings.steps, best_score[1], loss=sum(losses) / len(losses))
                curve.append(asdict(update) | {"seconds": time.monotonic() - began})
                monitor.report(update)
                losses.clear()
            if stopping or finished:
                break
    except KeyboardInterrupt:
        monitor.interrupted.set()
    transformer.load_state_dict(best)
    transformer.cpu()
    return model, curve, finished


def _untrained(dataset: Dataset, settings: Settings) -> CompiledModel:
    layout, width = dataset.layout, settings.width
    words: Sequence[str | int | None] | None = dataset.vocabulary
    if words is None:
        counts = Counter(token for example in dataset.train for token in example.tokens)
        words = [None, *(value_of(word) for word, _ in counts.most_common(MAX_WORDS))]
    tokens, classes = (*layout.marks, *words), tuple(map(spell, dataset.classes))
    sizes = Architecture(
        n_layers=settings.layers,
        n_heads=settings.heads,
        d_model=width,
        d_head=width // settings.heads,
        d_mlp=4 * width,
        n_ctx=layout.size(dataset.max_length),
        d_vocab=len(tokens),
        d_vocab_out=len(classes),
        causal=layout.causal,
        layer_norm=True,
    )
    if sizes.parameters > MAX_PARAMETERS:
        raise TprogError(
            f"That transformer has {sizes.parameters:,} parameters, and the limit is {MAX_PARAMETERS:,}. "
            "Ask for fewer --layers or a smaller --width."
        )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed)
        transformer = Transformer(sizes)
        for embedding in (transformer.embed, transformer.pos_embed):
            nn.init.normal_(embedding.weight, std=_EMBEDDING_SCALE)
    return CompiledModel(Config(sizes, tokens, classes, dataset.max_length, layout, dataset.tokenizer), transformer)


def _batches(model: CompiledModel, dataset: Dataset, seed: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Ids, with -1 for padding, and the class wanted at each position. Both are [example, position]."""
    random, layout, tokens = Random(seed), dataset.layout, model.config.tokens
    classes = {value: index for index, value in enumerate(dataset.classes)}
    unknown = tokens.index(None) if None in tokens else None
    rows = []
    for example in dataset.train:
        ids = model.ids(example.tokens)
        wanted = [_IGNORED if value is None else classes[value] for value in target_slots(example, layout)]
        if any(target != _IGNORED for target in wanted):
            slots = layout.slots(len(example.tokens))
            before = [_IGNORED] * (slots if layout.answer == "last" else 1)
            rows.append((ids, before + wanted * (slots if layout.answer == "pooled" else 1)))
    size = max(1, min(_BATCH, _PAIRS_PER_BATCH // model.config.architecture.n_ctx**2))
    generator = torch.Generator().manual_seed(seed)
    while True:
        random.shuffle(rows)
        for first in range(0, len(rows), size * _BATCHES_SORTED_TOGETHER):
            alike = sorted(rows[first : first + size * _BATCHES_SORTED_TOGETHER], key=lambda row: len(row[0]))
            starts = range(0, len(alike), size)
            for batch in (alike[start : start + size] for start in random.sample(starts, len(starts))):
                longest = len(batch[-1][0])
                inputs = torch.tensor([ids + [-1] * (longest - len(ids)) for ids, _ in batch])
                if unknown is not None:
                    dropped = torch.rand(inputs.shape, generator=generator) < _WORD_DROPOUT
                    inputs[dropped & (inputs > unknown)] = unknown
                yield inputs, torch.tensor([wanted + [_IGNORED] * (longest - len(wanted)) for _, wanted in batch])


def _loss(model: CompiledModel, ids: Tensor, wanted: Tensor) -> Tensor:
    logits = model.transformer(ids.clamp(min=0), padding=ids < 0)
    if model.config.layout.answer != "pooled":
        return nn.functional.cross_entropy(logits.flatten(0, 1), wanted.flatten(), ignore_index=_IGNORED)
    is_slot = (wanted != _IGNORED)[:, :, None]
    return nn.functional.cross_entropy((logits * is_slot).sum(1) / is_slot.sum(1), wanted[:, 1])


def _validate(model: CompiledModel, examples: Sequence[Example]) -> tuple[float, float]:
    """What the best weights are chosen by, which is entity F1 where there are entities, and token accuracy."""
    metrics = split_metrics(model.predict([example.tokens for example in examples]), examples, model.config.layout)
    return metrics["entities"]["f1"] if "entities" in metrics else metrics["token_accuracy"], metrics["token_accuracy"]
