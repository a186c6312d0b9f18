"""`refine`: from a trained program to the front of accuracy against size."""

from collections.abc import Iterable
from dataclasses import dataclass

from tprog.data.examples import Dataset
from tprog.data.metrics import score_program
from tprog.front import pareto_front
from tprog.program import Program
from tprog.program.variables import program_size
from tprog.progress import Monitor
from tprog.simplify.prune import prune
from tprog.simplify.simplify import rewritten, with_names

_PRUNING_SHARE = 0.4  # of a time limit
_MOST_BUILT_ON = 12  # operations of the pruned program that the search starts from, each of which multiplies its terms
_TRAINING_EXAMPLES = 16_000  # that decide between programs with no validation error
_TOLERANCE = 0.05  # the default pick may make this share more errors than the most accurate program


@dataclass(frozen=True)
class _Member:
    program: Program
    size: int
    errors: float  # tokens wrong on validation; if none, the share that is wrong in training


def refine(program: Program, dataset: Dataset, monitor: Monitor, *, seed: int = 0) -> tuple[Program, ...]:
    """Simplified programs, none both larger and less accurate than another: the default pick, then by falling size.

    The pick is at least as accurate on the validation examples as `program`. Unless the monitor expires, a seed
    repeats its result. Those of the pick's variables that stem from `program`'s keep their names.
    """
    if monitor.expired():
        return (program,)
    from tprog.pruning.elimination import eliminate  # Numba is slow to load
    from tprog.pruning.results import smaller_programs
    from tprog.refinement.growth import grown

    pruned = prune(program)
    if monitor.expired():
        return (pruned,)
    members = [_scored(pruned, dataset)]
    with monitor.share(_PRUNING_SHARE).enforced():
        for smaller in smaller_programs(eliminate(pruned, dataset, seed)):
            members.append(_scored(smaller, dataset))
    most_errors = members[0].errors
    if not program.reads_language and program.layout.answer != "pooled" and not monitor.expired():
        small = [member for member in _front(members) if len(member.program.operations) <= _MOST_BUILT_ON]
        with monitor.enforced():
            for larger in grown(small[-1].program if small else pruned, dataset, monitor, seed):
                members.append(_scored(larger, dataset))
    front = _front(_simplified(member, monitor) for member in _front(members))
    allowed = min(most_errors, front[-1].errors * (1 + _TOLERANCE))
    pick = next(member for member in front if member.errors <= allowed)
    others = (member.program for member in reversed(front) if member is not pick)
    return (pick.program, *(other if monitor.expired() else with_names(other) for other in others))


def _scored(program: Program, dataset: Dataset) -> _Member:
    score = score_program(program, dataset.validation or dataset.train)
    errors: float = score.tokens - score.tokens_right
    if not errors:
        errors = 1 - score_program(program, dataset.train[:_TRAINING_EXAMPLES]).token_accuracy
    return _Member(program, program_size(program), errors)


def _simplified(member: _Member, monitor: Monitor) -> _Member:
    program = member.program if monitor.expired() else rewritten(member.program)
    return _Member(program, program_size(program), member.errors)


def _front(members: Iterable[_Member]) -> list[_Member]:
    return pareto_front(members, lambda member: (member.size, member.errors), lambda member: member.errors)
