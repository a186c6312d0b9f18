"""`Program`: the frozen, typed data that every learner makes and every back end reads."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from tprog.errors import TprogError
from tprog.program.layout import Layout
from tprog.program.operations import Operation, inputs_of, rename_inputs
from tprog.program.readout import Readout
from tprog.program.spelling import TOKENIZERS
from tprog.program.validation import validate
from tprog.program.values import Value, value_of

Tokens = Sequence[str | int]


@dataclass(frozen=True)
class Program:
    """Operations over `tokens` and `positions`, and an output: a variable's name or a linear readout.

    A `vocabulary` of None admits any token, and a `max_length` of None any number of tokens. `tokenizer` splits
    an input given as one string. `description` says what was checked, and takes no part in equality.
    """

    operations: tuple[Operation, ...]
    output: str | Readout
    vocabulary: tuple[str | int, ...] | None
    max_length: int | None = None
    layout: Layout = field(default_factory=Layout)
    tokenizer: str = "spaces"
    description: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        validate(self)

    def __call__(self, tokens: Tokens | str) -> list[str]:
        """The output tokens for a list of tokens, or for a string, which the program's tokenizer splits."""
        from tprog.program.interpreter import predict

        return [token for token in predict(self, [tokens])[0] if token is not None]

    def _repr_html_(self) -> str:
        from tprog.view import program_html

        return program_html(self)

    def read(self, tokens: Tokens | str) -> list[Value]:
        """An input as values, refusing unknown tokens and lengths past the limit."""
        values: list[Value] = [
            value_of(token) for token in (TOKENIZERS[self.tokenizer](tokens) if isinstance(tokens, str) else tokens)
        ]
        if self.max_length is not None and len(values) > self.max_length:
            raise TprogError(
                f"The input has {len(values)} tokens, and this program's limit is {self.max_length}. "
                "Shorten it, or learn from longer examples."
            )
        if self.vocabulary is not None and not self._known.issuperset(values):
            unknown = next(value for value in values if value not in self._known)
            listed = " ".join(map(str, self.vocabulary[:30])) + (" …" if len(self.vocabulary) > 30 else "")
            raise TprogError(f"Unknown token {str(unknown)!r}. Use tokens that this program knows: {listed}")
        return values

    def split_arguments(self, arguments: Sequence[str]) -> list[str]:
        """Command-line arguments as tokens: each is a token of the vocabulary, or text for the tokenizer."""
        split = TOKENIZERS[self.tokenizer]
        return [token for text in arguments for token in ([text] if value_of(text) in self._known else split(text))]

    @cached_property
    def _known(self) -> frozenset[Value]:
        return frozenset(self.vocabulary or ())

    @property
    def output_variables(self) -> tuple[str, ...]:
        if isinstance(self.output, str):
            return (self.output,)
        return tuple(dict.fromkeys(term.variable for term in self.output.terms))


def needed_operations(operations: Sequence[Operation], wanted: Iterable[str]) -> tuple[Operation, ...]:
    """The operations that the wanted variables depend on, in their order."""
    needed = set(wanted)
    for operation in reversed(operations):
        if operation.name in needed:
            needed.update(inputs_of(operation))
    return tuple(operation for operation in operations if operation.name in needed)


def rename_variables(program: Program, names: Mapping[str, str]) -> Program:
    operations = tuple(
        replace(rename_inputs(operation, names), name=names.get(operation.name, operation.name))
        for operation in program.operations
    )
    output = program.output
    if isinstance(output, str):
        output = names.get(output, output)
    else:
        terms = tuple(replace(term, variable=names.get(term.variable, term.variable)) for term in output.terms)
        output = replace(output, terms=terms)
    return replace(program, operations=operations, output=output)
