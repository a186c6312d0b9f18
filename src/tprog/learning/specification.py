"""A source that is RASP. It answers inputs as a function does, and a learned program can also be proved against it."""

from dataclasses import replace
from typing import Any

from tprog.data.sources import SourceOptions, describe_source, find_task
from tprog.data.user_function import UserFunction, load_definition
from tprog.emit import emit_python
from tprog.program import InputFormat, Layout, Program
from tprog.program.values import value_of
from tprog.progress import Monitor
from tprog.rasp import Expression, from_tracr
from tprog.verification.forms import emitted_run
from tprog.verification.proof.posing import lowered
from tprog.verification.proof.question import DEFAULT_LENGTH, Question
from tprog.verification.proof.verdict import Proof, decide

_MOST_SECONDS = 20


class Specification:
    def __init__(self, program: Program, vocabulary: tuple[str | int, ...]) -> None:
        self.program, self.vocabulary = program, vocabulary
        self._run = emitted_run(emit_python(replace(program, checked=None, input_format=InputFormat())).text)

    def answer(self, tokens: list[str]) -> list[str] | str:
        output = self._run(tokens)
        return output[0] if self.program.layout.gives_label and output else output

    def proof_of(self, learned: Program, monitor: Monitor) -> tuple[Program, Proof | None]:
        """The learned program with this one's output for an empty input, and how far the two are equal."""
        if learned.layout.generates != self.program.layout.generates:
            return learned, None
        learned = replace(learned, layout=replace(learned.layout, when_empty=self.program.layout.when_empty))
        longest = min(program.max_length or DEFAULT_LENGTH for program in (learned, self.program))
        limited = replace(monitor.within(_MOST_SECONDS), report=lambda _: None)
        return learned, decide(
            Question(learned, self.program, self.vocabulary, longest, tries_all_lengths=True), limited
        )


def with_specification(source: Any, options: SourceOptions) -> tuple[Any, SourceOptions, Specification | None]:
    """The source and options to load examples with. A `FILE.py:NAME` is run here, and not again."""
    found, symbols = load_definition(source)
    if not isinstance(found := from_tracr(found), Program | Expression):
        return found if callable(found) else source, options, None
    layout = found.layout or Layout()
    if isinstance(found, Program):
        symbols = found.vocabulary or symbols
        fitting = found.max_length and not layout.generates and min(found.max_length + 1, 8)
        options = replace(options, max_length=options.max_length or fitting or None)
    function = UserFunction(lambda tokens: specification.answer(tokens), describe_source(source), symbols)
    generate = layout.generates if options.generate is None else options.generate
    options = replace(options, causal=options.causal or layout.causal, generate=generate)
    sized = find_task(function, options)
    assert sized is not None
    vocabulary = tuple(map(value_of, sized.symbols))
    specification = Specification(lowered(found, vocabulary, max(DEFAULT_LENGTH, sized.longest)), vocabulary)
    return function, options, specification
