"""What the two models of a closed vocabulary share: the paper's, and that of `--recipe short`."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from torch import Tensor, nn

from tprog.data.examples import Example
from tprog.errors import TprogError
from tprog.gradient.choices import Argmax, Choose, Gumbel
from tprog.gradient.encoding import Padded
from tprog.program import END, TOKENS, Layout, Program, Value
from tprog.program.generation import DEFAULT_LIMIT, generate
from tprog.program.interpreter import Slots
from tprog.program.program import Tokens
from tprog.program.spelling import TOKENIZERS
from tprog.program.values import spell, token_of
from tprog.training.switches import default_switches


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
        return (*self.layout.marks, *self.vocabulary)

    @property
    def size(self) -> int:
        """The most positions that an example took."""
        return self.layout.size(self.max_length)

    def encode(self, examples: Sequence[Example]) -> Padded:
        return Padded.of(examples, self.layout, self.token_values, self.classes)


class SymbolicModel(nn.Module, ABC):
    """A transformer whose every choice is a softmax, and which is a `Program` once each choice is its likeliest."""

    blueprint: Signature
    transformer: nn.Module  # which has all the weights
    noise = 0.0  # the scale of the Gumbel noise that a call with a temperature adds

    def forward(self, batch: Padded, temperature: float | Choose = 1.0) -> Tensor:
        """Class scores as [example, position, class]. In `eval` mode the choices are those of its program."""
        if isinstance(temperature, Choose):
            return self.scores(batch, temperature)
        if not isinstance(batch, Padded):
            raise TprogError("A model takes a batch from `model.encode(pairs)`. For tokens, call `model.program()`.")
        if not temperature > 0:
            raise TprogError(f"The temperature is {temperature}. Use one above 0, or `model.eval()` for hard choices.")
        choose = Gumbel(temperature, None, None, self.noise, self.noise) if self.training else Argmax()
        return self.scores(batch, choose)

    def encode(self, examples: Iterable[tuple[Any, Any]]) -> Padded:
        """Pairs of an input and its output as a batch. Its `targets` are classes, and -1 where nothing is scored."""
        if not (pairs := list(examples)) or any(isinstance(pair, str) or len(pair) != 2 for pair in pairs):
            raise TprogError("Give `encode` a list of pairs of an input and its output, as `draw_examples` returns.")
        reader = self._reader()
        batch = self.blueprint.encode([_example_of(reader, *pair) for pair in pairs])
        if batch.targets.min() < -1:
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

    @property
    def vocabulary(self) -> tuple[str | int, ...]:
        return self.blueprint.vocabulary

    @property
    def length_limit(self) -> int | None:
        return self.blueprint.max_length

    def with_own_weights(self) -> Self:
        return copy.deepcopy(self, {id(self.blueprint): self.blueprint})

    @default_switches()
    def predict(self, inputs: Sequence[Tokens], *, limit: int = DEFAULT_LIMIT) -> list[Slots]:
        """As `Program.predict`, but by the discretised model."""
        layout, reader = self.blueprint.layout, self._reader()
        rows, outputs = list(map(reader.read, inputs)), [list[str | None]() for _ in inputs]
        if layout.generates:
            return generate(self._next_tokens, reader, rows, limit)
        if order := sorted((number for number, row in enumerate(rows) if row), key=lambda number: len(rows[number])):
            encoded = self.blueprint.encode([Example(tuple(map(str, rows[number])), ()) for number in order])
            for number, values in zip(order, self.values(encoded)):
                slots = values[1 : layout.slots(len(rows[number])) + 1]
                outputs[number] = list(map(spell, slots[-1:] if layout.gives_label else slots))
        return outputs

    def _reader(self) -> Program:
        blueprint = self.blueprint
        return Program((), TOKENS, blueprint.vocabulary, self.length_limit, blueprint.layout, blueprint.tokenizer)

    def _next_tokens(self, rows: Mapping[int, list[Value]]) -> list[str | None]:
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
