"""A function beside which `inputs(rng)` is defined. It is called on what that draws, and on nothing else."""

from collections.abc import Iterable, Sequence
from random import Random
from typing import Any

from tprog.data.file_server import Failure
from tprog.data.readers.ambiguity import interpretations
from tprog.data.readers.in_memory import read_object
from tprog.data.readers.records import Reading, Request
from tprog.data.user_function import Answer, UserFunction
from tprog.errors import TprogError

_BATCH = 200  # draws; the first so many show how inputs and outputs are split into tokens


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
