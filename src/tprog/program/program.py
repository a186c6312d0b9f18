"""`Program`: the frozen, typed data that every learner makes and every back end reads."""

import itertools
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Real
from typing import Any

from tprog.errors import TprogError, counted
from tprog.notebook import Drawable
from tprog.program.checked import Checked
from tprog.program.formats import InputFormat, OutputFormat
from tprog.program.generation import DEFAULT_LIMIT, NextTokens, generate, note_on_stop
from tprog.program.inputs import characters_of, check_fields, token_text, unpack_list, with_fields, without_ending
from tprog.program.interpreter import Slots, batches_by_length, execute, output_column, read_slots, without_blanks
from tprog.program.kinds import OPEN_TOKENS, Kinds, misfit, require
from tprog.program.layout import Layout
from tprog.program.operations import TOKENS, Operation, Part, Scan, WordClass
from tprog.program.predictions import arguments_text, listed_inputs, typed_array
from tprog.program.ranking import Ranking
from tprog.program.readout import Readout
from tprog.program.spelling import MODEL_TOKENIZER, SPLITTERS
from tprog.program.stepping import Stepper
from tprog.program.validation import check_layout, check_operations, check_readout
from tprog.program.values import Token, Value, sort_key, value_of

_BATCHED_STEPS = 64

Tokens = Collection[Any]
"""Strings or numbers, in a list, an array or a tensor."""


class _Read(list[Token]):
    """An input that has been read. Its 9 was written so, and must not become a known `9.0` when it is read again."""


@dataclass(frozen=True, repr=False)
class Program(Drawable):
    """Operations over the variables `tokens` and `positions`, and an output. Call it to run it.

    Programs usually come from `tprog.learn`, `tprog.load` or `tprog.rasp.to_program`.

    Args:
        operations: The steps in order. Each writes one variable.
        output: The name of the variable to return, or a linear readout of several.
        vocabulary: The tokens that it takes, or None for any. Without one, arithmetic on tokens limits it to whole
            numbers, and an order of tokens to inputs that do not mix numbers with words.
        max_length: The most tokens in an input, or None for any number. A generator's completion counts too.
        layout: How tokens are laid out over positions, and where the output is read.
        tokenizer: How an input that is one string is split: `spaces`, `characters`, `words`, or by a `model`.
        description: What was checked. It takes no part in equality.
        checked: The inputs that it was checked on, from its run's metrics. A call on any other input warns.
        output_format: How its examples wrote their outputs, and so how `tprog run` prints them.
        input_format: How they wrote their inputs, and so how an input that is text is read.
        split_text: The language model's tokenizer, for a program that was loaded from a folder with one.

    Raises:
        TprogError: If an operation reads an undefined variable, or one of a type that does not suit it.

    Example:
        >>> program = rasp.to_program(rasp.library.hist(), vocabulary="a b", max_length=8)
        >>> program
        <Program of 1 operation, for up to 8 tokens from a vocabulary of 2>
        >>> program("a b a")
        ['2', '1', '2']
    """

    operations: tuple[Operation, ...]
    output: str | Readout
    vocabulary: tuple[Token, ...] | None
    max_length: int | None = None
    layout: Layout = field(default_factory=Layout)
    tokenizer: str = "spaces"
    description: str = field(default="", compare=False)
    checked: Checked | None = field(default=None, compare=False, metadata={"stored": False})
    output_format: OutputFormat = field(default=OutputFormat(), metadata={"omit_default": True})
    input_format: InputFormat = field(default=InputFormat(), metadata={"omit_default": True})
    split_text: Callable[[str], list[str]] | None = field(default=None, compare=False, metadata={"stored": False})

    def __post_init__(self) -> None:
        require(self.tokenizer in SPLITTERS, f"there is no tokenizer {self.tokenizer!r}")
        require(self.max_length is None or self.max_length >= 1, "its length limit is below 1")
        check_layout(self.layout)
        kinds = self.kinds
        for scan in self.scans:
            require(not (scan.backward and self.layout.causal), f"it is causal, but {scan.name!r} scans backward")
        for name in self.output_variables:
            require(name in kinds, f"its output reads {name!r}, which is not defined")
        if isinstance(self.output, Readout):
            check_readout(self.output, kinds)
        else:
            require(self.layout.answer != "pooled", "a pooled answer needs a readout")

    def __repr__(self) -> str:
        length = "any number of tokens" if self.max_length is None else f"up to {counted(self.max_length, 'token')}"
        vocabulary = "an open vocabulary" if self.vocabulary is None else f"a vocabulary of {len(self.vocabulary):,}"
        return f"<Program of {counted(len(self.operations), 'operation')}, for {length} from {vocabulary}>"

    def __call__(self, tokens: Tokens | str, *, limit: int = DEFAULT_LIMIT) -> list[str]:
        """The output tokens for a list, array or tensor of tokens, or for a string, which the tokenizer splits.

        A generator that has not ended after `limit` tokens is stopped, with a warning.
        """
        values = self.read_and_warn(tokens)
        (slots,) = self.output_slots([values], limit=limit)
        self.layout.refuse_overflow(slots)
        for note in note_on_stop(self, values, slots):
            warnings.warn(note, stacklevel=2)
        return without_blanks(slots)

    def read_and_warn(self, tokens: Tokens | str) -> list[Token]:
        """`read`, with a warning for each of `notes_on`."""
        values = self.read(tokens)
        self.check_arguments(values)
        for note in self.notes_on(values):
            warnings.warn(note, stacklevel=3)
        return values

    def notes_on(self, values: Sequence[Value]) -> list[str]:
        """Why its recorded figures may not hold for an input that `read` gave."""
        return [] if self.checked is None else self.checked.notes_on(values)

    def predict(self, inputs: Iterable[Tokens | str], *, limit: int = DEFAULT_LIMIT) -> Any:
        """The outputs for many inputs, as a NumPy array of the type that its examples' outputs had."""
        rows = listed_inputs(inputs)
        texts = [arguments_text(row) if self.input_format.fields > 1 else row for row in rows]
        outputs = self.output_slots(list(map(self.read_and_warn, texts)), limit=limit)
        for slots in outputs:
            self.layout.refuse_overflow(slots)
        value_type = self.output_format.value_type
        return typed_array(list(map(without_blanks, outputs)), self.layout.gives_label, value_type, rows)

    def output_slots(self, inputs: Sequence[Tokens | str], *, limit: int = DEFAULT_LIMIT) -> list[Slots]:
        """The output slots for many inputs at once, with None for each blank that a call would drop."""
        rows = [self.read(tokens) for tokens in inputs]
        if self.layout.generates:
            return generate(self._decoder(), self, rows, limit)
        return self.slots(rows)

    def _decoder(self) -> NextTokens:
        """Short completions are quickest in batches that run each step afresh, and long ones each by itself."""
        steps, steppers = itertools.count(), defaultdict[int, Stepper](lambda: Stepper(self.operations, self.output))

        def next_tokens(rows: Mapping[int, list[Value]]) -> list[str | None]:
            if next(steps) < _BATCHED_STEPS:
                return [slots[-1] for slots in self.slots([*rows.values()])]
            return [steppers[number].next_token(row) for number, row in rows.items()]

        return next_tokens

    def slots(self, rows: Sequence[Sequence[Value]]) -> list[Slots]:
        """One pass over inputs that have been read."""
        outputs: list[Slots] = [[] for _ in rows]
        for indices, batch in batches_by_length(self.layout, rows):
            output = output_column(self.output, execute(self.operations, batch), batch)
            for index, slots in zip(indices, read_slots(output, batch)):
                outputs[index] = slots or [*self.layout.when_empty]
        return outputs

    def read(self, tokens: Tokens | str) -> list[Token]:
        """An input as values, refusing unknown tokens and lengths past the limit."""
        if isinstance(tokens, str | Real):
            tokens = self._split(str(tokens))
        known = frozenset[str]() if isinstance(tokens, _Read) else self.spellings
        try:
            values = _Read(value_of(token if type(token) is str else token_text(token, known)) for token in tokens)
        except ValueError as error:
            raise TprogError(str(error)) from error
        if self.max_length is not None and len(values) > self.max_length:
            tokens = f"{len(values)} tokens" + ", with any completion" * self.layout.generates
            raise TprogError(
                f"The input has {tokens}, and this program's limit is {self.max_length}. "
                "Shorten it, or learn from longer examples."
            )
        if self.vocabulary is not None and not self._values.issuperset(values):
            unknown = next(value for value in values if value not in self._values)
            listed = " ".join(map(str, self.vocabulary[:30])) + (" …" if len(self.vocabulary) > 30 else "")
            raise TprogError(f"Unknown token {str(unknown)!r}. Use tokens that this program knows: {listed}")
        if self.vocabulary is None and (refused := misfit(values, self.token_kinds)) is not None:
            raise TprogError(f"This program has no answer for the token {str(refused)!r}. It takes {self.takes}.")
        return values

    @cached_property
    def kinds(self) -> dict[str, Kinds]:
        """The types that each variable can hold."""
        return check_operations(self.operations, self.vocabulary)

    @property
    def token_kinds(self) -> Kinds:
        return self.kinds[TOKENS]

    @property
    def parts(self) -> list[Part]:
        """The expressions and predicates of all its operations."""
        return [part for operation in self.operations for part in operation.parts]

    @property
    def takes(self) -> str:
        """Its tokens in words, such as `any whole number`."""
        if self.vocabulary is None:
            return OPEN_TOKENS[self.token_kinds]
        return f"only the {counted(len(self.vocabulary), 'token')} of its vocabulary"

    @cached_property
    def known_tokens(self) -> tuple[Token, ...]:
        """Its vocabulary or, without one, the tokens that it was checked on. Natural language has neither."""
        checked = self.checked.tokens if self.checked else None
        return self.vocabulary or tuple(sorted(checked or (), key=sort_key))

    @property
    def ranking(self) -> Ranking | None:
        """Its operations by the accuracy lost without each, if its run measured that."""
        return self.checked.ranking if self.checked else None

    @property
    def scans(self) -> tuple[Scan, ...]:
        """The operations that carry state. Without any, the program's depth is the same at every length."""
        return tuple(operation for operation in self.operations if isinstance(operation, Scan))

    @property
    def reads_language(self) -> bool:
        return any(isinstance(operation, WordClass) for operation in self.operations) and self.vocabulary is None

    def split_arguments(self, arguments: Sequence[str]) -> list[str]:
        """Command-line arguments as tokens: each is a known token or text for the tokenizer, or they print a list."""
        split = SPLITTERS[self.tokenizer]
        if self.tokenizer == MODEL_TOKENIZER or self.input_format != InputFormat():
            return [token_text(token, self.spellings) for token in self._split(" ".join(arguments))]
        tokens = [token for text in arguments for token in ([text] if text in self.spellings else split(text))]
        if self.tokenizer == "characters":
            tokens = list(characters_of(arguments, self.spellings))
        return [token_text(token, self.spellings) for token in self._unpacked(" ".join(arguments), tokens)]

    @property
    def takes_printed_lists(self) -> bool:
        """False if any character may be a token or the text has fields, so that no text can be told to be a list."""
        is_open_text = self.vocabulary is None and self.tokenizer in ("characters", MODEL_TOKENIZER)
        return not is_open_text and self.input_format.fields == 1

    def _split(self, text: str) -> Sequence[Any]:
        text = without_ending(text, self.input_format.ending)
        text = with_fields(text, self.tokenizer) if self.input_format.fields > 1 else text
        try:
            tokens = self._unpacked(text, (self.split_text or SPLITTERS[self.tokenizer])(text))
        except ValueError as error:
            raise TprogError(str(error)) from error
        self.check_arguments(tokens)
        return tokens

    def check_arguments(self, tokens: Sequence[Any]) -> None:
        """Refuses tokens that are not its arguments. `read` takes any list, since forms are compared on all."""
        try:
            check_fields(tokens, self.input_format.fields, self.input_format.numeric, self.tokenizer)
        except ValueError as error:
            raise TprogError(str(error)) from error

    def _unpacked(self, text: str, tokens: Sequence[str]) -> Sequence[Any]:
        return unpack_list(text, tokens, self.spellings) if self.takes_printed_lists else tokens

    @cached_property
    def _values(self) -> frozenset[Value]:
        return frozenset(self.vocabulary or ())

    @cached_property
    def spellings(self) -> frozenset[str]:
        """Its known tokens as text. Without a vocabulary, `0.0` among them says that any whole number is so written."""
        known = frozenset(map(str, self.known_tokens))
        has_floats = self.vocabulary is None and any(token.endswith(".0") for token in known)
        return known | {"0.0"} if has_floats and not any(type(token) is int for token in self.known_tokens) else known

    @property
    def output_variables(self) -> tuple[str, ...]:
        """The variables that the output reads."""
        if isinstance(self.output, str):
            return (self.output,)
        return tuple(dict.fromkeys(term.variable for term in self.output.terms))
