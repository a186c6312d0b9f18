"""A user's function as a source of answers, whose errors, malformed results and endless loops become messages."""

import contextlib
import re
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence, Set
from itertools import groupby
from random import Random
from typing import Any

from tprog.budget import Exhausted, Stopwatch, spend, watched
from tprog.data.examples import joined_fields
from tprog.data.file_server import Definition, Failure, Served
from tprog.data.readers.in_memory import read_object
from tprog.data.readers.interpretation import interpretations
from tprog.data.readers.records import Reading, Request
from tprog.data.readers.splitting import SPACES
from tprog.data.user_code import FileProcess, is_reference
from tprog.errors import TprogError
from tprog.program import OutputFormat
from tprog.program.values import token_of
from tprog.sampling import draw_inputs

Answer = Sequence[str | None] | str
Inputs = Sequence[Sequence[str]]

_PATIENCE, _PATIENCE_FOR_QUESTIONS = 120.0, 3.0  # seconds, for an example and for an input that may be left out
_SUSPECT = 1.0  # seconds; a call that has taken so long when the time limit comes is blamed for it
_TIMES_THE_SLOWEST = 20  # it is waited for, if that is longer
_MOST_ABANDONED = 2  # questions, after which no more are asked
_SECONDS_A_CALL = 1e-4
_SINGLE = ("int", "str")  # the annotations of parameters that take one token

_BATCH = 200  # draws; the first so many show how inputs and outputs are split into tokens


def load_definition(source: Any) -> tuple[Any, Any]:
    """What the source stands for, and any `SYMBOLS` beside it. A file's function becomes a `UserFunction`."""
    if not is_reference(source):
        return source, None
    file = FileProcess(source)
    return file.copy() if file.definition.pickled else UserFunction(file, source), file.definition.symbols


class UserFunction:
    """A function of a `FileProcess` runs there, and any other in this process. Its parameters are an input's fields."""

    input_splitter, output_format = SPACES, OutputFormat()

    def __init__(self, function: Callable[..., Any] | FileProcess, name: str, symbols: Any = None) -> None:
        self.function, self.__name__ = function if isinstance(function, FileProcess) else Served(function), name
        self.definition: Definition = self.function.definition
        self.symbols, self.annotations = symbols or self.definition.symbols, self.definition.annotations
        self.gives_labels: bool | None = None  # unknown until its first answer
        self.gives_strings, self._slowest, self._abandoned = False, 0.0, 0

    def __call__(self, tokens: Sequence[str]) -> Answer:
        [answer] = self.answers([tokens])
        return answer

    def answers(self, inputs: Inputs) -> Iterator[Answer]:
        """Raises for the first input that has no answer."""
        with contextlib.closing(self.results(list(map(self.arguments, inputs)))) as results:
            for arguments, result in results:
                yield self.checked(result, arguments)

    def answers_or_none(self, inputs: Inputs) -> Iterator[Answer | None]:
        """None for each input that has no answer. It ends early once too many never got one."""
        calls, done = list(map(self.arguments, inputs)), 0
        while done < len(calls) and self._abandoned < _MOST_ABANDONED:
            try:
                for arguments, result in self.results(calls[done:], _PATIENCE_FOR_QUESTIONS):
                    answer, done = None, done + 1
                    with contextlib.suppress(TprogError):
                        answer = self.checked(result, arguments)
                    yield answer
            except TprogError:
                self._abandoned, done = self._abandoned + 1, done + 1
                yield None

    def arguments(self, tokens: Sequence[str]) -> list[Any]:
        """One list of strings; or each field as its parameter is annotated, and raises `ValueError` if it is not so."""
        if len(self.annotations) < 2:
            return [list(tokens)]
        arguments: list[Any] = []
        fields = [list(field) for is_bar, field in groupby(tokens, "|".__eq__) if not is_bar]
        for annotation, field in zip(self.annotations, fields, strict=True):
            values = list(map(int if re.search(r"\bint\b", annotation) else str, field))
            arguments += values if annotation in _SINGLE else [values]
        if not len(arguments) == len(fields) == tokens.count("|") + 1:
            raise ValueError
        return arguments

    def takes(self, tokens: Sequence[str]) -> bool:
        try:
            return bool(self.arguments(tokens))
        except (ValueError, KeyError):
            return False

    @property
    def usual_length(self) -> int:
        """That of an input with several fields, whose lists have six tokens."""
        return sum(2 if annotation in _SINGLE else 7 for annotation in self.annotations) - 1

    def draw(self, random: Random, symbols: Sequence[str], length: int) -> Sequence[str]:
        """An input with several fields. Its lists share what the others and the bars leave of the length."""
        sizes, symbols = [1] * len(self.annotations), [symbol for symbol in symbols if symbol != "|"]
        if lists := [index for index, annotation in enumerate(self.annotations) if annotation not in _SINGLE]:
            for index in random.choices(lists, k=length + 1 - 2 * len(sizes)):
                sizes[index] += 1
        if not self.takes(tokens := joined_fields(draw_inputs(symbols, sizes, random), self.__name__)):
            raise TprogError(
                f"{self.__name__} takes an int, but has symbols that are none. Define inputs(rng) beside it."
            )
        return tokens

    def results(self, calls: Sequence[Any], patience: float = _PATIENCE) -> Generator[tuple[Any, Any], None, None]:
        """Each call, as `Served.results` takes them, with its result."""
        if isinstance(self.function, FileProcess) and not self.function.is_running:
            self.function = FileProcess(self.function.reference)
        patience, done, call = max(patience, _TIMES_THE_SLOWEST * self._slowest), 0, Stopwatch()
        try:
            for result in watched(self.function.results(calls), patience, getattr(self.function, "kill", object)):
                self._slowest, done = max(self._slowest, call.seconds), done + 1
                yield calls[done - 1], result
                spend(_SECONDS_A_CALL)
                call = Stopwatch()
        except (TimeoutError, Exhausted) as stop:
            if isinstance(stop, Exhausted) and call.seconds < _SUSPECT:
                raise
            raise TprogError(
                f"{self.__name__} has not returned after {call.seconds:.0f} s {_on(calls[done])}. "
                "Make it end on every input; --symbols and --max-length say which it is given."
            ) from None

    def checked(self, result: Any, arguments: list[Any]) -> Answer:
        name, is_label = self.__name__, not isinstance(result, list)
        if isinstance(result, Failure):
            raise TprogError(
                f"{name} failed {_on(arguments)}: {result.message}. It must return a list of tokens, or one label. It "
                "is given what inputs(rng) draws, or else lists of strings, which --symbols chooses. Of several "
                "parameters, each may be annotated as int, str or list[int]."
            )
        if isinstance(result, Set | Mapping):
            raise TprogError(f"{name} returned a {type(result).__name__}, not a sequence. Return a list.")
        parts = [result] if is_label else result
        try:
            answer = [None if part is None and not is_label else token_of(part) for part in parts]
            if "" in answer:
                raise TprogError
        except TprogError:
            raise TprogError(
                f"{name} returned {result!r} {_on(arguments)}. Return a list of strings or numbers, or one label."
            ) from None
        if self.gives_labels not in (None, is_label):
            raise TprogError(f"{name} returns a list for some inputs and a label for others. Return one kind.")
        self.gives_labels, self.gives_strings = is_label, self.gives_strings or str in map(type, parts)
        return str(answer[0]) if is_label else answer


def _on(call: Any) -> str:
    return "in inputs(rng)" if isinstance(call, int) else f"on {str(call)[1:-1]}"


class WithOwnInputs(UserFunction):
    """What it draws and returns is split into tokens as the rows of a data file would be."""

    def __init__(self, function: UserFunction) -> None:
        vars(self).update(vars(function))
        self._calls: dict[tuple[str, ...], list[Any]] = {}
        self._random, self._unused = Random(), list[tuple[str, ...]]()
        calls = self._drawn(range(_BATCH))
        for call, result in (answered := list(self.results(calls))):
            super().checked(result or "0" if isinstance(result, str) else result, call)
        reading = self._reading(answered)
        if not any(record.input for record in reading.records):
            raise TprogError(f"inputs(rng) draws only empty inputs for {self.__name__}. Return one input.")
        self.meaning = interpretations(reading, Request(language=False))[0]
        self.input_splitter, self.output_format = self.meaning.inputs, self.meaning.output_format(reading)
        self.first_inputs = self._tokens(calls)

    def _drawn(self, seeds: Sequence[int]) -> list[list[Any]]:
        count, calls = max(1, len(self.annotations)), []
        for _, drawn in list(self.results(seeds)):
            if isinstance(drawn, Failure) or (count > 1 and not (isinstance(drawn, list) and len(drawn) == count)):
                raise TprogError(
                    f"inputs(rng) gave {getattr(drawn, 'message', drawn)!s:.200}. It is passed a random.Random, and "
                    f"must return one input for {self.__name__}: a tuple, if that has several parameters. "
                    "Rename it if it has another job."
                )
            calls.append(drawn if count > 1 else [drawn])
        return calls

    def _reading(self, answered: Iterable[tuple[list[Any], Any]]) -> Reading:
        rows = [{**dict(enumerate(call, 1)), "output": result} for call, result in answered]
        request = Request(input_column=",".join(map(str, range(1, len(rows[0])))), sentence_column="none")
        return read_object(rows, "inputs(rng)", request)

    def _tokens(self, calls: list[list[Any]]) -> list[tuple[str, ...]]:
        inputs = list(map(self.meaning.tokens, self._reading((call, "") for call in calls).records))
        self._calls.update(zip(inputs, calls))
        return inputs

    def arguments(self, tokens: Sequence[str]) -> list[Any]:
        return self._calls[tuple(tokens)]

    def draw(self, random: Random, symbols: Sequence[str], length: int) -> Sequence[str]:
        """The next input, whatever its length. A batch serves only the `random` that seeded it."""
        if random is not self._random or not self._unused:
            self._random = random
            self._unused = self._tokens(self._drawn([random.getrandbits(60) for _ in range(_BATCH)]))
        return self._unused.pop()

    def checked(self, result: Any, arguments: list[Any]) -> Answer:
        is_text = isinstance(result, str) and not self.meaning.labelled
        return self.meaning.outputs.split(result) if is_text else super().checked(result, arguments)
