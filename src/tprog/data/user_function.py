"""A user's function as a source of answers, whose errors, malformed results and endless loops become messages."""

import contextlib
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence, Set
from typing import Any

from tprog.budget import Exhausted, Stopwatch, spend, watched
from tprog.data.file_server import Failure, results_of, symbols_in
from tprog.data.user_code import FileProcess, is_reference
from tprog.errors import TprogError
from tprog.program.values import token_of

Answer = list[str | None] | str

_PATIENCE, _PATIENCE_FOR_QUESTIONS = 120.0, 3.0  # seconds, for an example and for an input that may be left out
_SUSPECT = 1.0  # seconds; a call that has taken so long when the time limit comes is blamed for it
_TIMES_THE_SLOWEST = 20  # it is waited for, if that is longer
_MOST_ABANDONED = 2  # questions, after which no more are asked
_SECONDS_A_CALL = 1e-4


def load_definition(source: Any) -> tuple[Any, Any]:
    """What the source stands for, and any `SYMBOLS` beside it. A file's function becomes a `UserFunction`."""
    if not is_reference(source):
        return source, None
    file = FileProcess(source)
    return file.copy() if file.definition.pickled else UserFunction(file, source), file.definition.symbols


class UserFunction:
    """`symbols` are those of its file. A function of a `FileProcess` runs there, and any other in this process."""

    def __init__(self, function: Callable[..., Any] | FileProcess, name: str, symbols: Any = None) -> None:
        self.function, self.__name__ = function, name
        if isinstance(function, FileProcess):
            self.symbols = function.definition.symbols
        else:
            self.symbols = symbols or symbols_in(getattr(function, "__globals__", {}))
        self.gives_labels: bool | None = None  # unknown until its first answer
        self._slowest, self._abandoned = 0.0, 0

    def __call__(self, tokens: Sequence[str]) -> Answer:
        [answer] = self.answers([tokens])
        return answer

    def answers(self, inputs: Sequence[Sequence[str]]) -> Iterator[Answer]:
        """Raises for the first input that has no answer."""
        with contextlib.closing(self._results(inputs, _PATIENCE)) as results:
            for tokens, result in results:
                yield self._checked(result, tokens)

    def answers_or_none(self, inputs: Sequence[Sequence[str]]) -> Iterator[Answer | None]:
        """None for each input that has no answer, or was not asked since too many others never got one."""
        done = 0
        while done < len(inputs) and self._abandoned < _MOST_ABANDONED:
            try:
                for tokens, result in self._results(inputs[done:], _PATIENCE_FOR_QUESTIONS):
                    answer, done = None, done + 1
                    with contextlib.suppress(TprogError):
                        answer = self._checked(result, tokens)
                    yield answer
            except TprogError:
                self._abandoned, done = self._abandoned + 1, done + 1
                yield None
        yield from [None] * (len(inputs) - done)

    def _results(self, inputs: Sequence[Sequence[str]], patience: float) -> Generator[tuple[Any, Any], None, None]:
        if isinstance(self.function, FileProcess) and not self.function.is_running:
            self.function = FileProcess(self.function.reference)
        function, done, call = self.function, 0, Stopwatch()
        results = function.results(inputs) if isinstance(function, FileProcess) else results_of(function, inputs)
        abandon = function.kill if isinstance(function, FileProcess) else object
        try:
            for result in watched(results, max(patience, _TIMES_THE_SLOWEST * self._slowest), abandon):
                self._slowest, done = max(self._slowest, call.seconds), done + 1
                yield inputs[done - 1], result
                spend(_SECONDS_A_CALL)
                call = Stopwatch()
        except (TimeoutError, Exhausted) as stop:
            if isinstance(stop, Exhausted) and call.seconds < _SUSPECT:
                raise
            raise TprogError(
                f"{self.__name__} has not returned after {call.seconds:.0f} s on {list(inputs[done])}. "
                "Make it end on every input; --symbols and --max-length say which it is given."
            ) from None

    def _checked(self, result: Any, tokens: Sequence[str]) -> Answer:
        name = self.__name__
        if isinstance(result, Failure):
            raise TprogError(
                f"{name} failed on {list(tokens)}: {result.message}. It must take a list of strings and return a list "
                "of tokens, or one label; --symbols says which strings."
            )
        if isinstance(result, Set | Mapping):
            raise TprogError(f"{name} returned a {type(result).__name__}, not a sequence. Return a list.")
        is_label = not isinstance(result, list)
        try:
            answer = token_of(result) if is_label else [None if part is None else token_of(part) for part in result]
            if answer == "" or (not is_label and "" in answer):
                raise TprogError
        except TprogError:
            raise TprogError(
                f"{name} returned {result!r} for {list(tokens)}. Return a list of strings or numbers, or one label."
            ) from None
        if self.gives_labels not in (None, is_label):
            raise TprogError(f"{name} returns a list for some inputs and a label for others. Return one kind.")
        self.gives_labels = is_label
        return answer
