"""`Study`: the steps of decompiling that depend on the kind of model. `NetworkStudy` has them for rows of ids."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import Any

from tprog.budget import Budget
from tprog.cores import thread_count
from tprog.decompiler.behaviour.asking import Answers, ask
from tprog.decompiler.behaviour.fuzzing import Fuzzer, disagreements
from tprog.decompiler.behaviour.rules import RuleFinder
from tprog.decompiler.behaviour.searching import Searcher
from tprog.decompiler.behaviour.special_tokens import special_tokens_of
from tprog.decompiler.comparison import compare_behaviour
from tprog.decompiler.mechanism.choice import choose_by_mechanism
from tprog.decompiler.mechanism.verdicts import Mechanism
from tprog.decompiler.networks.inputs import Fields
from tprog.decompiler.networks.loading import Model, load_network
from tprog.decompiler.networks.token_names import Tokens
from tprog.learning.settings import Settings
from tprog.program import Layout, Program
from tprog.progress import Monitor
from tprog.rasp import Expression
from tprog.targets import load_target

_BEHAVIOUR_SECONDS, _MECHANISM_SECONDS = 32, 230  # of counted work, without a time limit
_BEHAVIOUR_SHARE = 0.4  # of a time limit, when the mechanism follows
_LAST_FUZZING_SHARE, _MOST_FUZZING_SECONDS, _OTHERWISE_SHARE = 0.15, 8, 0.15


@dataclass(frozen=True)
class Request:
    """The arguments of `decompile`."""

    model: Model
    rows: Sequence[Fields]
    hypothesis: Program | Expression | None
    tokens: Tokens | None
    sets: bool
    settings: Settings
    mechanism: bool


class Study(ABC):
    """Making one loads the model, and refuses any mistake in the request. `find_program` sets the rest."""

    layout: Layout
    tokenizer = ""  # as JSON, if the program needs it to read text
    answers: Answers[Any]
    programs: Sequence[Program]  # all that were found
    is_cut = False  # time ran out before a step had ended

    @abstractmethod
    def find_program(self, monitor: Monitor) -> Program:
        """The one that predicts the model best, or else the user's hypothesis."""

    @abstractmethod
    def examine(self, program: Program, monitor: Monitor) -> Mechanism:
        """The verdicts on its variables, or on those of a program that behaves alike and fares better."""

    @abstractmethod
    def describe(self, program: Program) -> dict[str, Any]:
        """The part of `metrics["model"]` that needs no verdicts."""

    def shorter_rule(self, program: Program, budget: Budget) -> Program | None:
        return None


class NetworkStudy(Study):
    def __init__(self, request: Request) -> None:
        self.request, self.seed, hypothesis = request, request.settings.seed, request.hypothesis
        self.network, self._queries = load_network(request.model, request.rows, request.tokens, request.sets, self.seed)
        self.layout, self._described = self.network.layout, dict[Program, dict[str, Any]]()
        tokens = list(dict.fromkeys(token for query in self._queries for token in query.tokens))
        self._hypothesis = (
            None if hypothesis is None else load_target(hypothesis, vocabulary=tokens, max_length=self.network.longest)
        )

    def find_program(self, monitor: Monitor) -> Program:
        share = _BEHAVIOUR_SHARE if self.request.mechanism else 1
        seconds = share * monitor.seconds_left() if monitor.is_timed else _BEHAVIOUR_SECONDS
        self.answers, are_few, seconds = ask(self.network, self._queries, self.seed, seconds, monitor)
        answers, cases, fuzzing = (
            self.answers,
            self.answers.cases,
            min(_MOST_FUZZING_SECONDS, _LAST_FUZZING_SHARE * seconds),
        )
        searcher = Searcher(
            self.network, special_tokens_of(cases, self.network), cases, monitor.within(seconds), thread_count(None)
        )
        self._finder = finder = RuleFinder(
            searcher, Fuzzer(searcher, answers.train, cases, Random(self.seed)), answers.validation, self.seed
        )
        self.programs = finder.programs
        finder.programs += filter(None, [self._hypothesis])
        program = self._hypothesis or finder.run(monitor.within(seconds - fuzzing))
        finder.fuzzer.run(program, replace(monitor, deadline=monitor.clock() + fuzzing * 1e9))
        self.is_cut = are_few or not (searcher.has_finished or self._hypothesis)
        return finder.best()

    def examine(self, program: Program, monitor: Monitor) -> Mechanism:
        finder, fuzzer = self._finder, self._finder.fuzzer
        monitor = monitor if monitor.is_timed else monitor.within(_MECHANISM_SECONDS)
        if not self._hypothesis:
            finder.search_otherwise(program, monitor.share(_OTHERWISE_SHARE))
        unlike = set(disagreements(program, fuzzer.explored))  # probably unlike what the network was trained on
        cases = [*fuzzer.given, *finder.validation, *(case for case in fuzzer.explored if case not in unlike)]
        return choose_by_mechanism(finder.alike(finder.best()), self.network, cases, self.seed, monitor)

    def describe(self, program: Program) -> dict[str, Any]:
        if program not in self._described:
            finder, made_up = self._finder, [*self._finder.fuzzer.explored, *self._finder.fuzzer.shrunk]
            found = disagreements(program, [*self.answers.cases, *made_up])
            unlearned = [case for case in finder.fuzzer.explored if case not in finder.learned]
            compared = compare_behaviour(program, found, self.answers.cases, self.answers.test, made_up, unlearned)
            self._described[program] = compared | {"trigger": finder.trigger(program)}
        return self._described[program]

    def shorter_rule(self, program: Program, budget: Budget) -> Program | None:
        return self._finder.shorter_rule(program, budget)
