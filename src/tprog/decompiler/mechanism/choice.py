"""Of programs that behave alike, the one whose variables the network uses."""

from collections.abc import Sequence
from dataclasses import replace

from tprog.budget import Stage
from tprog.decompiler.behaviour.fuzzing import disagreements
from tprog.decompiler.behaviour.translation import numbered_variables
from tprog.decompiler.mechanism.attention import compare_heads
from tprog.decompiler.mechanism.sites import left_out
from tprog.decompiler.mechanism.variables import VariableTester
from tprog.decompiler.mechanism.verdicts import (
    LEAST_AGREEMENT,
    Mechanism,
    untested,
)
from tprog.decompiler.networks.network import Case, Network
from tprog.program import Program
from tprog.progress import Monitor

_FEWEST_INPUTS = 60
_MOST_PROGRAMS = 3
_MOST_INPUTS, _ENOUGH_INPUTS, _SHORT = 1600, 600, 20  # tokens


def choose_by_mechanism(
    programs: Sequence[Program], network: Network, cases: Sequence[Case], seed: int, monitor: Monitor
) -> Mechanism:
    """The first program, unless the network misses some of its variables and uses more of another's."""
    shapes = [numbered_variables(program, "v").operations for program in programs]
    distinct = [programs[shapes.index(shape)] for shape in dict.fromkeys(shapes)][:_MOST_PROGRAMS]
    short = _short(cases, network)
    examined: list[Mechanism] = []
    for number, program in enumerate(distinct):
        share = min(1, 1.5 / (len(distinct) - number))
        examined.append(_examined(program, network, short, seed, monitor.share(share)))
        if not examined[-1].count("not found") or monitor.expired():
            break
    best = max(examined, key=lambda mechanism: mechanism.support)
    best = replace(best, passed_over=tuple(other for other in examined if other is not best))
    with replace(monitor.until(Stage.SIMPLIFYING), interrupted=monitor.interrupted).enforced():
        if agreeing := _agreeing(best.program, short):
            return replace(best, attention=compare_heads(best.program, network, agreeing))
    return best


def _examined(program: Program, network: Network, cases: Sequence[Case], seed: int, monitor: Monitor) -> Mechanism:
    agreeing = _agreeing(program, cases)
    if len(agreeing) < LEAST_AGREEMENT * len(cases):
        reason = "The program and the network differ too often, even on short inputs."
    elif len(agreeing) < _FEWEST_INPUTS:
        reason = f"It takes at least {_FEWEST_INPUTS} distinct inputs. Give more."
    else:
        tester = VariableTester(program, network, agreeing, seed)
        return Mechanism(program, tester.findings(monitor), sites_left_out=left_out(tester.sites))
    return untested(program, reason)


def _agreeing(program: Program, cases: Sequence[Case]) -> list[Case]:
    wrong = set(disagreements(program, cases))
    return [case for case in cases if case not in wrong]


def _short(cases: Sequence[Case], network: Network) -> list[Case]:
    """Interventions cost less on short inputs. They are spread over the lengths that are taken."""

    def length(case: Case) -> int:
        return len(case.example.tokens_read(network.layout))

    most = max(_SHORT, sorted(map(length, cases))[:_ENOUGH_INPUTS][-1])
    short = [case for case in cases if length(case) <= most]
    return short[:: 1 + len(short) // (_MOST_INPUTS + 1)]
