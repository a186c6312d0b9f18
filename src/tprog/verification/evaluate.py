"""`evaluate`: how often is a program right, and where is it wrong?"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from tprog.data.baselines import commonest_metrics
from tprog.data.examples import Example, Examples, vocabulary_of
from tprog.data.metrics import is_right, predict_examples, rows_of, split_metrics
from tprog.data.readers import ReadOptions, Source, read_examples
from tprog.data.sources import SourceOptions, describe_source, find_task, is_function
from tprog.data.task_examples import MAX_EXAMPLES, SizedTask
from tprog.data.tasks import numerals
from tprog.errors import TprogError
from tprog.program import TOKENS, Layout, Program
from tprog.program.checked import Checked
from tprog.program.interpreter import Slots, without_blanks
from tprog.rasp.programs import to_program
from tprog.store import runs
from tprog.store.edits import Edit, update_prelude
from tprog.targets import Target, find_run, find_target

FRESH_EXAMPLES = 10_000
FAILURES_SHOWN = 5


def evaluate(
    target: Target,
    source: Source | Callable[..., Any] | None = None,
    *,
    vocab_size: int | None = None,
    max_length: int | None = None,
    examples: int | None = None,
    data_seed: int = 0,
    reading: ReadOptions | None = None,
    symbols: Sequence[str | int] | str | None = None,
    as_published: bool = False,
) -> dict[str, Any]:
    """Score a program on a run's test examples, on all of some data, or on fresh inputs of a task or function.

    Args:
        target: A run's folder, a `program.py` or `program.json`, RASP as `FILE.py:NAME`, a `Program` or a RASP
            expression. An edited `program.py` gets any new words that it uses added to its prelude.
        source: Anything that `learn` takes. By default, the run's own test examples.
        vocab_size, max_length: The size of a task, counted as in `learn`; by default the program's own. For data,
            `max_length` leaves out longer examples.
        examples, data_seed: How many inputs to draw (10,000 by default), and with which seed.
        reading: How to read data.
        symbols: The tokens that a function's inputs are made of. By default its file's `SYMBOLS`, or the program's.
        as_published: Draw a task's inputs as the authors' scripts do.

    Returns:
        `token_accuracy` and `sequence_accuracy`, in all and `by_length`; `entities` or `confusion` where they apply;
        trivial `baselines`; the five shortest `failures`; and `notes` on the examples. For a run whose `program.py` was
        edited, `edit` has its `changes`, the scores `before` it, how many outputs it `changed`, `mended` and `broke`,
        and the shortest `examples` of those.

    Raises:
        TprogError: If the target or the source cannot be read, or the program does not take the source's inputs.

    Example:
        >>> tprog.evaluate(rasp.library.hist(), "hist", examples=100)["sequence_accuracy"]
        1.0
    """
    found, run = find_target(target), find_run(target)
    # An expression is lowered once the examples have given it a vocabulary and a length.
    program = found if isinstance(found, Program) else Program((), TOKENS, None, layout=found.layout or Layout())
    options = SourceOptions(
        vocab_size,
        max_length,
        examples,
        data_seed,
        symbols=symbols,
        reading=reading or ReadOptions(),
        as_published=as_published or None,
    )
    if source is not None:
        cases, notes = _examples_from(source, options, program, run.trained_length() if run else None)
        if not isinstance(found, Program):
            rows = [example.tokens_read(program.layout) for example in cases]
            program = to_program(found, vocabulary=vocabulary_of(chain(*rows)), max_length=max(map(len, rows)))
        trivial = {"most_common": commonest_metrics(cases, program.layout)}
    elif run is None or not run.holds(runs.TEST_EXAMPLES):
        raise TprogError("This program has no test examples of its own. Name a task or a data file to evaluate on.")
    elif options != SourceOptions():
        raise TprogError("Those options say how to draw or read examples. Name a task or a data file as well.")
    else:
        cases, notes = run.test_examples(), ("The run's test examples.",)
        if run.metrics().get("test") is None:
            notes = ("The examples that the run was learned from, as none was held out.",)
        if not cases:
            raise TprogError(f"{run.folder / runs.TEST_EXAMPLES} holds no examples. Name a task or a data file.")
        trivial = run.metrics().get("baselines", {})
    predictions = predict_examples(program, cases)
    return split_metrics(predictions, cases, program.layout) | {
        "baselines": trivial,
        "failures": shortest_failures(program, predictions, cases, FAILURES_SHOWN),
        "notes": [*notes, *_prelude_notes(target, run, program)],
        **({"edit": _effects(edit, predictions, cases)} if run and (edit := run.edit()) else {}),
    }


def _prelude_notes(target: Target, run: runs.Run | None, program: Program) -> list[str]:
    path = run.folder / runs.SOURCE if run else Path(target) if isinstance(target, str | Path) else Path()
    is_updated = path.suffix == ".py" and update_prelude(path, program)
    return [f"The prelude of {path} was brought up to date with the edit, so that Python runs it too."] * is_updated


def _effects(edit: Edit, predictions: Sequence[Slots], examples: Sequence[Example]) -> dict[str, Any]:
    """Only the `changes`, if the program did not take these examples before its edit."""
    try:
        earlier = predict_examples(edit.stored, examples)
    except TprogError:
        return {"changes": edit.changes}
    changed = [row for row in zip(examples, earlier, predictions) if without_blanks(row[1]) != without_blanks(row[2])]
    verdicts = [(is_right(before, example), is_right(after, example)) for example, before, after in changed]
    shortest = sorted(dict.fromkeys(row[0] for row in changed), key=lambda each: len(each.tokens))[:FAILURES_SHOWN]
    inputs, limit = [each.tokens for each in shortest], max((len(each.output) for each in shortest), default=0) + 3
    outputs = (map(without_blanks, program.predict(inputs, limit=limit)) for program in (edit.stored, edit.program))
    return {
        "changes": edit.changes,
        "before": split_metrics(earlier, examples, edit.stored.layout),
        "changed": len(changed),
        "mended": verdicts.count((False, True)),
        "broke": verdicts.count((True, False)),
        "examples": [{"input": list(x), "before": old, "after": new} for x, old, new in zip(inputs, *outputs)],
    }


def shortest_failures(
    program: Program, predictions: Sequence[Slots], examples: Sequence[Example], count: int
) -> list[dict[str, Any]]:
    """For a generator, `predicted` is what it writes by itself, up to a little past the length of the right output."""
    wrong = {example: slots for slots, example in zip(predictions, examples) if not is_right(slots, example)}
    shortest = sorted(wrong, key=lambda example: len(example.tokens_read(program.layout)))[:count]
    if program.layout.generates and shortest:
        limit = max(len(example.output) for example in shortest) + 3
        wrong = dict(zip(shortest, program.predict([example.tokens for example in shortest], limit=limit)))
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
