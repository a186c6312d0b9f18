"""`ProgramFinder`: fits programs to a language model, and asks it prompts on which those differ until one is left."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from random import Random

import numpy as np

from tprog.cores import thread_count
from tprog.data.examples import Dataset, vocabulary_of
from tprog.decompiler.circuits.evidence import NEXT_TOKEN, Evidence, batch_of, outputs, tested_heads
from tprog.decompiler.circuits.model import Ids, LanguageModel, Prompt, Reply, members
from tprog.decompiler.circuits.selectors import SelectorFitter, cost
from tprog.decompiler.circuits.tables import ANSWER, pointer_of, rows_of, with_table, with_whole_table
from tprog.decompiler.circuits.token_classes import Vocabulary
from tprog.decompiler.mechanism.execution import Execution
from tprog.errors import TprogError
from tprog.learning.refuting import until_unrefuted
from tprog.learning.searching import searched
from tprog.learning.settings import Settings
from tprog.program import Program, WordClass
from tprog.program.variables import rename_variables
from tprog.progress import Monitor

_GOALS, _LEAST_ATTENTION = 10, 0.15  # heads, which must give that much to one key from the last position
_FITTED, _UNASKED = 200, 200  # given prompts that selectors are fitted to, and made-up ones that tell them apart
_MUTANTS, _DISPUTES, _ASKED_A_RIVAL, _ASKED_BLINDLY = 1000, 64, 12, 32  # prompts in a round
_WELL_AHEAD = 12  # prompts
_GIVEN_WEIGHT = 2  # against made-up prompts, which may be unlike any text that the model knows
_RIVALS, _CONTENDS = 12, 0.25  # programs, and the accuracy by which they may be behind
_ATTENTION_WEIGHT = 0.2  # of the heads' support for its least supported selector, in a program's merit
_SEARCH_SECONDS, _CLEARLY = 4, 0.04
_LONGEST_STRETCH = 3  # tokens


class ProgramFinder:
    """It learns from the `given` prompts, and from those `made` up on which the model gives one of their answers."""

    def __init__(self, model: LanguageModel, given: Sequence[Reply], heads: Sequence[int], random: Random) -> None:
        self.model, self.given, self.random = model, Evidence(given), random
        self.vocabulary = Vocabulary(model, self.given)
        attention = np.mean([reply.weights[-1] for reply in given], 0)
        self.heads = [head for head in heads if attention[head] >= _LEAST_ATTENTION][:_GOALS]
        self.answers = set(members(*(reply.label for reply in given)))
        self.made, self._asked = list[Reply](), {reply.prompt.ids for reply in given}
        self.evidence = self.given  # and those that are made up
        self.programs = list[Program]()  # the best first
        self._kept = list[Program]()  # of the search, which compete with those that are fitted
        groups = list(self.vocabulary.seeds(self.given.goals(self.heads)))
        self._use_classes(groups)
        if pointer := pointer_of(best := self._fit()):  # no goal need have picked out just the table's keys
            keys = model.ids(rows_of(pointer, Evidence(self.given.agreeing(best) or given)))
            self._use_classes([keys, *groups])

    def _use_classes(self, groups: Iterable[Sequence[int]]) -> None:
        seen = self.model.words(self.given.counts)
        self._classes = {each: self.model.ids(filter(each.classify, seen)) for each in self.vocabulary.classes(groups)}

    def run(self, hypothesis: Program | None, settings: Settings, monitor: Monitor) -> Program:
        """The best program. A hypothesis takes the place of the search's program, as one more to ask about."""
        with monitor.share(0.5).enforced():
            self._ask(self._mutants(_ASKED_BLINDLY))
            until_unrefuted(
                self.programs[0], self._dispute, lambda _: self.programs[0], replace(monitor, say=lambda _: None)
            )
        with monitor.enforced():
            if (other := hypothesis or self._searched(settings, monitor.share(0.3))) not in self.programs:
                self._dispute(other)
            if not hypothesis and (pointer := pointer_of(self.programs[0])):
                return with_whole_table(pointer, self.vocabulary)
        return self.programs[0]

    def _fit(self) -> Program:
        """Sets `programs`, from the best selectors: what each one copies, and a table of that."""
        fitted = Evidence([*self.given.replies[:_FITTED], *self.made])
        unasked = map(self.model.words, self._mutants(_UNASKED))
        batch = batch_of(chain((reply.tokens for reply in fitted.replies), unasked))
        goals = fitted.goals(self.heads)
        goals = np.pad(goals, [(0, 0), (0, 0), (0, batch.shape[1] - goals.shape[2])])
        candidates = self._kept[:]
        for pointer in SelectorFitter(batch, goals, list(self._classes)).programs():
            copying = rename_variables(pointer, {step.name: ANSWER for step in pointer.operations[-1:]})
            candidates += copying, with_table(pointer, rows_of(pointer, self.given))

        evidence, weights = self.evidence, np.repeat([_GIVEN_WEIGHT, 1], [len(self.given.replies), len(self.made)])

        def accuracy(program: Program) -> float:
            """Less its price. A table's row gets little credit for the prompt that it was read from."""
            rows = sum(step.size - 1 for step in program.operations if not isinstance(step, WordClass))
            return float(evidence.right(program) @ weights - rows) / weights.sum() - cost(program.operations)

        def merit(program: Program) -> float:
            run = Execution(program, evidence.batch)
            last = (head for head in tested_heads(program) if head.name not in run.read_elsewhere)
            support = (evidence.overlaps(run.keys(head))[self.heads].max(initial=0) for head in last)
            return accuracies[program] + _ATTENTION_WEIGHT * min(support, default=0)

        accuracies = {program: accuracy(program) for program in candidates}
        ranked = sorted(accuracies, key=lambda program: -accuracies[program])
        rivals = [program for program in ranked[:_RIVALS] if accuracies[program] > accuracies[ranked[0]] - _CONTENDS]
        self.programs = sorted(rivals, key=merit, reverse=True)
        return self.programs[0]

    def _searched(self, settings: Settings, monitor: Monitor) -> Program:
        """The search starts from the best program, which it may mend or finish, and may find what no head showed.

        Its tables know only the tokens that it saw, so its program is kept only if it does better on other prompts.
        """
        examples, guess = [reply.example for reply in self.given.replies], self.programs[0]
        vocabulary, count = vocabulary_of(self.model.words(self.given.counts)), 3 * len(examples) // 4
        dataset = Dataset(tuple(examples[:count]), (), NEXT_TOKEN, vocabulary, self.model.longest)
        monitor = replace(monitor.within(_SEARCH_SECONDS), show=lambda _: None)
        found = searched(dataset, monitor, settings, thread_count(None), guess=guess).program
        with contextlib.suppress(TprogError):  # it must take any token
            (found := replace(found, vocabulary=None, max_length=None, layout=NEXT_TOKEN)).read(self.model.texts)
            own, others = (self.given.right(program)[count:].mean() for program in (found, guess))
            if own > others + _CLEARLY:
                self._kept.append(found)
                self._fit()
            return found
        return guess

    def _dispute(self, program: Program) -> list[Reply]:
        """Asks prompts on which it and its rivals give different answers, unless it is already well ahead of them."""
        mutants, disputes, right = self._mutants(_MUTANTS), list[Ids](), self.evidence.right(program).sum()
        batch = batch_of(map(self.model.words, mutants))

        def answers(program: Program) -> list[set[str]]:
            return [self.answers.intersection(members(output)) for output in outputs(program, batch)]

        own = answers(program)
        for rival in self.programs:
            if right - self.evidence.right(rival).sum() < _WELL_AHEAD:
                pairs = zip(mutants, own, answers(rival))
                differing = [ids for ids, one, other in pairs if one != other and not one & other]
                disputes += self.random.sample(differing, min(len(differing), _ASKED_A_RIVAL))
        return self._ask(disputes[:_DISPUTES])

    def _ask(self, mutants: Iterable[Ids]) -> list[Reply]:
        """Learns from the replies that are among the given answers, and returns those."""
        self._asked.update(unasked := [ids for ids in dict.fromkeys(mutants) if ids not in self._asked])
        new = [reply for reply in self.model.ask(list(map(Prompt, unasked))) if reply.top in self.answers]
        if new:
            self.made += new
            self.evidence = Evidence([*self.given.replies, *self.made])
            self._fit()
        return new

    def _mutants(self, count: int) -> list[Ids]:
        return [self._mutant() for _ in range(count)]

    def slots(self, ids: Sequence[int], classes: Iterable[WordClass] = ()) -> list[tuple[int, Ids]]:
        """The positions that hold a token of one of these classes, or of any, each with its given members."""
        pools = map(self._classes.__getitem__, classes or self._classes)
        found = [(at, pool) for pool in pools for at, token in enumerate(ids) if token in pool]
        return found or [(at, self._any_prompt()) for at in range(len(ids))]

    def _any_prompt(self) -> Ids:
        return self.random.choice(self.given.replies).prompt.ids

    def _mutant(self) -> Ids:
        """A given prompt with two tokens exchanged, a token of a class put in, other text put in, or other words."""
        random, ids = self.random, list(self._any_prompt())
        used = [each for each in self._classes if any(each in program.operations for program in self.programs[:1])]
        slot, pool = random.choice(self.slots(ids, used))
        token, leading = random.choice([ids[slot], *random.choices(pool, k=2)]), ids[slot - 1 : slot]
        for _ in range(random.choice([1, 1, 2])):
            (slot, _), at = random.choice(self.slots(ids, used)), random.randrange(max(1, len(ids) - 1))
            match random.randrange(11):
                case 0:
                    ids[at], ids[slot] = ids[slot], ids[at]
                case 1:
                    ids[random.choice([at, slot])] = token
                case 2:
                    ids[at:at] = [*leading, token]
                case 3 | 4:
                    at, other = random.choice([at, random.randint(slot, len(ids) - 1)]), self._any_prompt()
                    ids[at:at] = other[random.randrange(len(other)) :][: random.randint(1, _LONGEST_STRETCH)]
                case 5 | 6 | 7:
                    new = {old: random.choice(self.vocabulary.neighbours(old)) for old in random.choices(ids, k=3)}
                    ids = [new.get(old, old) for old in ids]
                case _:  # after another, and after a word that leads to one, as in a longer list
                    ids[slot + 1 : slot + 1] = [*leading, token]
        return tuple(ids[-self.model.longest :])
