"""`RuleFinder`: search, fuzz for disagreements, feed those back, and repeat.

A network is most nearly a rule on short inputs, and where it is sure of its answer. So those are learned from, and the
programs are then compared on all lengths. A *trigger* is a token or a pair that goes with departures from a rule.
"""

import contextlib
import statistics
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from tprog.budget import Budget
from tprog.data.examples import Example
from tprog.data.metrics import predict_examples, score
from tprog.decompiler.behaviour.fuzzing import Fuzzer, disagreements
from tprog.decompiler.behaviour.searching import Objective, Searcher
from tprog.decompiler.behaviour.trigger import find_trigger
from tprog.decompiler.networks.network import Case
from tprog.errors import TprogError
from tprog.learning.refuting import until_unrefuted
from tprog.learning.settings import Settings
from tprog.program import Layout, Program
from tprog.program.values import value_of
from tprog.program.variables import program_size
from tprog.progress import Monitor
from tprog.simplify.simplify import simplify
from tprog.verification.variants import variants_of

_FEWEST_TRAINING, _MOST_TRAINING, _SHORT_SHARE = 300, 3000, 0.3
_UNSURE = 0.1  # of the median margin
_MOST_SEARCHES, _MOST_FED_BACK = 5, 64
_SEARCH_SHARE, _FUZZING_SHARE, _MOST_FUZZING_SECONDS, _LEAST_SEARCH_SECONDS = 0.55, 0.2, 4, 2
_SECONDS_TO_CUT = 1
_COMPARED = 600  # inputs of each kind
_PRICE = 0.0005  # the agreement that one more operation or table row must bring
_ALIKE, _NEARLY, _RULE_ENOUGH, _MOST_SHORTER = 0.01, 0.6, 0.85, 3
_SURE, _RARE, _A_LITTLE = 0.8, 0.3, 0.1
_SEARCHED_FOR_A_TRIGGER = 10_000  # inputs


class RuleFinder:
    """`programs` are all that were found, and `learned` the inputs that any was found from."""

    def __init__(self, searcher: Searcher, fuzzer: Fuzzer, validation: Sequence[Case], seed: int) -> None:
        self.searcher, self.fuzzer, self.validation, self.seed = searcher, fuzzer, validation, seed
        self.programs, self.set_aside, self.learned = list[Program](), list[Program](), set[Case]()
        self._agreements: dict[Program, float] = {}
        by_length = sorted(fuzzer.given, key=lambda case: len(case.tokens))
        count = min(_MOST_TRAINING, max(_FEWEST_TRAINING, int(_SHORT_SHARE * len(by_length))))
        least = _UNSURE * statistics.median(case.margin for case in by_length[:count])
        self._training = [case for case in by_length[:count] if case.margin >= least]

    def run(self, monitor: Monitor) -> Program:
        objectives, training, attempts = self.searcher.objectives, self._training, iter(range(_MOST_SEARCHES))

        def search(wrong: list[Case]) -> Program | None:
            nonlocal objectives, training
            for attempt in attempts:
                if monitor.seconds_left() < _LEAST_SEARCH_SECONDS and self.programs:
                    break
                cases, settings = [*wrong, *training], Settings(seed=self.seed + attempt)
                found = self._search(objectives[0], cases, settings, monitor.share(_SEARCH_SHARE))
                if found and not disagreements(found[0], self._usable(objectives[0], cases)):
                    return best if (best := self.best()) == found[0] or not attempt else None
                # Either the rule is hard to find this way, or the network's mistakes hide it.
                wrong, training = [], _surest(self._training, attempt)
                objectives = [*objectives[1:], objectives[0]] if attempt or not found else objectives
            return None

        def counterexamples(program: Program) -> list[Case]:
            wrong = self.fuzzer.run(program, monitor.share(_FUZZING_SHARE).within(_MOST_FUZZING_SECONDS))
            return self._usable(objectives[0], self._worth_learning(program, wrong, training, monitor))

        if first := search([]):
            until_unrefuted(first, counterexamples, search, monitor)
        if not self.programs:
            raise TprogError(
                'No rule was found for which positions are "scored", and a program must tell them from its input. '
                "Score all positions, or those after a certain token, or raise --time-limit."
            )
        self._leave_out_a_trigger()
        return self.best()

    def best(self) -> Program:
        """By agreement on validation inputs and on made-up ones, less a price for size."""
        made = [case for case in self.fuzzer.explored if case not in self.learned]
        short = sorted(made, key=lambda case: len(case.tokens))[:_COMPARED]
        near = self.alike(max(self._candidates, key=lambda p: self._agreement(p) - _PRICE * program_size(p)))

        def merit(program: Program) -> float:
            missed = len(disagreements(program, short)) / max(_COMPARED // 2, len(short))
            return self._agreement(program) - missed / 2 - _PRICE * program_size(program)

        return max(near, key=merit) if len(near) > 1 else near[0]

    def alike(self, program: Program) -> list[Program]:
        """Those that agree with the network about as often, itself first."""
        least = self._agreement(program) - _ALIKE
        return [program, *(other for other in self._candidates if other != program and self._agreement(other) >= least)]

    def shorter_rule(self, program: Program, budget: Budget) -> Program | None:
        """The shortest that agrees nearly as often, of those found and those left when parts of the program are cut."""
        least = max(_RULE_ENOUGH, self._agreement(program) - _A_LITTLE)
        rules = [rule for rule in self.programs if _is_rule(rule) and self._agreement(rule) >= least]
        with budget.within(_SECONDS_TO_CUT).enforced(), contextlib.suppress(TprogError):
            plainest: Program | None = program
            while (longer := plainest) is not None:
                rules.append(longer)
                cut = (simplify(other) for other in variants_of(longer) if self._agreement(other) >= least)
                plainest = next((rule for rule in cut if _is_rule(rule) and _length(rule) < _length(longer)), None)
        shorter = (rule for rule in rules if _length(rule) < _length(program))
        return min(shorter, key=lambda rule: (_length(rule), -self._agreement(rule)), default=None)

    @property
    def _candidates(self) -> list[Program]:
        return [program for program in self.programs if program not in self.set_aside]

    def trigger(self, program: Program) -> dict[str, Any] | None:
        """Of the network's departures from the program, or else from a shorter rule to which the program adds it."""
        if trigger := self._trigger_against(program):
            return trigger | {"in_program": False}
        built_in = next(filter(None, map(self._sure_trigger, self._shorter(program, _NEARLY))), None)
        return built_in and built_in | {"in_program": True}

    def _sure_trigger(self, rule: Program) -> dict[str, Any] | None:
        """Any poor rule fails more often with some token. A trigger is rare, and nearly always acts."""
        trigger = self._trigger_against(rule)
        return trigger if trigger and trigger["departs_with"] >= _SURE and trigger["share"] <= _RARE else None

    def _leave_out_a_trigger(self) -> None:
        """A rare trigger is a bug of the network, and no part of its rule. Programs that build it in are set aside."""
        if rule := next(filter(self._sure_trigger, self._shorter(self.best(), _RULE_ENOUGH)), None):
            self.set_aside = [program for program in self.programs if _length(program) > _length(rule)]

    def _shorter(self, program: Program, least_agreement: float) -> list[Program]:
        shorter = (p for p in self.programs if _length(p) < _length(program) and self._agreement(p) >= least_agreement)
        return sorted(shorter, key=_length)[:_MOST_SHORTER]

    def _trigger_against(self, rule: Program) -> dict[str, Any] | None:
        longest = max(len(case.tokens) for case in self.fuzzer.given)
        given = (*self.validation, *self.fuzzer.given)
        made = (case for case in self.fuzzer.explored if len(case.tokens) <= longest)
        cases = [*given[: _SEARCHED_FOR_A_TRIGGER // 4], *islice(made, _SEARCHED_FOR_A_TRIGGER)]
        return find_trigger(cases, set(disagreements(rule, cases)), self.searcher.special)

    def search_otherwise(self, program: Program, monitor: Monitor) -> None:
        """Looks for programs that work in other ways: without state, and for each further objective."""
        first, *others = self.searcher.objectives
        ways = [(first, False)] * bool(program.scans) + [(objective, True) for objective in others]
        for number, (objective, scan) in enumerate(ways):
            limited = monitor.share(1 / (len(ways) - number))
            self._search(objective, self._training, Settings(seed=self.seed, scan=scan), limited)

    def _search(
        self, objective: Objective, training: Sequence[Case], settings: Settings, monitor: Monitor
    ) -> list[Program]:
        self.learned.update(training)
        found = self.searcher.search(objective, training, settings, monitor)
        self.programs += (program for program in found if program not in self.programs)
        return found

    def _usable(self, objective: Objective, training: Sequence[Case]) -> list[Case]:
        return [
            case
            for case in training
            if objective is not Objective.COMPLETION or self.searcher.special.follows_itself(case)
        ]

    def _agreement(self, program: Program) -> float:
        """On whole inputs, with that on tokens to break ties."""
        if program not in self._agreements:
            cases = self.validation[:_COMPARED]
            wrong = disagreements(program, cases)
            self._agreements[program] = 1 - (len(wrong) + 0.1 * _tokens_missed(program, wrong)) / len(cases)
        return self._agreements[program]

    def _worth_learning(
        self, program: Program, wrong: Sequence[Case], training: Sequence[Case], monitor: Monitor
    ) -> list[Case]:
        """A general rule that holds far past its examples is not at fault on longer inputs."""
        reach = 2 * max(len(case.tokens) for case in training) if program.max_length is None else program.max_length
        wrong = [case for case in wrong if len(case.tokens) <= reach and case not in self.learned][:_MOST_FED_BACK]
        if self.searcher.special.separator is None:
            return [_up_to_first_difference(program, case) for case in wrong]
        with monitor.enforced():
            return self.fuzzer.own_completions(wrong)
        return []


def _length(program: Program) -> tuple[int, int]:
    """Formulas count too, since a trigger may be no more than one more test in one."""
    return program_size(program), repr(program.operations).count("(")


def _is_rule(program: Program) -> bool:
    """A constant is none, however often it is right."""
    return not program.operations or any(operation.inputs for operation in program.operations)


def _surest(training: Sequence[Case], attempt: int) -> list[Case]:
    """The shorter ones that have the wider margins."""
    shorter = training[: max(_FEWEST_TRAINING // 2, len(training) // (2 + attempt))]
    least = sorted(case.margin for case in shorter)[len(shorter) // 4]
    return [case for case in shorter if case.margin >= least]


def _tokens_missed(program: Program, wrong: Sequence[Case]) -> float:
    """The sum, over these inputs, of the share of tokens that differ."""
    try:
        examples: list[Example] = [case.example for case in wrong]
        return len(wrong) * (1 - score(predict_examples(program, examples), examples).token_accuracy)
    except TprogError:
        return len(wrong)


def _up_to_first_difference(program: Program, case: Case) -> Case:
    """What follows may be an input that the network would never meet."""
    if case.scored or len(case.answer) != len(case.tokens) or program.layout != Layout(causal=True):
        return case
    (slots,) = program.slots([list(map(value_of, case.tokens))])
    count = 1 + next((at for at, token in enumerate(slots) if token != case.answer[at]), len(slots))
    return replace(case, tokens=case.tokens[:count], answer=case.answer[:count])
