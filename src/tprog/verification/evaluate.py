"""The examples that `evaluate` scores a program on, and those of them that it gets wrong."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from tprog.data.baselines import commonest_metrics
from tprog.data.examples import Example, Examples, vocabulary_of
from tprog.data.metrics import is_right, rows_of
from tprog.data.readers import read_examples
from tprog.data.sources import SourceOptions, describe_source, find_task, is_function
from tprog.data.task_examples import MAX_EXAMPLES, SizedTask
from tprog.data.tasks import numerals
from tprog.errors import TprogError
from tprog.program import TOKENS, Layout, Program
from tprog.program.checked import Checked
from tprog.program.interpreter import Slots, without_blanks
from tprog.rasp import Expression
from tprog.rasp.programs import to_program
from tprog.store import runs

FRESH_EXAMPLES = 10_000


def choose_cases(
    found: Program | Expression, run: runs.Run | None, source: Any, options: SourceOptions
) -> tuple[Program, Examples, list[str], dict[str, Any]]:
    """The program, the source's examples or else the run's, notes on those, and the scores of trivial baselines."""
    # An expression is lowered once the examples have given it a vocabulary and a length.
    program = found if isinstance(found, Program) else Program((), TOKENS, None, layout=found.layout or Layout())
    if source is not None:
        cases, notes = _examples_from(source, options, program, run.trained_length() if run else None)
        if not isinstance(found, Program):
            rows = [example.tokens_read(program.layout) for example in cases]
            program = to_program(found, vocabulary=vocabulary_of(chain(*rows)), max_length=max(map(len, rows)))
        return program, cases, list(notes), {"most_common": commonest_metrics(cases, program.layout)}
    if run is None or not run.holds(runs.TEST_EXAMPLES):
        raise TprogError("This program has no test examples of its own. Name a task or a data file to evaluate on.")
    if options != SourceOptions():
        raise TprogError("Those options say how to draw or read examples. Name a task or a data file as well.")
    if not (cases := run.test_examples()):
        raise TprogError(f"{run.folder / runs.TEST_EXAMPLES} holds no examples. Name a task or a data file.")
    note, metrics = "The run's test examples.", run.metrics()
    if metrics.get("test") is None:
        note = "The examples that the run was learned from, as none was held out."
    return program, cases, [note], metrics.get("baselines", {})


def shortest_failures(
    program: Program, predictions: Sequence[Slots], examples: Sequence[Example], count: int
) -> list[dict[str, Any]]:
    """For a generator, `predicted` is what it writes by itself, up to a little past the length of the right output."""
    wrong = {example: slots for slots, example in zip(predictions, examples) if not is_right(slots, example)}
    shortest = sorted(wrong, key=lambda example: len(example.tokens_read(program.layout)))[:count]
    if program.layout.generates and shortest:
        limit = max(len(example.output) for example in shortest) + 3
        wrong = dict(zip(shortest, program.output_slots([example.tokens for example in shortest], limit=limit)))
    return [
        {"input": list(example.tokens), "output": list(example.output), "predicted": without_blanks(wrong[example])}
        for example in shortest
    ]


def _examples_from(
    source: Any, options: SourceOptions, program: Program, trained_length: int | None
) -> tuple[Examples, Sequence[str]]:
    if (sized := find_task(source, options)) is not None:
        count = FRESH_EXAMPLES if options.examples is None else options.examples
        if not 1 <= count <= MAX_EXAMPLES:
            raise TprogError(f"--examples is {count}. Use 1 to {MAX_EXAMPLES:,}.")
        sized = _fit_to_program(sized, options, program, trained_length)
        drawn = sized.fresh_examples(count, options.data_seed)
        _check_fit(sized, max(len(example.tokens_read(program.layout)) for example in drawn), program)
        lengths = [len(example.tokens) for example in drawn]
        span = Checked(min(lengths), max(lengths)).lengths
        return drawn, (f"{count:,} fresh inputs of {span} over {len(sized.symbols):,} symbols.",)
    if options.vocab_size is not None or options.examples is not None or options.symbols is not None:
        raise TprogError(
            "--symbols, --vocab-size and --examples say what to draw, but data are used whole. Leave them out."
        )
    examples, notes = read_examples(source, options.reading, program)
    if options.max_length is not None:
        kept = tuple(example for example in examples if len(example.tokens) <= options.max_length)
        if not kept:
            raise TprogError(f"No example is as short as --max-length {options.max_length}. Raise it.")
        examples, notes = kept, (*notes, f"Left out {len(examples) - len(kept):,} examples past --max-length.")
    for number, example in enumerate(examples, 1):
        try:
            rows_of(program, [example])
        except TprogError as error:
            raise TprogError(f"{describe_source(source)}, example {number}: {error}") from error
    return examples, notes


def _check_fit(sized: SizedTask, longest: int, program: Program) -> None:
    name = sized.task.name
    if program.max_length is not None and longest > program.max_length:
        raise TprogError(
            f"At this size {name} has inputs of {longest} tokens, and this program's limit is {program.max_length}. "
            "Lower --max-length or leave it out."
        )
    try:
        replace(program, max_length=None).read(sized.symbols)
    except TprogError as error:
        flag = "--symbols" if is_function(sized.task) else "--vocab-size"
        raise TprogError(f"{name} draws other tokens than the program's; check it and {flag}. {error}") from error


def _fit_to_program(sized: SizedTask, options: SourceOptions, program: Program, length: int | None) -> SizedTask:
    """The task at the program's own length and vocabulary, except where the options name a size."""
    if options.max_length is None:
        sized = replace(sized, longest=length or program.max_length or sized.longest)
    has_own_symbols = is_function(sized.task) and sized.task.symbols is not numerals
    if options.vocab_size is None and not has_own_symbols and program.known_tokens:
        known = tuple(map(str, program.known_tokens))
        if program.layout.generates and set(sized.symbols) <= set(known):  # the rest may be of completions alone
            return sized
        if is_function(sized.task):
            return replace(sized, symbols=known)
        if set(own := sized.task.symbols(len(known))) == set(known):
            return replace(sized, symbols=tuple(own))
    return sized
