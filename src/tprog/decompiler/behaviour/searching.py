"""`Searcher`: a network's answers put to the search as a generator's, as labels, or position by position."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property

from tprog.data.examples import Dataset, Example, vocabulary_of
from tprog.data.generation import generating
from tprog.data.metrics import score_program
from tprog.decompiler.behaviour.special_tokens import SpecialTokens
from tprog.decompiler.behaviour.translation import Translation
from tprog.decompiler.networks.network import Case, Network
from tprog.errors import TprogError
from tprog.learning.searching import searched
from tprog.learning.settings import Settings
from tprog.program import Layout, Program
from tprog.program.lengths import is_length_bound
from tprog.program.values import value_of
from tprog.program.variables import program_size
from tprog.progress import Monitor
from tprog.simplify.simplify import simplify
from tprog.simplify.vocabulary import opened

_FEWEST_TO_SPLIT = 50
_MASK_EXAMPLES, _MASK_SECONDS = 400, 5
_TRANSLATED_ON = 150  # inputs
_MOST_OTHERS, _SECONDS_FOR_OTHERS = 3, 2


class Objective(Enum):
    COMPLETION = auto()
    LABEL = auto()
    POSITIONS = auto()


class Searcher:
    """`objectives` lists those that suit the inputs, the most promising first."""

    def __init__(
        self, network: Network, special: SpecialTokens, cases: Sequence[Case], monitor: Monitor, threads: int
    ) -> None:
        self.network, self.special, self.monitor, self.threads = network, special, monitor, threads
        self._cases = sorted(cases, key=lambda case: len(case.tokens))
        self._vocabulary = vocabulary_of(token for case in cases for token in case.example.tokens_read(network.layout))
        self.has_finished = False  # some search ended before its time did
        self.is_masked = any(case.scored for case in cases)
        has_one_answer = network.layout.causal and all(case.scored and len(case.scored) == 1 for case in cases)
        self.objectives = [Objective.LABEL] * has_one_answer + [Objective.COMPLETION] * (special.separator is not None)
        self.objectives += [Objective.POSITIONS] * (not has_one_answer)

    @cached_property
    def mask(self) -> Program | None:
        """A program that gives 1 at the scored positions, and 0 elsewhere. It is causal where that can be."""
        if not self.is_masked:
            return None
        flags = [
            Example(case.tokens, tuple(str(int(at in (case.scored or (at,)))) for at in range(len(case.tokens))))
            for case in self._cases
        ]
        examples = flags[: _MASK_EXAMPLES // 2] + flags[_MASK_EXAMPLES // 2 :: 1 + 4 * len(flags) // _MASK_EXAMPLES]
        for causal in dict.fromkeys([self.network.layout.causal, False]):
            monitor = replace(self.monitor.within(_MASK_SECONDS), show=lambda _: None, report=lambda _: None)
            found = searched(self._dataset(examples, Layout(causal=causal)), monitor, Settings(), self.threads).program
            mask = replace(found, vocabulary=self._vocabulary, max_length=None)
            if mask.layout == Layout(causal=causal) and score_program(mask, flags).exact:
                return mask
        return None

    def search(
        self, objective: Objective, cases: Sequence[Case], settings: Settings, monitor: Monitor
    ) -> list[Program]:
        """The search's best program and then its nearest others, each for the network's own inputs."""
        examples = [example for case in cases if (example := self._example(objective, case)) and example.tokens]
        mask = None if objective is Objective.COMPLETION else self.mask
        if not examples or (self.is_masked and not mask and objective is not Objective.COMPLETION):
            return []
        layout = Layout("last", causal=True) if objective is Objective.LABEL else self.network.layout
        dataset = self._dataset(examples, replace(layout, answer="last") if layout.gives_label else layout)
        dataset = generating(dataset) if objective is Objective.COMPLETION or layout.generates else dataset
        outcome = searched(dataset, monitor, settings, self.threads)
        self.has_finished |= outcome.finished
        others = [*outcome.runners_up[:_MOST_OTHERS], *outcome.others[-_MOST_OTHERS:]]
        programs, watch = list[Program](), monitor.stopwatch()
        for program in dict.fromkeys([outcome.program, *sorted(others, key=program_size)]):
            if programs and watch.seconds > _SECONDS_FOR_OTHERS:
                break
            with contextlib.suppress(TprogError):
                programs.append(self._for_network(program, mask, cases))
        return programs

    def _example(self, objective: Objective, case: Case) -> Example | None:
        special, skipped = self.special, len(self.special.opening)
        if objective is Objective.COMPLETION:
            completion = case.answer if special.end is None else case.answer[:-1]
            return Example(special.prompt(case), completion) if special.follows_itself(case) else None
        if case.scored is None:
            return Example(case.tokens[skipped:], case.answer)
        if objective is Objective.LABEL:
            return Example(case.tokens[skipped : case.scored[0] + 1], case.answer)
        answers = dict(zip(case.scored, case.answer))
        return Example(case.tokens[skipped:], tuple(map(answers.get, range(skipped, len(case.tokens)))))

    def _dataset(self, examples: Sequence[Example], layout: Layout) -> Dataset:
        read = {token for example in examples for token in example.tokens}
        unread = {self.special.start, self.special.separator, self.special.end} - read
        vocabulary = tuple(token for token in self._vocabulary if str(token) not in unread)
        is_split = len(examples) >= _FEWEST_TO_SPLIT
        train = tuple(example for number, example in enumerate(examples) if not is_split or number % 10 != 9)
        longest = max(len(example.tokens) for example in examples)
        return Dataset(train, tuple(examples[9::10]) if is_split else train, layout, vocabulary, longest)

    def _for_network(self, program: Program, mask: Program | None, cases: Sequence[Case]) -> Program:
        """A length limit moves up to the network's, since what the program does there is about to be measured."""
        if self.special != SpecialTokens() or mask:
            if program.layout.slots(2) != 2:
                raise TprogError("Its outputs are not at their inputs' positions.")
            sample = [*cases[:: 1 + len(cases) // _TRANSLATED_ON], *self._cases[:: 1 + len(self._cases) // 20]]
            rows = [list(map(value_of, case.tokens)) for case in sample]
            translation = Translation(self.special, self.network.layout, self._vocabulary, mask)
            program = simplify(translation.of(program, rows, self.monitor))
            general = opened(program, [case.example for case in sample])
            with contextlib.suppress(TprogError):
                program = general if general.read(self._vocabulary) else program
        is_bound = program.max_length is not None or is_length_bound(program)
        return replace(program, max_length=self.network.longest if is_bound else None)
