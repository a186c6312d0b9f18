"""The baseline's training: AdamW on cross-entropy, with warm-up and a cosine schedule."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tprog.budget import Stage, Stopwatch, require, spend
from tprog.data.encoding import encode_examples
from tprog.data.examples import Dataset, Examples
from tprog.data.metrics import overall_metrics, predict_examples
from tprog.program.values import BLANK, Value, spell, value_of
from tprog.progress import Monitor, Update
from tprog.training.devices import Device, seeded
from tprog.training.loop import Validation
from tprog.training.memory import refuse_large_model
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
_OUTWEIGHING_BIAS = 1000.0
_VALIDATIONS = 20
_VALIDATED_EXAMPLES = 4000
_PADDING, _UNSCORED = 0, -100
_COPIES_OF_WEIGHTS = 5  # with the gradient, Adam's moments and the best model
_PRODUCTS_PER_SECOND, _SECONDS_PER_LAYER = 2e10, 2e-3


def train(
    dataset: Dataset, settings: Settings, device: Device, monitor: Monitor
) -> tuple[CompiledModel, list[dict[str, Any]], bool]:
    """The best model, the learning curve, and whether training reached its end or an exact fit.

    Ctrl-C, like the time limit, ends with the best so far.
    """
    config = _config(dataset, settings)
    _check_size(config.architecture, timed=monitor.is_timed)

    def train_on(device: Device, monitor: Monitor) -> tuple[CompiledModel, list[dict[str, Any]], bool]:
        trainer = _BaselineTrainer(dataset, config, settings, device, monitor)
        try:
            with monitor.until(Stage.LEARNING).enforced():
                trainer.run()
        except KeyboardInterrupt:
            monitor.interrupted.set()
        trainer.fall_back_on_commonest_answer()
        return CompiledModel(config, trainer.best.cpu()), trainer.curve, trainer.finished

    return device.run(train_on, monitor)


class _BaselineTrainer(SingleModelTrainer[Transformer]):
    def __init__(self, dataset: Dataset, config: Config, settings: Settings, device: Device, monitor: Monitor) -> None:
        self.dataset, self.seed, self.config = dataset, settings.seed, config
        self.rate, self.watch = _LEARNING_RATE * min(1, 64 / settings.width), Stopwatch()
        self.validation = dataset.validation[:_VALIDATED_EXAMPLES]
        self.batches = _batches(self.config, dataset, settings.seed)
        self.losses: list[float] = []  # since the last report
        self.curve: list[dict[str, Any]] = []
        super().__init__(settings.steps, monitor, device)

    def build(self) -> tuple[Transformer, torch.optim.AdamW]:
        with seeded(self.seed):
            model = Transformer(self.config.architecture)
            for embedding in (model.embed, model.pos_embed):
                nn.init.normal_(embedding.weight, std=_EMBEDDING_SCALE)
        model.to(self.device.name)
        return model, torch.optim.AdamW(model.parameters(), self.rate, (0.9, 0.98), weight_decay=0.1, fused=True)

    def take_step(self) -> None:
        progress = (self.step + 1) / (self.steps + 1)
        schedule = min(progress / _WARMUP, (1 + math.cos(math.pi * progress)) / 2)
        self.optimiser.param_groups[0]["lr"] = self.rate * schedule
        ids, targets = (tensor.to(self.device.name) for tensor in next(self.batches))
        sizes = self.config.architecture
        products = 3 * ids.numel() * sizes.n_layers * sizes.d_model * (12 * sizes.d_model + 2 * ids.shape[1])
        seconds = _SECONDS_PER_LAYER * sizes.n_layers + products / _PRODUCTS_PER_SECOND
        require(seconds if self.device.type == "cpu" else 0)
        loss = _loss(self.model(ids), targets, pooled=self.config.layout.answer == "pooled")
        self.optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimiser.step()
        self.losses.append(loss.item())
        spend(seconds)

    def is_validation_due(self) -> bool:
        return self.step % math.ceil(self.steps / _VALIDATIONS) == 0

    def validate(self, model: Transformer) -> Validation:
        validation = Validation.of(self._metrics(model, self.validation))
        return replace(validation, tie_break=validation.accuracy)

    def is_exact(self) -> bool:
        return self._metrics(self.model, self.dataset.train[:_VALIDATED_EXAMPLES])["token_accuracy"] == 1

    def report(self, validated: bool) -> None:
        if validated:
            loss, self.losses = sum(self.losses) / len(self.losses), []
            update = Update("baseline", self.step, self.steps, self.best_validation.accuracy, loss=loss)
            self.curve.append(update.figures() | {"seconds": self.watch.seconds})
            self.monitor.report(update)

    def fall_back_on_commonest_answer(self) -> None:
        """Where that answer beats the best model, the model gets a bias that outweighs all else."""
        counts, model = self.dataset.output_counts, self.best
        answer = max(counts, key=counts.__getitem__)
        slots = [[answer] * example.slots(self.config.layout) for example in self.validation]
        if Validation.of(overall_metrics(slots, self.validation, self.config.layout)) > self.best_validation:
            self.monitor.say("It has learned nothing better than the commonest answer, so it gives that.")
            model.unembed.bias.data[self.config.classes.index(answer)] += _OUTWEIGHING_BIAS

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
    return Config(sizes, tokens, classes, dataset.max_length, layout, dataset.tokenizer)


def _check_size(sizes: Architecture, *, timed: bool) -> None:
    advice = "Ask for fewer --layers or --heads, or a smaller --width."
    kept = sizes.n_layers * (12 * sizes.d_model + sizes.n_heads * sizes.n_ctx) + 2 * sizes.d_vocab_out
    memory = 4 * (_COPIES_OF_WEIGHTS * sizes.parameters + _batch_size(sizes) * sizes.n_ctx * kept)
    refuse_large_model(sizes.parameters, MAX_PARAMETERS, memory, advice, timed=timed)


def _batch_size(sizes: Architecture) -> int:
    return max(1, min(_BATCH, _PAIRS_PER_BATCH // sizes.n_ctx**2))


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
    size = _batch_size(config.architecture)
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
