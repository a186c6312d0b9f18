"""What the two models of a closed vocabulary share: the paper's, and that of `--recipe short`.

B is the number of examples, and T of positions.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tprog.data.encoding import encode_examples
from tprog.data.examples import Example
from tprog.errors import TprogError
from tprog.gradient.choices import Argmax, Choose, Gumbel
from tprog.program import END, TOKENS, Layout, Operation, Program, Readout, Value
from tprog.program.generation import DEFAULT_LIMIT, generate
from tprog.program.interpreter import Slots
from tprog.program.program import Tokens
from tprog.program.spelling import TOKENIZERS
from tprog.program.values import spell, token_of
from tprog.training.switches import default_switches

UNSCORED = -1
_UNKNOWN_CLASS = -2  # a validation target that training never saw: scored, and always wrong
_POSITIONS_PER_PART, _NUMBERS_PER_PART = 4096, 1 << 23


@dataclass(frozen=True, eq=False)
class Padded:
    tokens: Tensor  # [B, T]
    exists: Tensor  # [B, T], False on padding
    targets: Tensor  # [B, T] classes; a sequence's one label stands at its last slot

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, index: Any) -> "Padded":
        return Padded(self.tokens[index], self.exists[index], self.targets[index])

    def to(self, device: torch.device) -> "Padded":
        return Padded(self.tokens.to(device), self.exists.to(device), self.targets.to(device))

    @cached_property
    def sizes(self) -> Tensor:
        return self.exists.sum(1)

    @cached_property
    def scored(self) -> int:
        """The number of targets, but at least 1."""
        return max(1, int((self.targets != UNSCORED).sum()))

    def right(self, scores: Tensor) -> Tensor:
        """How many targets get the top score of [..., B, T, class]."""
        return (scores.argmax(-1) == self.targets).sum((-1, -2))

    def parts(self, width: int) -> Iterator["Padded"]:
        """Runs of examples that take little memory in a stream of this width, with no more padding than they need."""
        count = max(1, min(_POSITIONS_PER_PART, _NUMBERS_PER_PART // width) // self.tokens.shape[1])
        for number, sizes in enumerate(self.sizes.split(count)):
            yield self[number * count : (number + 1) * count, : sizes.max()]


@dataclass(frozen=True)
class Signature:
    """What a model takes and gives."""

    vocabulary: tuple[str | int, ...]
    classes: tuple[Value, ...]
    max_length: int
    layout: Layout
    tokenizer: str

    @property
    def token_values(self) -> tuple[Value, ...]:
        return *self.layout.marks, *self.vocabulary

    @property
    def size(self) -> int:
        """The most positions that an example took."""
        return self.layout.size(self.max_length)

    @property
    def length_limit(self) -> int | None:
        return self.max_length

    def program(self, operations: Iterable[Operation] = (), output: str | Readout = TOKENS) -> Program:
        """By default one that only reads inputs."""
        return Program(tuple(operations), output, self.vocabulary, self.length_limit, self.layout, self.tokenizer)

    def encode(self, examples: Sequence[Example]) -> Padded:
        """Codes are indices into `token_values` and `classes`. Padding, and any token not listed, gets code 0."""
        codes = {value: code for code, value in enumerate(self.token_values)}
        numbers = {None: UNSCORED} | {value: number for number, value in enumerate(self.classes)}
        encoded = encode_examples(
            examples, self.layout, lambda v: codes.get(v, 0), lambda v: numbers.get(v, _UNKNOWN_CLASS), UNSCORED
        )
        rows, targets = encoded.padded(np.arange(len(examples)), 0, UNSCORED)
        return Padded(*map(torch.from_numpy, (rows, np.arange(rows.shape[1]) < encoded.sizes[:, None], targets)))


class FlatWeights:
    """Where each parameter of a module lies in one vector, so that a population is one matrix."""

    def __init__(self, module: nn.Module) -> None:
        self.shapes = {name: parameter.shape for name, parameter in module.named_parameters()}
        self.sizes = [shape.numel() for shape in self.shapes.values()]
        self.size, self.starts = sum(self.sizes), dict(zip(self.shapes, accumulate(self.sizes, initial=0)))

    def split(self, weights: Tensor) -> dict[str, Tensor]:
        """Views of [..., weight], by name."""
        parts = weights.split(self.sizes, -1)
        return {name: part.unflatten(-1, shape) for (name, shape), part in zip(self.shapes.items(), parts)}

    def filled(self, values: Sequence[tuple[str, float]], default: float) -> Tensor:
        """A vector in which each parameter has the value of the first pair that has a part of its name."""
        each = [next((value for part, value in values if part in name), default) for name in self.shapes]
        return torch.tensor(each, dtype=torch.float32).repeat_interleave(torch.tensor(self.sizes))

    @cached_property
    def choices(self) -> Any:
        """[choice, (start, end)]: each row of logits. All parameters are such, but the readout's and the MLPs' own."""
        spans = [
            (at, at + shape[-1])
            for name, shape in self.shapes.items()
            if not re.search("votes|slopes|network", name)
            for at in range(self.starts[name], self.starts[name] + shape.numel(), shape[-1])
        ]
        return np.array(spans)


def place_of(parameter: Tensor) -> tuple[int, ...]:
    """The start, the height and the width of a matrix or a row that is a view of flat weights."""
    return int(parameter.storage_offset()), *torch.atleast_2d(parameter).shape


class SymbolicModel(nn.Module, ABC):
    """A transformer whose every choice is a softmax, and which is a `Program` once each choice is its likeliest."""

    noise = 0.0  # the scale of the Gumbel noise that a call with a temperature adds

    def __init__(self, blueprint: Signature, transformer: nn.Module) -> None:
        super().__init__()
        self.blueprint, self.vocabulary = blueprint, blueprint.vocabulary
        self.transformer, self.flat = transformer, FlatWeights(transformer)  # which has all the weights

    def forward(self, batch: Padded, temperature: float | Choose = 1.0) -> Tensor:
        """Class scores as [example, position, class]. In `eval` mode the choices are those of its program."""
        if isinstance(temperature, Choose):
            return self.scores(batch, temperature)
        if not isinstance(batch, Padded):
            raise TprogError("A model takes a batch from `model.encode(pairs)`. For tokens, call `model.program()`.")
        if not temperature > 0:
            raise TprogError(f"The temperature is {temperature}. Use one above 0, or `model.eval()` for hard choices.")
        return self.scores(batch, Gumbel(temperature, self.noise, self.noise) if self.training else Argmax())

    def encode(self, examples: Iterable[tuple[Any, Any]]) -> Padded:
        """Pairs of an input and its output as a batch. Its `targets` are classes, and -1 where nothing is scored."""
        if not (pairs := list(examples)) or any(isinstance(pair, str) or len(pair) != 2 for pair in pairs):
            raise TprogError("Give `encode` a list of pairs of an input and its output, as `draw_examples` returns.")
        reader = self.blueprint.program()
        batch = self.blueprint.encode([_example_of(reader, *pair) for pair in pairs])
        if batch.targets.min() < UNSCORED:
            raise TprogError("An output has a token that the model has no class for. Build it from these examples too.")
        return replace(batch, targets=batch.targets.long()).to(next(self.parameters()).device)

    @abstractmethod
    def scores(self, batch: Padded, choose: Choose) -> Tensor: ...

    @abstractmethod
    def program(self) -> Program:
        """What it computes when each choice is its likeliest."""

    @abstractmethod
    def choice_names(self) -> dict[str, list[str]]:
        """For each of the transformer's parameters that wires it, a name for each row, as in `attn_0_1 key`."""

    @abstractmethod
    def values(self, batch: Padded) -> list[list[Value]]:
        """The discretised model's output at each position."""

    def weights(self) -> Tensor:
        """All its parameters, as `flat` lays them out."""
        return nn.utils.parameters_to_vector(self.parameters()).detach()

    def load_weights(self, weights: Tensor) -> None:
        self.transformer.load_state_dict(self.flat.split(weights), strict=False)

    @default_switches()
    def output_slots(self, inputs: Sequence[Tokens], *, limit: int = DEFAULT_LIMIT) -> list[Slots]:
        """As `Program.output_slots`, but by the discretised model."""
        layout, reader = self.blueprint.layout, self.blueprint.program()
        rows, outputs = list(map(reader.read, inputs)), [Slots() for _ in inputs]
        if layout.generates:
            return generate(self._next_tokens, reader, rows, limit)
        if order := sorted((number for number, row in enumerate(rows) if row), key=lambda number: len(rows[number])):
            encoded = self.blueprint.encode([Example(tuple(map(str, rows[number])), ()) for number in order])
            for number, values in zip(order, self.values(encoded)):
                slots = values[1 : layout.slots(len(rows[number])) + 1]
                outputs[number] = list(map(spell, slots[-1:] if layout.gives_label else slots))
        return outputs

    def _next_tokens(self, rows: Mapping[int, list[Value]]) -> Slots:
        texts = [(tuple(map(str, row)), row.index(END)) for row in rows.values()]
        values = self.values(self.blueprint.encode([Example(text[:end], text[end + 1 :]) for text, end in texts]))
        return [spell(row[len(text)]) for row, (text, _) in zip(values, texts)]


def _example_of(reader: Program, tokens: Tokens | str, output: Any) -> Example:
    layout, read = reader.layout, tuple(map(str, reader.read(tokens)))
    if isinstance(output, str) and not layout.gives_label:
        output = TOKENIZERS[reader.tokenizer](output)
    output = output if isinstance(output, Iterable) and not isinstance(output, str) else [output]
    example = Example(read, tuple(None if token is None else token_of(token) for token in output))
    if len(example.output) > example.slots(layout):
        raise TprogError(f"The model has no room for the output of {' '.join(read)!r}. Build it from that example too.")
    return example
