"""From what a user names to a `Question`: the programs, their common vocabulary, and the lengths that they share."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from tprog.data.examples import MAX_LENGTH
from tprog.data.task_examples import size_task
from tprog.data.tasks import TASKS
from tprog.data.user_code import is_reference, load_attribute
from tprog.errors import TprogError
from tprog.program import Layout, Program
from tprog.program.values import sort_key, spell, value_of
from tprog.program.variables import variable_domains
from tprog.rasp import Expression, from_tracr, library, to_program
from tprog.rasp.clashes import LoweredProgram
from tprog.rasp.programs import Vocabulary, property_program, read_vocabulary, reads_output, texts_in, translate
from tprog.targets import Target, find_target
from tprog.verification.proof.question import DEFAULT_LENGTH, Input, Question
from tprog.verification.proof.unbounded import finite_outputs

Found = Program | Expression

_TRUTH_VALUES = {"True", "true", "1", "False", "false", "0"}


def pose(
    first: Target, second: Target, assume: Target | None, vocabulary: Vocabulary | None, max_length: int | None
) -> tuple[Question, list[LoweredProgram]]:
    """The question, and the translations of the programs that it compares. The targets are as `loaded` gives them."""
    if max_length is not None and not 1 <= max_length <= MAX_LENGTH:
        raise TprogError(f"--max-length is {max_length}. Use 1 to {MAX_LENGTH:,}.")
    ours, theirs, *assumed = found = [_found(target) for target in (first, second, assume) if target is not None]
    programs = [each for each in found if isinstance(each, Program)]
    tokens = read_vocabulary(vocabulary) or _shared_vocabulary(programs, [first, second])
    for program in programs:
        replace(program, max_length=None).read(tokens)
    longest = _shared_length(programs, max_length)
    translations = [_translated(ours, tokens, longest)]
    program = translations[0].program
    question = Question(program, program, tokens, longest, tries_all_lengths=max_length is None)
    if isinstance(theirs, Expression) and reads_output(theirs):
        question = replace(question, is_property=True, symbols={*map(str, tokens), *texts_in(theirs)})
        other = _checked_truth(_property(theirs, question), "property", question)
    else:
        translations.append(_translated(theirs, tokens, longest))
        other = translations[1].program
        if _kind(program) != _kind(other):
            raise TprogError(
                f"The first program gives {_kind(program)}, and the second {_kind(other)}. Compare two "
                "of one kind, or score each on the same examples with `tprog evaluate`."
            )
    assumption = _checked_truth(lowered(assumed[0], tokens, longest), "assumption", question) if assumed else None
    return replace(question, second=other, assumption=assumption), translations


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


def _shared_vocabulary(programs: Sequence[Program], targets: Sequence[Target]) -> Input:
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


def lowered(found: Found, vocabulary: Input, longest: int) -> Program:
    translation = _translated(found, vocabulary, longest)
    translation.check_samples()
    return translation.program


def _translated(found: Found, vocabulary: Input, longest: int) -> LoweredProgram:
    """With a length limit only if a Python function in it needs one. A generator may write other tokens."""
    if isinstance(found, Program):
        return LoweredProgram(found)
    if found.layout is not None and found.layout.generates:
        return LoweredProgram(to_program(found))
    try:
        return translate(found, vocabulary)
    except TprogError:
        return translate(found, vocabulary, longest)


def _property(expression: Expression, question: Question) -> Program:
    """Lowered for the values that the first program's output can have."""
    layout = _property_layout(expression.layout or Layout(), question.first.layout)

    def lowered_for(outputs: list[str], limit: int | None) -> Program:
        return property_program(expression, question.vocabulary, limit, layout, [*map(question.value_held, outputs)])

    if (outputs := _outputs(question.first, question.vocabulary, question.first.max_length)) is not None:
        with suppress(TprogError):  # a Python function in it may need a length limit
            return lowered_for(outputs, None)
    if (outputs := _outputs(question.first, question.vocabulary, question.longest)) is None:
        raise TprogError("The program has too many possible outputs to state a property of. Lower --max-length.")
    return lowered_for(outputs, question.longest)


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


def _outputs(program: Program, vocabulary: Input, longest: int | None) -> list[str] | None:
    """A superset of its output tokens."""
    output, bounded = program.output, replace(program, vocabulary=vocabulary, max_length=longest)
    values = variable_domains(bounded)[output] if isinstance(output, str) else output.classes
    if values is None:
        return None if longest else finite_outputs(program, vocabulary)
    return [token for token in map(spell, values) if token is not None]


def _checked_truth(program: Program, role: str, question: Question) -> Program:
    outputs = _outputs(program, question.vocabulary, min(question.longest, 4)) or ()
    if program.layout.generates or not _TRUTH_VALUES.issuperset(outputs):
        raise TprogError(f"The {role} must be true or false at each position. Make it a test, such as `tokens != 0`.")
    return program


def _kind(program: Program) -> str:
    return "a completion" if program.layout.generates else "one label" if program.layout.gives_label else "a sequence"
