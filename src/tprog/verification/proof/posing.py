"""From what a user names to a `Question`: the programs, their common vocabulary, and the lengths that they share."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from tprog.data.examples import MAX_LENGTH
from tprog.data.task_examples import size_task
from tprog.data.tasks import TASKS
from tprog.data.user_code import is_reference, load_attribute
from tprog.errors import TprogError
from tprog.program import Layout, Program, Readout
from tprog.program.values import sort_key, spell, value_of
from tprog.program.variables import variable_domains
from tprog.rasp import Expression, library, to_program
from tprog.rasp.clashes import LoweredProgram
from tprog.rasp.programs import Vocabulary, property_program, read_vocabulary, reads_output, texts_in, translate
from tprog.rasp.tracr import from_tracr
from tprog.targets import Target, find_target
from tprog.verification.proof.all_lengths import finite_outputs
from tprog.verification.proof.question import TRUE_TOKENS, Question, value_held

DEFAULT_LENGTH = 32

Found = Program | Expression

_TRUTH_VALUES = {*TRUE_TOKENS, "False", "false", "0"}


class Posed(NamedTuple):
    question: Question
    longest: int  # up to which it is asked, unless it can be decided for all lengths
    translations: list[LoweredProgram]  # of the programs that are compared


def pose(
    first: Target, second: Target, assume: Target | None, vocabulary: Vocabulary | None, max_length: int | None
) -> Posed:
    """The targets are as `loaded` gives them."""
    if max_length is not None and not 1 <= max_length <= MAX_LENGTH:
        raise TprogError(f"--max-length is {max_length}. Use 1 to {MAX_LENGTH:,}.")
    ours, theirs = _found(first), _found(second)
    assumed = None if assume is None else _found(assume)
    programs = [found for found in (ours, theirs, assumed) if isinstance(found, Program)]
    tokens = read_vocabulary(vocabulary) or _shared_vocabulary(programs, [first, second])
    for program in programs:
        replace(program, max_length=None).read(tokens)
    longest = _shared_length(programs, max_length)
    translations = [_translated(ours, tokens, longest)]
    program = translations[0].program
    is_property = isinstance(theirs, Expression) and reads_output(theirs)
    symbols = frozenset(map(str, tokens))
    if isinstance(theirs, Expression) and is_property:
        symbols |= texts_in(theirs)
        other = _checked_truth(_property(theirs, program, tokens, longest, symbols), "property", tokens, longest)
    else:
        translations.append(_translated(theirs, tokens, longest))
        other = translations[1].program
        if _kind(program.layout) != _kind(other.layout):
            raise TprogError(
                f"The first program gives {_kind(program.layout)}, and the second {_kind(other.layout)}. Compare two "
                "of one kind, or score each on the same examples with `tprog evaluate`."
            )
    assumption = (
        None if assumed is None else _checked_truth(lowered(assumed, tokens, longest), "assumption", tokens, longest)
    )
    return Posed(Question(program, other, tokens, is_property, assumption, symbols), longest, translations)


def is_task(target: object) -> bool:
    """A task's name stands for its program, unless a run has that name."""
    return isinstance(target, str) and target in TASKS and not os.path.exists(os.path.join(target, "program.json"))  # noqa: PTH110, PTH118


def _found(target: Target) -> Found:
    return library.TASKS[str(target)]() if is_task(target) else find_target(target)


def loaded(target: Target) -> Target:
    """A task's name as it is, and else the program or expression."""
    if is_task(target):
        return target
    if is_reference(held := target):
        held = load_attribute(str(target), lambda item: isinstance(from_tracr(item), Found))
    held = from_tracr(held)
    if callable(held) and not isinstance(held, Found) and not hasattr(held, "program"):
        raise TprogError(
            f"{target if isinstance(target, str) else 'This'} is a Python function, which cannot be proved. "
            "Write it in RASP, such as `from tprog.rasp import library` and then `rule = library.sort()`, "
            "or test the program against it with `tprog evaluate`."
        )
    return find_target(held if isinstance(held, Found) else target)


def _shared_vocabulary(programs: Sequence[Program], targets: Sequence[Target]) -> tuple[str | int, ...]:
    closed = [program.vocabulary for program in programs if program.vocabulary is not None]
    if any(set(vocabulary) != set(closed[0]) for vocabulary in closed):
        shared = " ".join(str(token) for token in closed[0] if all(token in other for other in closed))
        advice = f'Compare them on the tokens that they share, with --vocabulary "{shared}".'
        raise TprogError(f"The programs have different vocabularies. {advice if shared else 'They share no token.'}")
    known = {token for program in programs for token in program.known_tokens}
    drawn = [size_task(TASKS[str(target)]).symbols for target in targets if is_task(target)]
    if not (closed or known or drawn):
        raise TprogError(
            'A proof is over a fixed list of tokens, and these programs have none. Pass --vocabulary "a b c".'
        )
    return closed[0] if closed else tuple(sorted(known or map(value_of, drawn[-1]), key=sort_key))


def _shared_length(programs: Sequence[Program], asked: int | None) -> int:
    limits = sorted({program.max_length for program in programs if program.max_length is not None})
    if limits and (asked or limits[-1]) > limits[0]:
        raise TprogError(
            f"One program takes only up to {limits[0]} tokens, so inputs of {asked or limits[-1]} cannot be compared. "
            f"Pass --max-length {limits[0]}."
        )
    return asked or (limits[0] if limits else DEFAULT_LENGTH)


def lowered(found: Found, vocabulary: tuple[str | int, ...], longest: int) -> Program:
    translation = _translated(found, vocabulary, longest)
    translation.check_samples()
    return translation.program


def _translated(found: Found, vocabulary: tuple[str | int, ...], longest: int) -> LoweredProgram:
    """With a length limit only if a Python function in it needs one. A generator may write other tokens."""
    if isinstance(found, Program):
        return LoweredProgram(found)
    if found.layout is not None and found.layout.generates:
        return LoweredProgram(to_program(found))
    try:
        return translate(found, vocabulary)
    except TprogError:
        return translate(found, vocabulary, longest)


def _property(
    expression: Expression, subject: Program, vocabulary: tuple[str | int, ...], longest: int, symbols: frozenset[str]
) -> Program:
    layout = _property_layout(expression.layout or Layout(), subject.layout)

    def lowered_for(outputs: list[str], limit: int | None) -> Program:
        return property_program(expression, vocabulary, limit, layout, [value_held(o, symbols) for o in outputs])

    if (outputs := _outputs(subject, vocabulary, subject.max_length)) is not None:
        with contextlib.suppress(TprogError):  # a Python function in it may need a length limit
            return lowered_for(outputs, None)
    if (outputs := _outputs(subject, vocabulary, longest)) is None:
        raise TprogError("The program has too many possible outputs to state a property of. Lower --max-length.")
    return lowered_for(outputs, longest)


def _property_layout(own: Layout, subject: Layout) -> Layout:
    if subject.generates:
        raise TprogError(
            "A property needs an output with fixed slots, and this is a generator. Compare it with another."
        )
    slots = Layout() if subject.gives_label else Layout(stretch=subject.stretch, extra=subject.extra)
    if own.answer == "pooled" or replace(own, answer="each", causal=False) not in (Layout(), slots):
        raise TprogError(
            "A property has the slots of the output that it reads. In its layout, set only `causal` or answer='last'."
        )
    return replace(slots, answer=own.answer, causal=own.causal)


def _outputs(program: Program, vocabulary: tuple[str | int, ...], longest: int | None) -> list[str] | None:
    """A superset of its output tokens."""
    output, bounded = program.output, replace(program, vocabulary=vocabulary, max_length=longest)
    values = output.classes if isinstance(output, Readout) else variable_domains(bounded)[output]
    if values is None:
        return None if longest else finite_outputs(program, vocabulary)
    return [token for token in map(spell, values) if token is not None]


def _checked_truth(program: Program, role: str, vocabulary: tuple[str | int, ...], longest: int) -> Program:
    odd = set(_outputs(program, vocabulary, min(longest, 4)) or ()) - _TRUTH_VALUES
    if odd or program.layout.generates:
        raise TprogError(f"The {role} must be true or false at each position. Make it a test, such as `tokens != 0`.")
    return program


def _kind(layout: Layout) -> str:
    return "a completion" if layout.generates else "one label" if layout.gives_label else "a sequence"
