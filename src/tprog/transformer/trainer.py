"""The baseline's training: AdamW on cross-entropy, with warm-up and a cosine schedule."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, replace
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tprog.budget import Stage
from tprog.data.encoding import encode_examples
from tprog.data.examples import Dataset, Examples
from tprog.data.metrics import overall_metrics, predict_examples
from tprog.errors import TprogError
from tprog.program.values import BLANK, Value, spell, value_of
from tprog.progress import Monitor, Update
from tprog.training.devices import refusing_full_memory, seeded
from tprog.training.loop import Validation
from tprog.training.single_model import SingleModelTrainer
from tprog.transformer.files import MAX_PARAMETERS, Architecture, Config
from tprog.transformer.model import CompiledModel
from tprog.transformer.network import Transformer
from tprog.transformer.settings import Settings

MAX_WORDS = 20_000  # of natural language; rarer words are unknown

_BATCH = 64
_PAIRS_PER_BATCH = 1 << 22  # long inputs get smaller batches
_BATCHES_SORTED_TOGETHER = 8
_LEARNING_RATE = 3e-3  # at a width of 64
_WARMUP = 0.05  # of the steps
_EMBEDDING_SCALE = 0.1
_WORD_DROPOUT = 0.15
_VALIDATIONS = 20
_VALIDATED_EXAMPLES = 4000
_PADDING, _UNSCORED = -1, -100


@refusing_full_memory()
def train(
    dataset: Dataset, settings: Settings, device: torch.device, monitor: Monitor
) -> tuple[CompiledModel, list[dict[str, Any]], bool]:
    """The best model, the learning curve, and whether training reached its end or an exact fit.

    Ctrl-C, like the time limit, ends with the best so far.
    """
    trainer = _BaselineTrainer(dataset, settings, device, monitor)
    try:
        with monitor.until(Stage.LEARNING).enforced():
            trainer.run()
    except KeyboardInterrupt:
        monitor.interrupted.set()
    return CompiledModel(trainer.config, trainer.best.cpu()), trainer.curve, trainer.finished


class _BaselineTrainer(SingleModelTrainer[Transformer]):
    def __init__(self, dataset: Dataset, settings: Settings, device: torch.device, monitor: Monitor) -> None:
        self.dataset, self.seed, self.device, self.config = dataset, settings.seed, device, _config(dataset, settings)
        self.rate, self.began = _LEARNING_RATE * min(1, 64 / settings.width), time.monotonic()
        self.batches = _batches(self.config, dataset, settings.seed)
        self.losses: list[float] = []  # since the last report
        self.curve: list[dict[str, Any]] = []
        self.expired = False
        super().__init__(settings.steps, monitor)

    def build(self) -> tuple[Transformer, torch.optim.AdamW]:
        with seeded(self.seed):
            model = Transformer(self.config.architecture)
            for embedding in (model.embed, model.pos_embed):
                nn.init.normal_(embedding.weight, std=_EMBEDDING_SCALE)
        model.to(self.device)
        return model, torch.optim.AdamW(model.parameters(), self.rate, (0.9, 0.98), weight_decay=0.1, fused=True)

    def take_step(self) -> None:
        progress = (self.step + 1) / (self.steps + 1)
        schedule = min(progress / _WARMUP, (1 + math.cos(math.pi * progress)) / 2)
        self.optimiser.param_groups[0]["lr"] = self.rate * schedule
        ids, targets = (tensor.to(self.device) for tensor in next(self.batches))
        logits = self.model(ids.clamp(min=0), padding=ids == _PADDING)
        loss = _loss(logits, targets, pooled=self.config.layout.answer == "pooled")
        self.optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimiser.step()
        self.losses.append(loss.item())
        self.expired = self.monitor.expired()

    def must_stop(self) -> bool:
        return self.expired  # as of the last step, which was therefore validated

    def is_validation_due(self) -> bool:
        return self.expired or self.step % math.ceil(self.steps / _VALIDATIONS) == 0

    def validate(self, model: Transformer) -> Validation:
        validation = Validation.of(self._metrics(model, self.dataset.validation[:_VALIDATED_EXAMPLES]))
        return replace(validation, tie_break=validation.accuracy)

    def is_exact(self) -> bool:
        return self._metrics(self.model, self.dataset.train[:_VALIDATED_EXAMPLES])["token_accuracy"] == 1

    def report(self, validated: bool) -> None:
        if validated:
            loss, self.losses = sum(self.losses) / len(self.losses), []
            update = Update("baseline", self.step, self.steps, self.best_validation.accuracy, loss=loss)
            self.curve.append(asdict(update) | {"seconds": time.monotonic() - self.began})
            self.monitor.report(update)

    def _metrics(self, model: Transformer, examples: Examples) -> dict[str, Any]:
        predictions = predict_examples(CompiledModel(self.config, model), examples)
        return overall_metrics(predictions, examples, self.config.layout)


def _config(dataset: Dataset, settings: Settings) -> Config:
    layout, width = dataset.layout, settings.width
    words: tuple[str | int | None, ...] | None = dataset.vocabulary
    if words is None:
        counts = Counter(token for example in dataset.train for token in example.tokens)
        words = (None, *(value_of(word) for word, _ in counts.most_common(MAX_WORDS)))
    tokens = (*layout.marks, *words)
    classes = tuple(map(spell, (*layout.marks, *(dataset.vocabulary or ())) if layout.generates else dataset.classes))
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
    return Config(sizes, tokens, classes, dataset.max_length, layout, dataset.tokenizer)


def _batches(config: Config, dataset: Dataset, seed: int) -> Iterator[tuple[Tensor, Tensor]]:
    """Endless batches of token ids and target classes, both [example, position], of examples of similar lengths."""
    ids = {token: number for number, token in enumerate(config.tokens)}
    unknown = ids.get(None, _PADDING)  # only natural language has an id for unknown words
    values = (BLANK if token is None else value_of(token) for token in config.classes)
    classes: dict[Value | None, int] = {None: _UNSCORED, **{value: number for number, value in enumerate(values)}}
    encoded = encode_examples(
        dataset.train, config.layout, lambda token: ids.get(token, unknown), classes.__getitem__, _UNSCORED, np.int64
    )
    rows, sizes = np.unique(encoded.example_of[encoded.targets != _UNSCORED]).tolist(), encoded.sizes.tolist()
    size = max(1, min(_BATCH, _PAIRS_PER_BATCH // config.architecture.n_ctx**2))
    random, generator = Random(seed), torch.Generator().manual_seed(seed)
    while True:
        random.shuffle(rows)
        for first in range(0, len(rows), size * _BATCHES_SORTED_TOGETHER):
            alike = np.array(sorted(rows[first : first + size * _BATCHES_SORTED_TOGETHER], key=sizes.__getitem__))
            starts = range(0, len(alike), size)
            for start in random.sample(starts, len(starts)):
                batch = alike[start : start + size]
                tokens, targets = map(torch.from_numpy, encoded.padded(batch, _PADDING, _UNSCORED))
                if None in ids:
                    dropped = torch.rand(tokens.shape, generator=generator) < _WORD_DROPOUT
                    tokens[dropped & (tokens > unknown)] = unknown
                yield tokens, targets


def _loss(logits: Tensor, targets: Tensor, pooled: bool) -> Tensor:
    """For logits [example, position, class]. A pooled answer is their mean from position 1 to that of its label."""
    if not pooled:
        return nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten(), ignore_index=_UNSCORED)
    (labels, last), positions = targets.max(1), torch.arange(targets.shape[1], device=targets.device)
    is_slot = ((positions >= 1) & (positions <= last[:, None]))[:, :, None]
    return nn.functional.cross_entropy((logits * is_slot).sum(1) / is_slot.sum(1), labels)
